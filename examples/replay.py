"""Write a table of walking and running foxes, and replay it. Give it the path of Fox.glb."""

import argparse
import csv
import math
import random
from pathlib import Path

import bpy
import stage

import prefab_pool as pp

FRAMES = 96
# Units a frame at which each clip's feet keep up.
SPEEDS = {"Walk": 0.035, "Run": 0.13}


def write_table(path: Path, count: int) -> None:
    """What a simulator would save: a row for each fox on every fourth frame."""
    pick = random.Random(1)
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["frame", "id", "x", "y", "heading", "scale", "action"])
        for fox in range(count):
            radius, start = 2.5 + fox % 6, fox * 2.4
            action = "Run" if fox % 2 else "Walk"
            for frame in range(pick.randint(-20, 1), FRAMES + 4, 4):
                angle = start + frame * SPEEDS[action] / radius
                place = radius * math.cos(angle), radius * math.sin(angle)
                # The model looks along -Y.
                heading = (math.degrees(angle) + 180) % 360
                table.writerow([frame, fox, *place, heading, 0.012, action])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="see Sample models in docs/development.md")
    parser.add_argument("folder", nargs="?", type=Path, default="output", help="default: output")
    parser.add_argument("--count", type=int, default=36)
    parser.add_argument("--crowd", action="store_true", help="bake to a crowd, not to objects")
    parser.add_argument("--percent", type=int, default=100, help="size of the picture")
    args = parser.parse_args()
    folder = args.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    write_table(folder / "foxes.csv", args.count)

    stage.new_scene(eye=(0, -17, 8), target=(0, -1, 0), resolution=(960, 480), samples=32)
    take = pp.Take("foxes")
    try:
        lives = take.add_table(folder / "foxes.csv", pp.get_pool("fox", args.model))
        take.bake(crowd=args.crowd)
    except pp.PoolError as error:
        parser.exit(1, f"{error}\n")
    print(f"{len(lives)} foxes. Id 0 is played by {take.objects(lives[0])[0].name}")

    scene = bpy.context.scene
    scene.frame_end, scene.render.resolution_percentage = FRAMES, args.percent
    scene.frame_set(FRAMES // 2)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "replay.blend"))
    stage.render(folder / "replay.png")


if __name__ == "__main__":
    main()
