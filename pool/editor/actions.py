"""The work of buttons that is more than one call of the API."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, count

import bpy
import numpy as np
from bpy.types import Collection, Object
from mathutils import Vector

from .. import offline, pools, validate
from ..blender import context, datablocks, hierarchy
from ..blender.hierarchy import Prefab
from ..copies import measuring, plans, trash
from ..crowds import members
from ..crowds.crowd import Crowd
from ..errors import PoolError
from ..geometry import scatter
from ..geometry.scatter import Places
from ..lifecycle import batch, delays, endings, handlers, hidden_prefabs, instance, registry, undo
from ..lifecycle.instance import Instance
from ..lifecycle.registry import PrefabSource as PrefabSource
from ..lifecycle.undo import in_a_field as in_a_field
from ..prefab.encoding import OFFLINE
from ..storage.entries import Status
from ..storage.origins import Given
from ..updates.run import Outcome


@contextmanager
def undoable(deleted_children: list[str]) -> Iterator[None]:
    """Run an operator's work, and list the extra children that it deletes."""
    handlers.open_file()
    try:
        trash.deleted_children = deleted_children
        yield
        # A delay may have hidden instances in another mode.
        with batch.opened():
            pass
    finally:
        trash.deleted_children = None
    undo.note_operator_finished()


def make_pools(
    sources: Iterable[tuple[str, PrefabSource]], key: str = "", **settings: object
) -> tuple[str, int]:
    """A pool for each source, or none if one fails. Return the last key, and how many are new."""
    before = len(handlers.open_file().pools())
    with ExitStack() as stack:
        for name, source in sources:
            chosen = key or _key_for(name, source)
            pool = stack.enter_context(registry.get_or_create(chosen, source, **settings))
    return pool.key, len(handlers.open_file().pools()) - before


def _key_for(name: str, source: PrefabSource) -> str:
    """The key of the prefab's pool if it has one, and else a free one."""
    known = handlers.open_file().pools()
    free = (key for key in chain([name], (f"{name} {n}" for n in count(2))) if key not in known)
    return next(chain((key for key, pool in known.items() if source.is_of(pool)), free))


def note_findings(messages: list[str]) -> None:
    handlers.open_file().findings = messages


def users_collections() -> list[Collection]:
    return list(filter(datablocks.is_public, bpy.data.collections))


def top_prefabs(selected: list[Object]) -> list[Object]:
    """Those that no pool made, without those below another of them."""
    chosen = {obj: None for obj in selected if not handlers.open_file().owner(obj)}
    if not chosen:
        raise PoolError("Only instances are selected. Select their prefab.")
    return [obj for obj in chosen if chosen.keys().isdisjoint(hierarchy.ancestry(obj.parent))]


def prefabs_with_offline_data(selected: list[Object]) -> list[Prefab]:
    own = (obj for obj in selected if not handlers.open_file().owner(obj))
    return list(filter(None, dict.fromkeys(map(offline.prefab_with_offline_data, own))))


def prefabs_of(selected: list[Object]) -> list[Prefab]:
    """Those with offline data or a pool that the selected objects are parts of."""
    own = (obj for obj in selected if not handlers.open_file().owner(obj))
    return list(filter(None, dict.fromkeys(map(offline.prefab_of, own))))


def local_prefabs() -> list[Prefab]:
    """Those with offline data or a pool."""
    everything: list[Prefab] = [*bpy.data.objects, *bpy.data.collections]
    found = [item for item in everything if datablocks.has(item, OFFLINE)]
    found += filter(None, (pool.record.prefab for pool in handlers.open_file().pools().values()))
    return list(filter(datablocks.is_local, dict.fromkeys(found)))


def prefab_of_pool(key: str) -> Prefab:
    return plans.require_prefab(handlers.open_file().require(key))


def spawn_collection() -> Collection:
    """The active collection, unless spawning there would hide the instance or alter a prefab."""
    layer = context.view_layer().active_layer_collection
    assert layer is not None
    active = layer.collection
    prefabs = [pool.record.prefab for pool in handlers.open_file().pools().values()]
    inside = any(
        isinstance(p, Collection) and active in (p, *p.children_recursive) for p in prefabs
    )
    is_prefab = inside or datablocks.has(active, OFFLINE)
    usable = layer.is_visible and datablocks.is_local(active) and not is_prefab
    return active if usable else context.scene().collection


