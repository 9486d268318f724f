"""The pools of the open file. Read from its records, and again after undo, redo and load."""

from typing import Any

import bpy
from bpy.types import Object, Text

from .. import validate
from ..blender import datablocks, events
from ..errors import DamagedError, NewerFormatError, PoolError
from . import records
from .entries import Entry, PoolState


class Index:
    def __init__(self) -> None:
        self.pools: dict[str, PoolState] = {}
        self.by_uid: dict[str, PoolState] = {}
        # Blender hands out one Python reference for each object, so its `id()` is an identity
        # that a rename keeps and a duplicate lacks, for as long as an entry holds the reference.
        self.owners: dict[int, Entry] = {}
        self.unreadable: dict[Text, PoolError] = {}
        self.text_count = -1

    def sync(self) -> None:
        """Notice records that were appended or deleted."""
        global _last_life
        for pool in list(self.pools.values()):
            if not datablocks.exists(pool.text) or not datablocks.has(pool.text, records.POOL):
                self.remove(pool)
        known = {pool.text for pool in self.pools.values()}
        self.unreadable = {}
        for text in records.find(records.POOL):
            if text not in known:
                self._read(text)
        _last_life = max([_last_life, *(max(p.lives, default=0) for p in self.pools.values())])
        self.text_count = len(bpy.data.texts)
        events.install(pools=bool(self.pools))

    def _read(self, text: Text) -> None:
        try:
            fields: Any = text[records.POOL]
            if fields["key"] in self.pools or fields["uid"] in self.by_uid:
                raise ValueError(f'another pool has the key "{fields["key"]}"')
            self.add(PoolState.read(text, self.owners))
        except NewerFormatError as error:
            self.unreadable[text] = error
        except (
            AttributeError,
            LookupError,
            OverflowError,
            TypeError,
            ValueError,
            PoolError,
        ) as error:
            self.unreadable[text] = DamagedError(
                'The pool record "{}" cannot be used: {}. '
                "Run Check with Repair to remove it; its objects become yours.",
                text.name,
                error,
            )

    def add(self, pool: PoolState) -> None:
        self.pools[pool.key] = self.by_uid[pool.uid] = pool

    def remove(self, pool: PoolState) -> None:
        del self.pools[pool.key], self.by_uid[pool.uid]
        for entry in (*pool.all_entries(), *pool.lost):
            pool.drop(entry)
            pool.disown(entry)

    def find(self, key: str) -> PoolState | None:
        pool = self.pools.get(validate.key(key))
        if pool is None:
            for text, error in self.unreadable.items():
                fields: Any = text[records.POOL] if datablocks.has(text, records.POOL) else None
                if hasattr(fields, "get") and fields.get("key") == key:
                    raise error.with_traceback(None)
        return pool

    def require(self, key: str) -> PoolState:
        pool = self.find(key)
        if pool is None:
            known = ", ".join(f'"{name}"' for name in self.pools) or "none"
            raise PoolError(
                'There is no pool "{}" (the file has: {}). Make it first, by giving a prefab.',
                key,
                known,
            )
        return pool

    def owner(self, obj: Object) -> Entry | None:
        entry = self.owners.get(id(obj.original))
        return None if entry is None or entry.dropped else entry


_index: Index | None = None
_last_life = 0
loads = 0
"""How many files were loaded. An `Instance` does not outlast its file."""


def current() -> Index:
    global _index
    if _index is None:
        _index = Index()
        _index.sync()
        events.emit("indexed")
    elif _index.text_count != len(bpy.data.texts) or not all(
        datablocks.exists(pool.text) for pool in _index.pools.values()
    ):
        _index.sync()
    return _index


def peek() -> Index | None:
    """The index, unless it would have to be read first."""
    return None if _index is None else current()


def new_life() -> int:
    """A number that no life has had, not even one that was undone."""
    global _last_life
    _last_life += 1
    return _last_life


@events.listener("shut_down")
@events.handler("load_pre", "undo_pre", "redo_pre", always=True)
def forget(*_args: object) -> None:
    global _index
    _index = None
    events.emit("forgotten")


@events.handler("undo_post", "redo_post", "load_post_fail", always=True)
def _read_again(*_args: object) -> None:
    forget()
    current()


@events.handler("load_post", always=True)
def _read_new_file(*_args: object) -> None:
    global loads
    loads += 1
    events.emit("loaded")
    _read_again()
