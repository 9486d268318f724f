"""Moving objects between the scene and the cache."""

from collections.abc import Iterable
from contextlib import suppress

import bpy
from bpy.types import Collection, Object

from ..blender import datablocks, rigid, selection
from ..prefab import warm
from ..prefab.aspects.objects import HIDE_FLAGS
from ..storage import index
from ..storage.entries import Entry, PoolState, Status

CACHE_NAME = "Prefab Pool Cache"

# For each object of an instance, the user's collections that hold it.
Places = list[list[Collection]]


def cache_of(pool: PoolState) -> Collection:
    """The file's one cache, made anew if the user has deleted it."""
    cache = pool.record.cache
    if cache is None:
        others = (other.record.cache for other in index.current().pools().values())
        cache = next(filter(None, others), None) or datablocks.private_collection(CACHE_NAME)
        cache.use_fake_user = True
        pool.record.cache = cache
    return cache


def relink(obj: Object, collections: Iterable[Collection], target: Collection) -> None:
    """Make `target` the only collection of `obj`. A second one would reveal it."""
    # Asking whether it is there would walk the collection.
    with suppress(RuntimeError):
        target.objects.link(obj)
    for collection in collections:
        if collection != target:
            unlink(obj, collection)


def unlink(obj: Object, collection: Collection) -> bool:
    """Unlink `obj`, and say whether it was there."""
    try:
        collection.objects.unlink(obj)
    except (ReferenceError, RuntimeError):
        return False
    return True


def withdraw(objects: list[Object]) -> None:
    """End the roles that objects have in the scenes besides being seen."""
    leaving = set(objects)
    for scene in bpy.data.scenes if objects else ():
        selection.clear(objects, scene)
        for viewer in (scene, *scene.timeline_markers):
            if viewer.camera in leaving:
                viewer.camera = None


def can_stay_warm(pool: PoolState) -> bool:
    return pool.settings.warm and (pool.plan is None or pool.plan.warm)


def keep_warm(entry: Entry) -> None:
    rigid.leave(entry.present())
    for obj in entry.present():
        warm.switch(obj, warm.HIDDEN)
    entry.move(Status.WARM)


def move_to_cache(entry: Entry, places: Places | None = None) -> None:
    """`places` is None for a new instance, which is in no collection."""
    cache = cache_of(entry.pool)
    rigid.leave(entry.present())
    for position, obj in enumerate(entry.objects):
        # A part that the user deleted stays out of the cache, and the next spawn replaces it.
        if datablocks.exists(obj) and (places is None or places[position]):
            # Exporters follow a live parent down to its children, even into the cache.
            if obj.parent is not None and entry.pool.owners.get(id(obj.parent)) is not entry:
                obj.parent = None
            relink(obj, places[position] if places else (), cache)
    entry.move(Status.CACHED)


def hide_in_place(objects: Iterable[Object]) -> None:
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
