"""Baking the lives of a take to a crowd for each pool.

Each life is a point for the whole shot. The nodes work out from the frame whether it shows and
where it is, so no frame depends on another.
"""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import ID, Collection
from numpy.typing import ArrayLike

from ..copies import crowd_cleanup, plans
from ..crowds import casting, coloring, drawing, model_parts, models
from ..geometry.rows import Ints
from ..lifecycle import batch, spawning
from ..prefab.restore_plan import RestorePlan
from ..storage import index
from ..storage.crowd_record import CrowdRecord, ModelVariant
from ..storage.entries import PoolState
from ..storage.lives import NO_INDEX, Lives
from ..storage.points import Column
from ..storage.pose_table import PoseTable
from . import crowd_columns, edits, walkers
from .change import Change
from .clock import Clock, clip_starts
from .posing import Posed


class Planned(NamedTuple):
    pool: PoolState
    lives: Lives
    cast: casting.ModelAssignment
    poses: dict[casting.ModelKey, PoseTable]
    """For those of the models that show the lives with cues."""
    pose_of: Ints
    """For each frame of each such life, a position in `poses`."""


def crowds_of(uid: str | None) -> list[tuple[PoolState, CrowdRecord]]:
    pools = index.current().pools().values()
    return [(pool, c) for pool in pools for c in pool.record.crowds() if uid and c.take == uid]


def plan_crowds(
    lives: Lives, by_pool: dict[PoolState, RestorePlan], posed: Mapping[str, Posed], clock: Clock
) -> list[Planned]:
    """Work out the crowd of each pool. Whatever can refuse the bake does so here."""
    planned = []
    for pool, plan in by_pool.items():
        model_parts.require_shareable(pool, plan)
        is_own = np.array([style.pool == pool.key for style in lives.styles])[lives.style]
        own = lives if is_own.all() else lives.chosen(np.flatnonzero(is_own))
        if pool.key in posed:
            planned.append(_plan_poses(pool, plan, own, posed[pool.key], clock))
        else:
            cast = casting.assign(plan, _request(plan, own, clock))
            planned.append(Planned(pool, own, cast, {}, np.zeros(0, np.intp)))
    return planned


def _plan_poses(
    pool: PoolState, plan: RestorePlan, lives: Lives, posed: Posed, clock: Clock
) -> Planned:
    """Cast the lives that have cues by their poses, and the others by their clips."""
    is_cued = np.isin(np.arange(len(lives)), lives.cues.life)
    cast = casting.ModelAssignment(shown=np.zeros((3, len(lives)), np.int32))
    if len(plain := np.flatnonzero(~is_cued)):
        others = casting.assign(plan, _request(plan, lives.chosen(plain), clock))
        cast.keys, cast.shown[:, plain] = others.keys, others.shown
        if others.clip_frames is not None:
            cast.clip_frames = np.zeros((2, len(lives)), np.int32)
            cast.clip_frames[:, plain] = others.clip_frames
    looks = _request(plan, lives, clock)
    # Lives that differ only in their first clip share models.
    variant_of = np.array(list(map(looks.variants.index, looks.variants)))[looks.variant_of]
    tables, pose_of = posed.on_models(variant_of[is_cued])
    poses: dict[casting.ModelKey, PoseTable] = {}
    cast.shown[:, is_cued] = len(cast.keys)
    for number, (variant, table) in enumerate(tables):
        key = None, looks.variants[variant]._replace(posed=number)
        poses[key], cast.keys[key] = table, len(cast.keys)
    casting.require_few(len(cast.keys))
    # The mesh of paths names the model for each frame.
    lives = walkers.flown(lives, is_cued & (lives.sampled == 0), clock.fps)
    return Planned(pool, lives, cast, poses, pose_of)


def _request(plan: RestorePlan, lives: Lives, clock: Clock) -> casting.ModelRequest:
    keys = list(dict.fromkeys(style.clip for style in lives.styles))
    clip_of = np.array([keys.index(style.clip) for style in lives.styles])[lives.style]
    is_colored = ~np.isnan(lives.color[:, 0])
    codes = (lives.style.astype(np.int64) << 17) + (lives.pass_index + 1 << 1) + is_colored
    _codes, rows, variant_of = np.unique(codes, return_index=True, return_inverse=True)
    casting.require_few(len(rows))
    colorings = [coloring.needed(plan, is_given=given) for given in (False, True)]
    variants = [
        ModelVariant(
            colorings[int(is_colored[row])],
            None if number == NO_INDEX else number,
            lives.styles[lives.style[row]].text,
        )
        for row, number in zip(rows, lives.pass_index[rows].tolist(), strict=True)
    ]
    starts, seen_from = clip_starts(lives, clock.stretch), int(lives.frame.min() * clock.stretch)
    return casting.ModelRequest(keys, clip_of, starts, lives.mode, variants, variant_of, seen_from)


