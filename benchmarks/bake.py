"""A baked take beside the same shot with one object for each life."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import bpy
import churn
from churn import Parts
from mathutils import Vector
from measure import Figures, cpu_time, new_file

import prefab_pool as pp

LIVES, PER_FRAME, LENGTH = 2000, 5, 20
LAST = LIVES // PER_FRAME + LENGTH
VELOCITY = Vector((0, 12, 0))


def _lives() -> list[tuple[int, Vector]]:
    return [(1 + number // PER_FRAME, Vector((number % 37, 0, 0))) for number in range(LIVES)]


def _bake(parts: Parts) -> None:
    pool, take = pp.get_pool("shell", parts[0]), pp.Take("volley")
    for frame, location in _lives():
        take.spawn(pool, frame, LENGTH, location=location, velocity=VELOCITY)
    take.bake()


def _one_object_per_life(parts: Parts) -> None:
    for frame, location in _lives():
        objects = churn.copy_hierarchy(parts)
        for age in (0, LENGTH):
            objects[0].location = location + VELOCITY * age / 24
            objects[0].keyframe_insert("location", frame=frame + age)
        for obj in objects:
            for flag in ("hide_viewport", "hide_render"):
                for age, hidden in ((-1, True), (0, False), (LENGTH, True)):
                    setattr(obj, flag, hidden)
                    obj.keyframe_insert(flag, frame=frame + age)


def _play() -> None:
    for frame in range(1, LAST + 1):
        bpy.context.scene.frame_set(frame)


def _shot(build: Callable[[Parts], None]) -> dict[str, float]:
    new_file()
    figures = {"making, ms": cpu_time(build, churn.five_parts())}
    figures["objects"] = len(bpy.context.scene.objects)
    bpy.context.scene.frame_set(200)
    shown = sum(1 for _ in bpy.context.evaluated_depsgraph_get().object_instances)
    assert shown == PER_FRAME * LENGTH * 5, "the shot shows the wrong population"
    figures["playback, ms"] = cpu_time(_play)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "shot.blend")
        bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)
        figures["file, MB"] = path.stat().st_size / 1e6
    return figures


def against_one_object_per_life() -> Figures:
    """2,000 lives of five parts, 100 at once, over 420 frames."""
    reference, baked = _shot(_one_object_per_life), _shot(_bake)
    for name, value in baked.items():
        yield f"reference: {name}", reference[name]
        yield f"baked: {name}", value
    yield "times fewer objects", reference["objects"] / baked["objects"]
    yield "times as fast to play", reference["playback, ms"] / baked["playback, ms"]
    yield "bake, in playbacks of the reference", baked["making, ms"] / reference["playback, ms"]
