"""Which objects make up a prefab, and where they stand."""

from collections.abc import Container, Iterable, Iterator

import bpy
from bpy.types import Collection, Object
from mathutils import Matrix

from . import datablocks
from .scene_scan import SceneScan

Prefab = Object | Collection

_DELETED = f"{datablocks.PREFIX}_deleted"


def parts_of(prefab: Prefab, pooled: Container[int], scan: SceneScan | None = None) -> list[Object]:
    """The objects of a prefab, parents first. Give a `scan` that has the likely ones added."""
    if isinstance(prefab, Collection):
        members = {obj: None for obj in prefab.all_objects if id(obj) not in pooled}
        return _descend([obj for obj in members if obj.parent not in members], members)
    scan = scan or SceneScan(_descend([prefab], bpy.data.objects))
    parts = [prefab]
    for part in parts:
        children = [child for child in scan.children(part) if id(child) not in pooled]
        scan.add(children)
        parts += children
    # A part that the user deleted lives on outside the collections while data points at it.
    if scan.collections(prefab):
        return list(filter(scan.collections, parts))
    return [
        prefab,
        *(p for p in parts[1:] if not datablocks.has(p, _DELETED) or scan.collections(p)),
    ]


def note_deleted(root: Object, parts: list[Object]) -> None:
    """Mark the parts that were deleted, which only shows while the root is in a collection."""
    scan = SceneScan([root, *parts])
    for part in filter(datablocks.is_local, parts) if scan.collections(root) else ():
        if scan.collections(part):
            part.pop(_DELETED, None)
        else:
            part[_DELETED] = True


def _descend(tops: list[Object], among: Iterable[Object]) -> list[Object]:
    # Not `children_recursive`, which overflows the stack on deep hierarchies.
    children: dict[Object | None, list[Object]] = {}
    for obj in among:
        children.setdefault(obj.parent, []).append(obj)
    found = list(tops)
    for obj in found:
        found += children.get(obj, ())
    return found


def collections_within(items: Iterable[Prefab | None]) -> set[Collection]:
    """The collections among `items`, and all that those and the objects contain or instance."""
    found: set[Collection] = set()
    queue = datablocks.existing(items)
    for item in queue:
        if isinstance(item, Object):
            queue += filter(None, [item.instance_collection])
        elif item not in found:
            found.add(item)
            queue += [*item.children, *item.objects]
    return found


def ancestry(obj: Object | None) -> Iterator[Object]:
    """`obj` and its ancestors, upwards."""
    while obj is not None:
        yield obj
        obj = obj.parent


def _has_plain_parent(obj: Object) -> bool:
    return obj.parent is None or (obj.parent_type == "OBJECT" and obj.parent.type != "CURVE")


def _is_simple(obj: Object) -> bool:
    return _has_plain_parent(obj) and not obj.constraints and not obj.rigid_body


def needs_evaluation(obj: Object) -> bool:
    """Whether `world_matrix` depends on the last evaluation."""
    return any(link.animation_data or not _is_simple(link) for link in ancestry(obj))


def world_matrix(obj: Object) -> Matrix:
    """Where `obj` is. `matrix_world` is stale after a move, and on hidden objects."""
    matrix = Matrix()
    for link in ancestry(obj):
        if not _is_simple(link):
            return link.matrix_world @ matrix
        matrix = link.matrix_basis @ matrix
        if link.parent:
            matrix = link.matrix_parent_inverse @ matrix
    return matrix


def parent_space(obj: Object) -> Matrix:
    """The matrix that takes the channels of a parented object to the world."""
    parent = obj.parent
    assert parent is not None
    if _has_plain_parent(obj):
        return world_matrix(parent) @ obj.matrix_parent_inverse
    bone = parent.pose and obj.parent_type == "BONE" and parent.pose.bones.get(obj.parent_bone)
    # The child's own matrix has its constraints in it, and is stale if it was only just parented.
    if bone and bone.bone and not bone.bone.use_relative_parent:
        along = bone.bone.length * getattr(obj, "parent_bone_head_tail_factor", 1.0)
        tail = bone.matrix @ Matrix.Translation((0, along, 0))
        return world_matrix(parent) @ tail @ obj.matrix_parent_inverse
    return obj.matrix_world @ obj.matrix_basis.inverted_safe()
