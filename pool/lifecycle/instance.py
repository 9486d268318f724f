"""The handle that a spawn returns."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

from bpy.types import Object

from ..blender import datablocks
from ..blender.datablocks import MARK
from ..blender.scene_scan import PRIVATE
from ..errors import PoolError, StaleInstanceError
from ..storage import index
from ..storage.entries import Entry, Status


class _Parts(dict[str, Object]):
    """Parts by name. One that was renamed in the prefab answers to its earlier name too."""

    earlier: dict[str, Object]

    def __missing__(self, name: str) -> Object:
        if name not in self.earlier:
            raise _NoSuchPartError(f'There is no part "{name}". Use one of: {", ".join(self)}.')
        return self.earlier[name]


class _NoSuchPartError(PoolError, KeyError):
    __str__ = PoolError.__str__


def _stands(obj: Any, users: int) -> bool:
    return datablocks.exists(obj) and (
        obj.users > users or any(PRIVATE not in home for home in obj.users_collection)
    )


def _standing(entry: Entry) -> list[Object]:
    if entry.status is not Status.LIVE:
        return entry.present()
    return list(compress(entry.objects, map(_stands, entry.objects, entry.users)))


def is_deleted(entry: Entry) -> bool:
    """Whether the user has deleted every part. The pool's pointers keep them in the file."""
    return not any(map(_stands, entry.objects, entry.users))


class Instance:
    """One life of a pooled copy. Once it is recycled, the handle stays dead for good."""

    __slots__ = ("_key", "_life", "_loads", "_uid")

    def __init__(self, entry: Entry) -> None:
        self._key = entry.pool.key
        self._uid = entry.pool.uid
        self._life = entry.life
        self._loads = index.loads

    @property
    def key(self) -> str:
        """The key of its pool."""
        return self._key

    @property
    def alive(self) -> bool:
        entry = self._find()
        return entry is not None and entry.status is Status.LIVE and not is_deleted(entry)

    @property
    def root(self) -> Object:
        """The object that carries the placement."""
        root: Object = self._entry().objects[0]
        if not datablocks.exists(root):
            raise StaleInstanceError(
                f'The root of this instance of "{self._key}" has been deleted. '
                "Recycle what is left, and spawn another."
            )
        return root

    @property
    def objects(self) -> list[Object]:
        """Its objects, the root first."""
        return _standing(self._entry())

    @property
    def parts(self) -> Mapping[str, Object]:
        """Its objects, by their names in the prefab."""
        entry = self._entry()
        parts = _Parts()
        parts.earlier = {obj[MARK]["name"]: obj for obj in entry.present() if obj.get(MARK)}
        fields = entry.pool.fields
        # A loaded file's objects may have been renamed on the way in, to keep names unique.
        if entry.revision != fields["revision"] or fields.get("file") or not entry.pool.prefab:
            parts.update(parts.earlier)
            return parts
        originals: list[Any] = fields["members"].values()
        for original, obj in zip(originals, entry.objects, strict=False):
            if original is not None and datablocks.exists(obj):
                parts[original.name] = obj
        return parts

    def recycle(self, *, delay: float | None = None, frames: int | None = None) -> None:
        """The same as `recycle(instance)`."""
        # Not at the top, because recycling runs hooks, which take an Instance.
        from . import recycling

        recycling.recycle(self, delay=delay, frames=frames)

    def _find(self) -> Entry | None:
        pool = index.current().by_uid.get(self._uid)
        return pool.lives.get(self._life) if pool and self._loads == index.loads else None

    def _entry(self) -> Entry:
        entry = self._find()
        if entry is None:
            raise StaleInstanceError(
                f'This instance of "{self._key}" was recycled or destroyed, or its file closed. '
                "Check .alive first, or spawn another."
            )
        return entry

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Instance) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[str, int, int]:
        return self._uid, self._life, self._loads

    def __repr__(self) -> str:
        return f'<Instance {self._life} of "{self._key}", {"live" if self.alive else "ended"}>'
