"""The time of a step in which part of a population is replaced."""

import random
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import churn
import numpy as np
from churn import Parts
from measure import SAMPLES, Figures, compared, filled, in_turns, step_times

sys.path.append(str(Path(__file__).resolve().parent.parent / "examples"))
import shooter

METHODS = {
    "remove each": churn.RemoveEach,
    "baseline": churn.Baseline,
    "plain calls": churn.Plain,
    "batch": churn.Batch,
    "batch, taking turns": churn.Interleaved,
    "limit": churn.Limit,
    "operators": churn.Operators,
    "warm, in a batch": churn.Warm,
    "warm, plain calls in any order": churn.WarmInAnyOrder,
    "empties": churn.Empties,
    "crowd": churn.Crowd,
    "bare nodes": churn.BareNodes,
}


def race(
    names: list[str],
    live: int,
    leaving: int,
    arrivals: list[int],
    prefab: Callable[[], Parts] = churn.five_parts,
    after: Callable[[], Any] | None = None,
) -> dict[str, np.ndarray]:
    def times(name: str) -> list[float]:
        return step_times(filled(METHODS[name], live, prefab), leaving, arrivals, after)

    return in_turns({name: partial(times, name) for name in names})


def replacing() -> Figures:
    """1,000 live instances of five parts, 100 replaced in each step."""
    names = ["remove each", "baseline", "plain calls", "batch", "batch, taking turns", "limit"]
    medians = race([*names, "empties", "crowd", "bare nodes"], 1000, 100, [100] * 5)
    yield from compared(medians)
    yield (
        "plain calls, times as fast as remove each",
        medians["remove each"] / medians["plain calls"],
    )
    yield "batch, times the limit", medians["batch"] / medians["limit"]


def changing_population() -> Figures:
    """About 1,000 live instances; 100 leave and 80 to 120 arrive in each step."""
    pick = random.Random(1)
    arrivals = [pick.randint(80, 120) for _ in range(8)]
    names = ["baseline", "batch", "warm, in a batch", "warm, plain calls in any order"]
    yield from compared(race(names, 1000, 100, arrivals))


def shooting() -> Figures:
    """The game of examples/shooter.py: about one shot a step, in a level of 1,000 objects."""

    def mean_time(way: Callable[..., object]) -> list[float]:
        return [np.mean(shooter.frame_times(way))]

    ways = {"baseline": shooter.copies, "warm pools": shooter.pools}
    yield from compared(in_turns({name: partial(mean_time, way) for name, way in ways.items()}))


def operators() -> Figures:
    """100 live instances, 10 replaced in each step, which bpy.ops can finish."""
    yield from compared(race(["operators", "baseline", "batch"], 100, 10, [10] * 9))


def subdivided_prop() -> Parts:
    scene = bpy.context.scene
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.camera.location = (0, -20, 60)
    scene.collection.objects.link(scene.camera)
    scene.world = bpy.data.worlds.new("Sky")
    scene.render.engine, scene.render.use_persistent_data = "CYCLES", True
    scene.render.resolution_x = scene.render.resolution_y = 128
    scene.cycles.samples, scene.cycles.use_denoising = 4, False
    bpy.ops.mesh.primitive_monkey_add()
    modifier = bpy.context.object.modifiers.new("Subdivision", "SUBSURF")
    modifier.levels = modifier.render_levels = 2
    return churn.shelve([bpy.context.object])


def rendering() -> Figures:
    """50 subdivided props a scene, all replaced, and a Cycles render with persistent data."""
    render = bpy.ops.render.render
    yield from compared(race(["baseline", "batch"], 50, 50, [50] * 5, subdivided_prop, render))


def imported(path: Path) -> Parts:
    bpy.ops.import_scene.gltf(filepath=str(path))
    root = max(bpy.data.objects, key=lambda obj: len(obj.children_recursive))
    parts = [root, *root.children_recursive]
    churn.shelve(bpy.data.objects)
    return parts


def rigs() -> Figures:
    """200 live instances of a glTF model, 50 replaced in each step."""
    for name in ("alien.glb", "Fox.glb"):
        if not (SAMPLES / name).exists():
            print(f"Skipped: set SAMPLES to a folder with {name}.", file=sys.stderr)
            continue
        medians = race(["baseline", "batch"], 200, 50, [50] * 7, partial(imported, SAMPLES / name))
        yield from ((f"{name}: {label}", value) for label, value in compared(medians))
