"""Which instances play a take, and each of its lives. Read from the file once."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from bpy.types import Object

from ..blender import datablocks
from ..geometry.rows import Ints
from ..storage import index
from ..storage.entries import Entry, PoolState, Status
from ..storage.take_record import TakeRecord
from . import crowd_bake


@dataclass
class _Known:
    pools: list[PoolState]
    by_take: dict[str | None, list[Entry]] = field(default_factory=dict)
    by_life: dict[str | None, dict[int, Entry]] = field(default_factory=dict)
    pools_of_lives: dict[str | None, tuple[list[str], Ints]] = field(default_factory=dict)
    """The key of the pool of each style, and the style of each life."""


_known = WeakKeyDictionary[index.Index, _Known]()


def _current() -> _Known:
    pools, known = list(index.current().pools().values()), _known.get(index.current())
    if known is None or known.pools != pools:
        known = _known[index.current()] = _Known(pools)
        for entry in (entry for pool in pools for entry in pool.having(Status.BAKED)):
            known.by_take.setdefault(entry.row.take, []).append(entry)
    return known


def of_take(uid: str | None) -> list[Entry]:
    """Return the instances of a take's bake to objects."""
    baked = (e for e in _current().by_take.get(uid, ()) if e.status is Status.BAKED)
    return [entry for entry in baked if not entry.dropped and entry.row.take == uid]


def objects_of(record: TakeRecord, life: int) -> list[Object] | None:
    """Return the objects that play a life, or None if none was baked for it."""
    uid, known = record.uid, _current()
    if uid not in known.by_life:
        known.by_life[uid] = {n: entry for entry in of_take(uid) for n in entry.row.lives}
    if entry := known.by_life[uid].get(life):
        is_there = entry.status is Status.BAKED and not entry.dropped
        return entry.present() if is_there else None
    crowds = crowd_bake.crowds_of(uid)
    if not crowds or life >= record.baked_count:
        return None
    if uid not in known.pools_of_lives:
        lives = record.lives()
        known.pools_of_lives[uid] = [style.pool for style in lives.styles], lives.style
    keys, styles = known.pools_of_lives[uid]
    return datablocks.existing(c.object for pool, c in crowds if pool.key == keys[styles[life]])


def note(uid: str | None, entries: list[Entry]) -> None:
    """Take note of the instances of a new bake. A bake to crowds has none, as a freed one."""
    known = _current()
    known.by_take[uid] = entries
    known.by_life.pop(uid, None)
    known.pools_of_lives.pop(uid, None)
