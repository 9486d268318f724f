"""Stopwatches and gauges."""

import os
import statistics
import time
from pathlib import Path

import bpy
from churn import five_parts

SAMPLES = Path(
    os.environ.get("SAMPLES", Path(__file__).resolve().parents[2] / "shared" / "prefabs")
)


def new_file():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def cpu_time(work, *args):
    """Milliseconds, summed over all threads."""
    start = time.process_time()
    work(*args)
    return (time.process_time() - start) * 1000


def megabytes():
    """Resident memory, as Linux reports it."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def data_blocks():
    return len(bpy.data.user_map())


def check_population(method):
    types = {part.type for part in method.parts} - {"EMPTY"}
    graph = bpy.context.evaluated_depsgraph_get()
    found = sum(item.object.type in types for item in graph.object_instances)
    size = sum(part.type in types for part in method.parts)
    assert found == len(method.live) * size, f"{type(method).__name__} shows the wrong population"


def filled(method_type, live, prefab=five_parts):
    new_file()
    method = method_type(prefab())
    method.fill(live)
    bpy.context.view_layer.update()
    return method


def step_times(method, leaving, arrivals, after=None):
    """The time of each step but the first two, with the evaluation of the scene."""

    def step(arriving):
        method.step(leaving, arriving)
        bpy.context.view_layer.update()
        if after:
            after()

    times = []
    for arriving in arrivals:
        times.append(cpu_time(step, arriving))
        check_population(method)
    return times[2:]


def in_turns(contestants, rounds=3):
    """The median of the times that each function returns. Turns even out a noisy machine."""
    times = {name: [] for name in contestants}
    for _round in range(rounds):
        for name, contestant in contestants.items():
            times[name] += contestant()
    return {name: statistics.median(found) for name, found in times.items()}


def compared(medians, reference="baseline"):
    for name, value in medians.items():
        yield f"{name}, ms", value
        if name != reference:
            yield f"{name}, times as fast as {reference}", medians[reference] / value
