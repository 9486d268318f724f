"""One pass over the scenes, which answers what Blender answers with a pass for each object."""

from collections.abc import Container, Iterable
from functools import cached_property
from itertools import chain, compress
from operator import attrgetter
from typing import Any

import bpy
from bpy.types import Collection, Object

from .ids import PREFIX

# Marks the collections that pools keep outside the scenes.
PRIVATE = f"{PREFIX}_private"

_parent = attrgetter("parent")


def by_parent(objects: Iterable[Object]) -> dict[Object | None, list[Object]]:
    children: dict[Object | None, list[Object]] = {}
    for obj in objects:
        children.setdefault(obj.parent, []).append(obj)
    return children


class Survey:
    """The objects in the user's collections. The cache is left out, so idle ones cost nothing."""

    def __init__(self, pooled: Container[int]) -> None:
        """`pooled` holds the `id()` of each object that a pool made."""
        self._pooled = pooled
        collections: list[Any] = [scene.collection for scene in bpy.data.scenes]
        collections += [item for item in bpy.data.collections if PRIVATE not in item]
        self._members = [(item, item.objects.values()) for item in collections]
        self._objects = list(chain.from_iterable(objects for _, objects in self._members))
        self._asked = False

    @cached_property
    def strangers(self) -> dict[Object, None]:
        """The objects that no pool made, as an ordered set."""
        pooled = self._pooled
        return {obj: None for obj in self._objects if id(obj) not in pooled}

    @cached_property
    def strangers_by_parent(self) -> dict[Object | None, list[Object]]:
        return by_parent(self.strangers)

    @cached_property
    def _by_parent(self) -> dict[Object | None, list[Object]]:
        return by_parent(dict.fromkeys(self._objects))

    @cached_property
    def _homes(self) -> dict[Object, tuple[Collection, ...]]:
        homes: dict[Object, tuple[Collection, ...]] = {}
        for collection, objects in self._members:
            found = dict.fromkeys(objects, (collection,))
            again = {obj: (*homes[obj], collection) for obj in found.keys() & homes.keys()}
            homes.update(found)
            homes.update(again)
        return homes

    def children(self, parents: Iterable[Object]) -> list[Object]:
        if self._asked:
            return [child for parent in parents for child in self._by_parent.get(parent, ())]
        # For a single question, filtering is cheaper than building the table.
        self._asked = True
        found = map(set(parents).__contains__, map(_parent, self._objects))
        return list(dict.fromkeys(compress(self._objects, found)))

    def collections(self, obj: Object) -> tuple[Collection, ...]:
        return self._homes.get(obj, ())
