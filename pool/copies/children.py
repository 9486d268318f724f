"""Extra children: objects that were parented to an instance while it was live."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import bpy
from bpy.types import Object

from ..blender import datablocks, hierarchy
from ..blender.datablocks import MARK
from ..prefab.aspects.objects import HIDE_FLAGS
from ..storage.entries import Entry, Status
from ..storage.index import Index
from ..storage.prefab_sync import OFFLINE
from . import caching

# On an extra child that a timer has hidden: the settings that it had.
_CONCEALED = f"{datablocks.PREFIX}_concealed"


class Protection:
    """Which extra children are detached instead of deleted."""

    def __init__(self, index: Index) -> None:
        self._index = index

    @cached_property
    def _named(self) -> set[Any]:
        prefabs = [pool.prefab for pool in self._index.pools.values()]
        prefabs += [c for c in bpy.data.collections if datablocks.has(c, OFFLINE) or c.asset_data]
        named = {scene.camera for scene in bpy.data.scenes}
        named |= {marker.camera for scene in bpy.data.scenes for marker in scene.timeline_markers}
        for prefab in prefabs:
            named.update(getattr(prefab, "all_objects", [prefab]))
        return named

    def covers(self, obj: Any, owner: Entry) -> bool:
        if owner.pool.settings.extra_children == "DETACH":
            return True
        # The mark is on other instances, and on the user's duplicates of any.
        return (
            MARK in obj
            or OFFLINE in obj
            or obj.use_fake_user
            or obj.asset_data is not None
            or not datablocks.is_local(obj)
            or obj in self._named
        )


def sort_out(
    entries: Iterable[Entry], children: Callable[[Any], list[Any]], index: Index
) -> tuple[dict[Entry, list[Object]], list[Object]]:
    """The extra children that go with each entry, and those to detach."""
    protection = Protection(index)
    doomed: dict[Entry, list[Object]] = {}
    spared = []
    generation = {obj: entry for entry in entries for obj in entry.present()}
    while generation:
        following = {}
        for child in children(generation):
            entry = generation[child.parent]
            if index.owners.get(id(child)) is entry or child in entry.leftovers():
                continue
            if protection.covers(child, entry):
                spared.append(child)
            else:
                doomed.setdefault(entry, []).append(child)
                following[child] = entry
        generation = following
    return doomed, spared


def conceal(extras: list[Any]) -> None:
    """Hide extra children in place, in a way that `reveal` can take back."""
    for obj in extras:
        was = {"hide_viewport": obj.hide_viewport, "hide_render": obj.hide_render}
        if data := obj.animation_data:
            was |= {"use_nla": data.use_nla, "action_influence": data.action_influence}
            was["muted"] = {c.data_path: c.mute for c in data.drivers if c.data_path in HIDE_FLAGS}
        if _CONCEALED not in obj:
            obj[_CONCEALED] = was
    caching.hide_in_place(extras)


def reveal(user_objects: Iterable[Any], settled: list[Entry], index: Index) -> None:
    """Undo `conceal`, but for the children of instances that are still to be settled."""
    for obj in user_objects:
        if not datablocks.exists(obj) or _CONCEALED not in obj:
            continue
        owners = {index.owners.get(id(link)) for link in hierarchy.ancestry(obj)}
        if any(entry and entry.status is Status.HIDDEN for entry in owners.difference(settled)):
            continue
        was = obj[_CONCEALED].to_dict()
        del obj[_CONCEALED]
        obj.hide_viewport, obj.hide_render = was["hide_viewport"], was["hide_render"]
        if (data := obj.animation_data) and "muted" in was:
            data.use_nla, data.action_influence = was["use_nla"], was["action_influence"]
            for curve in data.drivers:
                curve.mute = was["muted"].get(curve.data_path, curve.mute)


def detach(objects: list[Any], evaluate: Callable[[], None]) -> None:
    """Unparent objects where they stand."""
    if any(map(hierarchy.needs_evaluation, objects)):
        evaluate()
    spaces = [hierarchy.parent_space(obj) for obj in objects]
    for obj, space in zip(objects, spaces, strict=True):
        matrix = space @ obj.matrix_basis
        obj.parent = None
        obj.matrix_world = matrix
