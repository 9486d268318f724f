"""Stopwatches and gauges."""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from churn import Method, Parts, Points, five_parts

# A value, or one for each round.
Figures = Iterator[tuple[str, float | np.ndarray]]

SAMPLES = Path(
    os.environ.get("SAMPLES", Path(__file__).resolve().parents[2] / "shared" / "prefabs")
)


def new_file() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def cpu_time(work: Callable[..., Any], *args: Any) -> float:
    """Milliseconds, summed over all threads."""
    start = time.process_time()
    work(*args)
    return (time.process_time() - start) * 1000


def megabytes() -> float:
    """Resident memory, as Linux reports it."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def data_blocks() -> int:
    return len(bpy.data.user_map())


def check_population(method: Method) -> None:
    types = {part.type for part in method.parts} - {"EMPTY"}
    graph = bpy.context.evaluated_depsgraph_get()
    found = sum(item.object.type in types for item in graph.object_instances)
    # The object that carries the points is a mesh too.
    found -= isinstance(method, Points)
    size = sum(part.type in types for part in method.parts)
    assert found == len(method.live) * size, f"{type(method).__name__} shows the wrong population"


def filled(
    method_type: type[Method], live: int, prefab: Callable[[], Parts] = five_parts
) -> Method:
    new_file()
    method = method_type(prefab())
    method.fill(live)
    bpy.context.view_layer.update()
    return method


def step_times(
    method: Method, leaving: int, arrivals: list[int], after: Callable[[], Any] | None = None
) -> list[float]:
    """The time of each step but the first two, with the evaluation of the scene."""

    def step(arriving: int) -> None:
        method.step(leaving, arriving)
        bpy.context.view_layer.update()
        if after:
            after()

    times = []
    for arriving in arrivals:
        times.append(cpu_time(step, arriving))
        if len(method.live) <= 10_000:
            check_population(method)
    if len(method.live) <= 100_000:
        check_population(method)
    return times[2:]


def in_turns(
    contestants: dict[Any, Callable[[], list[float]]], rounds: int = 3
) -> dict[Any, np.ndarray]:
    """For each function, the median of its times in each round. Turns even out a noisy machine."""
    found = [[statistics.median(run()) for run in contestants.values()] for _ in range(rounds)]
    return dict(zip(contestants, np.transpose(found), strict=True))


def compared(times: dict[str, np.ndarray], reference: str = "baseline") -> Figures:
    for name, value in times.items():
        yield f"{name}, ms", value
        if name != reference:
            yield f"{name}, times as fast as {reference}", times[reference] / value
