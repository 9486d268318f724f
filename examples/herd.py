"""A herd that crosses hills, parts round a rock and stops. Any model with a walk will do.

Without a model it is one of the sample character.
"""

import argparse
from pathlib import Path

import bpy
import numpy as np
import stage
from bpy.types import Object

import prefab_pool as pp

FRAMES = 312


def height(x: float, y: float) -> float:
    rolling = 0.75 * np.sin(x / 2.4 + 2.6) + 0.5 * np.cos(y / 3 + x / 5)
    return float(rolling + max(y - 7, 0) ** 1.5 / 30 * (1 + np.sin(x / 4)))


def landscape() -> tuple[Object, Object]:
    """Make the set, and return its hills and a path over them."""
    eye, target = (4, -19, 7), (0.2, 0, -0.6)
    floor = stage.new_scene(eye, target, resolution=(960, 380), samples=32)
    bpy.data.objects.remove(floor)
    bpy.context.scene.camera.data.lens = 34
    bpy.data.objects["Sun"].rotation_euler = 1.05, 0, 1.2
    grass = stage.paint("Grass", (0.13, 0.24, 0.07))
    hills = stage.shape("Hills", "grid", grass, size=80, x_subdivisions=160, y_subdivisions=160)
    for vertex in hills.data.vertices:
        vertex.co.z = height(*vertex.co.xy)
    hills.data.shade_smooth()
    stone = stage.paint("Stone", (0.3, 0.29, 0.28))
    rock = stage.shape("Rock", "ico_sphere", stone, location=(-2.5, 0.3, 1.3), subdivisions=2)
    rock.scale, rock.rotation_euler = (1.5, 1.1, 1.2), (0.3, 0.2, 0.5)
    rock.modifiers.new("Collision", "COLLISION")
    bpy.ops.curve.primitive_bezier_curve_add(radius=13.5, location=(-5, 0, 0))
    path = bpy.context.view_layer.objects.active
    path.scale.y = 0.25
    return hills, path


def build(model: Path | None, size: float = 1.55, count: int = 28) -> None:
    hills, path = landscape()
    bpy.context.scene.frame_end = FRAMES
    pp.get_pool("animal", model or pp.sample_prefab(), size=size)
    emitter = bpy.context.view_layer.objects.active = stage.add("Herd")
    herd = emitter.prefab_pool_emitter
    herd.pool, herd.output, herd.seed = "animal", "CROWD", 1
    herd.mode, herd.count, herd.life = "BURST", count, FRAMES
    herd.emit_from, herd.path, herd.path_width, herd.at_end = "PATH", path, 8, "STOP"
    herd.speed, herd.speed_random, herd.spacing, herd.size_random = 3.4, 0.55, size, 0.15
    herd.gaits, herd.ground, herd.tilt = True, hills, 1 if model else 0.3
    bpy.ops.prefab_pool.bake()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", type=Path, help="a file with a clip that walks")
    parser.add_argument("-o", "--output", type=Path, default="output", help="default: output")
    parser.add_argument("--size", type=float, default=1.55, help="of the model, in metres")
    parser.add_argument("--count", type=int, default=28)
    parser.add_argument("--animation", action="store_true", help="render every frame, not one")
    parser.add_argument("--percent", type=int, default=100, help="size of the pictures")
    args = parser.parse_args()
    folder = args.output.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    pp.register()
    try:
        build(args.model, args.size, args.count)
    except (pp.PoolError, RuntimeError) as error:
        parser.exit(1, f"{error}\n")
    scene = bpy.context.scene
    scene.render.resolution_percentage, scene.render.use_motion_blur = args.percent, True
    scene.frame_set(FRAMES // 5)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "herd.blend"))
    if args.animation:
        scene.render.filepath = str(folder / "frames" / "######")
        bpy.ops.render.render(animation=True)
    else:
        stage.render(folder / "herd.png")
    print(f"{pp.Take('Herd').lives} walkers on {FRAMES} frames, in {folder}")


if __name__ == "__main__":
    main()
