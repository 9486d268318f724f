"""Giving the lives of a take to instances, and taking them back."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress

import bpy
from bpy.types import Object

from ..blender import context, scene_scan
from ..copies import children, copying
from ..errors import CannotRestoreError, Message, PoolError
from ..lifecycle import batch, spawning, timers
from ..prefab import clips
from ..prefab.aspects.modifiers import emitters, simulates
from ..prefab.aspects.objects import HIDE_FLAGS
from ..prefab.restore_plan import RestorePlan
from ..storage import index, prefab_sync
from ..storage.entries import Entry, PoolState, Status
from . import keying
from .lives import Life

Progress = Callable[[float], object]
Lanes = list[tuple[PoolState, list[Life]]]


def scene_fps() -> float:
    render = context.scene().render
    return float(render.fps / render.fps_base)


def entries_of(uid: str | None) -> list[Entry]:
    pools = index.current().pools().values()
    return [entry for pool in pools for entry in pool.having(Status.BAKED) if entry.row.take == uid]


def assign(uid: str, lives: list[Life]) -> Lanes:
    """The lives of each instance. Whatever can refuse a bake does so here, before any change."""
    groups: dict[tuple[str, str | None], list[Life]] = {}
    for life in lives:
        groups.setdefault((life.pool, life.text), []).append(life)
    known = index.current()
    lanes = [(known.require(key), lane) for (key, _), g in groups.items() for lane in _lanes(g)]
    freed = [entry.pool for entry in entries_of(uid)]
    for pool in dict.fromkeys(pool for pool, _lane in lanes):
        own = [lane for owner, lane in lanes if owner is pool]
        _check_prefab(pool, has_text=any(lane[0].text is not None for lane in own))
        size, busy = pool.settings.max_size, pool.in_use - freed.count(pool)
        if size is not None and len(own) + busy > size:
            raise PoolError(
                'The bake needs {} instances of "{}" at once, beside {} in use, '
                "but its max_size is {}. Raise max_size, or shorten the lives.",
                len(own),
                pool.key,
                busy,
                size,
            )
    return lanes


def _lanes(lives: list[Life]) -> list[list[Life]]:
    lanes: list[list[Life]] = []
    free: list[tuple[int, int]] = []
    for life in sorted(lives, key=lambda life: life.frame):
        if free and free[0][0] <= life.frame:
            number = heapq.heappop(free)[1]
        else:
            number = len(lanes)
            lanes.append([])
        lanes[number].append(life)
        # One idle frame before reuse, or the vector pass would show the jump.
        heapq.heappush(free, (life.frame + life.frames + 1, number))
    return lanes


def _check_prefab(pool: PoolState, *, has_text: bool) -> None:
    if (prefab := pool.record.prefab) is None:
        raise prefab_sync.missing_prefab(pool)
    plan = prefab_sync.plan_with_clocks(pool)
    refusal = next(_refusals(plan, has_text=has_text), None)
    if refusal:
        message = 'The prefab "{}" of "{}" cannot be baked: {}'
        raise PoolError(message, prefab.name, pool.key, refusal)


def _refusals(plan: RestorePlan, *, has_text: bool) -> Iterator[str]:
    parts = [obj for obj in plan.objects if obj]
    kind = plan.snapshot.kind
    if has_text and (kind == "NORMAL" or not any(obj.type == "FONT" for obj in parts)):
        yield "it has no text of its own. Give it a text object, and generate it as UI."
    for obj in parts:
        if obj.rigid_body or obj.rigid_body_constraint or any(map(simulates, obj.modifiers)):
            yield Message(
                '"{}" is simulated, and keys cannot restart that. Bake it to keyframes.', obj.name
            )
        if emitters(obj) and kind != "EFFECT":
            yield Message('"{}" emits particles. Generate its offline data as Effect.', obj.name)
        if any(c.data_path in HIDE_FLAGS for c in getattr(obj.animation_data, "drivers", ())):
            yield Message('the visibility of "{}" is driven. Use keyframes for it.', obj.name)
    if member := clips.of(plan, None).intricate:
        message = 'the NLA of "{}" is too intricate to restart. Bake it to one action.'
        yield Message(message, member.name)


def prewarm(uid: str, lanes: Lanes) -> None:
    """Make the instances that a plan lacks, so that a failing hook leaves the last bake whole."""
    freed = Counter(entry.pool for entry in entries_of(uid))
    for pool, needed in Counter(pool for pool, _lane in lanes).items():
        prefab_sync.plan_for_clips(pool, ())
        if freed:
            spawning.prewarm(pool, needed - freed[pool])


def bake(uid: str, lanes: Lanes, progress: Progress | None = None) -> None:
    unbake(uid)
    systems = []
    try:
        for done, (pool, lives) in enumerate(lanes):
            systems += _bake_instance(uid, pool, lives)
            if progress:
                progress((done + 1) / len(lanes))
        if systems:
            _cache_particles(systems, [life for _pool, lane in lanes for life in lane])
    except BaseException:
        unbake(uid)
        raise


def _bake_instance(uid: str, pool: PoolState, lives: list[Life]) -> list[tuple[Object, str]]:
    entry, _reused = spawning.take_out(pool)
    entry.row.take = uid
    entry.move(Status.BAKED)
    assert entry.binding is not None
    if lives[0].text is not None:
        next(o.data for o in entry.objects if isinstance(o.data, bpy.types.TextCurve)).body = lives[
            0
        ].text
    keyer = keying.Keyer(entry.binding, lives, scene_fps())
    try:
        keyer.write()
    finally:
        entry.set_leftovers([*keyer.leftovers, *keyer.actions.values()])
        entry.row.checksums = [keying.checksum(a, obj) for obj, a in keyer.actions.items()]
    return keyer.systems


def _cache_particles(systems: list[tuple[Object, str]], lives: list[Life]) -> None:
    """Simulate once and keep the result, so that frames can be rendered in any order."""
    with timers.visiting_frames(context.scene()):
        for frame in sorted({life.frame + age for life in lives for age in range(life.frames + 1)}):
            context.scene().frame_set(frame)
        for obj, name in systems:
            cache = obj.particle_systems[name].point_cache
            with bpy.context.temp_override(active_object=obj, point_cache=cache):
                bpy.ops.ptcache.bake_from_cache()


def unbake(uid: str | None) -> int:
    entries = entries_of(uid)
    # What the user has hung on a baked instance is part of their shot, not leftovers of a life.
    parts = {obj for entry in entries for obj in entry.present()}
    hanging = scene_scan.children_of(parts)
    children.detach([obj for obj in hanging if obj not in parts])
    for entry in entries:
        _strip(entry)
        batch.hold(entry)
        # Not needed for reuse, but an idle instance should not carry a shot's strips and text.
        with suppress(PoolError):
            _restore(entry)
    return len(entries)


def _restore(entry: Entry) -> None:
    try:
        copying.restore(entry, prefab_sync.plan_of(entry.pool), None)
    except CannotRestoreError:
        batch.destroy([entry])


def _strip(entry: Entry) -> None:
    """Remove what the bake made. Animation that the user has added or edited stays in the file."""
    leftovers = entry.leftovers()
    sums = set(entry.row.checksums)
    del entry.row.checksums, entry.row.take
    for obj in entry.present():
        for modifier in [m for m in obj.modifiers if m.name.startswith(keying.TRACK_PREFIX)]:
            obj.modifiers.remove(modifier)
        data = obj.animation_data
        if data is None:
            continue
        action = data.action
        if action and (action not in leftovers or keying.checksum(action, obj) not in sums):
            action.use_fake_user = True
        for strip in (strip for track in data.nla_tracks for strip in track.strips):
            if strip.action and strip.action.users == 1:
                strip.action.use_fake_user = True
        data.action = None
    batch.pending.trash.if_unused += leftovers
    entry.set_leftovers([])
