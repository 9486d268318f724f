"""Keeping the constraints of the parts that hang on a root empty from undoing the placement.

A constraint works in the world by default. The local space of such a part is the prefab's world,
carried to the spawn, so that is where its constraints must work instead.
"""

from collections.abc import Container, Sequence
from typing import Any

import numpy as np
from bpy.types import Object

from ..blender import hierarchy
from . import rna
from .rna import Tree
from .values import PartRef


def _types(names: str) -> frozenset[str]:
    return frozenset(f"{name}Constraint" for name in names.split())


# These put their owner somewhere. Those that aim at an outside object, or touch it, go on doing so.
_PLACING = _types(
    "CopyLocation CopyTransforms FollowPath ClampTo Transform "
    "LimitLocation LimitRotation LimitScale CameraSolver ObjectSolver FollowTrack"
)
# These read their target in the space that they are told to.
_WITH_SPACES = _types(
    "CopyLocation CopyRotation CopyScale CopyTransforms Transform TrackTo Floor LimitDistance"
)


def place(trees: list[Tree]) -> bool:
    """Whether an object with these constraints would not stay where a spawn puts it."""
    kinds = {tree["rna_type"] for tree in trees if _is_on(tree)}
    return "TransformCacheConstraint" in kinds or not kinds.isdisjoint(_PLACING)


def _is_on(tree: Tree) -> bool:
    limits = [
        on for name, on in tree.items() if name.startswith(("use_limit", "use_min", "use_max"))
    ]
    return not tree["mute"] and tree.get("target", True) is not None and any(limits or [True])


def carried(trees: list[Tree], keyed: set[str], objects: Sequence[Object | None]) -> Tree | None:
    """The constraint by which another part brings the whole placement, as a parent would."""
    active = list(filter(_is_on, trees))
    first = active[0] if active else {}
    if not isinstance(target := first.get("target"), PartRef) or first["influence"] != 1:
        return None
    if first["owner_space"] != "WORLD" or any(path.endswith("].influence") for path in keyed):
        return None
    # Only with the radius does a path pass its scale on.
    is_path = first["rna_type"] == "FollowPathConstraint"
    if is_path and (first["use_curve_radius"] or _has_no_size(objects[target.index])):
        return first | {"use_curve_radius": True}
    return None


def _has_no_size(curve: Any) -> bool:
    if curve is None or curve.type != "CURVE":
        return False
    radii = [p.radius for line in curve.data.splines for p in (*line.points, *line.bezier_points)]
    return bool(np.allclose([*radii, *hierarchy.world_matrix(curve).to_scale()[:]], 1))


def localised(tree: Tree, tops: Container[int], objects: Sequence[Object | None]) -> Tree:
    """A constraint of one of `tops`, the members that hang on the root empty."""
    kind, target = tree["rna_type"], tree.get("target")
    if tree.get("owner_space") != "WORLD":
        return tree
    local = tree | {"owner_space": "LOCAL"}
    if not isinstance(target, PartRef):
        return local if kind in _PLACING else tree
    if kind == "ChildOfConstraint":
        # Blender takes its result for a place in the world, so the target brings the placement.
        return local | _settled_inverse(tree, objects[target.index])
    is_beside = target.index in tops and not tree.get("subtarget")
    if is_beside and kind in _WITH_SPACES and tree["target_space"] == "WORLD":
        return local | {"target_space": "LOCAL"}
    # The placement would come twice, but the prefab's own target stands where the prefab does.
    if _adds_target(tree) and objects[target.index] is not None:
        return local | {"target": objects[target.index]}
    return tree


def _settled_inverse(tree: Tree, target: Object | None) -> Tree:
    """A new constraint would take its inverse from the placed target, and undo the placement."""
    if not tree["set_inverse_pending"] or target is None or tree["subtarget"]:
        return {}
    inverse = hierarchy.world_matrix(target).inverted_safe()
    return {"set_inverse_pending": False, "inverse_matrix": rna.rows(inverse)}


def _adds_target(tree: Tree) -> bool:
    kind = tree["rna_type"]
    is_offset = kind == "CopyLocationConstraint" and tree["use_offset"]
    is_mixed = kind == "CopyTransformsConstraint" and tree["mix_mode"] != "REPLACE"
    is_world = tree["target_space"] == "WORLD"
    return bool(is_world and (is_offset or is_mixed or kind == "FollowPathConstraint"))
