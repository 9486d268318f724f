"""Finding what the user's edits have broken, and fixing it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import bpy
from bpy.types import Collection, Object

from .blender import context, datablocks, scene_scan
from .copies import cache, plans, shared_materials
from .crowds import drawing, models
from .errors import DamagedError, Message, PoolError
from .files import loading, pool_files
from .lifecycle import batch, destroying, handlers, registry
from .prefab import encoding
from .storage import index, points
from .storage.entries import IDLE, Entry, PoolState, Status
from .storage.file_record import FileRecord
from .storage.take_record import TakeRecord
from .timeline import baking
from .updates.replace import restore_live


@dataclass(frozen=True)
class Finding:
    """One thing that `audit` found wrong."""

    key: str | None
    """The pool that it is about, if any."""
    message: str
    repaired: bool = False

    def __str__(self) -> str:
        return self.message


_Problem = tuple[Finding, Callable[[], object] | None]


def audit(repair: bool = False) -> list[Finding]:
    """What is wrong with the file's pools; an empty list when all is well. `repair` mends it."""
    if repair:
        batch.require_object_mode("repair")
    problems = list(_problems())
    if not repair:
        return [finding for finding, fix in problems]
    findings = []
    with batch.opened():
        for finding, fix in problems:
            if fix is not None:
                fix()
            findings.append(replace(finding, repaired=fix is not None))
    handlers.open_file().sync()
    return findings


def _problems() -> Iterator[_Problem]:
    known = handlers.open_file()
    known.sync()
    pools = list(known.pools().values())
    for text, error in known.unreadable.items():
        fix = partial(datablocks.delete, [text]) if isinstance(error, DamagedError) else None
        yield Finding(None, error.message), fix
    for prefab in (*bpy.data.objects, *bpy.data.collections):
        try:
            encoding.read_offline(prefab)
        except PoolError as error:
            removable = isinstance(error, DamagedError) and datablocks.is_local(prefab)
            fix = partial(prefab.pop, encoding.OFFLINE) if removable else None
            yield Finding(None, error.message), fix
    caches = set(filter(None, (pool.record.cache for pool in pools)))
    for home in caches:
        yield from _cache_problems(home, pools)
    destroying.sweep(*pools)
    placed, cached = scene_scan.placed_objects(), {obj for c in caches for obj in c.objects}
    for pool in pools:
        yield from _instance_problems(pool, placed, cached)
        yield from _crowd_problems(pool)
        yield from _material_problems(pool)
        yield from _prefab_problems(pool)
    yield from _take_problems(pools)
    for text in {record.text for record in FileRecord.all()} - {p.record.file for p in pools}:
        if not known.unreadable:
            message = Message(
                'No pool uses the loaded file "{}". Repair frees its data.', text.name
            )
            yield Finding(None, message), partial(loading.release, text)


def _cache_problems(home: Collection, pools: list[PoolState]) -> Iterator[_Problem]:
    for parent in (*(scene.collection for scene in bpy.data.scenes), *bpy.data.collections):
        if home in parent.children.values():
            message = 'The cache is linked into "{}" and shows. Repair unlinks it.'
            fix = partial(parent.children.unlink, home)
            yield Finding(None, Message(message, parent.name)), fix
    entries = [entry for pool in pools for entry in pool.having(*Status)]
    ours = {obj for entry in entries for obj in (*entry.present(), *entry.leftovers())}
    for obj in home.objects:
        if obj not in ours and not index.current().unreadable:
            message = 'Your object "{}" is in the cache. Repair moves it to the scene.'
            fix = partial(cache.relink, obj, obj.users_collection, context.scene().collection)
            yield Finding(None, Message(message, obj.name)), fix


def _instance_problems(
    pool: PoolState, placed: set[Object], cached: set[Object]
) -> Iterator[_Problem]:
    if lost := pool.having(Status.LOST):
        message = '{} instances of "{}" were deleted. Repair forgets them.'
        yield Finding(pool.key, Message(message, len(lost), pool.key)), batch.commit
    for entry in pool.having(*set(Status) - {Status.BUSY, Status.LOST, Status.MODEL}):
        present = entry.present()
        name = Message('The instance "{}" of "{}"', present[0].name, pool.key)
        fix = partial(_replace, entry)
        if sum(obj in placed or obj in cached for obj in present) == len(entry.objects):
            if entry.status is Status.CACHED and not placed.isdisjoint(present):
                message = Message("{} is idle but in a scene. Repair moves it to the cache.", name)
                yield Finding(pool.key, message), partial(_cache_again, entry)
        elif entry.status is Status.BAKED:
            yield Finding(pool.key, Message("{} has lost a part. Bake its take again.", name)), None
        else:
            yield Finding(pool.key, Message("{} has lost a part. Repair replaces it.", name)), fix


