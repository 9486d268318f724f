"""A small shooter: spawn, move and recycle, one call at a time. Prints its speed beside no pool.

    python examples/shooter.py [MODEL]
    blender --python examples/shooter.py -- [MODEL]

In the interface it then plays on from a timer. Ctrl+Z takes the game back to its start.
"""

import argparse
import math
import random
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import bpy
from bpy.types import Object
from mathutils import Vector
from mathutils.kdtree import KDTree

# Blender does not look beside a script for its imports.
sys.path.append(str(Path(__file__).parent))
import no_pool
import stage

if bpy.app.binary_path:
    from bl_ext.user_default import prefab_pool as pp
else:
    import prefab_pool as pp

CRATES, RANGE, BLAST_FRAMES = 1000, 30, 10


def play_a_frame(bullets: pp.Pool, blasts: pp.Pool, crates: KDTree) -> None:
    scene = bpy.context.scene
    pick = random.Random(scene.frame_current)
    for _ in range(pick.choice((0, 1, 1, 2))):
        angle = scene.frame_current / 12 + pick.uniform(-0.3, 0.3)
        step = 0.7 * math.sin(angle), -0.7 * math.cos(angle), 0
        bullets.spawn((0, 0, 0.5), (0, 0, angle), data={"step": step})
    for shot in bullets.instances:
        place = shot.root.location = shot.root.location + Vector(shot.data["step"])
        if crates.find_range(place, 0.6) or place.length > RANGE:
            shot.recycle()
            blasts.spawn(place, frames=BLAST_FRAMES)
    scene.frame_set(scene.frame_current + 1)


def make_level() -> KDTree:
    """Start a file with a ring of crates, and return their places."""
    stage.new_scene(eye=(0, -42, 34), target=(0, -3, 0), resolution=(640, 360), samples=8)
    bpy.context.scene.frame_end = 2000
    stage.shape("Turret", "uv_sphere", stage.paint("Steel", (0.1, 0.25, 0.45)))
    crate = stage.shape("Crate", "cube", stage.paint("Wood", (0.4, 0.25, 0.1)), size=0.7)
    crates, pick = KDTree(CRATES), random.Random(1)
    for number in range(CRATES):
        angle, distance = pick.uniform(0, math.tau), pick.uniform(14, RANGE)
        obj = stage.add("Crate", crate.data) if number else crate
        obj.location = distance * math.cos(angle), distance * math.sin(angle), 0.35
        crates.insert(obj.location, number)
    crates.balance()
    return crates


def make_bullet() -> Object:
    body = stage.shape("Bullet", "ico_sphere", stage.paint("Brass", (1, 0.8, 0.2), 1), radius=0.25)
    stage.shape("Trail", "cube", body.active_material, body, (0, 0.6, 0)).scale = 0.05, 0.5, 0.05
    return stage.shelve(body)


def pools(model: Path | None) -> tuple[pp.Pool, pp.Pool]:
    bullet = {"prefab": model, "size": 1.5} if model else {"prefab": make_bullet()}
    blast = stage.shelve(stage.make_blast(BLAST_FRAMES))
    return (
        pp.get_pool("bullet", **bullet, warm=True, prewarm=40),
        pp.get_pool("blast", blast, warm=True, prewarm=20),
    )


def copies(model: Path | None) -> tuple[no_pool.Copies, no_pool.Copies]:
    """Return stand-ins for the pools that copy and delete the same objects."""
    bullet = pp.get_pool("model", model, size=1.5).spawn().keep()[0] if model else make_bullet()
    pp.clear_all()
    return no_pool.copiers(stage.shelve(bullet), stage.shelve(stage.make_blast(BLAST_FRAMES)))


def frame_times(way: Callable, model: Path | None = None, frames: int = 100) -> list[float]:
    """Play a new game. Return the milliseconds of CPU time of each frame, once it is under way."""
    crates, times = make_level(), []
    spawners = way(model)
    for _ in range(40 + frames):
        start = time.process_time()
        play_a_frame(*spawners, crates)
        times.append((time.process_time() - start) * 1000)
    return times[40:]


def play_on(model: Path | None) -> None:
    crates = make_level()
    spawners = pools(model)

    def tick() -> float | None:
        scene = bpy.context.scene
        # An undo to before the game has taken its pools too.
        if not pp.all_pools() or scene.frame_current >= scene.frame_end:
            return None
        if bpy.context.mode == "OBJECT":
            play_a_frame(*spawners, crates)
        return 1 / 24

    def begin() -> None:
        window = bpy.context.window_manager.windows[0]
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.spaces.active.region_3d.view_perspective = "CAMERA"
                area.spaces.active.overlay.show_overlays = False
        with bpy.context.temp_override(window=window):
            bpy.ops.ed.undo_push(message="Start of the Game")
        bpy.app.timers.register(tick)

    bpy.app.timers.register(begin)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", type=Path, help="a model file for the bullets")
    parser.add_argument("--frames", type=int, default=100, help="to measure over; default: 100")
    given = parser.parse_args(stage.arguments())
    try:
        times = [frame_times(way, given.model, max(given.frames, 1)) for way in (pools, copies)]
    except pp.PoolError as error:
        parser.error(str(error))
    pooled, copied = map(statistics.mean, times)
    print(f"A frame takes {pooled:.1f} ms with pools and {copied:.1f} ms without", end=": ")
    print(f"{copied / pooled:.1f} times as fast.", flush=True)
    if not bpy.app.background:
        play_on(given.model)


if __name__ == "__main__":
    main()
