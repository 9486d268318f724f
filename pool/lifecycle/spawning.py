"""Starting lives."""

from collections.abc import Callable
from contextlib import suppress
from itertools import repeat

from bpy.types import ID, Collection, Object

from ..blender import context, datablocks, hierarchy, rigid, selection
from ..blender.transform import Placement
from ..copies import cache, copying, plans, shared_materials
from ..errors import CannotRestoreError, PoolError
from ..prefab import warm
from ..prefab.clips import Playback
from ..prefab.restore_plan import RestorePlan
from ..storage import index, origins
from ..storage.entries import Entry, PoolState, Status
from ..storage.origins import Given
from . import batch, destroying, endings, hooks, timers
from .options import Options, require_text

observers: list[Callable[[Entry, Collection, int | None, str | None], None]] = []
"""Called before the hooks of a new life, with its collection, the life it continues and data."""


def start_lives(
    pool: PoolState, rows: list[tuple[Placement, Options]], continues: int | None = None
) -> list[int]:
    """Spawn once for each row, and return the lives. If one fails, those before it are recycled.

    :param continues: The life of the member that is promoted.
    """
    lives: list[int] = []
    with batch.editing(pool, "spawn") as plan:
        _check_room(pool, len(rows))
        if pool.settings.physics and any(placement.is_mirrored for placement, _options in rows):
            message = 'Blender\'s physics would undo a mirror. Give "{}" a positive scale.'
            raise PoolError(message, pool.key)
        for target in {options.collection for _placement, options in rows}:
            if target and target in hierarchy.collections_within(
                [plan.prefab, *plan.snapshot.objects]
            ):
                message = 'The collection "{}" is part of the prefab of "{}". Spawn into another.'
                raise PoolError(message, target.name, pool.key)
        if any(options.text is not None for _placement, options in rows):
            require_text(pool, plan)
        by_clip = {options.clip: options for _placement, options in rows}
        playbacks = {clip: options.playback(pool) for clip, options in by_clip.items()}
        try:
            for placement, options in rows:
                lives.append(
                    _spawn_one(pool, placement, options, playbacks[options.clip], continues)
                )
        except Exception:
            endings.end_lives([pool.lives[life] for life in lives if life in pool.lives])
            raise
    return lives


def _full(pool: PoolState) -> PoolError:
    return PoolError(
        'The pool "{}" is full: {} of its max_size of {} are in use. '
        "Recycle some, or raise max_size.",
        pool.key,
        pool.in_use,
        pool.settings.max_size,
    )


def _check_room(pool: PoolState, count: int) -> None:
    size, rule = pool.settings.max_size, pool.settings.overflow
    if size is None or rule == "GROW" or pool.in_use + count <= size:
        return
    if rule == "ERROR" or pool not in batch.pending.swept:
        batch.pending.swept.add(pool)
        destroying.sweep(pool)
    if rule == "ERROR" and pool.in_use + count > size:
        raise _full(pool)


def _make_room(pool: PoolState, parent: Object | None) -> None:
    size = pool.settings.max_size
    if size is None or pool.in_use < size or pool.settings.overflow == "GROW":
        return
    if pool.settings.overflow == "RECYCLE_OLDEST":
        needed = {pool.owners.get(id(obj)) for obj in hierarchy.ancestry(parent)}
        # A fixed number of turns, because a hook may fill the room again.
        for _turn in range(pool.in_use - size + 1):
            live = pool.entries[Status.LIVE].values()
            if oldest := next((entry for entry in live if entry not in needed), None):
                endings.end_life(oldest)
    if pool.in_use >= size:
        raise _full(pool)


def _spawn_one(
    pool: PoolState,
    placement: Placement,
    options: Options,
    playback: Playback | None,
    continues: int | None,
) -> int:
    shared_materials.watch(pool, plans.plan_of(pool))
    _make_room(pool, options.parent)
    target = options.collection or context.scene().collection
    entry, reused = take_out(pool, options.parent, target, playback)
    try:
        assert entry.binding is not None
        placement.apply(entry.objects[0], entry.binding.plan.default_transform)
        options.apply_overrides(entry)
        entry.set_life_data(options.data)
        options.apply_to_prototypes(entry, entry.binding.plan)
        entry.set_origin(origins.number_of(pool, entry.binding.plan), _given(placement, options))
    except Exception:
        batch.hold(entry)
        raise
    entry.move(Status.LIVE, life := index.new_life())
    if options.delay:
        timers.schedule(entry, options.delay)
    for observer in observers:
        observer(entry, target, continues, options.data)
    try:
        hooks.run(entry, "on_spawn")
    except BaseException:
        # Its own failure is the one to report.
        with suppress(PoolError):
            endings.end_lives([entry] if entry.lives(life) else [])
        raise
    counters = pool.counters
    counters["spawned"] += 1
    counters["reused"] += reused
    counters["peak"] = max(counters["peak"], len(pool.entries[Status.LIVE]))
    return life