def _crowd_problems(pool: PoolState) -> Iterator[_Problem]:
    for crowd in pool.record.crowds():
        if crowd.object is None:
            message = 'The crowd "{}" was deleted. Repair gives its models back to the pool.'
            yield Finding(pool.key, Message(message, crowd.name)), partial(batch.commit, [pool])
            continue
        if drawing.lacks_stages(crowd):
            message = 'Nodes of the crowd "{}" were deleted. Repair gives it a new node group.'
            yield Finding(pool.key, Message(message, crowd.name)), partial(drawing.rewire, crowd)
        if not models.are_whole(pool, crowd):
            message = 'Models of the crowd "{}" were deleted or renamed. Repair replaces them.'
            fix = partial(models.refresh_models, pool) if _can_copy(pool) else None
            yield Finding(pool.key, Message(message, crowd.name)), fix
        rows = crowd.points()
        lacks_paths = rows.has(points.SAMPLE) and not crowd.paths
        if crowd.take and (lacks_paths or not rows.has(points.FIRST)):
            message = 'The crowd "{}" has lost the motion of its lives. Bake its take again.'
            yield Finding(pool.key, Message(message, crowd.name)), None
        for column in points.OF_EVERY_MEMBER if len(rows) and not crowd.take else ():
            if not rows.has(column):
                message = (
                    'The crowd "{}" has lost the attribute "{}". Undo that, or Repair resets it.'
                )
                fix = partial(rows.write, column, rows.read(column))
                yield Finding(pool.key, Message(message, crowd.name, column.name)), fix


def _material_problems(pool: PoolState) -> Iterator[_Problem]:
    for data in shared_materials.changed(pool):
        message = Message(
            'The materials of "{}" were changed while instances of "{}" shared it, so every spawn '
            "has them. To change one alone, use material or copy_data. Repair accepts the change.",
            data.name,
            pool.key,
        )
        yield Finding(pool.key, message), partial(shared_materials.accept, pool)


def _prefab_problems(pool: PoolState) -> Iterator[_Problem]:
    if pool.record.file and pool_files.is_gone(pool):
        if not pool_files.path_on_disk(FileRecord(pool.record.file)):
            yield Finding(pool.key, pool_files.missing_file(pool).message), None
        return
    if pool.record.prefab is None:
        message = Message(
            'The prefab of "{}" was deleted. Give it a new one, or clear the pool.', pool.key
        )
        # Live instances are the user's scene, so only a pool without any is cleared.
        yield Finding(pool.key, message), None if pool.in_use else partial(registry.clear, [pool])
        return
    try:
        pool.record.snapshot()
    except PoolError as error:
        fix = partial(_snapshot_again, pool) if isinstance(error, DamagedError) else None
        yield Finding(pool.key, error.message), fix


def _take_problems(pools: list[PoolState]) -> Iterator[_Problem]:
    uids = {record.uid_if_any for record in TakeRecord.all()}
    for pool in pools:
        for uid in (
            {entry.row.take for entry in pool.having(Status.BAKED)}
            | {c.take for c in pool.record.crowds() if c.take}
        ) - uids:
            message = 'The take that "{}" is baked for is gone. Repair frees the bake.'
            yield Finding(pool.key, Message(message, pool.key)), partial(baking.unbake, uid)


def _can_copy(pool: PoolState) -> bool:
    record = pool.record
    return bool(record.prefab or (record.file and pool_files.path_on_disk(FileRecord(record.file))))


def _replace(entry: Entry) -> None:
    if entry.status in IDLE:
        batch.destroy([entry])
    elif _can_copy(entry.pool):
        restore_live(entry)


def _cache_again(entry: Entry) -> None:
    for obj in entry.present():
        public = list(filter(datablocks.is_public, obj.users_collection))
        cache.relink(obj, public, cache.cache_of(entry.pool))


def _snapshot_again(pool: PoolState) -> None:
    plans.start_afresh(pool)
    plans.plan_of(pool)
