"""Baking a take in either way, and freeing its bake."""

from collections.abc import Callable, Iterator, Mapping

import bpy
from bpy.types import Collection, Scene

from ..blender import context, datablocks
from ..copies import cache, measuring, plans
from ..errors import Message
from ..lifecycle import batch
from ..prefab import clips
from ..prefab.restore_plan import RestorePlan
from ..storage import index
from ..storage.entries import PoolState, Status
from ..storage.lives import Lives
from ..storage.pool_record import Need
from ..storage.take_record import EMITTER_KEY, TakeRecord
from . import crowd_bake, keyframes, object_bake, recording
from .object_bake import Progress as Progress


def is_baked(uid: str) -> bool:
    return bool(object_bake.entries_of(uid)) or any(c.object for _, c in crowd_bake.crowds_of(uid))


def scene_of(record: TakeRecord | None) -> Scene:
    """Where its last bake is, or else the current scene."""
    collection = record.collection if record else None
    return context.scene_with(collection) if collection else context.scene()


def cautions(scene: Scene) -> Iterator[str]:
    """The settings of a scene under which a bake does not play as it was recorded."""
    render = scene.render
    if scene != context.scene():
        yield Message('The take plays in the scene "{}". Free its bake to move it.', scene.name)
    if render.frame_map_old != render.frame_map_new:
        yield "Time Stretching is on, so lives play on stretched frames and not on those recorded."
    is_off_centre = render.motion_blur_position != "CENTER" and render.motion_blur_shutter >= 0.5
    if render.use_motion_blur and (is_off_centre or render.motion_blur_shutter >= 1):
        yield (
            "The shutter reaches half a frame from its frame, so the first or last frame of a life "
            "blurs wrongly. Center the shutter, or shorten it."
        )


def bake(
    name: str,
    record: TakeRecord | None,
    lives: Lives,
    store: Callable[[TakeRecord], None],
    progress: Progress,
    *,
    crowd: bool,
    renumbered: Mapping[int, int] | None = None,
) -> int:
    """Bake in place of the last bake, and return the instances used.

    `store` writes what belongs to this bake into the take's record, once it has succeeded.
    `renumbered` leads from the lives of the last bake to `lives`, if their numbers have changed.
    """
    uid, scene, by_pool = record.uid if record else "", scene_of(record), _plans(lives)
    crowds = crowd_bake.plan_crowds(lives, by_pool) if crowd else []
    lanes = [] if crowd else object_bake.plan_lanes(uid, lives, by_pool, renumbered)
    try:
        for pool in by_pool:
            keys = {style.clip for style in lives.styles if style.pool == pool.key}
            plans.plan_for_clips(pool, keys, Need.WHILE_BAKED)
        object_bake.prewarm(uid, lanes)
    except BaseException:
        _forget_bakes()
        raise
    record = record or TakeRecord.new(name)
    try:
        uid, collection = record.uid, _collection(name, record, scene)
        keyframes.release(uid)
        crowd_bake.free(
            [(p, c) for p, c in crowd_bake.crowds_of(uid) if not crowd or p not in by_pool]
        )
        if crowd:
            object_bake.free(object_bake.entries_of(uid))
            for done, planned in enumerate(crowds):
                crowd_bake.bake(uid, name, planned, collection, recording.fps_of(scene))
                progress((done + 1) / len(crowds))
        else:
            object_bake.bake(uid, lives, lanes, scene, collection, progress)
    except BaseException:
        unbake(uid, record)
        raise
    store(record)
    record.baked_count = len(lives)
    _forget_bakes()
    return len(lanes) + sum(len(planned.cast.keys) for planned in crowds)


def _plans(lives: Lives) -> dict[PoolState, RestorePlan]:
    """The plan that each pool will bake with."""
    by_pool = {}
    for key, clip, text in lives.styles:
        pool = index.current().require(key)
        if pool not in by_pool:
            plans.require_prefab(pool)
            measuring.remeasure(pool)
            by_pool[pool] = plans.plan_with_clocks(pool)
        plan = by_pool[pool]
        has_text = plan.snapshot.kind != "NORMAL" and any(
            o and o.type == "FONT" for o in plan.objects
        )
        if text is not None and not has_text:
            message = "it has no text of its own. Give it a text object, and generate it as UI."
            raise object_bake.cannot_bake(pool, Message(message))
        if member := clips.of(plan, clip).complex_nla:
            message = 'the NLA of "{}" is too intricate to restart. Bake it to one action.'
            raise object_bake.cannot_bake(pool, Message(message, member.name))
    return by_pool


def _collection(name: str, record: TakeRecord, scene: Scene) -> Collection:
    collection = record.collection = record.collection or bpy.data.collections.new(name)
    if collection not in scene.collection.children_recursive:
        scene.collection.children.link(collection)
    return collection


def unbake(uid: str | None, record: TakeRecord | None = None) -> None:
    keyframes.release(uid)
    object_bake.free(object_bake.entries_of(uid))
    crowd_bake.free(crowd_bake.crowds_of(uid))
    _forget_bakes()
    if record and (collection := record.collection):
        # Only what the user has put there should keep the collection, and no warm instance.
        scene = context.scene_with(collection)
        collection.pop(EMITTER_KEY, None)
        batch.commit()
        for obj in list(collection.objects):
            if (entry := index.current().owner(obj)) and entry.status is Status.WARM:
                cache.relink(obj, [collection], scene.collection)
        if not collection.objects and not collection.children:
            datablocks.delete([collection])


def _forget_bakes() -> None:
    for pool in index.current().pools().values():
        if not pool.entries[Status.BAKED] and not any(c.take for c in pool.record.crowds()):
            plans.forget_bakes(pool)
