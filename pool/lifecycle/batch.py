"""The work that calls leave for the end of their batch. A plain call is a batch of one."""

import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import bpy
from bpy.types import ID

from ..blender import context, datablocks, rigid
from ..blender.scan_watch import WatchedScan
from ..blender.scene_scan import SceneScan
from ..copies import cache, crowd_cleanup, measuring, plans, ties
from ..copies.trash import Trash
from ..errors import Message, PoolError
from ..files import loading
from ..prefab.clips import ClipKey
from ..prefab.restore_plan import RestorePlan
from ..storage import index, origins
from ..storage.entries import IDLE, Entry, PoolState, Status
from . import budget, destroying, undo

_log = logging.getLogger(__name__)
_MANY_ANSWERS = 20


@dataclass
class Batch:
    """What is pending, besides the instances that are held."""

    trash: Trash = field(default_factory=Trash)
    places: dict[Entry, cache.Places] = field(default_factory=dict)
    """The idle instances whose children are resolved, with where a scan found their parts."""
    swept: set[PoolState] = field(default_factory=set)
    """The full pools in which deleted instances were looked for."""
    scan: WatchedScan | None = None
    """The last scan. It outlasts the batch, for as long as Blender's signals say that it holds."""
    scans: int = 0
    """How many scans were made since the last commit."""
    answers: int = 0
    """How many calls the last scan has served."""
    in_object_mode: bool = False
    is_open: bool = False
    index_is_stale: bool = False
    """Whether the index may differ from the file, as after Ctrl+C in the middle of a change."""

    def forget(self) -> None:
        """Drop the pending work, whose objects an undo or a load is about to free."""
        self.trash, self.places, self.swept = Trash(), {}, set()
        self.scan, self.scans, self.in_object_mode = None, 0, False

    def current_scan(self, pool: PoolState, blocks: Sequence[ID]) -> WatchedScan:
        """Return a scan that is right about `blocks` at this moment."""
        scan = self.scan
        if scan is None or not scan.is_current(blocks):
            scan = self.scan = WatchedScan(pool.record.text)
            # A step is likely to be as busy as the last.
            if self.answers > _MANY_ANSWERS:
                scan.look_at_all()
            scan.add(blocks)
            self.answers = 0
        elif scan.knows(blocks):
            self.answers += 1
            return scan
        else:
            # One question is often all that a step has, but a second is seldom the last.
            scan.look_at_all()
        self.scans += 1
        return scan

    def resolve(self, idle: list[Entry]) -> None:
        """Cut `idle` and all that was recycled loose from the scene, and note where they are."""
        entries = [e for e in dict.fromkeys([*_recycled(), *idle]) if e not in self.places]
        if not entries:
            return
        scan, blocks = self.scan, ties.blocks_of(entries)
        # Nobody holds an instance that was idle before this batch's scan, so that stays good.
        if not (scan and self.scans) or any(entry.status is Status.HELD for entry in entries):
            scan = self.current_scan(entries[0].pool, blocks)
        elif not scan.knows(blocks):
            scan = self.scan = WatchedScan(entries[0].pool.record.text)
            scan.look_at_all()
        self.places |= ties.cut_loose(entries, scan)

    def next_to_reuse(self, pool: PoolState, clip: ClipKey) -> Entry | None:
        """Return the cheapest idle instance, or None to make one.

        Where a batch keeps linking or tying, each reuse of a recycled instance needs a scan. After
        a hundred scans ever more of them wait for the next, so that a long batch is not quadratic.
        """
        held = pool.entries[Status.HELD]
        if self.scans < 100 or not held:
            return pool.next_idle(clip=clip)
        oldest = next(iter(held.values()))
        if oldest in self.places or len(held) >= 2 ** (self.scans // 20 - 4):
            return oldest
        return pool.next_idle(IDLE[1:], clip)


pending = Batch()


@contextmanager
def editing(pool: PoolState, action: str, *, reuses: bool = True) -> Iterator[RestorePlan]:
    """Open a batch for a call that makes or restores instances of `pool`, and give its plan.

    :param action: What the call does, for the error outside Object Mode.
    :param reuses: False if the call seldom takes an idle instance, so that a lighter scan will do.
    """
    with opened(action):
        if pool.plan is None:
            origins.adopt(pool)
        elif reuses and not pool.is_compared:
            # One scan serves to compare the prefab, and to resolve what this call may reuse.
            idle = filter(None, [pool.next_idle(), *_recycled()])
            blocks = ties.blocks_of(entry for entry in idle if entry not in pending.places)
            blocks += datablocks.existing(pool.plan.snapshot.objects)
            plans.plan_of(pool, pending.current_scan(pool, blocks))
        measuring.remeasure(pool)
        yield plans.plan_of(pool)


@contextmanager
def opened(action: str | None = None) -> Iterator[None]:
    """Open a batch, or join the open one. With an `action`, it requires Object Mode."""
    is_outermost = not pending.is_open
    try:
        pending.is_open = True
        if action:
            require_object_mode(action)
            undo.note_edit()
        yield
        if is_outermost:
            _end()
    except BaseException as error:
        pending.index_is_stale = pending.index_is_stale or not isinstance(error, Exception)
        if is_outermost:
            _end()
        raise


def _end() -> None:
    try:
        if pending.index_is_stale:
            _store_counters()
            pending.places = {}
            index.forget()
            pending.index_is_stale = False
        try:
            for pool in index.current().changed_pools():
                if (size := pool.settings.max_size) and in_object_mode():
                    destroy(destroying.surplus(pool, size - pool.in_use))
        finally:
            commit()
        if index.current().changed:
            keep_budget()
        changed = index.current().changed
        for pool in [pool for pool in changed if not (pool.spare_in or pool.entries[Status.HELD])]:
            del changed[pool]
    finally:
        pending.is_open = pending.in_object_mode = False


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
    entry.is_just_recycled = True
    undo.note_change()
    # So that whatever reads the scene next evaluates it, which calls the handler.
    if obj := next(filter(datablocks.exists, entry.objects), None):
        obj.update_tag(refresh={"OBJECT"})


def _recycled() -> list[Entry]:
    pools = index.current().changed_pools()
    return [entry for pool in pools for entry in pool.having(Status.HELD)]


def destroy(entries: list[Entry]) -> None:
    unseen = [e for e in entries if e.status in IDLE and e not in pending.places]
    if any(e.status is Status.HELD or e.has_leftovers for e in unseen):
        pending.resolve([entry for entry in unseen if entry.has_leftovers])
    destroying.destroy(entries, pending.trash)


def commit(park: Collection[PoolState] = ()) -> None:
    """Do all that is pending. The pools in `park` keep no instance warm."""
    if in_object_mode():
        pending.places, pending.scans = {}, 0
        reloaded = [pool for pool in index.current().changed_pools() if pool.former_files]
        if reloaded:
            destroying.sweep(*reloaded)
        pending.resolve([entry for pool in park for entry in pool.having(Status.WARM)])
        while _clear_away_lost():
            pending.resolve([])
        _move_idle_out(park)
        for pool in park:
            pool.note_spare_models()
        for pool in index.current().changed_pools():
            if pool.spare_in:
                crowd_cleanup.release_spare(pool, pending.trash)
        if pending.places or pending.trash.blocks:
            undo.note_change()
        empty_trash()
        rigid.release()
        _free_former_files(reloaded)
    else:
        _hide_recycled()
    pending.places, pending.swept = {}, set()
    pending.scans = 0
    _store_counters()


def empty_trash() -> None:
    if pending.trash.blocks or pending.trash.if_unused:
        with undo.deleting():
            pending.trash.empty()


def _hide_recycled() -> None:
    """Hide what cannot be moved or deleted before the first commit in Object Mode."""
    unseen = [entry for entry in _recycled() if entry.is_just_recycled]
    cache.hide_in_place([*pending.trash.objects(), *(o for e in unseen for o in e.present())])
    for entry in unseen:
        entry.is_just_recycled = False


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
    scan = pending.scan or SceneScan()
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


def before_evaluation(*_args: object) -> None:
    """Commit before something looks at a scene, so that it does not see what was recycled."""
    pending.in_object_mode, pending.scan = False, None
    if context.is_unobserved or context.is_job_thread() or not (pending.is_open or _recycled()):
        return
    with context.unobserved(), opened():
        commit()
    pending.in_object_mode, pending.scan = False, None
