"""The pools of the open file. Read from its records, and again after undo, redo and load."""

import bpy
from bpy.types import Object, Text

from .. import validate
from ..blender import datablocks
from ..errors import DamagedError, Message, NewerFormatError, PoolError
from .budget_record import BudgetRecord
from .entries import Entry, PoolState, Status
from .pool_record import PoolRecord


class Index:
    """A record may be appended or deleted at any time, so a look-up checks what it finds."""

    def __init__(self) -> None:
        self._by_key: dict[str, PoolState] = {}
        self._by_uid: dict[str, PoolState] = {}
        # Blender hands out one Python reference for each object, so its `id()` is an identity
        # that a rename keeps and a duplicate lacks, for as long as an entry holds the reference.
        self.owners: dict[int, Entry] = {}
        self.changed: dict[PoolState, None] = {}
        """The pools that the next commit must visit, as an ordered set."""
        self._texts: set[Text | None] = set()
        self.unreadable: dict[Text, PoolError] = {}
        self.findings: list[str] = []
        """What the last Check left unrepaired. It says nothing about another state of the file."""
        self._budget: BudgetRecord | None = None
        self._last_use = 0.0
        self.sync()

    def __bool__(self) -> bool:
        return bool(self._by_key)

    def pools(self) -> dict[str, PoolState]:
        """Every pool by its key."""
        if set(bpy.data.texts.values()) != self._texts:
            self.sync()
        return self._by_key

    def sync(self) -> None:
        self._texts = set(bpy.data.texts.values())
        stored = {record.text: record for record in PoolRecord.all()}
        for pool in list(self._by_key.values()):
            if not self.holds(pool) or not stored.pop(pool.record.text, None):
                self.remove(pool)
        self.unreadable = {}
        for text, record in stored.items():
            try:
                self.add(record)
            except (DamagedError, NewerFormatError) as error:
                self.unreadable[text] = error
        self._budget = None
        for budget in BudgetRecord.all():
            try:
                budget.check(Message("The budget"))
                self._budget = self._budget or budget
            except (DamagedError, NewerFormatError) as error:
                self.unreadable[budget.text] = error

    @property
    def budget(self) -> BudgetRecord | None:
        return self._budget if self._budget and datablocks.exists(self._budget.text) else None

    def note_use(self, pool: PoolState) -> None:
        pool.last_use = self._last_use = self._last_use + 1

    def add(self, record: PoolRecord) -> PoolState:
        global _last_life
        record.check(Message('The pool record "{}"', record.text.name))
        if record.key in self._by_key or record.uid in self._by_uid:
            raise record.damaged(Message('another pool has the key "{}"', record.key))
        pool = PoolState(record, self.owners, self.changed)
        self._texts.add(record.text)
        self._by_key[pool.key] = self._by_uid[pool.uid] = pool
        self._last_use = max(self._last_use, pool.last_use)
        _last_life = max([_last_life, *pool.lives, *(c.last_life for c in record.crowds())])
        return pool

    def remove(self, pool: PoolState) -> None:
        if not pool.is_removed:
            pool.is_removed, self._texts = True, {None}
            del self._by_key[pool.key], self._by_uid[pool.uid]
            for entry in pool.having(*Status):
                pool.disown(entry)
            self.changed.pop(pool, None)

    def holds(self, pool: PoolState) -> bool:
        if not datablocks.exists(pool.record.text):
            self.remove(pool)
        return not pool.is_removed

    def by_uid(self, uid: str) -> PoolState | None:
        pool = self._by_uid.get(uid)
        return pool if pool and self.holds(pool) else None

    def find(self, key: str) -> PoolState | None:
        pool = self._by_key.get(validate.key(key))
        if (pool and self.holds(pool)) or (pool := self.pools().get(key)):
            return pool
        for text, error in self.unreadable.items():
            if PoolRecord(text).has_key(key):
                raise error.with_traceback(None)
        return None

    def require(self, key: str) -> PoolState:
        pool = self.find(key)
        if pool is None:
            raise PoolError(
                'There is no pool "{}" (the file has: {}). Make it first, by giving a prefab.',
                key,
                ", ".join(f'"{name}"' for name in self._by_key) or "none",
            )
        return pool

    def owner(self, obj: Object) -> Entry | None:
        entry = self.owners.get(id(obj.original))
        return entry if entry and self.holds(entry.pool) and not entry.dropped else None

    def changed_pools(self) -> list[PoolState]:
        return list(filter(self.holds, list(self.changed)))


_index: Index | None = None
_last_life = 0
loads = 0
"""How many files were loaded. An `Instance` does not outlast its file."""


def current() -> Index:
    global _index
    if _index is None:
        _index = Index()
    return _index


def forget() -> None:
    global _index
    _index = None


def new_life() -> int:
    """A number that no life has had, not even one that was undone."""
    global _last_life
    _last_life += 1
    return _last_life
