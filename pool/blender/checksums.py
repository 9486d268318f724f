"""A number that changes when data-blocks are edited. Blender keeps no such flag.

It reads every property that Blender describes, also those of later versions, and leaves out only
what is listed here. So a gap in these lists shows an edit where there is none, and never hides one.
"""

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Camera, Image, Mesh, Object, PackedFile, bpy_struct

from . import compat, keyed

_IGNORED = frozenset(
    # What Blender keeps about a data-block.
    "rna_type original session_uid users tag use_extra_user use_fake_user is_runtime_data "
    "is_library_indirect library_weak_reference preview name_full "
    # State of the editors.
    "select select_control_point select_left_handle select_right_handle is_active show_expanded "
    "paint_active_slot paint_clone_slot texture_paint_images texture_paint_slots output_node "
    # Results of evaluation.
    "matrix_world matrix_local matrix_basis dimensions bound_box texspace_location texspace_size "
    "is_valid execution_time storage_type id_root "
    # These follow from other values, through caches that data which was just loaded can lack.
    # Blender 4 then crashes.
    "is_in_ik_chain is_inactive is_icon_visible".split()
)
_IGNORED_IN = {
    # Views of the attributes. Reading a UV map that way adds attributes, and moves the others.
    "Mesh": "vertices edges loops polygons vertex_colors color_attributes uv_layers uv_layer_clone "
    "uv_layer_stencil loop_triangles loop_triangle_polygons vertex_normals polygon_normals "
    "corner_normals",
    "Curves": "points curves position_data normals",
    "PointCloud": "points",
    "ShapeKey": "points",
    # Reading these would load the pixels.
    "Image": "pixels size resolution depth channels is_float has_data bindcode frame_duration "
    "file_format",
    "UDIMTile": "size channels",
    # It follows from the sockets, and is read through such a cache.
    "NodeLink": "is_hidden",
    "PoseBone": "matrix matrix_channel head tail length",
    "ParticleSystem": "child_particles",
}
_DTYPES = {"FLOAT": np.float32, "INT": np.int32, "BOOLEAN": np.bool_, "ENUM": np.int32}
# From this length on, a collection is read a property at a time.
_BULK = 2


def of(blocks: Sequence[ID | None], folder: Path) -> int:
    """Return the checksum of those that are local. Paths count from `folder`, which may move."""
    weighted: set[object] = {
        obj.data for obj in blocks if isinstance(obj, Object) and obj.vertex_groups
    }
    reader, result = _Reader(folder, weighted), 0
    for block in blocks:
        # The library of appended data is gone after reopening.
        if block and not block.library and block.id_type != "LIBRARY":
            for value in reader.contents(block):
                raw: Any = value if isinstance(value, np.ndarray | bytes) else ascii(value).encode()
                result = zlib.crc32(raw, result)
    return result >> 1


def can_follow(block: ID | None) -> bool:
    """Say whether all of it can be read. What is sculpted on Multiresolution levels cannot."""
    return not isinstance(block, Object) or all(m.type != "MULTIRES" for m in block.modifiers)


