"""Extra children: objects that were parented to an instance while it was live."""

from collections.abc import Iterable
from functools import cached_property

import bpy
from bpy.types import Object

from ..blender import context, datablocks, hierarchy, rigid
from ..blender.datablocks import MARK, has
from ..blender.scene_scan import SceneScan
from ..prefab.aspects.objects import HIDE_FLAGS
from ..prefab.encoding import OFFLINE
from ..storage import index
from ..storage.entries import Entry, Status
from . import caching

# On an extra child that was hidden in place: the settings that it had.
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
            or has(obj, MARK)
            or has(obj, OFFLINE)
            or obj.use_fake_user
            or obj.asset_data is not None
            or not datablocks.is_local(obj)
            or obj in self._named
        )


def _sort_out(
    entries: Iterable[Entry], scan: SceneScan
) -> tuple[dict[Entry, list[Object]], list[Object]]:
    """The extra children that go with each idle instance, and those to detach."""
    protection, owners = Protection(), index.current().owners
    to_delete: dict[Entry, list[Object]] = {}
    to_detach = []
    parents = [(obj, entry) for entry in entries for obj in entry.present()]
    for parent, entry in parents:
        for child in scan.children(parent):
            if owners.get(id(child)) is entry or child in entry.leftovers():
                continue
            # What came after the life had ended is no extra child.
            was_there = entry.status is Status.HELD or has(child, _HIDDEN)
            if was_there and scan.collections(child) and not protection.covers(child, entry):
                to_delete.setdefault(entry, []).append(child)
                parents.append((child, entry))
                scan.add([child])
            else:
                to_detach.append(child)
    return to_delete, to_detach


def resolve(entries: list[Entry], scan: SceneScan) -> None:
    """Detach what hangs on idle instances, or move it to the cache as their leftovers."""
    to_delete, to_detach = _sort_out(entries, scan)
    detach(to_detach)
    for entry, extras in to_delete.items():
        entry.set_leftovers([*entry.leftovers(), *extras])
        caching.withdraw(extras)
        rigid.leave(extras)
        for obj in extras:
            caching.relink(obj, scan.collections(obj), caching.cache_of(entry.pool))
    if any(entry.status is Status.HIDDEN for entry in entries):
        for obj in bpy.data.objects:
            _unhide(obj)


def hide(entries: list[Entry]) -> None:
    """Hide the extra children of held instances in place, until `resolve` can move them."""
    to_delete, _ = _sort_out(entries, SceneScan(o for entry in entries for o in entry.objects))
    # Hiding an object in Edit or Pose Mode strands it there.
    for obj in [obj for extras in to_delete.values() for obj in extras if obj.mode == "OBJECT"]:
        was: dict[str, object] = {flag: getattr(obj, flag) for flag in HIDE_FLAGS}
        if data := obj.animation_data:
            was |= {"use_nla": data.use_nla, "action_influence": data.action_influence}
            was["muted"] = {c.data_path: c.mute for c in data.drivers if c.data_path in HIDE_FLAGS}
        if not has(obj, _HIDDEN):
            obj[_HIDDEN] = was
        caching.hide_in_place([obj])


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
    """Unparent objects where they stand."""
    if any(map(hierarchy.needs_evaluation, objects)):
        context.evaluate()
    matrices = [hierarchy.parent_space(obj) @ obj.matrix_basis for obj in objects]
    for obj, matrix in zip(objects, matrices, strict=True):
        obj.parent = None
        obj.matrix_world = matrix
