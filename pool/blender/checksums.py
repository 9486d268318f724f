"""A number that changes when data-blocks are edited. Blender keeps no such flag."""

import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np
from bpy.types import ID, Image, Mesh, NodeTree, Object, bpy_struct

from . import datablocks

# What Blender changes by itself, or what only the editors show.
_IGNORED = frozenset(
    "name tag select use_extra_user use_fake_user is_runtime_data is_active show_expanded "
    "matrix_world matrix_local matrix_basis dimensions texspace_location texspace_size "
    "paint_active_slot paint_clone_slot use_nodes".split()
)
_MESH_ARRAYS = {"FLOAT_VECTOR": ("vector", 3), "FLOAT2": ("vector", 2), "FLOAT_COLOR": ("color", 4)}


def of(blocks: Iterable[ID | None]) -> int:
    """It follows settings, custom properties, modifiers, nodes, vertices and painted pixels."""
    # The library of appended data is gone after reopening.
    local = (b for b in blocks if b and not b.library and b.id_type != "LIBRARY")
    found = [list(_contents(block)) for block in local]
    return zlib.crc32(repr(found).encode()) >> 1


def _contents(block: Any) -> Iterator[object]:
    # Blender 4 keeps Cycles' settings among them, and adds a camera's at each opening.
    yield {key: _plain(value) for key, value in block.items() if key != "cycles"}
    if isinstance(block, Image):
        yield block.is_dirty
        return
    # Each frame writes its animated values back.
    if getattr(block, "animation_data", None) is None:
        yield _settings(block)
        if isinstance(block, NodeTree):
            for node in block.nodes:
                sockets = *node.inputs, *node.outputs
                yield _settings(node), [_plain(getattr(s, "default_value", 0)) for s in sockets]
            ends = (end for link in block.links for end in (link.from_socket, link.to_socket))
            yield [end.path_from_id() for end in ends if end]
        elif isinstance(block, Object):
            yield list(map(_settings, (*block.modifiers, *block.constraints)))
    if isinstance(block, Object):
        yield [_plain(slot.material) for slot in block.material_slots]
    elif isinstance(block, Mesh):
        yield list(map(_plain, block.materials)), len(block.polygons), *_attributes(block)
    for _name, inner in datablocks.inner_blocks(block):
        yield from _contents(inner)


def _attributes(mesh: Any) -> Iterator[int]:
    for attribute in sorted(mesh.attributes, key=lambda attribute: attribute.name):
        if attribute.data_type in _MESH_ARRAYS:
            name, width = _MESH_ARRAYS[attribute.data_type]
            values = np.empty(len(attribute.data) * width, np.float32)
            attribute.data.foreach_get(name, values)
            yield zlib.crc32(values.data)


def _settings(struct: Any) -> list[object]:
    return [_plain(getattr(struct, name)) for name in _writable(struct.__class__)]


@cache
def _writable(kind: Any) -> list[str]:
    properties = (p for p in kind.bl_rna.properties if not p.is_readonly)
    return [p.identifier for p in properties if p.identifier not in _IGNORED]


def _plain(value: Any) -> object:
    if isinstance(value, ID):
        return value.name
    if value is None or isinstance(value, (int, float, str, bytes)):
        return value
    if isinstance(value, bpy_struct):
        return None
    if hasattr(value, "items"):
        return {key: _plain(item) for key, item in value.items()}
    return sorted(value) if isinstance(value, set) else list(map(_plain, value))
