"""Noticing that a file is cut off, where its importer would take what is there, or crash."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO


def is_cut_off(path: Path) -> bool:
    if (is_whole := _CHECKS.get(path.suffix.lower())) is None:
        return False
    with path.open("rb") as file:
        return not is_whole(file, file.seek(0, os.SEEK_END))


def _read(file: BinaryIO, position: int, length: int) -> bytes:
    file.seek(max(position, 0))
    return file.read(length)


def _number(file: BinaryIO, position: int, length: int) -> int:
    return int.from_bytes(_read(file, position, length), "little")


def _is_whole_obj(file: BinaryIO, size: int) -> bool:
    """It has no end mark, but these lines need three values."""
    words = _read(file, size - 1024, 1024).rpartition(b"\n")[2].split()
    return not words or words[0] not in (b"v", b"vn", b"f") or len(words) > 3


def _is_whole_stl(file: BinaryIO, size: int) -> bool:
    """A binary one counts its triangles, and a text has an end mark."""
    triangles = _number(file, 80, 4)
    return size == 84 + 50 * triangles or b"endsolid" in _read(file, size - 1024, 1024).lower()


def _is_whole_alembic(file: BinaryIO, size: int) -> bool:
    """Its header points at the root group, which is written last."""
    if _read(file, 0, 5) != b"Ogawa":
        return True
    root = _number(file, 8, 8)
    return 0 < root < size and root + 8 + 8 * _number(file, root, 8) <= size


_CHECKS: dict[str, Callable[[BinaryIO, int], bool]] = {
    ".obj": _is_whole_obj,
    ".stl": _is_whole_stl,
    ".abc": _is_whole_alembic,
}
