"""The work of Spawn Many: free places that suit the prefabs, and mixed spawns on them."""

import zlib
from contextlib import ExitStack
from typing import Any

import numpy as np
from bpy.types import Depsgraph, Object
from mathutils import Quaternion, Vector

from .. import pools
from ..blender import context, hierarchy
from ..copies import measuring
from ..crowds.crowd import Crowd
from ..emitters import looks
from ..emitters.looks import Group
from ..emitters.settings import Emitter
from ..emitters.streams import RandomStreams
from ..errors import PoolError
from ..geometry import areas, scatter
from ..geometry.areas import Area, Disc, Faces
from ..geometry.rows import Floats
from ..geometry.scatter import Places
from ..lifecycle import batch, handlers, instance
from ..lifecycle.instance import Instance
from ..storage import points
from ..storage.entries import Status
from . import actions


def width(keys: list[str]) -> float:
    """Return the longest side that a spawn of any of those pools has on the ground, or else 1."""
    sides = [0.0]
    for pool in map(handlers.open_file().require, keys):
        with batch.editing(pool, "spawn"):
            corners = measuring.bounds(pool)
        sides += (corners[1] - corners[0])[:2] if corners else ()
    return max(sides) if max(sides) > 1e-6 else 1


def taken_places() -> Floats:
    """Return where the instances and members of all pools stand in the current scene."""
    found, in_scene = [np.empty((0, 3))], set(context.scene().objects)
    for pool in handlers.open_file().pools().values():
        roots = (live.root for live in map(instance.handle, pool.having(Status.LIVE)) if live.alive)
        places = [hierarchy.world_matrix(root).translation[:] for root in roots if root in in_scene]
        found.append(np.reshape(places, (-1, 3)))
        for crowd in pool.record.crowds():
            if not crowd.take and (obj := crowd.object) in in_scene:
                rows, matrix = crowd.points(), np.array(hierarchy.world_matrix(obj))
                own = rows.read(points.LOCATION)[rows.read(points.MODEL) >= 0]
                found.append(own @ matrix[:3, :3].T + matrix[:3, 3])
    everything = np.concatenate(found)
    return np.asarray(everything[np.isfinite(everything).all(axis=1)])


def disc(centre: Vector, radius: float | None, count: int, spacing: float, taken: Floats) -> Disc:
    """Return a disc of that radius, or without one a disc that has room."""
    if radius is None:
        return scatter.roomy_disc(np.array(centre), count, spacing, taken)
    return Disc(np.array(centre), radius)


def faces(objects: list[Object], graph: Depsgraph, density: str, *, selected: bool) -> Faces:
    found = [areas.faces_of(obj, graph, density, selected=selected) for obj in objects]
    if not any(len(piece.corners) for piece in found):
        raise PoolError("Nothing selected has faces. Select the surface to spawn on.")
    if not (whole := Faces.joined(found)).size:
        raise PoolError("The faces have no area, or no weight in Density. Paint it, or clear it.")
    return whole


def new_seed(area: Area, seed: int, taken: Floats) -> int:
    """Return a seed that depends on what stands on an area, so that a second scatter differs."""
    return zlib.crc32(_near(area, taken, 0).tobytes(), seed)


def _near(area: Area, places: Floats, margin: float) -> Floats:
    low, high = area.box + np.outer((-1, 1), np.full(3, margin + 1e-3))
    return np.asarray(places[((places >= low) & (places <= high)).all(axis=1)])


def on(
    area: Area, count: int, spacing: float, seed: int, taken: Floats, *, firm: bool, align: bool
) -> tuple[Places, float]:
    """Return places on an area, and the spacing that they keep from each other and from `taken`.

    :param firm: Refuse if they do not fit, instead of moving them closer together.
    :param align: Stand them on the normals of faces.
    """
    taken = _near(area, taken, spacing)
    if not firm:
        spacing = min(spacing, scatter.roomy_spacing(area, count + len(taken)))
    while len(numbers := scatter.throw(area, count, spacing, [seed], taken)) < count:
        if firm:
            raise scatter.no_room(len(numbers), spacing)
        spacing /= 2
    turns = None
    if align and isinstance(area, Faces):
        turns = scatter.leaning(area.normals(area.spots(numbers)))
    return Places(area.places(numbers), turns), spacing


def dealt(settings: Emitter, count: int) -> list[Group]:
    """Return the pool, clip and colour of that many spawns, as an emitter would choose them."""
    dice = RandomStreams(settings.seed, count)
    with batch.opened():
        return looks.groups(settings, dice, dice.roll("color"))


def add_members(groups: list[Group], places: Places, name: str) -> list[Crowd]:
    """Add members to each pool's crowd of that name, or to none if one pool refuses.

    A new crowd goes into the active collection.
    """
    crowds = [actions.crowd_to_fill(group.pool.key, name) for group in groups]
    for crowd, group in zip(crowds, groups, strict=True):
        # A spawn of none checks the prefab.
        crowd.spawn(np.empty((0, 3)))
        actions.require_count(len(crowd) + len(group.rows), as_crowd=True)
    home, top = actions.spawn_collection(), context.scene().collection
    for crowd, group in zip(crowds, groups, strict=True):
        own = places.chosen(group.rows)
        own = own.within(hierarchy.world_matrix(crowd.object)) if crowd.object else own
        own, options = actions.for_roots(crowd.key, own), group.options
        is_new = crowd.object is None
        crowd.spawn(own.locations, own.rotations, own.scales, **options)
        if is_new and crowd.object and home != top:
            home.objects.link(crowd.object)
            top.objects.unlink(crowd.object)
    return crowds


def add_instances(groups: list[Group], places: Places, lifetime: float | None) -> list[Instance]:
    """Spawn instances into the active collection. If one pool refuses, none stays live."""
    spawned: list[Instance] = []
    shared: dict[str, Any] = {"collection": actions.spawn_collection(), "lifetime": lifetime}
    with batch.opened(), ExitStack() as refused:
        refused.callback(lambda: instance.recycle_all([s for s in spawned if s.alive], None))
        for group in groups:
            own = actions.for_roots(group.pool.key, places.chosen(group.rows))
            turns = None if own.rotations is None else list(map(Quaternion, own.rotations.tolist()))
            pool, options = pools.get_pool(group.pool.key), shared | group.options
            spawned += pool.spawn_many(own.locations, turns, own.scales, **options)
        if places.rotations is not None or places.scales is not None:
            actions.note_relative(spawned)
        refused.pop_all()
    return spawned
