"""Baking a take in either way, and freeing its bake."""

import uuid
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import bpy
from bpy.types import Collection, Scene

from ..blender import context, datablocks
from ..copies import cache, plans
from ..errors import Message
from ..lifecycle import batch, options
from ..prefab import clips
from ..prefab.restore_plan import RestorePlan
from ..storage import index
from ..storage.entries import PoolState, Status
from ..storage.lives import Lives
from ..storage.pool_record import Need
from ..storage.take_record import EMITTER_KEY, TakeRecord
from . import crowd_bake, edits, object_bake, object_plan, players, posing
from .change import Change
from .clock import Clock
from .object_bake import Progress as Progress


def is_baked(uid: str) -> bool:
    return bool(players.of_take(uid)) or any(c.object for _, c in crowd_bake.crowds_of(uid))


def scene_of(record: TakeRecord | None) -> Scene:
    """Where its last bake is, or else the current scene."""
    collection = record.collection if record else None
    return context.scene_with(collection) if collection else context.scene()


def cautions(scene: Scene) -> Iterator[str]:
    """The settings of a scene under which a bake does not play as it was recorded."""
    render = scene.render
    if scene != context.scene():
        yield Message('The take plays in the scene "{}". Free its bake to move it.', scene.name)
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
    uid, scene = record.uid if record else uuid.uuid4().hex, scene_of(record)
    clock = Clock.of(scene)
    clock.require_room(lives)
    by_pool = _plans(lives)
    posed = {pool.key: found for pool in by_pool if (found := posing.of(pool, lives, clock))}
    crowds = crowd_bake.plan_crowds(lives, by_pool, posed, clock) if crowd else []
    lanes = [] if crowd else object_plan.plan_lanes(uid, lives, by_pool, renumbered)
    change = Change()
    change.undo_with(_forget_bakes)
    keeper = edits.Keeper(change)

    def finish(collection: Collection) -> None:
        stored = TakeRecord.named(name) or TakeRecord.new(name, uid)
        stored.collection = collection
        store(stored)
        stored.baked_count, stored.baked_cues = len(lives), len(lives.cues)
        stored.baked_stretch = clock.stretch

    def prepare() -> None:
        for pool in by_pool:
            keys = {style.clip for style in lives.styles if style.pool == pool.key}
            keys |= {use.key for use in posed[pool.key].uses} if pool.key in posed else set()
            plans.plan_for_clips(pool, keys, Need.WHILE_BAKED)
        collection = _collection(name, record, scene, change)
        earlier, reused = crowd_bake.crowds_of(uid), set()
        for done, planned in enumerate(crowds):
            if own := next((c for p, c in earlier if p is planned.pool and c.object), None):
                reused.add(own)
                keeper.before_new_points(own)
                crowd_bake.prepare_again(own, planned, clock, change)
            else:
                crowd_bake.prepare_new(uid, name, planned, collection, clock, change)
            progress(done / len(crowds))
        crowd_bake.free([pair for pair in earlier if pair[1] not in reused], change, keeper)
        kept = {lane.entry for lane in lanes}
        object_bake.free([e for e in players.of_take(uid) if e not in kept], change, keeper)
        if crowd:
            change.finish_with(partial(object_bake.release, uid))
        else:
            bake = object_bake.ObjectBake(uid, scene, change, keeper)
            bake.prepare(lives, lanes, posed, collection, progress)
        progress(1)
        change.finish_with(partial(finish, collection))
        change.finish_with(_forget_bakes)

    change.run(prepare)
    keeper.warn()
    return len(lanes) + sum(len(planned.cast.keys) for planned in crowds)


def _plans(lives: Lives) -> dict[PoolState, RestorePlan]:
    """The plan that each pool will bake with."""
    by_pool = {}
    for key, clip, text in lives.styles:
        pool = index.current().require(key)
        if pool not in by_pool:
            plans.require_prefab(pool)
            with batch.editing(pool, "bake"):
                by_pool[pool] = plans.plan_with_clocks(pool)
        plan = by_pool[pool]
        if text is not None:
            options.require_text(pool, plan)
        if member := clips.of(plan, clip).complex_nla:
            message = 'the NLA of "{}" is too intricate to restart. Bake it to one action.'
            raise object_plan.cannot_bake(pool, Message(message, member.name))
    return by_pool


def _collection(name: str, record: TakeRecord | None, scene: Scene, change: Change) -> Collection:
    collection = record.collection if record else None
    if collection is None:
        collection = bpy.data.collections.new(name)
        change.undo_with(partial(_remove_if_empty, collection))
        scene.collection.children.link(collection)
    elif collection not in scene.collection.children_recursive:
        scene.collection.children.link(collection)
    return collection


def unbake(uid: str | None, record: TakeRecord | None = None) -> None:
    """Return the instances and models of a bake to their pools."""
    change = Change()
    keeper = edits.Keeper(change)

    def prepare() -> None:
        object_bake.free(players.of_take(uid), change, keeper)
        change.finish_with(partial(object_bake.release, uid))
        crowd_bake.free(crowd_bake.crowds_of(uid), change, keeper)
        change.finish_with(_forget_bakes)
        if record and record.collection:
            change.finish_with(partial(_remove_if_empty, record.collection))

    change.run(prepare)
    keeper.warn()


def _remove_if_empty(collection: Collection) -> None:
    """Let only what the user has put there keep the collection, and no warm instance."""
    if not datablocks.exists(collection):
        return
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
