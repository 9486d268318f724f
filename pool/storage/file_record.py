"""The stored form of a file that prefabs were loaded from."""

import os

from bpy.types import ID, Collection, Object

from .. import validate
from ..blender.datablocks import PREFIX
from ..blender.hierarchy import Prefab
from ..errors import DamagedError, Message
from ..prefab import encoding
from . import records
from .records import Field, Record, Staged


class FileRecord(Record, Staged):
    """Its stage is that of the scene which the file opens with."""

    ROLE = f"{PREFIX}_file"
    FORMAT = 1

    path = Field(validate.key)
    relative = records.optional(str)
    """The path as it was given, if that was relative to the open file."""
    link = Field(bool)
    blocks = records.blocks(ID, {})
    """All that was loaded."""
    whole = records.optional(Collection)
    """Made for a file with several roots."""
    named = records.blocks(ID, {})
    _names = Field(records.group, {}, key="names")
    rate = records.optional(float)
    unit = records.optional(float)
    """The frame rate and the unit scale of the scene that it was loaded for."""
    checksum = records.optional(int)
    """Of `blocks` as they were loaded."""
    is_unloaded = Field(bool, False, key="unloaded")

    def without_data(self) -> "FileRecord":
        """A new record that only says how to load the file."""
        plain = {k: v for k, v in self.group.items() if isinstance(v, (str, int, float))}
        stub = self.create(os.path.basename(self.path), **plain)
        stub.is_unloaded = True
        return stub

    def damaged(self, cause: str) -> DamagedError:
        fix = "Clear the pools that use it."
        return DamagedError("{} is damaged: {}. {}", self.text.name, cause, Message(fix))

    @property
    def names(self) -> dict[Prefab, str]:
        """The objects and collections, with the names that they have in the file."""
        pairs = zip(self.named, self._names.values(), strict=False)
        return {item: str(name) for item, name in pairs if isinstance(item, (Object, Collection))}

    @names.setter
    def names(self, names: dict[Prefab, str]) -> None:
        self.named, self._names = [*names], encoding.numbered(names.values())
