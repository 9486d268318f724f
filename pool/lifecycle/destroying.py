"""Destroying instances, and noticing those that the user has deleted."""

from collections.abc import Iterable
from functools import partial

from ..blender import datablocks, scene_scan
from ..copies import references
from ..copies.trash import Trash
from ..storage import index
from ..storage.entries import IDLE, Entry, PoolState, Status
from . import hooks


def destroy(entries: list[Entry], trash: Trash) -> None:
    """Destroy instances, all of them even if a hook fails. The next commit deletes them."""
    # A hook may clear the pool, and with it the instances that are on their way out.
    entries = [entry for entry in entries if not (entry.to_destroy or entry.dropped)]
    calls = []
    try:
        for entry in entries:
            is_alive = entry.life and entry.status in (Status.LIVE, Status.LOST)
            events = ["on_recycle", "on_destroy"] if is_alive else ["on_destroy"]
            if events := [event for event in events if hooks.any_for(entry.pool, event)]:
                entry.to_destroy = True
                entry.move(Status.BUSY, entry.life or index.new_life())
                calls += [partial(hooks.run, entry, event) for event in events]
        hooks.for_each(calls, lambda call: call())
    finally:
        trash.add_instances([entry for entry in entries if not entry.dropped])


def surplus(pool: PoolState, keep: int) -> list[Entry]:
    """The idle instances beyond `keep`, the dearest to reuse first."""
    excess = pool.idle - max(keep, 0)
    return pool.having(*reversed(IDLE))[:excess] if excess > 0 else []


def sweep(*pools: PoolState) -> None:
    """Stop counting the instances that the user has deleted. This writes nothing to the file."""
    for pool in pools:
        if any(crowd.object is None for crowd in pool.record.crowds()):
            pool.note_spare_models()
    statuses = set(Status) - {Status.BUSY, Status.LOST}
    notice_deleted(entry for pool in pools for entry in pool.having(*statuses))


def notice_deleted(entries: Iterable[Entry]) -> None:
    """An instance is deleted with its root, although the pool's pointer keeps that in the file."""
    placed = None
    for entry in entries:
        root = entry.objects[0]
        if not datablocks.exists(root):
            entry.lose()
        elif entry.status not in (Status.CACHED, Status.MODEL) and not root.visible_get():
            placed = placed or scene_scan.placed_objects()
            if root not in placed:
                entry.lose()


def finish_deletions(pools: Iterable[PoolState]) -> None:
    """Make the user's deletion of parts act as any other. It links, makes and deletes nothing."""
    pools = list(pools)
    sweep(*pools)
    entries = (e for pool in pools for e in pool.having(Status.LIVE, Status.BAKED, Status.LOST))
    unseen = [(e, o) for e in entries for o in e.present() if not o.visible_get()]
    placed = scene_scan.placed_objects() if unseen else set()
    deleted = [(e, o) for e, o in unseen if o not in placed and o not in e.let_go]
    deleted = [(e, o) for e, o in deleted if e.status is not Status.LOST or e.is_released]
    for entry, obj in deleted:
        entry.let_go += (obj,)
    if deleted:
        references.let_go([obj for _entry, obj in deleted])
