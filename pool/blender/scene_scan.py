"""Passes over the scenes, which answer at once what Blender answers with a pass for each object."""

from collections.abc import Container, Iterable
from functools import cached_property
from itertools import chain, compress
from operator import attrgetter
from typing import Any

import bpy
from bpy.types import Collection, Object

from . import datablocks

# Marks the collections that pools keep outside the scenes.
PRIVATE = f"{datablocks.PREFIX}_private"

_parent = attrgetter("parent")


def by_parent(objects: Iterable[Object]) -> dict[Object | None, list[Object]]:
    children: dict[Object | None, list[Object]] = {}
    for obj in objects:
        children.setdefault(obj.parent, []).append(obj)
    return children


def children_among(objects: list[Object], parents: Iterable[Object]) -> list[Object]:
    found = map(set(parents).__contains__, map(_parent, objects))
    return list(dict.fromkeys(compress(objects, found)))


def _public_collections() -> list[Any]:
    tops = [scene.collection for scene in bpy.data.scenes]
    return tops + [item for item in bpy.data.collections if not datablocks.has(item, PRIVATE)]


class Headcount:
    """The user_objects that a survey found, and a cheap test of whether they are still all."""

    def __init__(self, user_objects: dict[Object, None], staged: int) -> None:
        """`staged` is how many pooled objects are outside the cache."""
        self.user_objects = user_objects
        self._users = [obj.users for obj in user_objects]
        self._links = self._count(staged)

    def _count(self, staged: int) -> int:
        return sum(len(item.objects) for item in _public_collections()) - staged

    def holds(self, staged: int) -> bool:
        return (
            self._count(staged) == self._links
            and all(map(datablocks.exists, self.user_objects))
            and [obj.users for obj in self.user_objects] == self._users
        )


class Survey:
    """The objects in the user's collections. The cache is left out, so idle ones cost nothing."""

    def __init__(
        self, pooled: Container[int], user_objects: dict[Object, None] | None = None
    ) -> None:
        """`pooled` holds the `id()` of each object that a pool made."""
        self._pooled = pooled
        self._strangers = user_objects
        self._asked = False

    @cached_property
    def _members(self) -> list[tuple[Collection, list[Object]]]:
        """The fullest collection last."""
        found = [(item, item.objects.values()) for item in _public_collections()]
        return sorted(found, key=lambda pair: len(pair[1]))

    def _objects(self) -> Iterable[Object]:
        return chain.from_iterable(objects for _, objects in self._members)

    @property
    def user_objects(self) -> dict[Object, None]:
        """The objects that no pool made, as an ordered set."""
        if self._strangers is None:
            pooled = self._pooled
            self._strangers = {obj: None for obj in self._objects() if id(obj) not in pooled}
        return self._strangers

    @cached_property
    def user_objects_by_parent(self) -> dict[Object | None, list[Object]]:
        return by_parent(filter(datablocks.exists, self.user_objects))

    @cached_property
    def _by_parent(self) -> dict[Object | None, list[Object]]:
        return by_parent(dict.fromkeys(self._objects()))

    def children(self, parents: Iterable[Object]) -> list[Object]:
        if self._asked:
            return [child for parent in parents for child in self._by_parent.get(parent, ())]
        # For a single question, filtering is cheaper than building the table.
        self._asked = True
        found = (children_among(objects, parents) for _, objects in self._members if objects)
        return list(dict.fromkeys(chain.from_iterable(found)))

    @cached_property
    def _minor_homes(self) -> dict[Object, tuple[Collection, ...]]:
        homes: dict[Object, tuple[Collection, ...]] = {}
        for collection, objects in self._members[:-1]:
            for obj in objects:
                homes[obj] = (*homes.get(obj, ()), collection)
        return homes

    @cached_property
    def _in_fullest(self) -> set[Object]:
        return set(self._members[-1][1])

    def collections(self, obj: Object) -> tuple[Collection, ...]:
        found = self._minor_homes.get(obj, ())
        return (*found, self._members[-1][0]) if obj in self._in_fullest else found
