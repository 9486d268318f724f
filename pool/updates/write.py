"""Writing values to an object that does not yet have the right modifiers or drivers."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from bpy.types import ID, Object

from ..blender import compat
from ..errors import CannotRestoreError
from ..prefab.aspects.base import Builtin, Timed
from ..prefab.rna import Tree

Wanted = list[tuple[Builtin, Any]]


def write(member: Any, wanted: Wanted, template: ID) -> bool:
    """Write what can be written, and say whether that was all. `template` has the missing items."""
    for aspect, value in wanted:
        # Twice, because one setting can reset or limit another.
        for _attempt in range(2):
            if aspect.matches(member, value):
                break
            with suppress(CannotRestoreError):
                if value is not None and aspect.name in _FITTERS:
                    _FITTERS[aspect.name](member, value, template)
                aspect.restore(member, value)
    for aspect, value in wanted:
        # The prefab's values were written over those that are animated.
        if isinstance(aspect, Timed) and value:
            aspect.restart(member, value)
    return all(aspect.matches(member, value) for aspect, value in wanted)


def _clear_and_list_missing(items: Any, trees: list[Tree], offers: Any) -> list[Any]:
    """Remove the items that are not wanted, and return the template's for the missing ones."""
    wanted = [(tree["name"], tree["rna_type"]) for tree in trees]

    def by_key(stack: Iterable[Any]) -> dict[tuple[str, str], Any]:
        return {(item.name, item.bl_rna.identifier): item for item in stack}

    own, offered = by_key(items), by_key(offers)
    missing = [offered.get(key) for key in wanted if key not in own]
    # A new particle system would come with settings of its own, and without its groomed hair.
    if any(item is None or item.type == "PARTICLE_SYSTEM" for item in missing):
        raise CannotRestoreError("an item cannot be added")
    for key in own.keys() - wanted:
        items.remove(own[key])
    return missing


def _sort(items: Any, trees: list[Tree]) -> None:
    if sorted(items.keys()) != sorted(tree["name"] for tree in trees):
        raise CannotRestoreError("an item cannot be added")
    for position, tree in enumerate(trees):
        # Blender refuses some orders, and the comparison afterwards notices.
        with suppress(RuntimeError):
            if (now := items.find(tree["name"])) != position:
                items.move(now, position)


def _fit_modifiers(obj: Object, trees: list[Tree], template: Any) -> None:
    for modifier in _clear_and_list_missing(obj.modifiers, trees, template.modifiers):
        # Not every type of object takes every modifier.
        with suppress(RuntimeError, TypeError):
            obj.modifiers.new(modifier.name, modifier.type)
    _sort(obj.modifiers, trees)


def _fit_constraints(owner: Any, trees: list[Tree], template: Any) -> None:
    offered = template.constraints if template else ()
    for constraint in _clear_and_list_missing(owner.constraints, trees, offered):
        owner.constraints.copy(constraint).name = constraint.name
    _sort(owner.constraints, trees)


def _fit_pose(obj: Object, trees: list[Tree], template: Any) -> None:
    for tree in trees:
        if obj.pose and template.pose and (bone := obj.pose.bones.get(tree["name"])):
            _fit_constraints(bone, tree["constraints"], template.pose.bones.get(bone.name))


def _fit_drivers(block: ID, trees: list[Tree], template: ID) -> None:
    def by_key(owner: ID) -> dict[tuple[str, int], Any]:
        data = compat.animation_data(owner)
        return {(c.data_path, c.array_index): c for c in data.drivers} if data else {}

    wanted = [(tree["data_path"], tree["array_index"]) for tree in trees]
    own = by_key(block)
    known = by_key(template) | own
    if list(own) != wanted and known.keys() >= set(wanted):
        # Drivers cannot be moved, so each is copied to its place.
        drivers = block.animation_data_create().drivers
        for key in wanted:
            drivers.from_existing(src_driver=known[key])
        for curve in own.values():
            drivers.remove(curve)


_FITTERS: dict[str, Any] = {
    "modifiers": _fit_modifiers,
    "constraints": _fit_constraints,
    "pose": _fit_pose,
    "drivers": _fit_drivers,
}
