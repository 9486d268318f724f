"""Ending lives."""

from ..copies import shared_materials
from ..storage import index
from ..storage.entries import Entry, Status
from . import batch, delays, hooks


def recycle(entries: list[Entry]) -> None:
    """Recycle live instances, all of them even if a hook fails."""
    with batch.opened():
        batch.require_object_mode("recycle")
        end_lives(entries)


def end_lives(entries: list[Entry]) -> None:
    lives = {entry: entry.life for entry in entries}
    hooks.for_each((entry for entry, life in lives.items() if entry.lives(life)), end_life)


def end_life(entry: Entry) -> None:
    """Make a live instance held, also if a hook fails."""
    delays.cancel(entry)
    index.current().note_use(entry.pool)
    try:
        if hooks.any_for(entry.pool, "on_recycle"):
            entry.move(Status.BUSY, entry.life)
            hooks.run(entry, "on_recycle")
    finally:
        if not entry.dropped:
            batch.hold(entry)
            shared_materials.end_watch(entry.pool)
