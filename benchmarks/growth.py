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
    for _repeat in range(3):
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


def _bodies(count: int) -> list[float]:
    new_file()
    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.rigidbody.object_add()
    pool, places = pp.get_pool("crate", bpy.context.object), np.arange(count * 3).reshape(-1, 3)
    pool.spawn_many(places)

    def replace() -> None:
        with pp.batch():
            pool.recycle_all()
            pool.spawn_many(places)

    return [cpu_time(replace) / count for _ in range(3)]


def _turns(option: str, count: int) -> list[float]:
    method = filled(churn.Interleaved, count)
    targets = [bpy.data.collections.new("Group") for _ in range(3)]
    for target in targets:
        bpy.context.scene.collection.children.link(target)
    if option == "parent":
        targets = [bpy.data.objects.new("Mount", None) for _ in targets]
    times = []
    for target in targets:
        method.options = lambda target=target: {option: target}
        times.append(cpu_time(method.step, count // 2, count // 2) / count)
    return times


def _beside_pools(what: str, count: int) -> list[float]:
    new_file()
    prefabs = [bpy.data.objects.new("Prefab", None) for _ in range(count + 30)]
    for number in range(count):
        pp.get_pool(str(number), prefabs[number], prewarm=1)
    if what == "making":
        return [cpu_time(pp.get_pool, f"new {n}", prefabs[n]) for n in range(count, count + 30)]

    def use() -> None:
        with pp.batch():
            for _ in range(50):
                pp.spawn("0")
            pp.get_pool("0").recycle_all()

    if what == "plain call":
        return [cpu_time(lambda: pp.spawn("0").recycle()) for _ in range(30)]
    return [cpu_time(use) for _ in range(7)]


def ten_times_the_work() -> Figures:
    """The time for each instance or call, at a larger count against a smaller."""
    for name, measure, counts in (
        ("a batch of rigid bodies", _bodies, (200, 2000)),
        ("taking turns with parent=", partial(_turns, "parent"), (200, 2000)),
        ("taking turns with collection=", partial(_turns, "collection"), (200, 2000)),
        ("making a pool", partial(_beside_pools, "making"), (10, 1000)),
        ("a batch of 50 in one pool", partial(_beside_pools, "batch"), (10, 1000)),
        ("a plain spawn and recycle", partial(_beside_pools, "plain call"), (10, 1000)),
    ):
        few, many = in_turns({count: partial(measure, count) for count in counts}, 1).values()
        yield f"{name}, at {counts[0]}, ms", few
        yield f"{name}, at {counts[1]:,}, times that", many / few


def level_memory() -> Figures:
    """2,000 batch steps of 1,000 live instances, after 100 steps of warm-up."""
    method = filled(churn.Batch, 1000)
    step_times(method, 100, [100] * 100)
    blocks, memory = data_blocks(), megabytes()
    step_times(method, 100, [100] * 2000)
    yield "memory, growth in %", (megabytes() / memory - 1) * 100
    yield "data-blocks, growth", data_blocks() - blocks
