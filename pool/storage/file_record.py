"""The stored form of a file that prefabs were loaded from."""

import os

from bpy.types import ID, Action, Collection, Object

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
    _given = records.optional(str, key="relative")
    """The relative path as an earlier release stored it. Save As may have outdated it."""
    link = Field(bool)
    blocks = records.blocks(ID, {})
    """All that was loaded."""
    whole = records.optional(Collection)
    """Made for a file with several roots."""
    named = records.blocks(ID, {})
    _names = Field(records.group, {}, key="names")
    _actions = records.blocks(Action, {}, key="actions")
    _action_names = Field(records.group, {}, key="action_names")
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
        stub.is_unloaded, stub.text.filepath = True, self.text.filepath
        return stub

    def follow(self, relative: str) -> None:
        """Keep a path that is relative to the open file, where Save As remaps it."""
        # Only the folder, so that saving the text cannot write over the model.
        self.text.filepath = relative.removesuffix(os.path.basename(self.path))

    @property
    def places(self) -> list[str]:
        """Return the paths at which the file may be, the likeliest first."""
        if folder := self.text.filepath:
            return [os.path.join(folder, os.path.basename(self.path)), self.path]
        return [self.path, *filter(None, [self._given])]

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

    @property
    def actions(self) -> dict[Action, str]:
        """Return its actions, with the names that they have in the file."""
        pairs = zip(self._actions, self._action_names.values(), strict=False)
        names = {action: str(name) for action, name in pairs if action}
        return {a: names.get(a, a.name) for a in self.blocks if isinstance(a, Action)}

    @actions.setter
    def actions(self, names: dict[Action, str]) -> None:
        self._actions, self._action_names = [*names], encoding.numbered(names.values())
