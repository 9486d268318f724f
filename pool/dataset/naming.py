"""The names of instances in an episode. Cryptomatte and Object Info's Random follow them."""

import zlib
from collections.abc import Callable

from ..blender.datablocks import MARK
from ..storage.entries import Entry

# The limit of Blender 4, also used on 5 so that both give the same names.
_MAX_BYTES = 63


def episode_name(part: str, key: str, number: int) -> str:
    name = f"{part} ({key} {number})" if part else f"{key} {number}"
    encoded = name.encode()
    if len(encoded) <= _MAX_BYTES:
        return name
    return f"{encoded[: _MAX_BYTES - 9].decode(errors='ignore')}~{zlib.crc32(encoded):08x}"


def label(entry: Entry, number: int, free_names: Callable[[], None]) -> None:
    """Name an instance as spawn `number` of its pool in an episode, or with 0 as any other copy."""
    key = entry.pool.key
    for obj in entry.objects:
        part = obj.get(MARK, {}).get("name", "")
        wanted = episode_name(part, key, number) if number else part or key
        if obj.name != wanted:
            obj.name = wanted
            if number and obj.name != wanted:
                # A replaced instance has the name until it is deleted.
                free_names()
                obj.name = wanted
    if entry.label != number:
        entry.set_label(number)
