"""Moving objects between the scene and the cache."""

from collections.abc import Iterable
from typing import Any

import bpy

from ..blender import rigid
from ..blender.scene_scan import PRIVATE
from ..prefab import warm
from ..prefab.aspects.objects import HIDE_FLAGS
from ..storage import index
from ..storage.entries import Entry, PoolState

CACHE_NAME = "Prefab Pool Cache"


def cache_of(pool: PoolState) -> Any:
    """The file's one cache, made anew if the user has deleted it."""
    cache = pool.fields.get("cache")
    if cache is None:
        others = (other.fields.get("cache") for other in index.current().pools.values())
        cache = next(filter(None, others), None)
        if cache is None:
            cache = bpy.data.collections.new(CACHE_NAME)
            cache[PRIVATE] = True
            cache.use_fake_user = True
        pool.fields["cache"] = cache
    return cache


def relink(obj: Any, homes: Iterable[Any], target: Any) -> None:
    """Make `target` the only collection of `obj`. A second one would reveal it."""
    if target not in homes:
        target.objects.link(obj)
    for home in homes:
        if home != target:
            unlink(obj, home)


def unlink(obj: Any, collection: Any) -> bool:
    """Unlink `obj`, and say whether it was there. Asking first would walk the collection."""
    try:
        collection.objects.unlink(obj)
    except RuntimeError:
        return False
    return True


def withdraw(objects: list[Any], *, physical: bool = True) -> None:
    """End the roles that objects have in the scenes besides being seen."""
    if physical:
        rigid.leave(objects)
    for scene in bpy.data.scenes:
        for viewer in (scene, *scene.timeline_markers):
            if viewer.camera is not None and viewer.camera in objects:
                viewer.camera = None


def cut_ties(entry: Entry, objects: list[Any]) -> None:
    """Exporters follow a live parent down to its children, even into the cache."""
    for obj in objects:
        if obj.parent is not None and entry.pool.owners.get(id(obj.parent)) is not entry:
            obj.parent = None


def hide_in_place(objects: Iterable[Any]) -> None:
    """Hide objects with writes that are safe in a timer: none links, creates or removes one."""
    for obj in objects:
        if warm.has_drivers(obj):
            warm.switch(obj, warm.HIDDEN)
            continue
        # Keys and drivers would show the object again. A restore brings the prefab's back.
        if data := obj.animation_data:
            data.use_nla = False
            data.action_influence = 0.0
            for curve in data.drivers:
                curve.mute = curve.mute or curve.data_path in HIDE_FLAGS
        obj.hide_viewport = obj.hide_render = True
