"""The work of the buttons that dress a set."""

from collections.abc import Iterable, Sequence

import numpy as np
from bpy.types import Collection, Object
from mathutils import Vector

from .. import offline, pools
from ..blender import hierarchy
from ..copies import measuring, plans
from ..geometry import scatter
from ..geometry.scatter import Places
from ..lifecycle import batch, handlers, instance, keeping
from ..lifecycle.instance import Instance
from ..lifecycle.updating import Outcome
from ..storage.entries import Status
from ..storage.origins import Given
from . import actions, shelf


def keep(objects: Iterable[Object]) -> int:
    entries = list(map(instance.live_entry, actions.instances_of(objects)))
    keeping.keep(entries)
    return len(entries)


def update_instances(key: str) -> Outcome:
    """Take the prefab as it is now, and have the instances follow."""
    pool, prefab = handlers.open_file().require(key), actions.prefab_of_pool(key)
    with shelf.visited(prefab):
        offline.retake(pool, prefab)
    return pools.update_instances(pool)


def show_prefab(key: str) -> bool:
    pool, prefab = handlers.open_file().require(key), actions.prefab_of_pool(key)
    return shelf.show(pool, prefab, actions.spawn_collection())


def put_prefabs_back(keys: Iterable[str]) -> None:
    """Before pools are cleared: without a pool, no button would show a hidden prefab again."""
    known = handlers.open_file()
    prefabs = {key: pool.record.prefab for key, pool in known.pools().items()}
    going = {prefabs.pop(key) for key in keys}
    for prefab in filter(None, going - set(prefabs.values())):
        shelf.put_back(prefab)


def free_places(key: str, start: Vector, count: int) -> Places:
    """At `start`, or beside it where the prefab or an instance would hide the new one."""
    pool = handlers.open_file().require(key)
    prefab = pool.record.prefab
    parts = shelf.parts_of(prefab) if prefab else []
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
        measuring.keep_up(pool := handlers.open_file().require(key))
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
