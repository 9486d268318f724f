"""A driving turret fires rockets at a wall. Casings bounce, and damage numbers rise."""

import argparse
import math
from pathlib import Path
from typing import Any

import bpy
import stage
from bpy.types import Object

import prefab_pool as pp

FRAMES, BLAST_FRAMES = 200, 10


def make_rocket() -> Object:
    """A rocket along Z whose tail, on a bone, unfolds after the shot."""
    rig = stage.add("Rocket", bpy.data.armatures.new("Rocket"))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Tail").tail = (0, 0.1, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    white, red = stage.paint("White", (0.9, 0.9, 0.85)), stage.paint("Red", (0.8, 0.08, 0.05))
    stage.shape("Nose", "cone", white, rig, (0, 0, 0.3), radius1=0.16, radius2=0.04, depth=0.8)
    tail = stage.shape(
        "Tail", "cone", red, rig, (0, -0.1, -0.1), vertices=4, radius1=0.32, depth=0.4
    )
    tail.parent_type, tail.parent_bone = "BONE", "Tail"
    stage.animate(rig.pose.bones["Tail"], "scale", {8: (1, 1, 1), 1: (0.2, 0.2, 1)})
    return rig


def make_casing() -> Object:
    brass = stage.paint("Brass", (0.9, 0.6, 0.15))
    return stage.shape("Casing", "cylinder", brass, vertices=12, radius=0.1, depth=0.28)


def make_number() -> Object:
    number = stage.add("Number", bpy.data.curves.new("Number", "FONT"))
    number.data.materials.append(stage.paint("Yellow", (1, 0.9, 0.1), 1))
    number.data.align_x, number.data.extrude = "RIGHT", 0.03
    number.rotation_euler, number.visible_shadow = (math.pi / 2, 0, 0), False
    return number


def make_set() -> Object:
    """A floor and a wall to hit, and a turret that drives and sweeps. Return its dome."""
    floor = stage.new_scene((-8, -23, 7), (0, 0, 2), resolution=(480, 270), samples=16)
    bpy.context.scene.frame_end = FRAMES
    wall = stage.shape("Wall", "cube", stage.paint("Brick", (0.3, 0.16, 0.12)), location=(6, 0, 2))
    wall.scale = (0.2, 5, 2.5)
    for collider in (floor, wall):
        collider.modifiers.new("Collision", "COLLISION")
    steel = stage.paint("Steel", (0.1, 0.25, 0.45))
    base = stage.shape("Turret", "cylinder", steel, radius=1, depth=0.6)
    dome = stage.shape("Dome", "uv_sphere", steel, base, (0, 0, 0.4), radius=0.75)
    stage.shape("Barrel", "cylinder", steel, dome, (0, 0, 1), radius=0.2, depth=1.4)
    turns = {1 + 25 * turn: (-1) ** turn for turn in range(FRAMES // 25 + 1)}
    stage.animate(base, "location", {frame: (-5.5, side, 0.3) for frame, side in turns.items()})
    stage.animate(
        dome, "rotation_euler", {frame: (0, 1.1, 0.15 * side) for frame, side in turns.items()}
    )
    return dome


def set_up(owner: Any, **settings: object) -> None:
    for name, value in settings.items():
        setattr(owner, name, value)


def build() -> None:
    dome = make_set()
    for make in (make_rocket, lambda: stage.make_blast(BLAST_FRAMES), make_casing, make_number):
        prefab = stage.shelve(make())
        pp.get_pool(prefab.name, prefab)

    rockets = stage.add("Muzzle", None, dome, (0, 0, 1.7)).prefab_pool_emitter
    set_up(rockets, pool="Rocket", frame_end=FRAMES, life=60, speed=12.5, spread=math.radians(4))
    set_up(rockets, align=True, collision="DIE")
    set_up(rockets.events.add(), on="HIT", pool="Blast", life=BLAST_FRAMES)
    numbers = rockets.events.add()
    set_up(numbers, on="HIT", pool="Number", life=20, upright=True, speed=3, spread=0.3)
    set_up(numbers, text="NUMBER", number_min=10, number_max=99)

    casings = stage.add("Ejector", None, dome, (-0.5, -0.6, 0)).prefab_pool_emitter
    set_up(casings, pool="Casing", frame_end=FRAMES, life=90, axis="NEG_Y", speed=3.5, inherit=0.5)
    set_up(casings, spread=0.5, spin=15, tumble=True, collision="BOUNCE", radius=0.1)

    bpy.ops.prefab_pool.bake_all()
    bpy.context.scene.frame_set(120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default="output", help="default: output")
    folder = parser.parse_args().folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    pp.register()
    build()
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "turret.blend"))


if __name__ == "__main__":
    main()
