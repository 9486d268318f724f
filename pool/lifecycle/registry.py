"""Making pools, changing their settings, and clearing them."""

import os
from dataclasses import replace
from typing import Any

from bpy.types import Text

from .. import validate
from ..blender import datablocks, events
from ..errors import PoolError
from ..settings import Settings
from ..storage import index, prefab_files, prefab_sync
from ..storage.entries import PoolState
from . import hooks
from .batch import block
from .lookout import require_object_mode


def obtain(
    key: str, prefab: Any = None, name: str | None = None, link: bool = False, **changes: Any
) -> tuple[PoolState, bool]:
    """The pool under `key` with those settings, and whether it is new."""
    known = index.current()
    pool = known.require(key) if prefab is None else known.find(key)
    settings = pool.settings if pool else Settings()
    if changes:
        settings = replace(settings, **changes)
    is_path = isinstance(prefab, (str, os.PathLike))
    if not is_path and (name is not None or link):
        raise PoolError(
            "name and link pick a prefab inside a file. Give a path, or leave them out."
        )
    if prefab is not None and not is_path:
        prefab_sync.check_prefab(prefab, known.owners)
    is_new = pool is None
    if pool is None or (prefab is not None and _has_lost(pool, prefab, name, link)):
        pool = _attach(pool, key, prefab, name, validate.flag(link, "link"), settings)
    elif prefab is not None and not is_prefab_of(pool, prefab, name, link):
        raise PoolError(
            'The key "{}" is in use for the prefab "{}". '
            "Choose another key, or clear that pool first.",
            key,
            pool.prefab.name,
        )
    if settings != pool.settings:
        configure(pool, settings)
    return pool, is_new


def is_prefab_of(pool: PoolState, prefab: Any, name: str | None = None, link: bool = False) -> bool:
    if not isinstance(prefab, (str, os.PathLike)):
        return bool(pool.prefab == prefab)
    file = pool.fields.get("file")
    return (
        prefab_files.is_record_of(file, prefab, link=bool(link)) and pool.fields.get("name") == name
    )


def _has_lost(pool: PoolState, prefab: Any, name: str | None, link: bool) -> bool:
    """Whether the pool's prefab was deleted, or parts of the file that `prefab` names."""
    file = pool.fields.get("file")
    return pool.prefab is None or (
        file is not None
        and isinstance(prefab, (str, os.PathLike))
        and not prefab_files.is_whole(file)
        and is_prefab_of(pool, prefab, name, link)
    )


def _attach(
    pool: PoolState | None, key: str, prefab: Any, name: str | None, link: bool, settings: Settings
) -> PoolState:
    """Give a prefab to a new pool, or to one whose prefab was deleted."""
    require_object_mode("make a pool")
    known = index.current()
    before = pool.fields.to_dict() if pool else None
    file: Text | None = None
    try:
        if isinstance(prefab, (str, os.PathLike)):
            file = prefab_files.load(prefab, link=link)
            prefab = prefab_files.pick(file, name)
        if pool is None:
            pool = PoolState.create(key, settings, known.owners)
            known.add(pool)
        pool.fields.pop("source", None)
        pool.fields.update({"prefab": prefab, "file": file, "name": name})
        pool.plan = None
        block.prefabs_changed()
        with block:
            block.plan(pool)
    except BaseException:
        if pool and before:
            pool.fields.clear()
            pool.fields.update(before)
        elif pool:
            known.remove(pool)
            datablocks.delete([pool.text])
        prefab_files.release(file)
        raise
    finally:
        events.install(pools=bool(known.pools))
    if before:
        prefab_files.release(before.get("file"))
    return pool


def configure(pool: PoolState, settings: Settings) -> None:
    require_object_mode("change a pool")
    with block:
        pool.configure(settings)
        block.prefabs_changed()
        block.touched.add(pool)
        if not settings.warm:
            park([pool])


def park(pools: list[PoolState]) -> None:
    with block:
        block.flush(park=pools)


def clear(pools: list[PoolState]) -> None:
    """Destroy pools with all their instances, even if a hook fails."""
    require_object_mode("clear a pool")
    with block:
        try:
            block.destroy([entry for pool in pools for entry in pool.all_entries()])
        finally:
            _remove([pool for pool in pools if index.current().pools.get(pool.key) is pool])


def _remove(pools: list[PoolState]) -> None:
    known = index.current()
    # With the instances that a hook has spawned meanwhile.
    block.erase([entry for pool in pools for entry in (*pool.all_entries(), *pool.lost)])
    caches = {pool.fields.get("cache") for pool in pools} - {None}
    loaded = {pool.fields.get("file") for pool in pools}
    for pool in pools:
        pool.lost.clear()
        hooks.remove(pool.uid)
        known.remove(pool)
    block.collect_garbage([pool.text for pool in pools])
    block.prefabs_changed()
    in_use = {pool.fields.get("cache") for pool in known.pools.values()}
    datablocks.delete(cache for cache in caches - in_use if not cache.all_objects)
    for file in loaded:
        prefab_files.release(file)
    events.install(pools=bool(known.pools))
