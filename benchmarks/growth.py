"""How time and memory grow with the size of a pool and the length of a run."""

import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import churn
import numpy as np
from churn import Parts
from measure import (
    Figures,
    check_population,
    cpu_time,
    data_blocks,
    filled,
    in_turns,
    megabytes,
    new_file,
    step_times,
)

import prefab_pool as pp


def _call_times(idle: int) -> dict[str, float]:
    """For each path, the time of 50 recycles and 50 spawns without an evaluation."""
    method = filled(churn.Plain, 100)
    method.pool.prewarm(idle)

    def in_a_batch() -> None:
        with pp.batch():
            method.step(50, 50)

    found = {"batch": [], "plain calls": []}
    for _repeat in range(15):
        for name, work in (("batch", in_a_batch), ("plain calls", partial(method.step, 50, 50))):
            found[name].append(cpu_time(work))
            check_population(method)
    return {name: statistics.median(times) for name, times in found.items()}


def idle_instances() -> Figures:
    """The time of one recycle and one spawn beside 100 live instances, by the number idle."""
    before, many, after = map(_call_times, (100, 10_000, 100))
    for name, value in many.items():
        few = (before[name] + after[name]) / 2
        yield f"{name}, 100 idle, ms", few / 50
        yield f"{name}, 10,000 idle, ms", value / 50
        yield f"{name}, growth", value / few


def _life_cycle(
    make: Callable[[Parts], Any], remove: Callable[[], Any], path: str
) -> tuple[float, float, float]:
    """The times to make 10,000 idle instances, to reopen the file, and to remove them."""

    def reopen() -> None:
        bpy.ops.wm.open_mainfile(filepath=path)

    new_file()
    made = cpu_time(make, churn.five_parts())
    bpy.ops.wm.save_as_mainfile(filepath=path)
    new_file()
    return made, cpu_time(reopen), cpu_time(remove)


def _copy_bare(parts: Parts) -> None:
    shelf = bpy.data.collections.new("Shelf")
    shelf.use_fake_user = True
    for _ in range(10_000):
        churn.copy_hierarchy(parts, shelf)


def ten_times_the_size() -> Figures:
    """10,000 instances of five parts."""

    def batch(live: int) -> list[float]:
        return step_times(filled(churn.Batch, live), live // 10, [live // 10] * 9)

    medians = in_turns({live: partial(batch, live) for live in (1000, 10_000)}, rounds=2)
    yield "batch step, 1,000 live, ms", medians[1000]
    yield "batch step, 10,000 live, ms", medians[10_000]
    yield "batch step, growth", medians[10_000] / medians[1000]
    ways = {
        "bare": (_copy_bare, lambda: bpy.data.batch_remove(bpy.data.objects)),
        "pool": (lambda parts: pp.get_pool("large", parts[0], prewarm=10_000), pp.clear_all),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "large.blend"))
        rounds = [[_life_cycle(*way, path) for way in ways.values()] for _ in range(3)]
    for name, (bare, ours) in zip(
        ("prewarm", "reopen", "clear"), np.median(rounds, 0).T, strict=True
    ):
        yield f"{name}, bare, ms", bare
        yield f"{name}, pool, ms", ours
        yield f"{name}, times bare", ours / bare


def level_memory() -> Figures:
    """2,000 batch steps of 1,000 live instances, after 100 steps of warm-up."""
    method = filled(churn.Batch, 1000)
    step_times(method, 100, [100] * 100)
    blocks, memory = data_blocks(), megabytes()
    step_times(method, 100, [100] * 2000)
    yield "memory, growth in %", (megabytes() / memory - 1) * 100
    yield "data-blocks, growth", data_blocks() - blocks