def prepare_new(
    uid: str, name: str, planned: Planned, collection: Collection, clock: Clock, change: Change
) -> None:
    """Make the crowd of a pool that the last bake had none of."""
    pool = planned.pool
    known = {crowd.key for crowd in pool.record.crowds()}
    change.undo_with(
        lambda: _remove([(pool, c) for c in pool.record.crowds() if c.key not in known])
    )
    columns, paths = _columns(planned, f"{name} {pool.key}", clock, change)
    _fill(planned, drawing.create(pool, f"{name} {pool.key}", collection, uid), columns, paths)


def prepare_again(crowd: CrowdRecord, planned: Planned, clock: Clock, change: Change) -> None:
    """Have a change end by refilling a crowd, so that what the user has tied to it stays.

    What can fail is done now: the columns take memory, and new models run hooks.
    """
    if crowd.is_staged and not models.are_current(planned.pool, crowd):
        models.refresh(planned.pool, crowd)
    present = {(m.playback, m.variant) for m in crowd.models() if m.entry is not None}
    spawning.prewarm(planned.pool, len(planned.cast.keys.keys() - present))
    columns, paths = _columns(planned, crowd.name, clock, change)
    change.finish_with(partial(_fill, planned, crowd, columns, paths))


def _columns(
    planned: Planned, name: str, clock: Clock, change: Change
) -> tuple[dict[Column, ArrayLike], list[ID]]:
    """Return the columns of the points, and the mesh and the object of their paths if any."""
    lives, plan = planned.lives, plans.plan_of(planned.pool)
    paths: list[ID] = []
    change.undo_with(lambda: batch.pending.trash.if_unused.extend(paths))
    columns = crowd_columns.of_timing(lives, clock)
    if not lives.sampled.any():
        return columns | crowd_columns.of_places(lives, plan), paths
    paths.append(mesh := bpy.data.meshes.new(f"{name} Paths"))
    paths.append(bpy.data.objects.new(mesh.name, mesh))
    return columns | crowd_columns.store_paths(mesh, lives, plan), paths


def _fill(
    planned: Planned, crowd: CrowdRecord, columns: dict[Column, ArrayLike], paths: list[ID]
) -> None:
    pool, lives, cast, poses, pose_of = planned
    # A duplicate of the user's keeps the paths that it reads.
    batch.pending.trash.if_unused += crowd.extras
    crowd.extras, rows = [*paths], crowd.points()
    if rows.mesh.shape_keys and crowd.object:
        crowd.object.shape_key_clear()
    rows.mesh.clear_geometry()
    pool.note_spare_models(crowd.key)
    if not crowd.is_staged:
        drawing.update(crowd)
    for model in crowd.models():
        del model.poses
    models.refresh(pool, crowd)
    default, is_plain = coloring.part_colors(plans.plan_of(pool))[0], np.isnan(lives.color)
    colors = (
        None if is_plain.all() else np.where(is_plain, np.array(default, np.float32), lives.color)
    )
    columns |= drawing.colored(crowd, default, colors)
    columns |= models.provide(pool, crowd, cast)
    if poses:
        numbers = models.give_poses(pool, crowd, poses)
        crowd_columns.store_poses(crowd.paths.data, lives, (numbers - numbers[0])[pose_of])  # type: ignore[union-attr, arg-type]
    rows.grow(len(lives))
    for column in list(columns):
        rows.write(column, columns.pop(column))
    crowd.baked_sum = edits.points_sum(rows.mesh)
    drawing.update(crowd)


def free(crowds: list[tuple[PoolState, CrowdRecord]], change: Change, keeper: edits.Keeper) -> None:
    """Have a change end by deleting crowds."""
    for pool, crowd in crowds:
        keeper.before_deleting(crowd)
        change.finish_with(partial(_remove, [(pool, crowd)]))


def _remove(crowds: list[tuple[PoolState, CrowdRecord]]) -> None:
    for pool, crowd in crowds:
        crowd_cleanup.remove_crowd(pool, crowd, batch.pending.trash)
