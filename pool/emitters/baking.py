"""Baking an emitter to its take, and telling whether that is up to date."""

from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import ID, Modifier, Object

from ..blender import compat, context
from ..errors import BlockedDriverError, Message, PoolError
from ..lifecycle import batch, handlers
from ..storage.take_record import TakeRecord
from ..timeline import takes
from ..timeline.baking import Progress, scene_of
from ..timeline.takes import Take, all_takes
from . import changes, pipeline, scene_inputs, settings
from .settings import Emitter


def take_of(obj: Object) -> Take | None:
    """The take that was baked from `obj`. A duplicate of an emitter has none."""
    records = TakeRecord.by_name()
    return next((Take(name) for name in sorted(records) if records[name].emitter == obj), None)


def outdated(take: Take, obj: Object, emitter: Emitter) -> str | None:
    """Why a new bake would differ, if it would."""
    record = take._record()
    assert record is not None
    if settings.differs(emitter, record.settings or "{}"):
        return "Settings changed since the bake"
    if record.scenery not in (None, checksum(obj, emitter)):
        return "The emitter, a prefab or what it meets changed since the bake"
    return None


def checksum(obj: Object, emitter: Emitter) -> int:
    take = take_of(obj)
    with context.inside(scene_of(take._record() if take else None)):
        return changes.checksum(obj, emitter, colliders_of(obj, emitter), context.scene())


def colliders_of(obj: Object, emitter: Emitter) -> list[Object]:
    take = take_of(obj)
    uid = TakeRecord.by_name()[take.name].uid_if_any if take else None
    return scene_inputs.colliders_of(obj, emitter, uid)


def bake(obj: Object, emitter: Emitter, progress: Progress, *, crowd: bool = False) -> Take:
    """`crowd` bakes to crowds whatever the emitter's output is."""
    settings.check(obj, emitter)
    take = take_of(obj) or Take(_free_name(obj.name))
    handlers.open_file()
    with batch.opened():
        batch.require_object_mode("bake")
        with (
            context.inside(scene_of(take._record())),
            scene_inputs.playing(obj, emitter, colliders_of(obj, emitter)) as playing,
        ):
            found = pipeline.of(emitter, playing, lambda share: progress(share / 2))
        require_none_blocked()
        if not len(found):
            raise PoolError(
                'Every shot of "{}" dies before it is seen. Move the emitter off its colliders.',
                obj.name,
            )
        crowd |= emitter.output == "CROWD"
        take._bake(found, lambda share: progress((1 + share) / 2), crowd=crowd, replace=True)
    record = TakeRecord.by_name()[take.name]
    record.emitter, record.settings = obj, settings.to_json(emitter)
    record.scenery = checksum(obj, emitter)
    return take


def free(take: Take) -> None:
    """Free a bake. An emitter's take goes with it, as the emitter can work it out again."""
    if TakeRecord.by_name()[take.name].settings:
        take.clear()
    else:
        take.unbake()


def _free_name(name: str) -> str:
    taken = {take.name for take in all_takes()}
    numbered = (f"{name} {number}" for number in range(2, len(taken) + 3))
    return next(candidate for candidate in (name, *numbered) if candidate not in taken)


def cautions(obj: Object, emitter: Emitter) -> Iterator[str]:
    if take := take_of(obj):
        yield from takes.cautions(take)
    if emitter.mode == "KEYS" and (frame := _missed_key(obj, emitter)) is not None:
        yield Message(
            '"{}" has Fire keyed on at frame {}, which is after its End. Move End to fire there.',
            *(obj.name, frame),
        )
    if emitter.collision == "NONE" and any(event.on == "HIT" for event in emitter.all_events):
        yield Message('"{}" has an event on Hit, but hits nothing. Choose On Hit.', obj.name)
    for collider in colliders_of(obj, emitter):
        if modifier := next(filter(_is_for_render_only, collider.modifiers), None):
            yield Message(
                'Shots hit "{}" without its modifier "{}". Turn that on in the viewport too.',
                *(collider.name, modifier.name),
            )


def _missed_key(obj: Object, emitter: Emitter) -> int | None:
    data = obj.animation_data
    curves = compat.fcurves(data.action, compat.slot_handle(data)) if data and data.action else ()
    keys = (
        k.co for c in curves if c.data_path == "prefab_pool_emitter.fire" for k in c.keyframe_points
    )
    return next((round(key.x) for key in keys if key.y and key.x > emitter.frame_end), None)


def _is_for_render_only(modifier: Modifier) -> bool:
    is_coarse = getattr(modifier, "render_levels", 0) > getattr(modifier, "levels", 0) == 0
    return modifier.show_render and (is_coarse or not modifier.show_viewport)


def require_none_blocked() -> None:
    """Refuse to go on from an evaluation in which a driven value stood still.

    Blender blocks a driver when it first comes to run it, so call this after evaluating.
    """
    data: Any = bpy.data
    # The flag alone would also count a text that was not run, such as the panel of a rig.
    for block in data.user_map() if bpy.app.autoexec_fail else ():
        if any(map(_has_stopped_driver, filter(None, (block, getattr(block, "node_tree", None))))):
            raise BlockedDriverError(
                'Blender has blocked a Python driver of "{}", so the bake would be wrong. '
                "If you trust the file, open it with Trusted Source, "
                "or give the command --enable-autoexec.",
                block.name,
            )


def _has_stopped_driver(block: ID) -> bool:
    data = compat.animation_data(block)
    drivers = [curve.driver for curve in data.drivers if not curve.mute] if data else []
    return any(
        driver.type == "SCRIPTED" and not (driver.is_simple_expression or driver.is_valid)
        for driver in filter(None, drivers)
    )
