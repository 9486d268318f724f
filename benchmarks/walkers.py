"""Walkers: how their feet slide, and a herd on hills beside real objects."""

import ctypes
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils.kdtree import KDTree
from measure import SAMPLES, Figures, cpu_time, in_turns, new_file

import prefab_pool as pp

# The longest side of each model, its clips that stand, walk and run, and its legs.
MODELS = {
    "Fox.glb": (1.55, ["Survey", "Walk", "Run"], 4),
    "Male_Casual.fbx": (1.8, ["Man_Idle", "Man_Walk", "Man_Run"], 2),
}
FRAMES, WIDTH, SPACING = 250, 30, 1.5


def _has_models() -> bool:
    if not (found := all((SAMPLES / name).exists() for name in MODELS)):
        print(f"Skipped: set SAMPLES to a folder with {' and '.join(MODELS)}.", file=sys.stderr)
    return found


def _pool(name: str) -> pp.Pool:
    new_file()
    return pp.get_pool("model", SAMPLES / name, size=MODELS[name][0])


def _vertices(frame: int) -> np.ndarray:
    """Of all skinned meshes that are seen, in the world."""
    bpy.context.scene.frame_set(frame)
    found = []
    for item in bpy.context.evaluated_depsgraph_get().object_instances:
        if item.object.type == "MESH" and item.object.original.vertex_groups:
            points = np.empty((len(item.object.data.vertices), 3), np.float32)
            item.object.data.vertices.foreach_get("co", points.ravel())
            matrix = np.array(item.matrix_world)
            found.append(points @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(found)


def _film(pool: pp.Pool, gaits: list[str], speeds: np.ndarray, *, crowd: bool) -> np.ndarray:
    """The vertices on each frame of one life that has those speeds, less the way it has gone."""
    path = np.outer(np.cumsum(speeds) / 24, (1, 0, 0))
    take = pp.Take("walk")
    take.spawn(pool, 1, len(path), location=path, gaits=gaits)
    take.bake(crowd=crowd)
    found = np.array([_vertices(frame + 1) for frame in range(len(path))])
    take.clear()
    return found - path[:, None]


def _slides(poses: np.ndarray, speed: float, legs: int) -> np.ndarray:
    """The net velocity of the feet in their stance, and of all vertices on the floor, in percent.

    Each foot is followed by its lowest vertex. It is in its stance while that is on the floor and
    goes backwards under the body. The second figure also counts a foot that drags as it swings.
    """
    heights = np.maximum(poses[1:, :, 2], poses[:-1, :, 2])
    is_down = heights <= 0.02 * np.ptp(poses[0, :, 2])
    steps = np.diff(poses[..., :2], axis=0) * 24 + (speed, 0)
    soles = np.flatnonzero(is_down.any(axis=0))
    places = poses[:, soles].mean(axis=0)
    is_front, is_left, _is_high = (places > (places.min(axis=0) + places.max(axis=0)) / 2).T
    feet, stances = is_left + 2 * is_front * (legs == 4), []
    for foot in range(legs):
        own = soles[feet == foot]
        lowest = np.arange(len(steps)), own[heights[:, own].argmin(axis=1)]
        stances.append(steps[lowest][is_down[lowest] & (steps[lowest][:, 0] < speed)])
    nets = np.concatenate(stances).mean(axis=0), steps[is_down].mean(axis=0)
    return 100 * np.linalg.norm(nets, axis=1) / speed


def planted_feet() -> Figures:
    """The slide at eight speeds, and a life that stands, walks, runs and stops."""
    for name, (_size, gaits, legs) in MODELS.items() if _has_models() else ():
        pool = _pool(name)
        walk, run = (pool.speeds[clip] for clip in gaits[1:])
        film = partial(_film, pool, gaits)
        speeds = np.linspace(0.6 * walk, 1.3 * run, 8)
        slides = [_slides(film(np.full(120, speed), crowd=True), speed, legs) for speed in speeds]
        yield f"{name}, slide of the feet in their stance, %", np.array(slides)[:, 0]
        yield f"{name}, slide of all vertices on the floor, %", np.array(slides)[:, 1]
        outing = np.interp(range(200), [20, 40, 80, 100, 140, 170], [0, walk, walk, run, run, 0])
        members, objects = film(outing, crowd=True), film(outing, crowd=False)
        steps = np.linalg.norm(np.diff(members, axis=0), axis=2).max(axis=1)
        yield (
            f"{name}, largest step of a vertex over that in the run",
            steps.max() / steps[105:135].max(),
        )
        yield f"{name}, the bakes differ by, mm", 1000 * float(abs(members - objects).max())


def _height(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return 2 * np.sin(x / 9) + 1.5 * np.cos(y / 7 + x / 23)


def _add(name: str, data: Any) -> Any:
    bpy.context.scene.collection.objects.link(obj := bpy.data.objects.new(name, data))
    return obj


def _herd(count: int) -> Any:
    """Make an emitter of foxes on a winding path over hills, with 6 square metres for each."""
    _pool("Fox.glb")
    length = count * 6 // WIDTH
    x, y = np.meshgrid(np.arange(-20, length + 20), np.arange(-40, 41), indexing="ij")
    corners = np.arange(x.size).reshape(x.shape)[:-1, :-1].reshape(-1, 1)
    hills = bpy.data.meshes.new("Hills")
    faces = corners + np.array([0, x.shape[1], x.shape[1] + 1, 1])
    hills.from_pydata(
        np.stack([x, y, _height(x, y)], -1).reshape(-1, 3).tolist(), [], faces.tolist()
    )
    curve, along = bpy.data.curves.new("Path", "CURVE"), np.arange(0, length + 1, 2)
    (spline := curve.splines.new("POLY")).points.add(len(along) - 1)
    points = np.column_stack([along, 15 * np.sin(along / 40), 0 * along, 0 * along + 1])
    spline.points.foreach_set("co", points.ravel())
    bpy.context.view_layer.objects.active = emitter = _add("Herd", None)
    settings = {"pool": "model", "mode": "BURST", "count": count, "life": FRAMES, "output": "CROWD"}
    settings |= {"path": _add("Path", curve), "path_width": WIDTH, "emit_from": "PATH"}
    settings |= {"speed": 3, "speed_random": 0.7, "spacing": SPACING, "at_end": "STOP"}
    settings |= {"gaits": True, "ground": _add("Hills", hills), "tilt": 1, "size_random": 0.2}
    for name, value in settings.items():
        setattr(emitter.prefab_pool_emitter, name, value)
    return emitter


def _frame_times() -> list[float]:
    return [cpu_time(bpy.context.scene.frame_set, frame) for frame in range(120, 132)][2:]


def _real_foxes() -> list[float]:
    foxes, places = _pool("Fox.glb"), np.outer(range(200), (2, 0, 0))
    foxes.spawn_many(places, action="Run", phase=np.arange(200) % 28, loop=True)
    return _frame_times()


def _reopened(path: Path) -> list[float]:
    bpy.ops.wm.open_mainfile(filepath=str(path))
    return _frame_times()


def _places() -> Iterator[np.ndarray]:
    """Yield where the nodes put the members, on every tenth frame."""
    for frame in range(1, FRAMES + 1, 10):
        bpy.context.scene.frame_set(frame)
        drawn = bpy.context.evaluated_depsgraph_get().object_instances
        yield np.array(
            [
                i.matrix_world.translation[:]
                for i in drawn
                if i.is_instance and i.object.type == "MESH"
            ]
        )


def _too_close(places: np.ndarray) -> float:
    tree = KDTree(len(places))
    for number, place in enumerate(places):
        tree.insert(place, number)
    tree.balance()
    return 100 * float(np.mean([tree.find_n(place, 2)[1][2] < 0.8 * SPACING for place in places]))


def a_herd() -> Figures:
    """2,000 foxes on a path over hills for 250 frames, beside 200 real foxes."""
    if not _has_models():
        return
    pp.register()
    _herd(2000)
    bake = cpu_time(bpy.ops.prefab_pool.bake)
    yield "models", pp.get_pool("model").stats.models
    frames = list(_places())
    assert {len(places) for places in frames} == {2000}
    yield (
        "farthest from the ground, cm",
        100 * max(abs(_height(*p.T[:2]) - p[:, 2]).max() for p in frames),
    )
    yield "closer than 0.8 of the spacing, %", np.array(list(map(_too_close, frames)))
    with tempfile.TemporaryDirectory() as folder:
        bpy.ops.wm.save_as_mainfile(
            filepath=str(path := Path(folder, "herd.blend")), compress=False
        )
        yield "file, MB", path.stat().st_size / 1e6
        times = in_turns({"herd": partial(_reopened, path), "real": _real_foxes})
    pp.unregister()
    yield from ((f"frame of the {name} foxes, ms", value) for name, value in times.items())
    yield "frame of the herd, in frames of real foxes", times["herd"] / times["real"]
    yield "bake, ms", bake
    yield "bake, in frames of real foxes", bake / times["real"]


def _peak() -> float:
    """The most resident memory in MB, as Linux reports it."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def _forget_peak() -> float:
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return _peak()


def ten_times_the_herd() -> Figures:
    """20,000 foxes against 2,000, on a path ten times as long."""
    if not _has_models():
        return
    pp.register()
    found = []
    for count in (2000, 20_000):
        _herd(count)
        before = _forget_peak()
        bake = cpu_time(bpy.ops.prefab_pool.bake)
        found.append((bake, np.median(_frame_times()), _peak() - before))
    pp.unregister()
    for name, small, large in zip(
        ("bake, ms", "frame, ms", "added peak memory, MB"), *found, strict=True
    ):
        yield f"20,000 foxes, {name}", large
        yield f"20,000 foxes, {name.partition(',')[0]}, times that of 2,000", large / small
