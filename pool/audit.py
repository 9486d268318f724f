"""Finding what the user's edits have broken, and mending it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import bpy

from .blender import context, datablocks
from .blender.scene_scan import Survey
from .copies import caching
from .errors import DamagedError, Message, PoolError
from .lifecycle import registry, spawning
from .lifecycle.batch import block, sweep
from .lifecycle.lookout import require_object_mode
from .storage import index, prefab_files, prefab_sync, records
from .storage.entries import IDLE, Entry, PoolState, Status
from .timeline import baking


@dataclass(frozen=True)
class Finding:
    key: str | None
    """The pool that it is about, if any."""
    message: str
    repaired: bool = False

    def __str__(self) -> str:
        return self.message


_Problem = tuple[Finding, Callable[[], Any] | None]


def audit(repair: bool = False) -> list[Finding]:
    """What is wrong with the file's pools; an empty list when all is well. `repair` mends it."""
    if repair:
        require_object_mode("repair")
    index.current().sync()
    problems = list(_problems())
    if not repair:
        return [finding for finding, fix in problems]
    findings = []
    with block:
        for finding, fix in problems:
            if fix is not None:
                fix()
            findings.append(replace(finding, repaired=fix is not None))
    index.current().sync()
    return findings


def _problems() -> Iterator[_Problem]:
    known = index.current()
    for text, error in known.unreadable.items():
        fix = partial(datablocks.delete, [text]) if isinstance(error, DamagedError) else None
        yield Finding(None, error.message), fix
    for prefab in (*bpy.data.objects, *bpy.data.collections):
        try:
            prefab_sync.read_offline(prefab)
        except PoolError as error:
            removable = isinstance(error, DamagedError) and datablocks.is_local(prefab)
            yield (
                Finding(None, error.message),
                partial(prefab.pop, prefab_sync.OFFLINE) if removable else None,
            )
    survey = Survey(known.owners)
    caches = {pool.fields.get("cache"): pool for pool in known.pools.values()}
    cached = {obj for cache in caches if cache for obj in cache.objects}
    for cache, pool in caches.items():
        if cache is not None:
            yield from _cache_problems(cache, pool)
    for pool in known.pools.values():
        yield from _instance_problems(pool, survey, cached)
        yield from _prefab_problems(pool)
    yield from _take_problems()
    used = {pool.fields.get("file") for pool in known.pools.values()}
    for text in records.find(records.FILE):
        if text not in used and not known.unreadable:
            message = Message(
                'No pool uses the loaded file "{}". Repair frees its data.', text.name
            )
            yield Finding(None, message), partial(prefab_files.release, text)


def _cache_problems(cache: Any, pool: PoolState) -> Iterator[_Problem]:
    for parent in (*(scene.collection for scene in bpy.data.scenes), *bpy.data.collections):
        if cache in parent.children.values():
            message = Message(
                'The cache is linked into "{}" and shows. Repair unlinks it.', parent.name
            )
            yield Finding(None, message), partial(parent.children.unlink, cache)
    entries = [
        entry for p in index.current().pools.values() for entry in (*p.all_entries(), *p.lost)
    ]
    leftovers = {obj for entry in entries for obj in entry.leftovers()}
    for obj in cache.objects:
        if id(obj) not in pool.owners and obj not in leftovers and not index.current().unreadable:
            message = Message(
                'Your object "{}" is in the cache. Repair moves it to the scene.', obj.name
            )
            home = context.scene().collection
            yield Finding(None, message), partial(caching.relink, obj, obj.users_collection, home)


def _instance_problems(pool: PoolState, survey: Survey, cached: set[Any]) -> Iterator[_Problem]:
    sweep(pool)
    if pool.lost:
        message = Message(
            '{} instances of "{}" were deleted. Repair forgets them.', len(pool.lost), pool.key
        )
        yield Finding(pool.key, message), block.flush
    for entry in pool.all_entries():
        present = entry.present()
        if entry.status is Status.BUSY or not present:
            continue
        name = Message('The instance "{}" of "{}"', present[0].name, pool.key)
        placed = [obj for obj in present if obj in cached or survey.collections(obj)]
        if len(placed) < len(entry.objects):
            if entry.status is Status.BAKED:
                yield (
                    Finding(pool.key, Message("{} has lost a part. Bake its take again.", name)),
                    None,
                )
            else:
                message = Message("{} has lost a part. Repair replaces it.", name)
                yield Finding(pool.key, message), partial(_replace, entry)
        elif entry.status is Status.CACHED and any(map(survey.collections, present)):
            message = Message("{} is idle but in a scene. Repair moves it to the cache.", name)
            yield Finding(pool.key, message), partial(_hide_again, entry, survey)


def _prefab_problems(pool: PoolState) -> Iterator[_Problem]:
    if pool.prefab is None:
        message = Message(
            'The prefab of "{}" was deleted. Give it a new one, or clear the pool.', pool.key
        )
        # Live instances are the user's scene, so only a pool without any is cleared.
        yield Finding(pool.key, message), None if pool.in_use else partial(registry.clear, [pool])
        return
    try:
        prefab_sync.read_stored(pool)
    except PoolError as error:
        fix = partial(_snapshot_again, pool) if isinstance(error, DamagedError) else None
        yield Finding(pool.key, error.message), fix


def _take_problems() -> Iterator[_Problem]:
    groups = [text[records.TAKE] for text in records.find(records.TAKE)]
    uids = [group.get("uid") for group in groups if hasattr(group, "to_dict")]
    for pool in index.current().pools.values():
        for uid in {entry.row.get("take") for entry in pool.entries[Status.BAKED].values()}:
            if uid not in uids:
                message = Message(
                    'The take that "{}" is baked for is gone. Repair frees the bake.', pool.key
                )
                yield Finding(pool.key, message), partial(baking.unbake, uid)


def _replace(entry: Entry) -> None:
    if entry.status in IDLE:
        block.destroy([entry])
    elif entry.pool.prefab is not None:
        spawning.restore_live(entry)


def _hide_again(entry: Entry, survey: Survey) -> None:
    cache = caching.cache_of(entry.pool)
    for obj in entry.present():
        for home in survey.collections(obj):
            caching.unlink(obj, home)
        with suppress(RuntimeError):
            cache.objects.link(obj)


def _snapshot_again(pool: PoolState) -> None:
    pool.fields.pop("source", None)
    pool.plan = None
    block.prefabs_changed()
    block.plan(pool)
