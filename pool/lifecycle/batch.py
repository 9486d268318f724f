"""The work that calls leave for the end of their batch. A plain call is a batch of one."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import bpy
from bpy.types import ID, Scene

from ..blender import context, datablocks, rigid
from ..blender.scene_scan import SceneScan
from ..copies import cache, children, crowd_cleanup, measuring, plans, references
from ..copies.trash import Trash
from ..errors import Message, PoolError
from ..files import loading
from ..prefab.restore_plan import RestorePlan
from ..storage import index, origins
from ..storage.entries import IDLE, Entry, PoolState, Status
from . import budget, destroying

FREE_SCANS = 8

_log = logging.getLogger(__name__)


@dataclass
class Batch:
    """What is pending, besides the instances that are held."""

    trash: Trash = field(default_factory=Trash)
    places: dict[Entry, cache.Places] = field(default_factory=dict)
    """The idle instances whose children are resolved, with where a scan found their parts."""
    scene: Scene | None = None
    """The scene that the batch last worked in."""
    swept: set[PoolState] = field(default_factory=set)
    """The full pools in which deleted instances were looked for."""
    reused: int = 0
    scans: int = 0
    file_size: int = 0
    """How many objects the file had at the last scan that was not free."""
    in_object_mode: bool = False
    is_open: bool = False
    index_is_stale: bool = False
    """Whether the index may differ from the file, as after Ctrl+C in the middle of a change."""

    def forget(self) -> None:
        """Drop the pending work, whose objects an undo or a load is about to free."""
        self.trash, self.places, self.swept, self.scene = Trash(), {}, set(), None
        self.reused = self.scans = self.file_size = 0
        self.in_object_mode = False


pending = Batch()
moves = 0
"""Grows whenever objects are linked, unlinked, made or deleted."""
in_operator = False
ended = 0
"""How many batches have ended, by which an operator or timer sees that it needs an undo step."""


@contextmanager
def editing(pool: PoolState, action: str) -> Iterator[RestorePlan]:
    """Open a batch for a call that makes or restores instances of `pool`, and give its plan.

    :param action: What the call does, for the error outside Object Mode.
    """
    with opened(action):
        if pool.plan is None:
            origins.adopt(pool)
        measuring.remeasure(pool)
        yield plans.plan_of(pool)


@contextmanager
def opened(action: str | None = None) -> Iterator[None]:
    """Open a batch, or join the open one. With an `action`, it requires Object Mode."""
    is_outermost = not pending.is_open
    try:
        pending.is_open = True
        if is_outermost:
            pending.scene = context.scene()
        if action:
            require_object_mode(action)
        yield
        if is_outermost:
            _end()
    except BaseException as error:
        pending.index_is_stale = pending.index_is_stale or not isinstance(error, Exception)
        if is_outermost:
            _end()
        raise


def _end() -> None:
    global ended
    try:
        if pending.index_is_stale:
            _store_counters()
            pending.places = {}
            index.forget()
            pending.index_is_stale = False
        try:
            for pool in index.current().changed_pools():
                if size := pool.settings.max_size:
                    destroy(destroying.surplus(pool, size - pool.in_use))
        finally:
            commit()
        if index.current().changed:
            keep_budget()
        changed = index.current().changed
        for pool in [pool for pool in changed if not pool.has_spare_models]:
            del changed[pool]
    finally:
        pending.is_open = pending.in_object_mode = False
        ended += 1


def keep_budget() -> None:
    """Destroy and unload what exceeds the budget. Only where no call is under way."""
    limits = index.current().budget
    if limits is None or not in_object_mode():
        return
    files, idle = limits.files, limits.idle
    unloading = []
    try:
        if files is not None and budget.has_more_files(files):
            commit()
            unloading = budget.surplus_files(files)
            destroy([entry for item in unloading for entry in item.entries()])
        if idle is not None:
            destroy(budget.surplus_instances(idle))
    finally:
        if unloading or pending.trash.blocks:
            commit(park=[pool for item in unloading for pool in item.pools if not pool.is_removed])
            budget.unload(unloading)


def in_object_mode() -> bool:
    # Reading the mode brings the view layer up to date, which is a pass after each link. Each
    # change of mode evaluates the scene, and where there are pools a handler sees that.
    found = pending.in_object_mode or bpy.context.mode == "OBJECT"
    pending.in_object_mode = found and pending.is_open and bool(index.current())
    return found


def require_object_mode(action: str) -> None:
    # Linking or creating an object in another mode makes the next undo crash Blender.
    if not in_object_mode():
        mode = bpy.context.mode.replace("_", " ").title()
        raise PoolError("Cannot {} in {} Mode. Switch to Object Mode.", Message(action), mode)


def hold(entry: Entry) -> None:
    """Make an instance idle, and leave it where it is for now."""
    entry.move(Status.HELD)
    pending.scene = context.scene()
    # So that whatever reads the scene next evaluates it, which calls the handler.
    if obj := next(filter(datablocks.exists, entry.objects), None):
        obj.update_tag(refresh={"OBJECT"})


def _recycled() -> list[Entry]:
    pools = index.current().changed_pools()
    return [entry for pool in pools for entry in pool.having(Status.HELD, Status.HIDDEN)]


def resolve(idle: list[Entry], scan: SceneScan | None = None) -> None:
    """Look once at the scene for `idle` and all that was recycled, and cut them loose from it."""
    entries = [e for e in dict.fromkeys([*_recycled(), *idle]) if e not in pending.places]
    if not entries:
        return
    pending.scans += 1
    if pending.scans >= FREE_SCANS:
        pending.file_size = len(bpy.data.objects)
    scan = scan or SceneScan()
    scan.add(member for entry in entries for member in _members(entry))
    places = {entry: _places(entry, scan) for entry in entries}
    for entry in entries:
        if places[entry][0] is None and entry.status is not Status.CACHED:
            entry.lose()
    entries = [entry for entry in entries if entry.status is not Status.LOST]
    children.resolve(entries, scan)
    for entry in references.clear_references(entries, scan):
        entry.lose(keep_parts=False)
    entries = [entry for entry in entries if entry.status is not Status.LOST]
    shown = [entry for entry in entries if entry.status is not Status.CACHED]
    scenes = scan.scenes_with({c for e in shown for found in places[e] for c in found or ()})
    cache.withdraw([obj for entry in shown for obj in entry.present()], scenes)
    worlds = rigid.collections()
    for entry in entries:
        pending.places[entry] = [
            found and [item for item in found if item not in worlds] if worlds else found
            for found in places[entry]
        ]


def _members(entry: Entry) -> list[ID]:
    return [*entry.objects, *references.own_data(entry), *entry.leftovers()]


def _places(entry: Entry, scan: SceneScan) -> cache.Places:
    return [(scan.collections(o) or None) if datablocks.exists(o) else None for o in entry.objects]


def destroy(entries: list[Entry]) -> None:
    unseen = [e for e in entries if e.status in IDLE and e not in pending.places]
    if any(e.status in (Status.HELD, Status.HIDDEN) or e.has_leftovers for e in unseen):
        resolve([entry for entry in unseen if entry.has_leftovers])
    destroying.destroy(entries, pending.trash)


def commit(park: Collection[PoolState] = ()) -> None:
    """Do all that is pending. The pools in `park` keep no instance warm."""
    global moves
    if in_object_mode():
        pending.places = {}
        reloaded = [pool for pool in index.current().changed_pools() if pool.former_files]
        if reloaded:
            destroying.sweep(*reloaded)
        resolve([entry for pool in park for entry in pool.having(Status.WARM)])
        while _clear_away_lost():
            resolve([])
        _move_idle_out(park)
        # In the interface a timer may be the caller, and moving models would cost an undo step.
        for pool in {*park, *index.current().changed_pools()}:
            if pool in park or (pool.has_spare_models and (bpy.app.background or in_operator)):
                crowd_cleanup.release_spare(pool, pending.trash)
        moves += bool(pending.places or pending.trash.blocks)
        pending.trash.empty()
        rigid.release()
        _free_former_files(reloaded)
    pending.places, pending.swept = {}, set()
    pending.reused = pending.scans = pending.file_size = 0
    _store_counters()


def _free_former_files(pools: list[PoolState]) -> None:
    for pool in pools:
        if not pool.is_removed:
            origins.drop_unused(pool)
        while pool.former_files:
            if datablocks.exists(text := pool.former_files.pop()):
                loading.release(text)


def _clear_away_lost() -> bool:
    lost = [e for pool in index.current().changed_pools() for e in pool.having(Status.LOST)]
    try:
        destroying.destroy(lost, pending.trash)
    except PoolError:
        # The caller has no part in the deletion, and its own work has succeeded.
        _log.exception("A hook failed for an instance that was deleted")
    return bool(lost)


def _move_idle_out(park: Collection[PoolState]) -> None:
    scan = SceneScan()
    for entry, places in pending.places.items():
        if entry.dropped or entry.status not in IDLE:
            continue
        # A Boolean modifier or Collection Info goes on reading what a driver has hidden.
        stays = entry.pool not in park and cache.can_stay_warm(entry) and all(places)
        if stays and not any(scan.is_read(item) for found in places for item in found or ()):
            cache.keep_warm(entry)
        else:
            cache.move_to_cache(entry, places)


def _store_counters() -> None:
    for pool in index.current().changed_pools():
        pool.record.counters, pool.record.last_use = pool.counters, pool.last_use
        pool.is_compared = False


def hide(entries: list[Entry]) -> None:
    """Hide held instances in place. It is safe anywhere: nothing is linked, made or deleted."""
    held = [entry for entry in entries if entry.status is Status.HELD and not entry.dropped]
    destroying.notice_deleted(held)
    held = [entry for entry in held if entry.status is Status.HELD]
    scan = SceneScan(member for entry in held for member in _members(entry))
    children.hide(held, scan)
    references.clear_references(held, scan)
    for entry in held:
        cache.hide_in_place(entry.present())
        cache.silence(entry.present(), scan)
        pending.places.pop(entry, None)
        entry.move(Status.HIDDEN)


def before_evaluation(scene: Scene, *_args: object) -> None:
    """Something is about to look at `scene` inside a batch, so held instances must not show.

    This is the only place where a handler moves or deletes objects. It does so only inside the
    user's own call, on its thread and in its scene. Anywhere else, as in a
    switch of scene, it hides them.
    """
    pending.in_object_mode = False
    if not pending.is_open or context.is_unobserved:
        return
    with context.unobserved():
        if context.on_main_thread() and pending.scene is scene and in_object_mode():
            commit()
        else:
            cache.hide_in_place(pending.trash.objects())
            hide(_recycled())
    pending.in_object_mode, pending.scene = False, scene
