"""What exceeds the budget that holds across a file's pools. The least recently used go first."""

from collections.abc import Iterator
from dataclasses import dataclass

from bpy.types import ID, Text

from ..blender import datablocks
from ..copies import measuring, prototype_copies
from ..files import pool_files
from ..storage import index
from ..storage.budget_record import BudgetRecord
from ..storage.entries import IDLE, Entry, PoolState, Status
from ..storage.file_record import FileRecord
from . import destroying


@dataclass
class Loaded:
    """A file that is in memory, with the pools that were made from it."""

    file: FileRecord
    pools: list[PoolState]
    heir: FileRecord | None = None
    """Another loaded file that uses some of its data, as importers share images."""

    def entries(self) -> list[Entry]:
        return [entry for pool in self.pools for entry in pool.having(*Status)]

    def is_busy(self) -> bool:
        destroying.sweep(*self.pools)
        return any(entry.status not in (*IDLE, Status.LOST) for entry in self.entries()) or any(
            crowd.object for pool in self.pools for crowd in pool.record.crowds()
        )


def store(files: int | None, idle: int | None) -> None:
    datablocks.delete(record.text for record in BudgetRecord.all())
    limits = {name: n for name, n in (("files", files), ("idle", idle)) if n is not None}
    if limits:
        BudgetRecord.create("", **limits)
    known = index.current()
    known.sync()
    known.changed |= dict.fromkeys(known.pools().values())


def _by_last_use() -> list[PoolState]:
    return sorted(index.current().pools().values(), key=lambda pool: pool.last_use)


def surplus_instances(limit: int) -> list[Entry]:
    pools = _by_last_use()
    if sum(pool.idle for pool in pools) > limit:
        destroying.sweep(*(pool for pool in pools if pool.idle))
    excess = sum(pool.idle for pool in pools) - limit
    found: list[Entry] = []
    for pool in pools:
        found += destroying.surplus(pool, pool.idle - (excess - len(found)))
    return found


def has_more_files(limit: int) -> bool:
    return len(_loaded()) > limit


def surplus_files(limit: int) -> list[Loaded]:
    """Those to unload. Call it with nothing pending."""
    loaded = _loaded()
    excess = len(loaded) - limit
    # Otherwise get_pool would load a file for nothing when all the others are in use.
    waiting = (item for item in loaded[: -1 if limit else None] if not item.is_busy())
    found: list[Loaded] = []
    # Each round costs a pass over the file. The first is enough unless something has to stay.
    size = excess
    while len(found) < excess and (
        chosen := [item for _number, item in zip(range(size), waiting, strict=False)]
    ):
        found += _unneeded(chosen, loaded)
        size *= 4
    return found[: max(excess, 0)]


def _loaded() -> list[Loaded]:
    """The least recently used first."""
    by_file: dict[Text, list[PoolState]] = {}
    for pool in _by_last_use():
        if (text := pool.record.file) is not None:
            by_file[text] = [*by_file.pop(text, ()), pool]
    files = ((FileRecord(text), pools) for text, pools in by_file.items())
    return [Loaded(file, pools) for file, pools in files if not file.is_unloaded]


def _unneeded(chosen: list[Loaded], loaded: list[Loaded]) -> Iterator[Loaded]:
    """Those that can be had again from the disk, and that nothing of the user's refers to."""
    own = {id(item): _blocks(item) for item in chosen}
    users = datablocks.users(block for blocks in own.values() for block in blocks)
    entries = [entry for item in chosen for entry in item.entries()]
    lives = {
        block: entry.born for entry in entries for block in (*entry.present(), *entry.leftovers())
    }
    ours: set[ID | None] = {*lives, *datablocks.made_for(lives)}
    ours.update(block for entry in entries for block in entry.data())
    ours.update(prototype_copies.held_by(lives))
    files = {block: item.file for item in loaded for block in _blocks(item)}
    for item in chosen:
        ours.add(item.file.text)
        for pool in item.pools:
            ours.update((pool.record.text, pool.record.cache, *measuring.body_blocks(pool)))
        others = {user for block in own[id(item)] for user in users[block]} - ours - own[id(item)]
        others = {user for user in others if _counts(user)}
        if (
            others <= files.keys()
            and not any(map(datablocks.is_kept_by_user, own[id(item)]))
            and pool_files.path_on_disk(item.file)
            and (all(map(pool_files.is_gone, item.pools)) or pool_files.is_as_loaded(item.file))
        ):
            heirs = {files[user].text for user in others}
            item.heir = next((o.file for o in reversed(loaded) if o.file.text in heirs), None)
            yield item


def _blocks(item: Loaded) -> set[ID]:
    return set(datablocks.existing([*item.file.blocks, item.file.whole]))


def _counts(user: ID) -> bool:
    """Shape keys go with their mesh. An orphan keeps what it uses, but not the rest of the file."""
    return user.id_type != "KEY" and (user.users > 0 or not datablocks.is_data(user))


def unload(items: list[Loaded]) -> None:
    """Call it once their instances are deleted. A hook may have spawned or cleared since."""
    for item in items:
        pools = [p for p in index.current().pools().values() if p.record.file == item.file.text]
        if pools and not any(pool.having(*Status) for pool in pools):
            heir = item.heir if item.heir and datablocks.exists(item.heir.text) else None
            pool_files.unload(item.file, pools, heir)
