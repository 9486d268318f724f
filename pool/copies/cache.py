"""Moving objects between the scene and the cache."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from bpy.types import Collection, Object, Scene

from ..blender import datablocks, rigid, selection
from ..blender.scene_scan import SceneScan
from ..prefab import warm
from ..prefab.aspects.objects import HIDE_FLAGS
from ..storage import index
from ..storage.entries import Entry, PoolState, Status

CACHE_NAME = "Prefab Pool Cache"

# For each object of an instance, the user's collections that hold it. None if it was deleted.
Places = list[list[Collection] | None]


def cache_of(pool: PoolState) -> Collection:
    """The file's one cache, made anew if the user has deleted it."""
    cache = pool.record.cache
    if cache is None:
        others = (other.record.cache for other in index.current().pools().values())
        cache = next(filter(None, others), None) or datablocks.private_collection(CACHE_NAME)
        cache.use_fake_user = True
        pool.record.cache = cache
    return cache


def relink(obj: Object, collections: Sequence[Collection], target: Collection) -> None:
    """Make `target` the only collection of `obj`. A second one would reveal it."""
    # Blender can only tell whether it is there by walking the collection.
    with suppress(RuntimeError):
        if target not in collections:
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


def withdraw(objects: list[Object], scenes: Iterable[Scene]) -> None:
    """End the roles that objects have in those scenes besides being seen."""
    rigid.leave(objects)
    for scene in scenes:
        selection.clear(objects, scene)


def _acts_while_hidden(obj: Object) -> bool:
    """Blender lists these when it builds its graph, and a driver that hides them builds none."""
    fields = [obj.field]
    for system in obj.particle_systems:
        fields += [getattr(system.settings, f"force_field_{n}") for n in (1, 2)]
    return bool(
        obj.type in ("META", "SPEAKER")
        or obj.rigid_body
        or obj.rigid_body_constraint
        or any(field and field.type != "NONE" for field in fields)
        or any(m.type in ("COLLISION", "FLUID", "DYNAMIC_PAINT") for m in obj.modifiers)
    )


def can_stay_warm(entry: Entry) -> bool:
    pool = entry.pool
    is_warm = pool.settings.warm and (pool.plan is None or pool.plan.warm)
    return is_warm and all(
        warm.can_vanish(obj, entry.own_data) and not _acts_while_hidden(obj)
        for obj in entry.present()
    )


def _unparent(entry: Entry) -> None:
    # A live parent would instance its hidden children, and lead exporters down to them.
    for obj in entry.present():
        if obj.parent is not None and entry.pool.owners.get(id(obj.parent)) is not entry:
            obj.parent = None


def keep_warm(entry: Entry) -> None:
    """Hide an instance where it is."""
    _unparent(entry)
    for obj in entry.present():
        warm.vanish(obj)
    entry.move(Status.WARM)


def move_to_cache(entry: Entry, places: Places) -> None:
    cache = cache_of(entry.pool)
    _unparent(entry)
    for obj, collections in zip(entry.objects, places, strict=True):
        # A part that the user deleted stays out of the cache, and the next spawn replaces it.
        if collections is not None and datablocks.exists(obj):
            relink(obj, collections, cache)
    entry.move(Status.CACHED)


def can_hide(obj: Object, scan: SceneScan) -> bool:
    """Return whether `hide_in_place` leaves no trace of `obj` in the scene."""
    # Hiding an object in Edit or Pose Mode strands it there.
    is_needed = obj.mode != "OBJECT" or any(map(scan.is_read, scan.collections(obj)))
    return not (is_needed or _acts_while_hidden(obj))


def hide_in_place(objects: Iterable[Object]) -> None:
    """Hide objects with writes that are safe in any mode: none links, creates or removes one."""
    for obj in objects:
        if warm.has_drivers(obj) and not _acts_while_hidden(obj):
            warm.switch(obj, warm.HIDDEN)
            continue
        # Keys and drivers would show the object again. A restore brings the prefab's back.
        if data := obj.animation_data:
            data.use_nla = False
            data.action_influence = 0.0
            for curve in data.drivers:
                curve.mute = curve.mute or curve.data_path in HIDE_FLAGS
        obj.hide_viewport = obj.hide_render = True
