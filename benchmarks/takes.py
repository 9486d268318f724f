"""Takes that are baked as crowds."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import bpy
import churn
import numpy as np
from measure import Figures, cpu_time, in_turns, new_file

import prefab_pool as pp

FRAMES, LIFE = 100, 20


def _shells() -> pp.Pool:
    new_file()
    return pp.get_pool("shell", churn.five_parts()[0])


def _volley(pool: pp.Pool, count: int, crowd: bool) -> None:
    pick, take = np.random.default_rng(1), pp.Take("volley")
    places, speeds = pick.uniform(-9, 9, (2, count, 3))
    frames = 1 + np.arange(count) * FRAMES // count
    take.spawn_many(pool, frames, LIFE, location=places, velocity=speeds, gravity=True)
    take.bake(crowd=crowd)
    bpy.context.view_layer.update()


def _file_size() -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "shot.blend")
        bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)
        return path.stat().st_size / 1e6


def crowd_against_objects() -> Figures:
    """Recording and baking ballistic lives of five parts."""
    times = in_turns(
        {
            "2,000 as objects": lambda: [cpu_time(_volley, _shells(), 2000, False)],
            "100,000 as a crowd": lambda: [cpu_time(_volley, _shells(), 100_000, True)],
        }
    )
    yield from ((f"{name}, ms", value) for name, value in times.items())
    yield "crowd, times the time", times["100,000 as a crowd"] / times["2,000 as objects"]
    yield "crowd, file, MB", _file_size()


def _replay(path: Path, pool: pp.Pool, window: tuple[int, int] | None = None) -> None:
    take = pp.Take("traffic")
    take.add_table(path, pool, window=window)
    take.bake(crowd=True)
    bpy.context.view_layer.update()


def _write_table(path: Path, rows: int) -> None:
    values = np.random.default_rng(1).random((rows, 3))
    table = np.column_stack([*np.divmod(np.arange(rows), rows // FRAMES), values * 99])
    np.savetxt(path, table, "%.6g", ",", header="frame,id,x,y,heading", comments="")


def _peak(path: Path, window: tuple[int, int] | None = None) -> float:
    """Return the most megabytes that Python and NumPy hold during a replay."""
    pool = _shells()
    tracemalloc.start()
    _replay(path, pool, window)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return peak


def a_million_rows() -> Figures:
    """Reading a table with 100 frames for each id and baking it as a crowd, beside loadtxt."""
    with tempfile.TemporaryDirectory() as folder:
        few, many = Path(folder, "few.csv"), Path(folder, "many.csv")
        _write_table(few, 100_000)
        _write_table(many, 1_000_000)
        times = in_turns(
            {
                "loadtxt": lambda: [cpu_time(partial(np.loadtxt, many, delimiter=",", skiprows=1))],
                "a million rows": lambda: [cpu_time(_replay, many, _shells())],
                "100,000 rows": lambda: [cpu_time(_replay, few, _shells())],
            },
            rounds=7,
        )
        yield from ((f"{name}, ms", value) for name, value in times.items())
        for name in ("loadtxt", "100,000 rows"):
            yield f"a million, times the time of {name}", times["a million rows"] / times[name]
        yield "peak in Python, 100,000 rows, MB", _peak(few)
        yield "peak in Python, a window of a tenth of a million, MB", _peak(many, (40, 49))
        yield "peak in Python, a million rows, MB", _peak(many)
        yield "file, MB", _file_size()


def _particles(count: int) -> None:
    new_file()
    prefab = bpy.data.collections.new("Shell")
    for part in churn.five_parts():
        for collection in part.users_collection:
            collection.objects.unlink(part)
        prefab.objects.link(part)
    bpy.ops.mesh.primitive_plane_add(size=18)
    system = bpy.context.object.modifiers.new("Volley", "PARTICLE_SYSTEM").particle_system
    settings = system.settings
    settings.count, settings.frame_end, settings.lifetime = count, FRAMES, LIFE
    settings.render_type, settings.instance_collection = "COLLECTION", prefab
    settings.use_whole_collection = True
    for frame in range(1, 61):
        bpy.context.scene.frame_set(frame)


def _show(frame: int) -> int:
    """Particles become instances only when something draws them, so walk over them as that does."""
    bpy.context.scene.frame_set(frame)
    return len(bpy.context.evaluated_depsgraph_get().object_instances)


def against_particles() -> Figures:
    """A frame of 100,000 lives, 20,000 at once, beside particles that play from their cache."""
    shown = {}

    def play(name: str) -> list[float]:
        shown[name] = _show(50)
        return [cpu_time(_show, frame) for frame in range(51, 58)]

    def particles() -> list[float]:
        _particles(100_000)
        return play("particles")

    def crowd() -> list[float]:
        _volley(_shells(), 100_000, True)
        return play("crowd")

    times = in_turns({"particles": particles, "crowd": crowd})
    for name, value in times.items():
        yield f"{name}, ms", value
        yield f"{name}, instances", shown[name]
    yield "crowd, times the time", times["crowd"] / times["particles"]