def instances_of(objects: Iterable[Object]) -> list[instance.Instance]:
    return list(filter(None, dict.fromkeys(map(instance.find_instance, objects))))


def recycle(objects: Iterable[Object], seconds: float) -> int:
    instances = instances_of(objects)
    instance.recycle_all(instances, delays.Delay.parse(seconds, None, "delay"))
    return len(instances)


def require_count(count: int, *, as_crowd: bool) -> None:
    if as_crowd:
        members.require_room(count)
    else:
        validate.count(count, "count")


def crowd_to_fill(key: str, name: str) -> Crowd:
    """A crowd whose object, if it has none, is made only by a spawn that is accepted."""
    return Crowd(key, validate.key(name, "The crowd name"), handlers.open_file().require(key).uid)


def nearest_members(crowd: Crowd, place: Vector, count: int) -> list[int]:
    ids = crowd.ids
    if not len(ids):
        raise PoolError('The crowd "{}" has no members. Spawn some first.', crowd.name)
    distances = np.linalg.norm(crowd.matrices(ids)[:, :3, 3] - place[:], axis=1)
    return [int(member) for member in ids[np.argsort(distances, kind="stable")[:count]]]


def remove_crowd(crowd: Crowd) -> None:
    crowd._remove()


def keep(objects: Iterable[Object]) -> int:
    entries = list(map(instance.live_entry, instances_of(objects)))
    endings.keep(entries)
    return len(entries)


def update_instances(key: str) -> Outcome:
    """Take the prefab as it is now, and have the instances follow."""
    pool, prefab = handlers.open_file().require(key), prefab_of_pool(key)
    with hidden_prefabs.visited(prefab):
        offline.retake(pool, prefab)
    return pools.update_instances(pool)


def show_prefab(key: str) -> bool:
    pool, prefab = handlers.open_file().require(key), prefab_of_pool(key)
    return hidden_prefabs.show(pool, prefab, spawn_collection())


def put_prefabs_back(keys: Iterable[str]) -> None:
    """Before pools are cleared: without a pool, no button would show a hidden prefab again."""
    known = handlers.open_file()
    prefabs = {key: pool.record.prefab for key, pool in known.pools().items()}
    going = {prefabs.pop(key) for key in keys}
    for prefab in filter(None, going - set(prefabs.values())):
        hidden_prefabs.put_back(prefab)


def free_places(key: str, start: Vector, count: int) -> Places:
    """At `start`, or beside it where the prefab or an instance would hide the new one."""
    pool = handlers.open_file().require(key)
    prefab = pool.record.prefab
    parts = hidden_prefabs.parts_of(prefab) if prefab else []
    roots = [live.root for live in map(instance.handle, pool.having(Status.LIVE)) if live.alive]
    taken = [hierarchy.world_matrix(root).translation for root in roots]
    if any(part.visible_get() for part in parts):
        origin = hierarchy.world_matrix(parts[0]).translation
        taken.append(prefab.instance_offset if isinstance(prefab, Collection) else origin)
    reach = [
        (matrix @ Vector(corner)).x
        for part in parts
        for matrix in [hierarchy.world_matrix(part)]
        for corner in part.bound_box
    ]
    width = float(np.ptp(reach or [0])) * (pool.record.factor or 1)
    return scatter.in_a_row(start, count, 1.25 * width if width > 1e-4 else 1, taken)


def for_roots(key: str, places: Places) -> Places:
    """With the prefab's own rotation and scale in them."""
    if places.rotations is None and places.scales is None:
        return places
    with batch.opened():
        measuring.remeasure(pool := handlers.open_file().require(key))
        return places.on_top_of(plans.plan_of(pool).default_transform)


def note_relative(spawned: Iterable[Instance]) -> None:
    """Have an update put their rotation and scale on top of the prefab's new ones."""
    _note(spawned, Given.RELATIVE)


def recolor(shot: Instance, color: Sequence[float]) -> None:
    """As `color` does for a spawn, so parts that the prefab gains get it too."""
    for obj in shot.objects:
        obj.color = color
    _note([shot], Given.COLOR)


def _note(shots: Iterable[Instance], option: Given) -> None:
    for entry in (instance.live_entry(shot) for shot in shots if shot.alive):
        entry.set_origin(entry.origin, entry.given | int(option))
