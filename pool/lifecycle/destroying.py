"""Destroying instances, and noticing those that the user has deleted."""

from ..blender import scene_scan
from ..copies.trash import Trash
from ..storage import index
from ..storage.entries import IDLE, Entry, PoolState, Status
from . import hooks


def destroy(entries: list[Entry], trash: Trash) -> None:
    """Destroy instances, all of them even if a hook fails. The next commit deletes them."""
    # A hook may clear the pool, and with it the instances that are on their way out.
    entries = [entry for entry in entries if not (entry.to_destroy or entry.dropped)]
    hooked = [entry for entry in entries if hooks.any_for(entry.pool, "on_destroy")]
    try:
        for entry in hooked:
            entry.to_destroy = True
            entry.move(Status.BUSY, entry.life or index.new_life())
        hooks.for_each(hooked, lambda entry: hooks.run(entry, "on_destroy"))
    finally:
        trash.add_instances([entry for entry in entries if not entry.dropped])


def surplus(pool: PoolState, keep: int) -> list[Entry]:
    """The idle instances beyond `keep`, the dearest to reuse first."""
    excess = pool.idle - max(keep, 0)
    return pool.having(*reversed(IDLE))[:excess] if excess > 0 else []


def sweep(*pools: PoolState) -> None:
    """Stop counting the instances that the user has deleted. This writes nothing to the file."""
    placed = scene_scan.placed_objects()
    for entry in [e for pool in pools for e in pool.having(*set(Status) - {Status.BUSY})]:
        present = entry.present()
        if not present or (entry.status is not Status.CACHED and placed.isdisjoint(present)):
            entry.pool.drop(entry)
            entry.pool.lost.append(entry)
