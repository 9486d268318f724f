"""The settings and content of data that an instance owns, compared with the prefab's."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from bpy.types import ID, Armature, Key, Mesh, MeshEdge, NodeTree

from ...blender import datablocks
from ...errors import CannotRestoreError
from .. import rna
from .base import Builtin

# Data whose content this module cannot read. An instance that owns some is always replaced.
_OPAQUE = frozenset({"GREASEPENCIL", "GREASEPENCIL_V3"})
_DTYPES = {"FLOAT": np.float32, "INT": np.int32, "BOOLEAN": np.bool_}


class DataSettings(Builtin[rna.Tree]):
    name = "settings"

    def capture(self, obj: ID) -> rna.Tree:
        return rna.capture(obj)

    def restore(self, obj: ID, value: rna.Tree) -> None:
        rna.restore(obj, value)


class Content(Builtin[int]):
    """A checksum of what is too bulky to restore. Where it differs, the instance is replaced."""

    name = "content"

    def __init__(self, *, weights: bool) -> None:
        # Weights can only be read one by one, so they are left out where there are none.
        self._weights = weights

    def capture(self, obj: ID) -> int:
        checksum = 0
        for chunk in self._chunks(obj):
            data = chunk.tobytes() if isinstance(chunk, np.ndarray) else repr(chunk).encode()
            checksum = zlib.crc32(data, checksum)
        return checksum

    def matches(self, obj: ID, value: int) -> bool:
        return obj.id_type not in _OPAQUE and self.capture(obj) == value

    def restore(self, obj: ID, value: int) -> None:
        raise CannotRestoreError(f'the content of "{obj.name}" was edited')

    def _chunks(self, block: ID) -> Iterator[object]:
        yield [name for name, _inner in datablocks.inner_blocks(block)]
        for attribute in sorted(getattr(block, "attributes", ()), key=lambda item: item.name):
            if not attribute.name.startswith((".select", ".vs.", ".es.", ".uv_select")):
                yield attribute.name, attribute.domain
                yield _attribute_values(attribute.data)
        if isinstance(block, Mesh):
            yield _read(block.polygons, "loop_start", 1, np.int32)
            yield from _mesh_layers(block)
            if self._weights:
                yield [[(g.group, g.weight) for g in vertex.groups] for vertex in block.vertices]
        elif isinstance(block, Key):
            for shape in block.key_blocks:
                yield shape.relative_key.name
                yield _read(shape.data, "co", 3, np.float32)
        elif isinstance(block, Armature):
            for bone in block.bones:
                yield bone.parent and bone.parent.name, bone.length, rna.rows(bone.matrix_local)
                yield bone.collections.keys()
        elif isinstance(block, NodeTree):
            links: Any = block.links
            yield sorted(
                (link.from_socket.path_from_id(), link.to_socket.path_from_id(), link.is_muted)
                for link in links
            )


def _mesh_layers(mesh: Mesh) -> Iterator[object]:
    """Which layers are the active ones, and the layers that are not attributes."""
    yield [(uv.name, uv.active, uv.active_render, uv.active_clone) for uv in mesh.uv_layers]
    yield mesh.uv_layer_stencil and mesh.uv_layer_stencil.name
    layers = mesh.attributes
    yield layers.active_index, layers.active_color_name, layers.default_color_name
    if mesh.has_custom_normals:
        yield _read(mesh.corner_normals, "vector", 3, np.float32)
    if "use_freestyle_mark" in rna.describe(MeshEdge).properties:
        for items in (mesh.edges, mesh.polygons):
            yield _read(items, "use_freestyle_mark", 1, np.bool_)
    for skin in mesh.skin_vertices:
        yield skin.name, [(v.radius[:], v.use_root, v.use_loose) for v in skin.data]


def _attribute_values(items: Any) -> object:
    if not items:
        return ()
    known = items[0].bl_rna.properties
    prop = next(known[name] for name in ("value", "vector", "color") if name in known)
    if prop.type not in _DTYPES:
        return [item.value for item in items]
    return _read(items, prop.identifier, prop.array_length or 1, _DTYPES[prop.type])


def _read(items: Any, name: str, width: int, dtype: type[np.generic]) -> np.ndarray:
    array = np.empty(len(items) * width, dtype)
    items.foreach_get(name, array)
    return array
