"""A three-way merge of captured values: what an instance was, what it is, and its prefab now."""

from typing import Any

from ..prefab.aspects import animation
from ..prefab.aspects.animation import Animated
from ..prefab.rna import Tree

_ABSENT = object()
# Blender shows each axis of these as a value of its own. A colour or a quaternion is one value.
_BY_AXIS = frozenset(
    "location rotation_euler scale delta_location delta_rotation_euler delta_scale".split()
)


def merge(base: Any, own: Any, new: Any, name: str = "") -> Any:
    """`new`, but for what differs between `base` and `own`."""
    if own == base:
        return new
    if new in (base, own):
        return own
    sides = base, own, new
    if all(isinstance(side, dict) for side in sides):
        return _merge_dicts(*sides)
    if all(isinstance(side, list) for side in sides) and all(map(_has_keys, sides)):
        return _merge_lists(*sides)
    are_alike = all(isinstance(side, (list, tuple)) and len(side) == len(own) for side in sides)
    # A custom property is a pair of its type and its value.
    if are_alike and (
        isinstance(own, list) or name in _BY_AXIS or all(s[:1] == ("group",) for s in sides)
    ):
        return type(own)(map(merge, *sides))
    # A bone that the prefab has gained comes to the instance through the armature, at rest.
    is_new_bone = base is _ABSENT and isinstance(own, dict) and own.get("rna_type") == "PoseBone"
    return new if is_new_bone and new is not _ABSENT else own


def _merge_dicts(base: dict[Any, Any], own: dict[Any, Any], new: dict[Any, Any]) -> dict[Any, Any]:
    merged = {
        key: merge(base.get(key, _ABSENT), own.get(key, _ABSENT), new.get(key, _ABSENT), key)
        for key in own | new
    }
    if "body_format" in merged and own["body"] != new["body"]:
        # The formats go with the characters of their text.
        merged["body_format"] = (own if merged["body"] == own["body"] else new)["body_format"]
    return {key: value for key, value in merged.items() if value is not _ABSENT}


def _key_of(tree: Tree) -> tuple[object, ...]:
    """What an item of a list is known by: a driver by what it drives, any other by its name."""
    return tuple(tree.get(name) for name in ("rna_type", "name", "data_path", "array_index"))


def _has_keys(items: list[Any]) -> bool:
    are_named = all(isinstance(item, dict) and any(_key_of(item)[1:3]) for item in items)
    return are_named and len(set(map(_key_of, items))) == len(items)


def _merge_lists(*sides: list[Tree]) -> list[Tree]:
    base, own, new = ({_key_of(tree): tree for tree in side} for side in sides)
    merged = _merge_dicts(base, own, new)
    is_reordered = [key for key in own if key in base] != [key for key in base if key in own]
    leading, other = (own, new) if is_reordered else (new, own)
    order = [key for key in leading if key in merged]
    # Each of the others goes before the one that it stood before, or else last.
    position = len(order)
    for key in reversed(other):
        if key in order:
            position = order.index(key)
        elif key in merged:
            order.insert(position, key)
    return [merged[key] for key in order]


def merge_animation(
    base: Animated | None, own: Animated | None, new: Animated | None
) -> Animated | None:
    """The same, where no animation is one with nothing in it: the user's keys join a new clip."""
    nothing = animation.with_only(None, None, 0)
    merged: Animated = merge(base or nothing, own or nothing, new or nothing)
    return None if merged == nothing else merged


def outline(value: object) -> object:
    """The lengths of all the lists in a value, which writing settings cannot change."""
    if isinstance(value, dict):
        return {key: inner for key, item in value.items() if (inner := outline(item))}
    return list(map(outline, value)) if isinstance(value, list) else None
