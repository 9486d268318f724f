"""Turn a PeTrack file and a character into a shot in which people walk, with labels.

Without arguments it writes a small file of its own, and plays it on the sample character.
"""

import argparse
import json
import math
import random
from pathlib import Path

import bpy
import numpy as np
import stage

import prefab_pool as pp

RATE, SECONDS = 16, 6


def write_recording(path: Path) -> Path:
    """Write what PeTrack would of a corridor, in which some people hurry and some stop."""
    pick, lines = random.Random(1), [f"# framerate: {RATE} fps", "# id frame x/cm y/cm z/cm"]
    for person in range(1, 17):
        lane, way = person % 8, (-1) ** person
        hurries, stops = lane == 2, lane == 5
        pace = 280 if hurries else 95 + 5 * lane
        x = -way * (pace * SECONDS / 2 + pick.uniform(-60, 60) + (140 if person > 8 else -140))
        for frame in range(RATE * SECONDS + 1):
            time = frame / RATE
            x += way * pace / RATE * (np.clip(abs(time - 3) - 1, 0, 1) if stops else 1)
            y = 85 * lane - 300 + 10 * math.sin(x / 100 + person)
            lines.append(f"{person}\t{frame}\t{x:.1f}\t{y:.1f}\t{165 + person}")
    path.write_text("\n".join(lines))
    return path


def frame_the_paths(take: pp.Take) -> None:
    """Move the camera and the floor to where the people are on a few frames."""
    scene, corners = bpy.context.scene, []
    for frame in np.linspace(scene.frame_start, scene.frame_end, 9)[2:-2]:
        scene.frame_set(round(frame))
        corners += [corner for label in take.manifest() for corner in label["bounding_box"] or ()]
    low, high = np.min(corners or [(0, 0, 0)], axis=0), np.max(corners or [(0, 0, 2)], axis=0)
    middle, reach = (low + high) / 2, np.linalg.norm(high - low)
    scene.camera.location = middle + np.array(scene.camera.location) * reach
    scene.camera.data.clip_end = 100 + 10 * reach
    floor = scene.objects["Floor"]
    floor.location.xy, floor.scale = middle[:2], [max(reach / 10, 1)] * 3


def write_labels(take: pp.Take, path: Path) -> None:
    """Write a line of JSON for each frame."""
    scene, keys = bpy.context.scene, ("id", "clip", "box_2d", "bounding_box", "matrix_world")
    with path.open("w") as file:
        for frame in range(scene.frame_start, scene.frame_end + 1):
            scene.frame_set(frame)
            people = [{key: label[key] for key in keys} for label in take.manifest()]
            print(json.dumps({"frame": frame, "people": people}), file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", type=Path, help="any that needs no option columns")
    parser.add_argument("model", nargs="?", type=Path, help="a file with a clip that walks")
    parser.add_argument("-o", "--output", type=Path, default="output", help="default: output")
    parser.add_argument("--size", type=float, default=1.75, help="of the model, in metres")
    parser.add_argument("--unit", choices=["m", "cm", "mm", "ft"], help="unless the file states it")
    parser.add_argument("--window", nargs=2, default=(), metavar="SECOND", help="first and last")
    parser.add_argument("--crowd", action="store_true", help="bake to a crowd, not to objects")
    parser.add_argument("--animation", action="store_true", help="render every frame, not one")
    parser.add_argument("--percent", type=int, default=100, help="size of the pictures")
    args = parser.parse_args()
    folder = args.output.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    table = args.table or write_recording(folder / "corridor.txt")

    stage.new_scene(eye=(0.3, -1.2, 0.6), target=(0, 0, 0), resolution=(960, 540), samples=32)
    scene = bpy.context.scene
    scene.render.resolution_percentage = args.percent
    pp.register()
    try:
        pp.get_pool("person", args.model or pp.sample_prefab(), size=args.size)
        # Unlike `Take.add_table`, the button finds the model's gaits and sets the frame range.
        bpy.ops.prefab_pool.import_trajectories(
            filepath=str(table.resolve()),
            key="person",
            take="people",
            unit=(args.unit or "file").upper(),
            window=" ".join(args.window),
            crowd=args.crowd,
        )
    except (pp.PoolError, RuntimeError) as error:
        parser.exit(1, f"{error}\n")
    take = pp.Take("people")
    frame_the_paths(take)
    write_labels(take, folder / "labels.jsonl")

    scene.frame_set((scene.frame_start + scene.frame_end) // 2)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "replay.blend"))
    if args.animation:
        scene.render.filepath = str(folder / "frames" / "######")
        bpy.ops.render.render(animation=True)
    else:
        stage.render(folder / "replay.png")
    print(f"{take.lives} lives on frames {scene.frame_start} to {scene.frame_end}, in {folder}")


if __name__ == "__main__":
    main()
