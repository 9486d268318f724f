"""Baking the lives of a take to instances, and taking those back."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

import bpy
import numpy as np
from bpy.types import Collection, Object, Scene, TextCurve

from .. import validate
from ..blender import datablocks, scene_scan
from ..copies import children, copying, plans
from ..errors import CannotRestoreError, Message, PoolError
from ..lifecycle import batch, destroying, spawning, timers
from ..prefab.aspects.modifiers import emitters, simulates
from ..prefab.aspects.objects import HIDE_FLAGS
from ..prefab.restore_plan import RestorePlan
from ..storage import index
from ..storage.entries import Entry, PoolState, Status
from ..storage.lives import NO_INDEX, Lives
from ..updates import replace
from . import assignment, keyframes, recording, strips
from .assignment import Lane

MAX_KEYS = 20_000_000

Progress = Callable[[float], object]


def entries_of(uid: str | None) -> list[Entry]:
    pools = index.current().pools().values()
    return [entry for pool in pools for entry in pool.having(Status.BAKED) if entry.row.take == uid]


def plan_lanes(
    uid: str,
    lives: Lives,
    by_pool: dict[PoolState, RestorePlan],
    renumbered: Mapping[int, int] | None,
) -> list[Lane]:
    """The lives of each instance. Whatever can refuse this bake does so here, before any change."""
    for pool, plan in by_pool.items():
        if refusal := next(_refusals(plan), None):
            raise cannot_bake(pool, refusal)
    parts = {pool.key: len(plan.objects) for pool, plan in by_pool.items()}
    _require_small(lives, np.array([parts[style.pool] for style in lives.styles])[lives.style])
    destroying.notice_deleted(entries_of(uid))
    baked = entries_of(uid)
    earlier = {life: entry for entry in baked for life in entry.row.lives}
    if renumbered is not None:
        earlier = {new: earlier[old] for old, new in renumbered.items() if old in earlier}
    found = assignment.assign(lives, earlier)
    _require_few_objects(sum(parts[lane.style.pool] for lane in found))
    needed, freed = Counter(lane.style.pool for lane in found), Counter(e.pool for e in baked)
    for pool in by_pool:
        size, busy = pool.settings.max_size, pool.in_use - freed[pool]
        if size is not None and needed[pool.key] + busy > size:
            raise PoolError(
                'The bake needs {} instances of "{}" at once, beside {} in use, '
                "but its max_size is {}. Raise max_size, or shorten the lives.",
                *(needed[pool.key], pool.key, busy, size),
            )
    return found


def cannot_bake(pool: PoolState, cause: str) -> PoolError:
    name = getattr(pool.record.prefab, "name", "")
    return PoolError('The prefab "{}" of "{}" cannot be baked: {}', name, pool.key, cause)


def _refusals(plan: RestorePlan) -> Iterator[str]:
    for obj in datablocks.existing(plan.objects):
        if obj.rigid_body or obj.rigid_body_constraint or any(map(simulates, obj.modifiers)):
            message = '"{}" is simulated, and keys cannot restart that. Bake it to keyframes.'
            yield Message(message, obj.name)
        if emitters(obj) and plan.snapshot.kind != "EFFECT":
            yield Message('"{}" emits particles. Generate its offline data as Effect.', obj.name)
        if any(c.data_path in HIDE_FLAGS for c in getattr(obj.animation_data, "drivers", ())):
            yield Message('the visibility of "{}" is driven. Use keyframes for it.', obj.name)


def _require_small(lives: Lives, parts: np.ndarray) -> None:
    has_look = ~np.isnan(lives.color[:, 0]) | (lives.pass_index != NO_INDEX)
    channels = np.where(lives.sampled > 0, 9, 6 * lives.gravity.any(axis=1))
    keys = int((lives.frames.astype(np.int64) * channels + 20 + parts * (4 + 5 * has_look)).sum())
    if keys > MAX_KEYS:
        message = "The bake would need about {} keys, above the limit of {}. Bake it as a crowd."
        raise PoolError(message, f"{keys:,}", f"{MAX_KEYS:,}")
    _require_few_objects(assignment.most_at_once(lives) * int(parts.min()))


def _require_few_objects(count: int) -> None:
    if count > validate.MAX_PER_CALL:
        message = "The bake would need {} objects, above the limit of {}. Bake it as a crowd."
        raise PoolError(message, f"{count:,}", f"{validate.MAX_PER_CALL:,}")


def prewarm(uid: str, planned: list[Lane]) -> None:
    """Make the instances that are lacking, so that a failing hook leaves the last bake whole."""
    freed = Counter(entry.pool.key for entry in entries_of(uid))
    for key, needed in Counter(lane.style.pool for lane in planned).items():
        spawning.prewarm(index.current().require(key), needed - freed[key])


def bake(
    uid: str,
    lives: Lives,
    planned: list[Lane],
    scene: Scene,
    collection: Collection,
    progress: Progress,
) -> None:
    kept = {lane.entry for lane in planned}
    free([entry for entry in entries_of(uid) if entry not in kept])
    for key in {lane.style.pool for lane in planned}:
        index.current().require(key).sort_idle()
    systems, fps = [], recording.fps_of(scene)
    order = np.concatenate([lane.lives for lane in planned])
    # In one piece, as choosing lives costs a pass over all of them.
    pieces = lives.chosen(order).split([len(lane.lives) for lane in planned])
    for done, (lane, own) in enumerate(zip(planned, pieces, strict=True)):
        systems += _key(_instance_for(uid, lane, collection), own, fps)
        progress((done + 1) / len(planned))
    keyframes.keep_evaluated(uid, (entry.objects[0] for entry in entries_of(uid)), scene)
    if systems:
        _cache_particles(scene, systems, lives)


def _instance_for(uid: str, lane: Lane, collection: Collection) -> Entry:
    pool, entry = index.current().require(lane.style.pool), lane.entry
    if entry is None or entry.dropped:
        entry, _reused = spawning.take_out(pool, None, collection)
        entry.move(Status.BAKED)
    else:
        _strip(entry)
        try:
            if not all(datablocks.exists(o) and scene_scan.is_placed(o) for o in entry.objects):
                raise CannotRestoreError("a part was deleted")
            copying.restore(entry, plans.plan_of(pool), None)
        except CannotRestoreError:
            entry = replace.replace(entry)
    entry.row.take, entry.row.lives = uid, lane.lives
    if lane.style.text is not None:
        texts = (obj.data for obj in entry.objects if isinstance(obj.data, TextCurve))
        next(texts).body = lane.style.text
    return entry


def _key(entry: Entry, lives: Lives, fps: float) -> list[tuple[Object, str]]:
    assert entry.binding is not None
    keyer = keyframes.Keyer(entry.binding, lives, fps)
    try:
        keyer.write()
    finally:
        entry.set_leftovers([*keyer.leftovers, *keyer.actions.values()])
        entry.row.checksums = [keyframes.checksum(a, obj) for obj, a in keyer.actions.items()]
    return keyer.systems


def _cache_particles(scene: Scene, systems: list[tuple[Object, str]], lives: Lives) -> None:
    """Simulate once and keep the result, so that frames can be rendered in any order."""
    spans = zip(
        (lives.frame - lives.phase).tolist(), (lives.frame + lives.frames).tolist(), strict=True
    )
    frames = sorted({frame for first, last in spans for frame in range(first, last + 1)})
    end = scene.frame_end
    with timers.visiting_frames(scene):
        try:
            # Particles stop at the scene's end.
            scene.frame_end = max(end, frames[-1] + 1)
            for frame in frames:
                scene.frame_set(frame)
            for obj, name in systems:
                cache = obj.particle_systems[name].point_cache
                with bpy.context.temp_override(scene=scene, active_object=obj, point_cache=cache):
                    bpy.ops.ptcache.bake_from_cache()
        finally:
            scene.frame_end = end


def free(entries: list[Entry]) -> None:
    destroying.notice_deleted(entries)
    entries = [entry for entry in entries if entry.status is Status.BAKED]
    for entry in entries:
        if datablocks.exists(entry.objects[0]):
            keyframes.give_size(entry.objects[0])
        _strip(entry)
    # What the user has hung on a baked instance is part of their shot, not leftovers of a life.
    parts = {obj for entry in entries for obj in entry.present()}
    children.detach([obj for obj in scene_scan.children_of(parts) if obj not in parts])
    for entry in entries:
        batch.hold(entry)
        # Not needed for reuse, but an idle instance should not carry a shot's strips and text.
        with suppress(PoolError):
            _restore(entry)


def _restore(entry: Entry) -> None:
    try:
        copying.restore(entry, plans.plan_of(entry.pool), None)
    except CannotRestoreError:
        batch.destroy([entry])


def _strip(entry: Entry) -> None:
    """Remove what the bake made. Animation that the user has added or edited stays in the file."""
    leftovers = entry.leftovers()
    sums = set(entry.row.checksums)
    del entry.row.checksums, entry.row.take, entry.row.lives
    for obj in entry.present():
        for modifier in [m for m in obj.modifiers if m.name.startswith(strips.TRACK_PREFIX)]:
            obj.modifiers.remove(modifier)
        data = obj.animation_data
        if data is None:
            continue
        action = data.action
        if action and (action not in leftovers or keyframes.checksum(action, obj) not in sums):
            action.use_fake_user = True
        for strip in (strip for track in data.nla_tracks for strip in track.strips):
            if strip.action and strip.action.users == 1:
                strip.action.use_fake_user = True
        data.action = None
    batch.pending.trash.if_unused += leftovers
    entry.set_leftovers([])
