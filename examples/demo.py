"""Fill a scene with rockets five times over, and see how few were ever made."""

import argparse
import math
import random
from pathlib import Path

import bpy
import stage
from bpy.types import Object

import prefab_pool as pp


def make_rocket() -> Object:
    white, red = stage.paint("White", (0.8, 0.8, 0.8)), stage.paint("Red", (0.8, 0.08, 0.05))
    body = stage.shape("Body", "cylinder", white, radius=0.25, depth=1.2)
    stage.shape("Nose", "cone", red, body, (0, 0, 0.85), radius1=0.25, depth=0.5)
    for angle in (0, math.pi / 2):
        fin = stage.shape("Fin", "cube", red, body, (0, 0, -0.42), size=1)
        fin.scale, fin.rotation_euler.z = (0.95, 0.04, 0.35), angle
    return stage.shelve(body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default="output", help="default: output")
    folder = parser.parse_args().folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)

    stage.new_scene(eye=(11, -15, 9), target=(0, 0, 0), resolution=(640, 360), samples=16)
    rocket = make_rocket()
    pp.generate_offline_data(rocket)
    rockets = pp.get_pool("rocket", rocket)
    pick = random.Random(1)
    places = [(x * 1.3, y * 1.3, 0.6) for x in range(-4, 5) for y in range(-3, 4)]
    for count in (30, 40, 25, 40, 35):
        with pp.batch():
            for instance in rockets.instances:
                # Whatever a life does to an instance, the next one starts as the prefab.
                instance.parts["Nose"].scale = (3, 3, 3)
                instance.recycle()
            rockets.spawn_many(pick.sample(places, count))
        stats = rockets.stats
        print(
            f"{stats.live} live, {stats.idle} idle, {stats.created} created, {stats.reused} reused"
        )

    stage.render(folder / "demo.png")
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "demo.blend"))
    print(f"Wrote demo.blend and demo.png to {folder}")


if __name__ == "__main__":
    main()
