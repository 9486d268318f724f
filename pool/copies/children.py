"""Extra children: objects that were parented to an instance while it was live."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain

import bpy
import numpy as np
from bpy.types import Collection, Object
from mathutils import Matrix, Vector

from ..blender import context, datablocks, hierarchy, rigid, transform
from ..blender.datablocks import PART_KEY, has
from ..blender.hierarchy import ancestry
from ..blender.scene_scan import SceneScan
from ..prefab import roots
from ..prefab.aspects import ANIMATION, DRIVERS
from ..prefab.aspects.objects import TRANSFORM
from ..prefab.encoding import OFFLINE
from ..storage import index
from ..storage.entries import Entry
from . import cache

# On an extra child that a timer of release 1.0 hid: the settings that it had.
_HIDDEN = f"{datablocks.PREFIX}_concealed"


class Protection:
    """Which extra children are detached instead of deleted."""

    @cached_property
    def _named(self) -> set[Object | None]:
        prefabs = [pool.record.prefab for pool in index.current().pools().values()]
        prefabs += [c for c in bpy.data.collections if has(c, OFFLINE) or c.asset_data]
        named = {v.camera for scene in bpy.data.scenes for v in (scene, *scene.timeline_markers)}
        return named.union(*(getattr(prefab, "all_objects", [prefab]) for prefab in prefabs))

    def covers(self, obj: Object, owner: Entry) -> bool:
        # The mark is on other instances, and on the user's duplicates of any.
        return (
            owner.pool.settings.extra_children == "DETACH"
            or has(obj, PART_KEY)
            or has(obj, OFFLINE)
            or obj.use_fake_user
            or obj.asset_data is not None
            or not datablocks.is_local(obj)
            or obj in self._named
        )


def _serves_elsewhere(obj: Object, owner: Entry, parent: Object, scan: SceneScan) -> bool:
    """Whether more than its place on the instance keeps an extra child in use."""
    scenes, worlds = scan.scenes(obj), rigid.collections()
    return (
        len(scenes) != 1
        or not scenes <= scan.scenes(parent)
        or any(scan.is_read(item) for item in scan.collections(obj) if item not in worlds)
        or _is_pointed_at(obj, owner, scan)
    )


def _is_pointed_at(obj: Object, owner: Entry, scan: SceneScan) -> bool:
    return any(
        not isinstance(user, Collection)
        and user != obj
        and getattr(user, "parent", None) != obj
        and owner.pool.owners.get(id(user)) is not owner
        for user in scan.users(obj)
    )


def keep_leftover(obj: Object, owner: Entry) -> None:
    """Give an extra child back to the user."""
    owner.set_leftovers([block for block in owner.leftovers() if block != obj])
    cache.unlink(obj, cache.cache_of(owner.pool))
    if not obj.users_collection:
        context.scene().collection.objects.link(obj)


def _sort_out(
    entries: Iterable[Entry], scan: SceneScan
) -> tuple[dict[Entry, list[Object]], list[Object]]:
    """The extra children that go with each idle instance, and those to detach."""
    protection, owners = Protection(), index.current().owners
    to_delete: dict[Entry, list[Object]] = {}
    to_detach = []
    generation = {obj: entry for entry in entries for obj in entry.present()}
    while generation:
        extras = [
            (child, parent, entry)
            for parent, entry in generation.items()
            for child in scan.children(parent)
            if owners.get(id(child)) is not entry and child not in entry.leftovers()
        ]
        scan.add(child for child, _parent, _entry in extras)
        generation = {}
        for child, parent, entry in extras:
            # What came after the life had ended is no extra child.
            if (
                not (entry.is_just_recycled or has(child, _HIDDEN))
                or protection.covers(child, entry)
                or _serves_elsewhere(child, entry, parent, scan)
            ):
                to_detach.append(child)
            else:
                to_delete.setdefault(entry, []).append(child)
                generation[child] = entry
    return to_delete, to_detach


def resolve(entries: list[Entry], scan: SceneScan) -> None:
    """Detach what hangs on idle instances, or move it to the cache as their leftovers."""
    # The user may have put one to use since it was moved there.
    taken = [
        (obj, entry)
        for entry in entries
        for obj in entry.leftovers()
        if isinstance(obj, Object) and _is_pointed_at(obj, entry, scan)
    ]
    to_delete, to_detach = _sort_out(entries, scan)
    detach([*to_detach, *(obj for obj, _entry in taken if obj.parent)])
    for obj, entry in taken:
        keep_leftover(obj, entry)
    for entry, extras in to_delete.items():
        entry.set_leftovers([*entry.leftovers(), *extras])
        cache.withdraw(extras, scan.scenes(extras[0]))
        for obj in extras:
            left = [item for item in scan.collections(obj) if item not in rigid.collections()]
            cache.relink(obj, left, cache.cache_of(entry.pool))
    for obj in chain(to_detach, *to_delete.values()):
        _unhide(obj)


def _unhide(obj: Object) -> None:
    if has(obj, _HIDDEN) and datablocks.is_local(obj):
        was = obj[_HIDDEN].to_dict()
        obj.hide_viewport, obj.hide_render = was["hide_viewport"], was["hide_render"]
        if (data := obj.animation_data) and "muted" in was:
            data.use_nla, data.action_influence = was["use_nla"], was["action_influence"]
            for curve in data.drivers:
                curve.mute = was["muted"].get(curve.data_path, curve.mute)
        del obj[_HIDDEN]


def detach(objects: list[Object]) -> None:
    """Unparent objects where they are seen, in whichever scene that is."""
    spaces = {}
    if moving := set(filter(hierarchy.needs_evaluation, objects)):
        scenes = {scene: moving.intersection(scene.objects) for scene in bpy.data.scenes}
        # A body that is evaluated again in the middle of its simulation can lose its place.
        falling = [obj for scene, own in scenes.items() if rigid.is_running(scene) for obj in own]
        carried = [obj for obj in falling if any(a.rigid_body for a in ancestry(obj.parent))]
        spaces = {obj: hierarchy.parent_space(obj) for obj in carried}
        context.evaluate(scene for scene, own in scenes.items() if own.difference(spaces))
    spaces |= {obj: hierarchy.parent_space(obj) for obj in objects if obj not in spaces}
    for obj, space in spaces.items():
        obj.parent = None
        _apply(obj, space)


def _apply(obj: Object, space: Matrix) -> None:
    """Put a former parent's space into an object's channels, or into the deltas of keyed ones."""
    keyed = roots.moved_paths({a.name: a.capture(obj) for a in (ANIMATION, DRIVERS)})
    rotation = "rotation_quaternion" if obj.rotation_mode == "QUATERNION" else "rotation_euler"
    if keyed.isdisjoint(("location", rotation, "scale")):
        obj.matrix_world = space @ obj.matrix_basis
        return
    before = TRANSFORM.capture(obj)
    # A scale that is keyed to zero on this frame would hide the turn and the size of the space.
    obj.scale = sizes = [size or 1 for size in obj.scale[:]]
    obj.matrix_world = space @ obj.matrix_basis
    after = TRANSFORM.capture(obj)
    if "location" in keyed:
        obj.delta_location += Vector(after["location"]) - Vector(before["location"])
        obj.location = before["location"]
    if rotation in keyed:
        whole = transform.delta_rotation(after) @ transform.rotation_of(after)
        turn = whole @ transform.rotation_of(before).inverted()
        is_euler = rotation == "rotation_euler"
        setattr(
            obj, f"delta_{rotation}", turn.to_euler(after["rotation_mode"]) if is_euler else turn
        )
        setattr(obj, rotation, before[rotation])
    if "scale" in keyed or 0 in before["scale"]:
        obj.delta_scale = np.multiply(after["delta_scale"], after["scale"]) / sizes
        obj.scale = before["scale"]