class _Reader:
    def __init__(self, folder: Path, weighted: set[object]) -> None:
        self._folder, self._weighted = folder, weighted
        self._known: dict[type, list[tuple[str, str, int]]] = {}
        self._queue: list[bpy_struct] = []
        self._numbers: dict[bpy_struct, int] = {}
        self._animated: dict[tuple[bpy_struct, str], set[int]] = {}

    def contents(self, block: ID) -> Iterator[object]:
        """Yield every value of a data-block, and of the structs that it holds."""
        self._queue, self._numbers = [block], {}
        for struct in self._queue:
            if isinstance(struct, ID):
                for owner, name, index in _animated(struct):
                    self._animated.setdefault((owner, name), set()).add(index)
            yield from self._struct(struct)

    def _properties(self, struct: Any) -> list[tuple[str, str, int]]:
        """Return the name, the type and the length of each property that is read."""
        if type(struct) not in self._known:
            ignored = _IGNORED.union(_IGNORED_IN.get(struct.bl_rna.identifier, "").split())
            self._known[type(struct)] = [
                (p.identifier, _type_of(p), getattr(p, "array_length", 0))
                for p in struct.bl_rna.properties
                # Those of add-ons are read as custom properties.
                if not (p.identifier in ignored or p.is_runtime or compat.is_deprecated(p))
            ]
        return self._known[type(struct)]

    def _struct(self, struct: Any) -> Iterator[object]:
        yield self._custom(struct)
        if isinstance(struct, PackedFile):
            yield struct.data
            return
        if isinstance(struct, Mesh):
            yield from _geometry(struct, has_weights=struct in self._weighted)
        elif isinstance(struct, Image):
            yield struct.is_dirty
        yield from self._values(struct, self._properties(struct))

    def _values(self, struct: Any, properties: list[tuple[str, str, int]]) -> Iterator[object]:
        values: list[object] = []
        for name, kind, length in properties:
            value = getattr(struct, name)
            if self._animated and (keyed_at := self._animated.get((struct, name))):
                # Each frame writes to those entries, and the user may edit the others.
                entries = enumerate(value) if length else ()
                if others := [self._plain(v) for index, v in entries if index not in keyed_at]:
                    values.append(others)
            elif kind == "COLLECTION":
                yield from self._collection(value)
            elif kind == "PATH":
                values.append(self._path(value))
            else:
                values.append(self._plain(value))
        yield values

    def _collection(self, items: Any) -> Iterator[object]:
        count = len(items)
        yield count
        properties = self._properties(items[0]) if count >= _BULK and items[0] else []
        if not properties or not all(kind in _DTYPES for _name, kind, _length in properties):
            yield [self._plain(item) for item in items]
            return
        for name, kind, length in properties:
            yield _column(items, name, length or 1, _DTYPES[kind])

    def _custom(self, struct: Any) -> object:
        found: list[dict[str, object]] = []
        # Most structs cannot have any.
        with suppress(TypeError):
            found.append(dict(struct.items()))
            if group := compat.addon_properties(struct):
                found.append(dict(group.items()))
        if isinstance(struct, Camera):
            # Cycles adds settings that it no longer uses each time a file opens.
            found = [{k: v for k, v in group.items() if k != "cycles"} for group in found]
        return list(filter(None, map(self._plain, found)))

    def _path(self, path: str) -> str:
        # There is no relative path to another drive.
        with suppress(ValueError):
            return os.path.relpath(bpy.path.abspath(path), self._folder)
        return path

    def _plain(self, value: Any) -> object:
        if value is None or isinstance(value, (int, float, str, bytes)):
            return value
        if isinstance(value, bpy_struct):
            return self._refer(value)
        if hasattr(value, "keys"):
            # Merely reading `obj.cycles` leaves an empty group behind.
            pairs = ((key, self._plain(item)) for key, item in value.items())
            return sorted(pair for pair in pairs if pair[1] != [])
        return sorted(value) if isinstance(value, set) else list(map(self._plain, value))

    def _refer(self, struct: Any) -> object:
        """Name another data-block. Number any other struct, and read it once, later."""
        if isinstance(struct, ID) and not struct.is_embedded_data and struct.id_type != "KEY":
            return struct.name
        if struct not in self._numbers:
            self._numbers[struct] = len(self._numbers)
            self._queue.append(struct)
        return self._numbers[struct]


def _type_of(prop: Any) -> str:
    if prop.type == "STRING" and prop.subtype == "FILE_PATH":
        return "PATH"
    is_uneven = prop.is_enum_flag or (getattr(prop, "is_array", False) and not prop.array_length)
    return "UNEVEN" if is_uneven else str(prop.type)


def _column(items: Any, name: str, length: int, dtype: type) -> np.ndarray:
    values: np.ndarray = np.empty(len(items) * length, dtype)
    items.foreach_get(name, values)
    return values


def _geometry(mesh: Any, *, has_weights: bool) -> Iterator[object]:
    """Yield what a mesh has besides its attributes."""
    yield _column(mesh.polygons, "loop_start", 1, np.int32)
    if mesh.has_custom_normals:
        yield _column(mesh.corner_normals, "vector", 3, np.float32)
    if has_weights:
        yield np.array([(v.index, g.group, g.weight) for v in mesh.vertices for g in v.groups])
    if not mesh.use_auto_texspace:
        yield mesh.texspace_location[:], mesh.texspace_size[:]
    yield [layer.active_render for layer in mesh.uv_layers], mesh.attributes.default_color_name


def _animated(block: Any) -> Iterator[tuple[bpy_struct, str, int]]:
    """Yield the properties that each frame writes to, as a struct, a name and an index."""
    if (data := compat.animation_data(block)) is None:
        return
    for curve in (*data.drivers, *keyed.curves(block)):
        owner, _dot, name = curve.data_path.rpartition(".")
        with suppress(ValueError):
            yield block.path_resolve(owner) if owner else block, name, curve.array_index
