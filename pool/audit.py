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
from .errors import PoolError
from .lifecycle import registry, spawning
from .lifecycle.batch import block, sweep
from .lifecycle.lookout import require_object_mode
from .prefab.encoding import DamagedError
from .storage import index, prefab_files, prefab_sync, records
from .storage.entries import IDLE, PoolState, Slot, State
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
        return [finding for finding, _mend in problems]
    findings = []
    with block:
        for finding, mend in problems:
            if mend is not None:
                mend()
            findings.append(replace(finding, repaired=mend is not None))
    index.current().sync()
    return findings


def _problems() -> Iterator[_Problem]:
    known = index.current()
    for text, error in known.unreadable.items():
        mend = partial(datablocks.delete, [text]) if isinstance(error, DamagedError) else None
        yield Finding(None, str(error)), mend
    for holder in (*bpy.data.objects, *bpy.data.collections):
        try:
            prefab_sync.read_offline(holder)
        except PoolError as error:
            removable = isinstance(error, DamagedError) and datablocks.is_local(holder)
            yield (
                Finding(None, str(error)),
                partial(holder.pop, prefab_sync.OFFLINE) if removable else None,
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
            message = f'No pool uses the loaded file "{text.name}". Repair frees its data.'
            yield Finding(None, message), partial(prefab_files.release, text)


def _cache_problems(cache: Any, pool: PoolState) -> Iterator[_Problem]:
    for parent in (*(scene.collection for scene in bpy.data.scenes), *bpy.data.collections):
        if cache in parent.children.values():
            message = f'The cache is linked into "{parent.name}" and shows. Repair unlinks it.'
            yield Finding(None, message), partial(parent.children.unlink, cache)
    slots = [slot for p in index.current().pools.values() for slot in (*p.all_slots(), *p.lost)]
    litter = {obj for slot in slots for obj in slot.litter()}
    for obj in cache.objects:
        if id(obj) not in pool.owners and obj not in litter and not index.current().unreadable:
            message = f'Your object "{obj.name}" is in the cache. Repair moves it to the scene.'
            home = context.scene().collection
            yield Finding(None, message), partial(caching.relink, obj, obj.users_collection, home)


def _instance_problems(pool: PoolState, survey: Survey, cached: set[Any]) -> Iterator[_Problem]:
    sweep(pool)
    if pool.lost:
        message = f'{len(pool.lost)} instances of "{pool.key}" were deleted. Repair forgets them.'
        yield Finding(pool.key, message), block.flush
    for slot in pool.all_slots():
        present = slot.present()
        if slot.state is State.BUSY or not present:
            continue
        name = f'The instance "{present[0].name}" of "{pool.key}"'
        placed = [obj for obj in present if obj in cached or survey.collections(obj)]
        if len(placed) < len(slot.objects):
            if slot.state is State.BAKED:
                yield Finding(pool.key, f"{name} has lost a part. Bake its take again."), None
            else:
                message = f"{name} has lost a part. Repair replaces it."
                yield Finding(pool.key, message), partial(_replace, slot)
        elif slot.state is State.CACHED and any(map(survey.collections, present)):
            message = f"{name} is idle but in a scene. Repair moves it to the cache."
            yield Finding(pool.key, message), partial(_hide_again, slot, survey)


def _prefab_problems(pool: PoolState) -> Iterator[_Problem]:
    if pool.prefab is None:
        message = f'The prefab of "{pool.key}" was deleted. Give it a new one, or clear the pool.'
        # Live instances are the user's scene, so only a pool without any is cleared.
        yield Finding(pool.key, message), None if pool.in_use else partial(registry.clear, [pool])
        return
    try:
        prefab_sync.read_stored(pool)
    except PoolError as error:
        mend = partial(_snapshot_again, pool) if isinstance(error, DamagedError) else None
        yield Finding(pool.key, str(error)), mend


def _take_problems() -> Iterator[_Problem]:
    groups = [text[records.TAKE] for text in records.find(records.TAKE)]
    uids = [group.get("uid") for group in groups if hasattr(group, "to_dict")]
    for pool in index.current().pools.values():
        for uid in {slot.row.get("take") for slot in pool.slots[State.BAKED].values()}:
            if uid not in uids:
                message = f'The take that "{pool.key}" is baked for is gone. Repair frees the bake.'
                yield Finding(pool.key, message), partial(baking.unbake, uid)


def _replace(slot: Slot) -> None:
    if slot.state in IDLE:
        block.destroy([slot])
    elif slot.pool.prefab is not None:
        spawning.restore_live(slot)


def _hide_again(slot: Slot, survey: Survey) -> None:
    cache = caching.cache_of(slot.pool)
    for obj in slot.present():
        for home in survey.collections(obj):
            caching.unlink(obj, home)
        with suppress(RuntimeError):
            cache.objects.link(obj)


def _snapshot_again(pool: PoolState) -> None:
    pool.fields.pop("source", None)
    pool.blueprint = None
    block.prefabs_changed()
    block.blueprint(pool)
