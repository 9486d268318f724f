"""Making pools, changing their settings, and clearing them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from .. import validate
from ..blender import datablocks
from ..blender.hierarchy import Prefab
from ..copies import crowd_cleanup, measuring, plans, strides
from ..errors import PoolError
from ..files import loading, pool_files
from ..settings import Settings
from ..storage import index
from ..storage.entries import PoolState, Status
from ..storage.file_record import FileRecord
from ..storage.pool_record import PoolRecord
from . import batch, destroying, handlers, hidden_prefabs, hooks

PrefabOrPath = Prefab | loading.FilePath


@dataclass(frozen=True)
class PrefabSource:
    """Where a prefab comes from. `name` and `link` go with a path."""

    prefab: PrefabOrPath | None
    name: str | None = None
    link: bool = False

    def is_of(self, pool: PoolState) -> bool:
        record = pool.record
        if not isinstance(self.prefab, (str, os.PathLike)):
            return record.prefab == self.prefab
        if record.file is None or record.name != self.name:
            return False
        return loading.is_record_of(FileRecord(record.file), self.prefab, link=bool(self.link))


@contextmanager
def get_or_create(key: str, source: PrefabSource, /, **changes: object) -> Iterator[PoolState]:
    """The pool under `key` with those changes. If the block fails, a new pool goes again."""
    known, prefab = handlers.open_file(), source.prefab
    pool = known.require(key) if prefab is None else known.find(key)
    settings = pool.settings if pool else Settings()
    if changes:
        settings = replace(settings, **changes)  # type: ignore[arg-type]
    is_path = isinstance(prefab, (str, os.PathLike))
    if not is_path and (source.name is not None or source.link):
        raise PoolError(
            "name and link pick a prefab inside a file. Give a path, or leave them out."
        )
    if prefab is not None and not is_path:
        plans.check_prefab(prefab, known.owners)
    is_new = pool is None
    if pool is None or (prefab is not None and _takes_another(pool, source)):
        pool = _attach(pool, key, source, settings)
    elif prefab is not None and not source.is_of(pool):
        raise PoolError(
            'The key "{}" is in use for the prefab "{}". '
            "Choose another key, or clear that pool first.",
            key,
            _prefab_name(pool),
        )
    elif is_path and _is_broken(pool):
        with batch.opened("make a pool"):
            pool_files.load_again(pool)
            plans.plan_of(pool)
    try:
        if changes.get("speeds") and (is_new or settings.speeds != pool.settings.speeds):
            with batch.opened():
                kept = () if is_new else pool.settings.speeds
                strides.require_clips(pool, settings.speeds.keys() - kept)
        if settings != pool.settings:
            _configure(pool, settings)
        elif prefab is not None and measuring.is_due(pool):
            with batch.opened("make a pool"):
                measuring.size(pool, settings)
        yield pool
    except Exception:
        if is_new and not pool.is_removed:
            clear([pool])
        raise


def _takes_another(pool: PoolState, source: PrefabSource) -> bool:
    """Whether its prefab was deleted. Being unloaded changes nothing, unless the file has gone."""
    record = pool.record
    if record.prefab is not None or source.is_of(pool):
        return False
    file = FileRecord(record.file) if record.file else None
    return not (file and file.is_unloaded and pool_files.path_on_disk(file))


def _is_broken(pool: PoolState) -> bool:
    file = pool.record.file
    return pool.record.prefab is None or bool(file and not loading.is_whole(FileRecord(file)))


def _prefab_name(pool: PoolState) -> str:
    record = pool.record
    if record.prefab is None and record.file:
        return record.name or os.path.basename(FileRecord(record.file).path)
    return getattr(record.prefab, "name", "")


def _attach(
    pool: PoolState | None, key: str, source: PrefabSource, settings: Settings
) -> PoolState:
    """Give a prefab to a new pool, or to one whose prefab was deleted."""
    batch.require_object_mode("make a pool")
    known, prefab, file = index.current(), source.prefab, None
    before = (pool.record.prefab, pool.record.file, pool.record.name) if pool else None
    record, start = pool.record if pool else None, datablocks.clock()
    with batch.opened():
        try:
            if isinstance(prefab, (str, os.PathLike)):
                link = validate.flag(source.link, "link")
                loaded, prefab = pool_files.load(prefab, source.name, link=link)
                file = loaded.text
            record = record or PoolRecord.new(key, settings)
            record.prefab, record.file, record.name = prefab, file, source.name
            pool = pool or known.add(record)
            plans.start_afresh(pool)
            plans.plan_of(pool)
        except BaseException:
            if record and before:
                record.prefab, record.file, record.name = before
            else:
                # Ctrl+C can come before `record` has the new one.
                datablocks.delete(r.text for r in PoolRecord.all() if r.text.session_uid > start)
            loading.release(file)
            raise
    loading.release(before[1] if before else None)
    handlers.open_file()
    return pool


def _configure(pool: PoolState, settings: Settings) -> None:
    with batch.opened("change a pool"):
        if (settings.size, settings.physics) != (pool.settings.size, pool.settings.physics):
            measuring.size(pool, settings)
        pool.record.configure(settings)
        pool.settings, pool.is_compared, pool.changed[pool] = settings, False, None
        if not settings.warm:
            batch.commit(park=[pool])


def clear(pools: list[PoolState]) -> None:
    """Destroy pools with all their instances, even if a hook fails."""
    with batch.opened("clear a pool"):
        _put_prefabs_back(pools)
        destroying.sweep(*pools)
        for pool in pools:
            for crowd in pool.record.crowds():
                crowd_cleanup.remove_crowd(pool, crowd, batch.pending.trash)
        try:
            # Twice, for the instances that a hook spawns meanwhile.
            for _round in range(2):
                batch.destroy([entry for pool in pools for entry in pool.having(*Status)])
        finally:
            _remove([pool for pool in pools if not pool.is_removed])
    handlers.open_file()


def _put_prefabs_back(pools: list[PoolState]) -> None:
    """Show the hidden prefabs of pools that go: without a pool, no button would."""
    staying = [pool for pool in index.current().pools().values() if pool not in pools]
    going = {pool.record.prefab for pool in pools} - {pool.record.prefab for pool in staying}
    for prefab in filter(None, going):
        hidden_prefabs.put_back(prefab)


def _remove(pools: list[PoolState]) -> None:
    known, trash = index.current(), batch.pending.trash
    caches = {pool.record.cache for pool in pools}
    files = {file for pool in pools for file in (pool.record.file, *pool.former_files)}
    for pool in pools:
        trash.add_instances(pool.having(*Status))
        trash.blocks += [pool.record.text, *measuring.body_blocks(pool)]
        hooks.remove(pool.uid)
        known.remove(pool)
    batch.empty_trash()
    caches -= {pool.record.cache for pool in known.pools().values()}
    datablocks.delete(cache for cache in caches if cache and not cache.all_objects)
    for file in datablocks.existing(files):
        loading.release(file)
