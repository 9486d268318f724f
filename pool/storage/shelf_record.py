"""The stored form of a prefab that Hide Prefab has taken out of the scene."""

import bpy
from bpy.types import ID, Collection, Object

from ..blender import datablocks
from ..blender.hierarchy import Prefab
from ..errors import DamagedError
from . import records
from .records import Staged


class ShelfRecord(Staged):
    """Its stage has what hid each part, and what the view layer said of the collections."""

    ROLE = f"{datablocks.PREFIX}_shelf"
    FORMAT = 1

    format = records.integer(low=1)
    prefab: records.Field[Prefab | None] = records.optional(Object, Collection)
    scene = records.optional(str)
    """Its name, as a pointer would show in the top bar as another user of the scene."""
    homes = records.blocks(Collection)
    """None for the scene's own collection, which nothing can point at."""
    items = records.blocks(ID)
    """What was taken out of each of `homes`."""
    closed = records.blocks(Object)
    """The parts whose eye was shut, which the view layer forgets."""

    def __init__(self, collection: Collection) -> None:
        self.collection, self.group = collection, datablocks.get(collection, self.ROLE)

    @classmethod
    def create(cls, prefab: Prefab, scene: str) -> "ShelfRecord":
        collection = bpy.data.collections.new(f"{prefab.name} Hidden")
        collection.use_fake_user = True
        collection[cls.ROLE] = {"format": cls.FORMAT, "prefab": prefab, "scene": scene}
        return cls(collection)

    @classmethod
    def holding(cls, prefab: Prefab) -> list["ShelfRecord"]:
        found = (c for c in bpy.data.collections if datablocks.has(c, cls.ROLE) and not c.library)
        return [shelf for shelf in map(cls, found) if shelf.prefab == prefab]

    def damaged(self, cause: str) -> DamagedError:
        message = 'The collection "{}" is damaged: {}. Link it to the scene by hand.'
        return DamagedError(message, self.collection.name, cause)
