"""Measuring what a spawn draws, for `bounds`, `size` and `physics`."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from bpy.types import ID, Depsgraph, Object
from mathutils import Vector

from ..blender import context, datablocks, render_bounds, render_graph, transform
from ..errors import PoolError
from ..geometry import hulls
from ..geometry.hulls import Points
from ..prefab.restore_plan import RestorePlan
from ..prefab.sizing import BODY, CENTRE
from ..settings import Settings
from ..storage.entries import Entry, PoolState
from . import copying, plans
from .trash import Trash


def bounds(pool: PoolState) -> tuple[Vector, Vector] | None:
    remeasure(pool)
    points = _points(pool, plans.plan_for_copying(pool))
    return (Vector(points.min(0).tolist()), Vector(points.max(0).tolist())) if len(points) else None


def remeasure(pool: PoolState) -> None:
    """Measure again if the snapshot has changed, or a script has deleted the body."""
    settings, record = pool.settings, pool.record
    if settings.size or settings.physics:
        plans.plan_of(pool)
        if is_due(pool) or (settings.physics and record.body is None):
            size(pool, settings)


def is_due(pool: PoolState) -> bool:
    return bool(pool.settings.size or pool.settings.physics) and not pool.record.is_sized


def size(pool: PoolState, settings: Settings) -> None:
    """Store the factor and the body that those settings ask for, or raise and change nothing."""
    factor, body = _measure(pool, settings) if settings.size or settings.physics else (None, None)
    drop_body(pool)
    pool.record.factor, pool.record.body, pool.record.is_sized = factor, body, True


def drop_body(pool: PoolState) -> None:
    datablocks.delete(body_blocks(pool))
    pool.plan = None


def body_blocks(pool: PoolState) -> list[ID | None]:
    body = pool.record.body
    return [body, body.data] if body else []


def _measure(pool: PoolState, settings: Settings) -> tuple[float, Object | None]:
    plan = plans.plan_to_measure(pool, still=settings.physics)
    if settings.physics and plan.physical:
        message = 'The prefab of "{}" has rigid bodies of its own. Leave physics out.'
        raise PoolError(message, pool.key)
    points = _points(pool, plan)
    longest = float(np.ptp(points, axis=0).max()) if len(points) else 0
    if not longest > 0:
        message = 'Nothing of "{}" renders, so it has no size or shape. Leave size and physics out.'
        raise PoolError(message, pool.key)
    factor = settings.size / longest if settings.size else 1.0
    if not settings.physics:
        return factor, None
    turn = np.array(transform.rotation_of(plan.default_transform).to_matrix())
    with context.scratch_scene() as scene:
        body = hulls.new_body(BODY, factor * points @ turn, scene)
    body[CENTRE] = body.location[:]
    return factor, body


def _points(pool: PoolState, plan: RestorePlan) -> Points:
    """Return the vertices that a spawn at the origin draws on frame 1."""
    with trial_spawn(pool, plan):
        return render_graph.read(points_of)


@contextmanager
def trial_spawn(pool: PoolState, plan: RestorePlan) -> Iterator[Entry]:
    """Spawn at the origin of an empty scene for a block. No hook or counter sees it."""
    (entry,) = copying.create(pool, plan)
    pool.counters["created"] -= 1
    try:
        with context.scratch_scene() as scene:
            copying.restore(entry, plan, None)
            transform.Placement((0, 0, 0)).apply(entry.objects[0], plan.default_transform)
            for obj in entry.objects:
                scene.collection.objects.link(obj)
            yield entry
    finally:
        trash = Trash()
        trash.add_instances([entry])
        trash.empty()


def points_of(graph: Depsgraph) -> Points:
    """Return the vertices of all that a graph draws, in the world."""
    measurer = render_bounds.Measurer(graph)
    return np.concatenate([np.empty((0, 3)), *map(measurer.points, graph.object_instances)])
