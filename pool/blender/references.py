"""Clearing what a data-block points at, as deleting the target would."""

from collections.abc import Container, Iterator
from functools import cache
from typing import Any

from bpy.types import ID, NodesModifier, Object

from . import compat

# Where references to objects are found. Any other list is bulk geometry, or leads to none.
_STRUCTS = (
    "animation_data bake dof driver field node_tree pose render rigid_body_constraint".split()
)
_LISTS = (
    "bones constraints drivers grease_pencil_modifiers inputs layers modifiers nodes outputs "
    "particle_systems projectors shader_effects targets timeline_markers variables"
).split()
_SEQUENCER = "sequence_editor", "strips_all", "sequences_all"


@cache
def _ways(struct_type: Any) -> tuple[list[str], list[str], list[str]]:
    """The pointers of a type that can hold an object, and its structs and lists to enter."""
    known = [prop for prop in struct_type.bl_rna.properties if not compat.is_deprecated(prop)]
    pointers = [p for p in known if p.type == "POINTER"]
    writable = [p for p in pointers if not p.is_readonly and not p.is_runtime]
    return (
        [p.identifier for p in writable if p.fixed_type.identifier in ("Object", "ID")],
        [p.identifier for p in pointers if p.identifier in (*_STRUCTS, *_SEQUENCER)],
        [
            p.identifier
            for p in known
            if p.type == "COLLECTION" and p.identifier in (*_LISTS, *_SEQUENCER)
        ],
    )


def clear(struct: Any, targets: Container[ID]) -> None:
    """Clear the references to `targets` that are known here. An object's parent and data stay."""
    pointers, structs, lists = _ways(type(struct))  # type: ignore[arg-type]
    for name in pointers:
        is_structure = name in ("parent", "data") and type(struct) is Object
        if not is_structure and getattr(struct, name) in targets:
            setattr(struct, name, None)
    for group in _property_groups(struct):
        if _clear_properties(group, targets):
            struct.id_data.update_tag()
    if isinstance(struct, NodesModifier):
        for socket in (compat.node_inputs(struct) or {}).values():
            if isinstance(value := getattr(socket, "value", None), Object) and value in targets:
                socket.value = None  # type: ignore[attr-defined]
    inner = [getattr(struct, name) for name in structs]
    inner += [item for name in lists for item in getattr(struct, name)]
    for item in inner:
        if item is not None and (not isinstance(item, ID) or item.is_embedded_data):
            clear(item, targets)


def _property_groups(struct: Any) -> Iterator[Any]:
    try:
        if struct.keys():
            yield struct
    except TypeError:
        # Most structs cannot have custom properties.
        return
    if group := compat.addon_properties(struct):
        yield group


def _clear_properties(group: Any, targets: Container[ID]) -> bool:
    changed = False
    for key, value in group.items():
        if isinstance(value, Object) and value in targets:
            group[key], changed = None, True
        elif isinstance(value, list) and any(isinstance(v, Object) and v in targets for v in value):
            # Python cannot put None into such a list.
            group[key], changed = [v for v in value if v is not None and v not in targets], True
        for inner in value if isinstance(value, list) else [value]:
            changed |= hasattr(inner, "to_dict") and _clear_properties(inner, targets)
    return changed
