"""The differences between Blender 4.2 and 5.3."""

import atexit
import typing
from collections.abc import Iterable
from functools import partial
from typing import Any, cast

import bpy
from bpy.types import ID, Action, AnimData, FCurve, NlaStrip, Property, bpy_struct

SLOTTED_ACTIONS = bpy.app.version >= (4, 4)
SEPARATE_ADDON_PROPERTIES = bpy.app.version >= (5, 0)
_INPUTS_ARE_RNA = "properties" in bpy.types.NodesModifier.bl_rna.properties

if bpy.app.version < (5, 0) and not bpy.app.binary_path:
    # These modules crash at exit if `bpy` outlives Python, and the caches of `typing` would keep
    # it alive through our generic classes.
    for _clear_cache in vars(typing)["_cleanups"]:
        atexit.register(_clear_cache)


def fcurves(action: Any, slot_handle: int) -> Iterable[FCurve]:
    """The curves of `action` that animate the user of a slot."""
    if not SLOTTED_ACTIONS:
        return action.fcurves  # type: ignore[no-any-return]
    return [
        curve
        for layer in action.layers
        for strip in layer.strips
        for bag in strip.channelbags
        if bag.slot_handle == slot_handle
        for curve in bag.fcurves
    ]


def fcurve_list(action: Any, slot_handle: int) -> Any:
    """Return the curves of a slot that has some, as a collection to add to and remove from."""
    if not SLOTTED_ACTIONS:
        return action.fcurves
    bags = (bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags)
    return next(bag.fcurves for bag in bags if bag.slot_handle == slot_handle)


def animation_data(block: ID) -> AnimData | None:
    return getattr(block, "animation_data", None)


def slots(action: Any) -> list[tuple[int, str, str]]:
    """The handle of each slot, the type of data-block that it is for if known, and its name."""
    found = (
        [(slot.handle, slot.target_id_type, slot.name_display) for slot in action.slots]
        if SLOTTED_ACTIONS
        else [(0, _id_root(action), "")]
    )
    return [(handle, kind.replace("UNSPECIFIED", ""), name) for handle, kind, name in found]


def _id_root(action: Any) -> str:
    # An action that nothing has played has none, and reading that by name prints a warning.
    actions: Any = bpy.data.actions
    actions.foreach_get("id_root", codes := [0] * len(actions))
    return action.id_root if codes[actions.values().index(action)] else ""


def slot_identifier(action: Any, handle: int) -> str:
    found = (slot.identifier for slot in getattr(action, "slots", ()) if slot.handle == handle)
    return next(found, "")


def slot_handle(user: AnimData | NlaStrip) -> int:
    """Which slot of its action some animation data or an NLA strip plays."""
    return getattr(user, "action_slot_handle", 0)


def assign_action(user: Any, action: Action | None, handle: int) -> None:
    user.action = action
    if SLOTTED_ACTIONS and action is not None:
        user.action_slot_handle = handle


def new_fcurve(action: Any, owner: ID, path: str, index: int) -> FCurve:
    """Add a curve to the action that `owner` has assigned."""
    new = (
        partial(action.fcurve_ensure_for_datablock, owner)
        if SLOTTED_ACTIONS
        else action.fcurves.new
    )
    return cast(FCurve, new(path, index=index))


def node_inputs(modifier: Any) -> dict[str, bpy_struct] | None:
    """The structs that hold a Geometry Nodes modifier's inputs and outputs, by identifier.

    None where Blender keeps them as custom properties of the modifier instead.
    """
    if not _INPUTS_ARE_RNA:
        return None
    interface = modifier.properties
    sides = (getattr(interface, side, None) for side in ("inputs", "outputs"))
    return {
        prop.identifier: getattr(side, prop.identifier)
        for side in sides
        if side is not None
        for prop in side.bl_rna.properties
        if prop.type == "POINTER" and prop.identifier != "rna_type"
    }


def node_input(modifier: Any, identifier: str) -> object:
    """Return the value of an input of a Geometry Nodes modifier, or None if it has no such."""
    if _INPUTS_ARE_RNA:
        return getattr(getattr(modifier.properties.inputs, identifier, None), "value", None)
    return modifier.get(identifier)


def node_input_property(modifier: Any, identifier: str) -> tuple[bpy_struct, str]:
    """Return what `UILayout.prop` takes to draw that input."""
    if _INPUTS_ARE_RNA:
        return getattr(modifier.properties.inputs, identifier), "value"
    return modifier, f'["{identifier}"]'


def set_node_input(modifier: Any, identifier: str, value: object) -> None:
    if not _INPUTS_ARE_RNA:
        modifier[identifier] = value
        # Only this has Blender follow a new pointer.
        modifier.node_group = modifier.node_group
    elif socket := getattr(modifier.properties.inputs, identifier, None):
        socket.value = value


def addon_properties(owner: Any) -> Any:
    """The values of `bpy.props`, which stopped being custom properties in 5.0."""
    return owner.bl_system_properties_get() if SEPARATE_ADDON_PROPERTIES else None


def drop_twin(owner: ID, key: str) -> None:
    """Blender 5 copies each custom property of an older file among the values of `bpy.props`.

    The pointers in that copy would count as users, and keep deleted objects alive.
    """
    if group := addon_properties(owner):
        group.pop(key, None)


def is_deprecated(prop: Property) -> bool:
    """Reading such a property warns, since 5.0."""
    return bool(getattr(prop, "is_deprecated", False))
