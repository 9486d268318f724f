"""Crowds beside bare Geometry Nodes and beside real objects."""

import ctypes
import sys
from functools import partial

import bpy
import churn
import numpy as np
from measure import (
    SAMPLES,
    Figures,
    compared,
    cpu_time,
    filled,
    in_turns,
    megabytes,
    new_file,
    step_times,
)

import prefab_pool as pp


def _steps(method: type[churn.Method], live: int) -> list[float]:
    return step_times(filled(method, live), live // 10, [live // 10] * 9)


def against_bare_nodes() -> Figures:
    """100,000 members of five parts, a tenth replaced in each step."""
    ways = {"crowd": churn.Crowd, "bare nodes": churn.BareNodes}
    times = in_turns({name: partial(_steps, way, 100_000) for name, way in ways.items()})
    yield from ((f"{name}, ms", value) for name, value in times.items())
    yield "crowd, times as long", times["crowd"] / times["bare nodes"]


def _step_of_a_thousand(method: type[churn.Method], count: int) -> list[float]:
    return step_times(filled(method, 1000), 100, [100] * count)


def a_thousand() -> Figures:
    """1,000 members of five parts, 100 replaced in each step."""
    ways = {
        "baseline": partial(_step_of_a_thousand, churn.Baseline, 5),
        "crowd": partial(_step_of_a_thousand, churn.Crowd, 15),
        "bare nodes": partial(_step_of_a_thousand, churn.BareNodes, 15),
    }
    yield from compared(in_turns(ways))


def _making(count: int, *, by_hand: bool) -> list[float]:
    new_file()
    parts, row = churn.five_parts()[:1], np.ones((3, 1, 3), np.float32)
    pool = pp.get_pool("benchmark", parts[0])

    def make() -> None:
        for number in range(count):
            if by_hand:
                churn.BareNodes(parts).fill(1)
            else:
                pool.crowd(str(number)).spawn(*row)

    return [cpu_time(make)]


def many_crowds() -> Figures:
    """Making 30 and 300 crowds of one member, and as many objects with bare nodes."""
    for name, by_hand in (("crowds", False), ("bare nodes", True)):
        times = in_turns({n: partial(_making, n, by_hand=by_hand) for n in (30, 300)})
        yield f"300 {name}, ms", times[300]
        yield f"300 {name}, times as long as 30", times[300] / times[30]


def _resident() -> float:
    # The allocator would keep what the last file and NumPy's temporary arrays have freed.
    ctypes.CDLL(None).malloc_trim(0)
    return megabytes()


def a_million() -> Figures:
    """A million members against 100,000, a tenth replaced in each step."""
    new_file()
    before = _resident()
    method = filled(churn.Crowd, 1_000_000)
    step_times(method, 100_000, [100_000] * 3)
    inputs = method.arrays.nbytes + method.ids.nbytes
    yield "bytes a member", _resident() - before - inputs / 1e6
    del method
    times = in_turns({live: partial(_steps, churn.Crowd, live) for live in (100_000, 1_000_000)})
    yield "a million, ms", times[1_000_000]
    yield "times as long as 100,000", times[1_000_000] / times[100_000]


def _frames(count: int, *, crowd: bool) -> list[float]:
    new_file()
    foxes = pp.get_pool("fox", SAMPLES / "Fox.glb")
    places = np.random.default_rng(1).uniform(0, 9000, (count, 3))
    if crowd:
        foxes.crowd().spawn(places, action="Run", phase=np.arange(count) % 28, loop=True)
    else:
        with pp.batch():
            for number, place in enumerate(places):
                foxes.spawn(place, action="Run", phase=number % 28, loop=True)
    return [cpu_time(bpy.context.scene.frame_set, frame) for frame in range(2, 14)][2:]


def running_foxes() -> Figures:
    """A frame of 100,000 running foxes in a crowd, and of 500 real ones."""
    if not (SAMPLES / "Fox.glb").exists():
        print("Skipped: set SAMPLES to a folder with Fox.glb.", file=sys.stderr)
        return
    ways = {
        "crowd": partial(_frames, 100_000, crowd=True),
        "real": partial(_frames, 500, crowd=False),
    }
    times = in_turns(ways)
    yield from ((f"{name}, ms", value) for name, value in times.items())
    yield "crowd, share of the time", times["crowd"] / times["real"]
