"""Ending lives."""

from ..blender import datablocks
from ..blender.datablocks import PRIVATE
from ..copies import shared_materials
from ..prefab.aspects import ANIMATION
from ..storage import index
from ..storage.entries import Entry, Status
from . import batch, delays, hooks


def recycle(entries: list[Entry]) -> None:
    """Recycle live instances, all of them even if a hook fails."""
    with batch.opened("recycle"):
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


def keep(entries: list[Entry]) -> None:
    """To the pool and its hooks they are destroyed, all of them even if a hook fails."""
    with batch.opened("keep an instance"):
        for entry in entries:
            delays.cancel(entry)
            entry.is_released = True
            for block in filter(None, entry.data()):
                block.pop(PRIVATE, None)
        objects = [obj for entry in entries for obj in entry.present()]
        try:
            batch.destroy(entries)
        finally:
            for obj in datablocks.existing(objects):
                # The drivers of a warm pool leave animation data with nothing in it.
                data = obj.animation_data
                if data and not data.drivers and ANIMATION.capture(obj) is None:
                    obj.animation_data_clear()
