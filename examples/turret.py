"""A turret fires 500 rigged shells with impact flashes, baked to play without the add-on."""

import argparse
import math
import random
from pathlib import Path
from typing import Any

import bpy
import stage
from bpy.types import Object
from mathutils import Matrix, Quaternion, Vector

import prefab_pool as pp

SHELLS, FRAMES, FLASH_FRAMES = 500, 250, 6


def animate(owner: Any, path: str, values_by_frame: dict[int, Any]) -> None:
    for frame, value in values_by_frame.items():
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)


def make_shell() -> Object:
    """A shell whose tail, on a bone, unfolds after the shot."""
    rig = stage.add("Shell", bpy.data.armatures.new("Shell"))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Tail").tail = (0, 0.1, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    brass, red = stage.paint("Brass", (0.9, 0.6, 0.15)), stage.paint("Red", (0.8, 0.08, 0.05))
    stage.shape("Slug", "cone", brass, rig, (0, 0, 0.2), radius1=0.13, radius2=0.03, depth=0.5)
    tail = stage.shape(
        "Tail", "cone", red, rig, (0, -0.1, -0.1), vertices=4, radius1=0.2, depth=0.3
    )
    tail.parent_type, tail.parent_bone = "BONE", "Tail"
    animate(rig.pose.bones["Tail"], "scale", {10: (1, 1, 1), 1: (0.2, 0.2, 1)})
    return stage.shelve(rig)


def make_flash() -> Object:
    fire = stage.paint("Fire", (1, 0.35, 0.05), glow=2)
    ball = stage.shape("Flash", "ico_sphere", fire, radius=0.45)
    ball.visible_shadow = False
    lamp = stage.add("Glow", bpy.data.lights.new("Glow", "POINT"), ball, (0, 0, 0.8))
    lamp.data.color = (1, 0.5, 0.15)
    animate(lamp.data, "energy", {FLASH_FRAMES: 0, 1: 80})
    animate(ball, "scale", {FLASH_FRAMES: (0.1,) * 3, 3: (1.3,) * 3, 1: (0.6,) * 3})
    return stage.shelve(ball)


def make_turret() -> Object:
    """Return the barrel, which sweeps from side to side."""
    steel = stage.paint("Steel", (0.1, 0.25, 0.45))
    base = stage.shape("Turret", "cylinder", steel, location=(-7, 0, 0.3), radius=1, depth=0.6)
    dome = stage.shape("Dome", "uv_sphere", steel, base, (0, 0, 0.4), radius=0.75)
    barrel = stage.shape("Barrel", "cylinder", steel, dome, (0, 0, 1.1), radius=0.18, depth=1.4)
    sweep = {1 + 25 * turn: (0, 0.9, 0.5 * (-1) ** turn) for turn in range(FRAMES // 25 + 1)}
    animate(dome, "rotation_euler", sweep)
    return barrel


def fire(take: pp.Take, muzzle: Matrix, frame: int, pick: random.Random) -> None:
    scene = bpy.context.scene
    start, aim = muzzle @ Vector((0, 0, 0.7)), muzzle.col[2].xyz
    velocity = (aim + Vector([pick.gauss(0, 0.04) for _ in "xyz"])) * pick.uniform(9, 11)
    pull = -scene.gravity.z
    seconds = (velocity.z + math.sqrt(velocity.z**2 + 2 * pull * start.z)) / pull
    frames = round(seconds * scene.render.fps)

    def heading(age: float) -> Quaternion:
        return (velocity + scene.gravity * age).to_track_quat("Z", "Y")

    take.spawn(
        "shell", frame, frames, location=start, rotation=heading, velocity=velocity, gravity=True
    )
    impact = (start + velocity * seconds).xy
    take.spawn("flash", frame + frames, FLASH_FRAMES, location=(*impact, 0))


def build() -> None:
    stage.new_scene(eye=(0, -25, 11), target=(0, 0, 0.5), resolution=(480, 270), samples=16)
    scene = bpy.context.scene
    scene.frame_end = FRAMES + 50
    barrel = make_turret()
    pp.get_pool("shell", make_shell())
    pp.get_pool("flash", make_flash())
    take, pick = pp.Take("volley"), random.Random(1)
    for number in range(SHELLS):
        scene.frame_set(1 + number * FRAMES // SHELLS)
        fire(take, barrel.matrix_world, scene.frame_current, pick)
    print(f"Baked {take.lives} lives onto {take.bake()} instances")
    scene.frame_set(80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default="output", help="default: output")
    folder = parser.parse_args().folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    build()
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "turret.blend"))


if __name__ == "__main__":
    main()
