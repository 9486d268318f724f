"""Giving a file's parts the same names and order, whatever else the pools have loaded.

An importer numbers a name that is taken. Nothing then tells whether "Cube.002" was "Cube.001".
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from bpy.types import Object

from ..blender import datablocks
from ..blender.datablocks import SUFFIX
from ..blender.hierarchy import Prefab
from ..storage import index
from ..storage.file_record import FileRecord
from . import loading

_contested: set[bytes] = set()
"""The stems that files have competed for. Each costs one second import, and then none."""


def load(path: loading.FilePath, *, link: bool) -> FileRecord:
    """Like `loading.load`, as if the pools had no objects."""
    is_blend = loading.resolve(path).suffix.lower() == ".blend"
    # A .blend lists its names.
    if is_blend or loading.find(path, link=False):
        return loading.load(path, link=link)
    stems = {obj: _stem(obj.name) for obj in _pooled_objects()}
    while True:
        with _renamed([obj for obj, stem in stems.items() if stem in _contested]) as arrivals:
            file = loading.load(path, link=link)
            arrivals += (block for block in file.blocks if isinstance(block, Object))
            numbered = {_stem(obj.name) for obj in arrivals if SUFFIX.search(obj.name)}
        if not (more := numbered.intersection(stems.values()) - _contested):
            return file
        _contested.update(more)
        loading.release(file.text)


def _stem(name: str) -> bytes:
    # Blender 4 shortens a long name to make room for the number.
    return SUFFIX.sub("", name).encode()[:55]


def _pooled_objects() -> set[Object]:
    known = index.current()
    found = {obj for entry in set(known.owners.values()) for obj in entry.present()}
    for file in FileRecord.all():
        found.update(block for block in file.blocks if isinstance(block, Object))
    return {obj for obj in found if datablocks.is_local(obj) and _number(obj.name) < 1000}


def _number(name: str) -> int:
    """Those from 1000 keep their names, so that the cost does not grow with a pool."""
    return int(suffix[1]) if (suffix := SUFFIX.search(name)) else 0


@contextmanager
def _renamed(objects: list[Object]) -> Iterator[list[Object]]:
    """Free the objects' names for the block. Those added to the list then give them up again."""
    arrivals: list[Object] = []
    names = {obj: obj.name for obj in objects}
    try:
        _set_aside(names)
        yield arrivals
    finally:
        taken = set(names.values())
        rivals = {obj: obj.name for obj in arrivals if obj.name in taken}
        _set_aside(rivals)
        for obj, name in (names | rivals).items():
            obj.name = name


def _set_aside(names: Mapping[Object, str]) -> None:
    for obj in names:
        obj.name = f"~{obj.session_uid}"


def in_file_order(parts: list[Object], names: Mapping[Prefab, str]) -> list[Object]:
    """The parts of an object prefab, with siblings sorted by the names that the file gave them."""
    children: dict[Object | None, list[Object]] = {}
    for obj in sorted(parts[1:], key=lambda obj: names.get(obj, obj.name)):
        children.setdefault(obj.parent, []).append(obj)
    found = parts[:1]
    for obj in found:
        found += children.pop(obj, ())
    # Those whose parent was deleted.
    return found + [obj for siblings in children.values() for obj in siblings]