def _given(placement: Placement, options: Options) -> int:
    return (
        (placement.rotation is not None) * Given.ROTATION
        + (placement.scale is not None) * Given.SCALE
        + (options.color is not None) * Given.COLOR
        + (options.material is not None) * Given.MATERIAL
        + (options.pass_index is not None) * Given.PASS_INDEX
    )


def take_out(
    pool: PoolState,
    parent: Object | None = None,
    collection: Collection | None = None,
    playback: Playback | None = None,
) -> tuple[Entry, bool]:
    """A restored instance in the scene, and whether it is a reused one. It is left busy."""
    target = collection or context.scene().collection
    while entry := batch.pending.next_to_reuse(pool, playback.clip if playback else None):
        plan = plans.plan_of(pool)
        if entry not in batch.pending.places:
            batch.pending.resolve([entry])
        if entry.status is Status.LOST:
            continue
        try:
            batch.pending.trash.add_leftovers(entry)
            _link_to_scene(entry, plan, parent, target, playback)
            return entry, True
        except CannotRestoreError:
            batch.destroy([entry])
    plan = plans.plan_for_copying(pool)
    entry = _create(pool, plan)
    try:
        _link_to_scene(entry, plan, parent, target, playback)
    except Exception:
        batch.pending.trash.add_instances([entry])
        raise
    return entry, False


def _create(pool: PoolState, plan: RestorePlan) -> Entry:
    """A new instance, in no collection."""
    (entry,) = copying.create(pool, plan)
    if hooks.any_for(pool, "on_create"):
        entry.move(Status.BUSY, index.new_life())
        try:
            hooks.run(entry, "on_create")
        except BaseException:
            if not entry.dropped:
                pool.counters["created"] -= 1
                batch.pending.trash.add_instances([entry])
            raise
        # The hook may have cleared the pool.
        plans.plan_of(pool)
    return entry


def _link_to_scene(
    entry: Entry,
    plan: RestorePlan,
    parent: Object | None,
    target: Collection,
    playback: Playback | None,
) -> None:
    if entry.used and selection.dragged(filter(datablocks.exists, entry.objects)):
        raise CannotRestoreError("its last life is being dragged")
    objects, places = entry.objects, batch.pending.places.pop(entry, None)
    home = cache.cache_of(entry.pool) if entry.status is Status.CACHED else None
    was_warm = entry.status is Status.WARM
    entry.move(Status.BUSY)
    if was_warm and plan.warm and entry.revision == plan.revision and all(places or [None]):
        warm.appear(objects, plan.switches, plan.default_transform["delta_scale"])
    scene = context.scene_with(target) if plan.physical else context.scene()
    if plan.physical and not rigid.can_join(objects, scene):
        raise CannotRestoreError("its bodies have played in another scene")
    dropped: list[ID] = []
    try:
        copying.restore(entry, plan, parent, playback, dropped)
    finally:
        batch.pending.trash.add_dropped(dropped, entry.born)
    for obj, collections in zip(objects, places or repeat([]), strict=False):
        if not (cache.unlink(obj, home) if home else collections is not None):
            raise CannotRestoreError("a part was deleted")
        if collections != [target]:
            cache.relink(obj, collections or (), target)
    if plan.physical and (bodies := plan.simulated(objects)):
        rigid.join(bodies, scene, target)
    for position in plan.hidden if datablocks.is_public(target) else ():
        if objects[position].visible_get():
            objects[position].hide_set(True)
    entry.used, entry.born = True, datablocks.clock()


def prewarm(pool: PoolState, count: int) -> int:
    """Make instances until `count` are idle or the pool is at its size. Return how many."""
    made = 0
    with batch.editing(pool, "prewarm"):
        while made < count and (missing := shortfall(pool, count)):
            plan = plans.plan_for_copying(pool)
            # One at a time for a hook, which may change the prefab or the pool.
            hooked = hooks.any_for(pool, "on_create")
            for entry in [_create(pool, plan)] if hooked else copying.create(pool, plan, missing):
                if plan.warm:
                    # Now, as giving it strips at its first spawn would rebuild the graph.
                    copying.restore(entry, plan, None)
                if cache.can_stay_warm(entry):
                    # The root last, so that after Ctrl+C a half-linked one counts as deleted.
                    for obj in (*entry.objects[1:], entry.objects[0]):
                        cache.relink(obj, (), context.scene().collection)
                    cache.keep_warm(entry)
                else:
                    cache.move_to_cache(entry, [[] for _obj in entry.objects])
                made += 1
    return made


def shortfall(pool: PoolState, count: int) -> int:
    size = pool.settings.max_size
    return max((count if size is None else min(count, size - pool.in_use)) - pool.idle, 0)
