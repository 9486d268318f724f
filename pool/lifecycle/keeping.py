"""Ending lives in a way that leaves their objects to the user."""

from ..blender import datablocks
from ..blender.datablocks import PRIVATE
from ..prefab.aspects import ANIMATION
from ..storage.entries import Entry
from . import batch, delays


def keep(entries: list[Entry]) -> None:
    """To the pool and its hooks they are destroyed, all of them even if a hook fails."""
    with batch.opened():
        batch.require_object_mode("keep an instance")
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
