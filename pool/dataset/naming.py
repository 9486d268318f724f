"""The names of instances in an episode. Cryptomatte and Object Info's Random follow them."""

import zlib

import bpy
from bpy.types import Object

from ..blender import datablocks
from ..blender.datablocks import SUFFIX
from ..copies.copying import part_name

# The limit of Blender 4, also used on 5 so that both give the same names.
_MAX_BYTES = 63


def episode_name(part: str, key: str, number: int) -> str:
    name = f"{part} ({key} {number})" if part else f"{key} {number}"
    encoded = name.encode()
    if len(encoded) <= _MAX_BYTES:
        return name
    return f"{encoded[: _MAX_BYTES - 9].decode(errors='ignore')}~{zlib.crc32(encoded):08x}"


def name_by_order(obj: Object, key: str, number: int) -> None:
    """Name a part as that of spawn `number` of its pool."""
    part = part_name(obj)
    # Metaballs fuse with those whose names differ only in the number at the end.
    suffix = found[0] if obj.type == "META" and (found := SUFFIX.search(part)) else ""
    obj.name = wanted = episode_name(part.removesuffix(suffix), key, number) + suffix
    # A file that was saved in the middle of an episode has instances with such names.
    if obj.name != wanted and datablocks.has(other := bpy.data.objects[wanted], datablocks.MARK):
        name_plainly(other, key)
        obj.name = wanted


def name_plainly(obj: Object, key: str) -> None:
    obj.name = part_name(obj) or key
