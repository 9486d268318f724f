"""One exact pass over the file, for what Blender otherwise answers with a pass for each object."""

from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter
from typing import Any

import bpy
from bpy.types import ID, Collection, Object, Scene

from . import datablocks
from .datablocks import listed

# A scene uses each of its objects, which says nothing, and a record lists all that a pool made.
USER_TYPES = datablocks.TYPES - {"SCENE", "TEXT"}


class SceneScan:
    """The users of some objects. It looks at the first question, for all that were added by then.

    The answers hold until someone else changes the file.
    """

    _TYPES = USER_TYPES

    def __init__(self, objects: Iterable[ID | None] = ()) -> None:
        self._users: dict[ID, set[ID]] = {}
        self._wanted: list[ID] = []
        self.add(objects)

    def add(self, objects: Iterable[ID | None]) -> None:
        self._wanted += [o for o in datablocks.existing(objects) if o not in self._users]

    def users(self, obj: ID) -> set[ID]:
        if obj not in self._users:
            wanted, self._wanted = [obj, *self._wanted], []
            self._note(datablocks.users(datablocks.existing(wanted), self._TYPES))
        return self._users[obj]

    def _note(self, found: dict[ID, set[ID]]) -> None:
        self._users |= found

    def children(self, parent: Object) -> list[Object]:
        found = [u for u in self.users(parent) if isinstance(u, Object) and u.parent == parent]
        return sorted(found, key=attrgetter("name")) if len(found) > 1 else found

    @cached_property
    def _tops(self) -> list[tuple[Scene, set[Object]]]:
        return [(s, set(listed(s.collection.objects))) for s in bpy.data.scenes]

    def collections(self, obj: Object) -> list[Collection]:
        """The user's collections that hold `obj`."""
        found = [s.collection for s, held in self._tops if obj in held and datablocks.exists(s)]
        return found + [u for u in self.users(obj) if isinstance(u, Collection) and _holds(u, obj)]

    @cached_property
    def _trees(self) -> dict[Scene, set[Collection]]:
        return {s: {s.collection, *s.collection.children_recursive} for s in bpy.data.scenes}

    def scenes(self, obj: Object) -> set[Scene]:
        return self.scenes_with(set(self.collections(obj)))

    def scenes_with(self, collections: set[Collection]) -> set[Scene]:
        trees = self._trees.items()
        return {s for s, tree in trees if not tree.isdisjoint(collections) and datablocks.exists(s)}

    def is_read(self, collection: Collection) -> bool:
        """Whether anything uses the collection but for showing it, as a Boolean modifier does."""
        return not collection.is_embedded_data and collection in self._read

    @cached_property
    def _read(self) -> set[Collection]:
        users = datablocks.users(bpy.data.collections, USER_TYPES - {"COLLECTION"})
        read = [collection for collection in bpy.data.collections if users[collection]]
        return {inner for outer in read for inner in (outer, *outer.children_recursive)}


class HierarchyScan(SceneScan):
    """A scan that knows only the children and the collections, in less than half the time."""

    _TYPES = {"COLLECTION"}

    def _note(self, found: dict[ID, set[ID]]) -> None:
        for child in children_of(found):
            found[child.parent].add(child)  # type: ignore[index]
        super()._note(found)


def _holds(collection: Any, obj: Object) -> bool:
    # A custom property makes a collection a user too. Only then is its list worth walking.
    return (
        datablocks.exists(collection)
        and datablocks.is_public(collection)
        and (not collection.keys() or obj in listed(collection.objects))
    )


def placed_objects() -> set[Object]:
    """All that are in one of the user's collections. A pointer keeps a deleted object in none."""
    tops = [scene.collection for scene in bpy.data.scenes]
    public = [*tops, *filter(datablocks.is_public, bpy.data.collections)]
    return {obj for collection in public for obj in listed(collection.objects)}


def is_placed(obj: Object) -> bool:
    """Whether `obj` is among `placed_objects`. Only the first test needs no pass."""
    return obj.visible_get() or any(map(datablocks.is_public, obj.users_collection))


def children_of(parents: Iterable[ID]) -> list[Object]:
    wanted = set(parents)
    return [obj for obj in listed(bpy.data.objects) if obj.parent in wanted] if wanted else []
