"""Giving the models of crowds back to their pools."""

from bpy.types import ID

from ..blender import datablocks, scene_scan
from ..storage.crowd_record import CrowdRecord, ModelRecord
from ..storage.entries import PoolState, Status
from . import cache
from .trash import Trash


def release_spare(pool: PoolState, trash: Trash) -> None:
    """Move the models that no member needs to the cache, and forget the crowds that are deleted."""
    pool.has_spare_models = False
    for crowd in pool.record.crowds():
        if crowd.object is None:
            remove_crowd(pool, crowd, trash)
            continue
        models = crowd.models()
        used = crowd.points().models_in_use(len(models))
        spare = [
            model
            for number, model in enumerate(models)
            if number not in used and model.entry is not None
        ]
        for model in spare if spare and not _is_shared(crowd) else ():
            release(pool, model)


def release(pool: PoolState, model: ModelRecord) -> None:
    entry = pool.entries[Status.MODEL].get(model.entry)  # type: ignore[arg-type]
    model.entry = model.playback = None
    if entry:
        cache.move_to_cache(entry, [list(filter(None, [model.collection]))] * len(entry.objects))


def _is_shared(crowd: CrowdRecord) -> bool:
    """Whether a duplicate of the user's draws the same models."""
    obj = crowd.stored_object
    is_users = obj is not None and crowd.object is None and scene_scan.is_placed(obj)
    ours: list[ID] = datablocks.existing([crowd.nodes, crowd.collection])
    found = datablocks.users(ours, datablocks.TYPES - {"TEXT"}) if ours else {}
    return bool(set().union(*found.values()) - {crowd.nodes, None if is_users else obj})


def remove_crowd(pool: PoolState, crowd: CrowdRecord, trash: Trash) -> None:
    """Delete a crowd. Models that a duplicate of it draws become the user's."""
    is_shared, obj = _is_shared(crowd), crowd.stored_object
    for model in crowd.models():
        if not is_shared:
            release(pool, model)
        elif entry := pool.entries[Status.MODEL].get(model.entry):  # type: ignore[arg-type]
            pool.erase(entry)
        trash.if_unused.append(model.collection)
    if obj and (crowd.object or not scene_scan.is_placed(obj)):
        trash.blocks.append(obj)
    trash.if_unused += [crowd.mesh, crowd.nodes, crowd.collection, *crowd.extras]
    pool.record.remove_crowd(crowd)
