"""How the time of a bake grows with its size, and the memory that the largest needs."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import bpy
import churn
import numpy as np
from measure import Figures, cpu_time, in_turns, new_file

import prefab_pool as pp
from prefab_pool.pool.editor import sample
from prefab_pool.pool.timeline.object_plan import MAX_KEYS, MAX_OBJECTS


def _cube() -> pp.Pool:
    new_file()
    bpy.ops.mesh.primitive_cube_add()
    return pp.get_pool("cube", bpy.context.object)


def _emitter(**settings: object) -> None:
    bpy.ops.prefab_pool.add_emitter(key="cube")
    for name, value in ({"mode": "BURST"} | settings).items():
        setattr(bpy.context.object.prefab_pool_emitter, name, value)


def _bake_all(output: str, count: int) -> list[float]:
    _cube()
    for _ in range(count):
        _emitter(count=2, life=5, output=output)
    time = cpu_time(bpy.ops.prefab_pool.bake_all)
    assert len(pp.all_takes()) == count
    return [time]


def _volley(count: int) -> pp.Take:
    """Return a baked take of five parts, with a tenth of its lives at once."""
    new_file()
    pool, take = pp.get_pool("shell", churn.five_parts()[0]), pp.Take("volley")
    take.spawn_many(pool, np.arange(count), count // 10, velocity=(1, 0, 0))
    take.bake()
    return take


def _objects(count: int) -> list[float]:
    take = _volley(count)
    return [cpu_time(lambda: [take.objects(life) for life in range(count)]) for _ in range(3)]


def _animated_in_a_row(count: int) -> list[float]:
    new_file()
    parts = churn.five_parts()
    for frame, parts[1].scale.z in ((1, 1), (7, 2), (13, 1)):
        parts[1].keyframe_insert("scale", frame=frame)
    take = pp.Take("row")
    take.spawn_many(pp.get_pool("shell", parts[0]), np.arange(count) * 21, 20, loop=True)
    return [cpu_time(take.bake)]


def ten_times_the_lives() -> Figures:
    """The time of ten times the work, and of baking again."""
    pp.register()
    for name, measure, count in (
        ("Bake All to objects", partial(_bake_all, "OBJECTS"), 20),
        ("Bake All to crowds", partial(_bake_all, "CROWD"), 20),
        ("Take.objects of every life", _objects, 300),
        ("animated lives in a row", _animated_in_a_row, 1000),
    ):
        few, many = in_turns({n: partial(measure, n) for n in (count, 10 * count)}).values()
        yield f"{name}, {count:,}, ms", few
        yield f"{name}, {10 * count:,}, times that", many / few
    take = _volley(3000)
    again, anew = in_turns(
        {
            "again": lambda: [cpu_time(take.bake)],
            "anew": lambda: [cpu_time(take.unbake) + cpu_time(take.bake)],
        }
    ).values()
    yield "Free and Bake of 3,000 lives, ms", anew
    yield "baking them again, times that", again / anew


def _most_lives() -> Callable[[], object]:
    pool, take, count = _cube(), pp.Take("largest"), 5_000_000
    rows = np.random.default_rng(1).random((count, 3), np.float32)
    given = dict.fromkeys(("location", "rotation", "scale", "velocity", "color"), rows)
    take.spawn_many(pool, np.arange(count) % 250, 5, gravity=True, **given)
    return partial(take.bake, crowd=True)


def _most_placements() -> Callable[[], object]:
    pool, take, random = _cube(), pp.Take("largest"), np.random.default_rng(1).random
    for life in range(2000):
        path = random((9999, 3))
        take.spawn(pool, life, 9999, location=path, rotation=random((9999, 4)), scale=path)
    return partial(take.bake, crowd=True)


def _most_shots(count: int, life: int, spin: float = 1) -> Callable[[], object]:
    _cube()
    pp.register()
    _emitter(mode="RATE", rate=count / 10, frame_end=240, life=life)
    settings = bpy.context.object.prefab_pool_emitter
    settings.output, settings.spread, settings.spin = "CROWD", 1, spin
    settings.size_random = settings.color_random = 0.5
    return bpy.ops.prefab_pool.bake


def _most_poses() -> Callable[[], object]:
    new_file()
    pool, take = pp.get_pool("walker", sample.build()), pp.Take("largest")
    speeds = np.random.default_rng(1).random((32_000, 3)) * (3, 3, 0)
    take.spawn_many(pool, 1, 250, location=speeds, velocity=speeds, gaits=["Idle", "Walk", "Run"])
    return partial(take.bake, crowd=True)


def _most_keys() -> Callable[[], object]:
    pool, take, random = _cube(), pp.Take("largest"), np.random.default_rng(1).random
    for life in range(MAX_KEYS // 9030):
        path = random((1000, 3))
        take.spawn(pool, life * 100, 1000, location=path, rotation=path, scale=path)
    return take.bake


def _most_objects() -> Callable[[], object]:
    new_file()
    pool, take = pp.get_pool("shell", churn.five_parts()[0]), pp.Take("largest")
    take.spawn_many(
        pool, np.ones(int(1 / (40 / MAX_KEYS + 5 / MAX_OBJECTS)), int), 5, velocity=(1, 0, 0)
    )
    return take.bake


LARGEST = {
    "5 million lives as a crowd": _most_lives,
    "20 million placements as a crowd": _most_placements,
    "an emitter of 20 million placements": partial(_most_shots, 625_000, 31),
    "an emitter of 2 million paths": partial(_most_shots, 2_000_000, 7),
    "an emitter of 5 million parabolas": partial(_most_shots, 5_000_000, 15, spin=0),
    "8 million poses": _most_poses,
    "the most keys": _most_keys,
    "the most objects": _most_objects,
}


def _peak() -> float:
    """Return the most resident memory so far in GB, as Linux reports it."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def _bake_twice(name: str) -> list[tuple[float, float]]:
    bake, found = LARGEST[name](), []
    for frame in (2, 3):
        seconds = cpu_time(bake) / 1000
        bpy.context.scene.frame_set(frame)
        found.append((seconds, _peak()))
    return found


def at_the_limits() -> Figures:
    """The peak memory of a whole process that records, bakes and plays, and then bakes again."""
    for name in LARGEST:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            (seconds, first), (_seconds, second) = process.submit(_bake_twice, name).result()
        yield f"{name}, s", seconds
        yield f"{name}, GB", first
        yield f"{name}, baked again, GB", second
