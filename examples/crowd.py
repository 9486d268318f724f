"""A herd of foxes, each on its own clock, in one crowd. Give it the path of Fox.glb."""

import argparse
from pathlib import Path

import bpy
import numpy as np
import stage

import prefab_pool as pp


def build(model: Path, count: int = 100_000) -> None:
    floor = stage.new_scene(eye=(7, -9, 3.2), target=(0, 4, 0.4), resolution=(960, 400), samples=32)
    floor.scale, floor.active_material = (9, 9, 1), stage.paint("Grass", (0.12, 0.2, 0.06))
    bpy.context.scene.camera.data.clip_end = 1000
    pick = np.random.default_rng(1)
    side = np.ceil(np.sqrt(count))
    rows, columns = np.divmod(np.arange(count), side)
    places = np.column_stack([(8 - columns) * 1.3, rows * 2.1 - 3, np.zeros(count)])
    places[:, :2] += pick.uniform(-0.4, 0.4, (count, 2))
    turns = np.zeros((count, 3))
    turns[:, 2] = pick.normal(0, 0.15, count)

    foxes = pp.get_pool("fox", model)
    herd = foxes.crowd("Herd")
    herd.spawn(places, turns, 0.012, action="Run", phase=pick.integers(28, size=count), loop=True)
    print(f"{len(herd):,} foxes on {foxes.stats.models} models")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="see Sample models in docs/development.md")
    parser.add_argument("folder", nargs="?", type=Path, default="output", help="default: output")
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--percent", type=int, default=100, help="size of the picture")
    args = parser.parse_args()
    folder = args.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        build(args.model, args.count)
    except pp.PoolError as error:
        parser.exit(1, f"{error}\n")
    bpy.context.scene.render.resolution_percentage = args.percent
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "crowd.blend"))
    stage.render(folder / "crowd.png")


if __name__ == "__main__":
    main()
