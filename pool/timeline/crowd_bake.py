"""Baking the lives of a take to a crowd for each pool.

Each life is a point for the whole shot. The nodes work out from the frame whether it shows and
where it is, so no frame depends on another.
"""

from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Collection
from numpy.typing import ArrayLike

from ..blender import transform
from ..copies import crowd_cleanup, plans
from ..crowds import casting, coloring, drawing, model_parts, models, placing
from ..geometry.rotations import product
from ..geometry.rows import Floats
from ..lifecycle import batch
from ..prefab.restore_plan import RestorePlan
from ..storage import index, points
from ..storage.crowd_record import CrowdRecord, ModelVariant
from ..storage.entries import PoolState
from ..storage.lives import NO_INDEX, Lives, firsts_of, spans
from ..storage.points import Column, Points
from . import motion


class Planned(NamedTuple):
    pool: PoolState
    lives: Lives
    cast: casting.ModelAssignment


def crowds_of(uid: str | None) -> list[tuple[PoolState, CrowdRecord]]:
    pools = index.current().pools().values()
    return [(pool, c) for pool in pools for c in pool.record.crowds() if uid and c.take == uid]


def plan_crowds(lives: Lives, by_pool: dict[PoolState, RestorePlan]) -> list[Planned]:
    """Work out the crowd of each pool. Whatever can refuse the bake does so here."""
    planned = []
    for pool, plan in by_pool.items():
        model_parts.require_shareable(pool, plan)
        is_own = np.array([style.pool == pool.key for style in lives.styles])[lives.style]
        own = lives if is_own.all() else lives.chosen(np.flatnonzero(is_own))
        planned.append(Planned(pool, own, casting.assign(plan, _request(plan, own))))
    return planned


def _request(plan: RestorePlan, lives: Lives) -> casting.ModelRequest:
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
    return casting.ModelRequest(
        keys, clip_of, lives.frame - lives.phase, lives.mode, variants, variant_of
    )


def bake(uid: str, name: str, planned: Planned, collection: Collection, fps: float) -> None:
    pool, lives, cast = planned
    plan = plans.plan_of(pool)
    # The same object as in the last bake, so that what the user has tied to it stays.
    crowd = next((c for own, c in crowds_of(uid) if own is pool and c.object), None)
    if crowd is None:
        crowd = drawing.create(pool, f"{name} {pool.key}", collection, uid)
    # A duplicate of the user's keeps the paths that it reads.
    batch.pending.trash.if_unused += crowd.extras
    crowd.extras, rows = [], crowd.points()
    rows.mesh.clear_geometry()
    pool.note_spare_models()
    if not crowd.is_staged:
        drawing.update(crowd)
    models.refresh(pool, crowd)

    columns: dict[Column, ArrayLike] = {
        points.FIRST: lives.frame,
        points.END: lives.frame + lives.frames,
    }
    placements = _placements(lives, plan)
    if lives.sampled.any():
        columns |= _store_paths(crowd, lives, placements)
    else:
        columns |= placements
    for column, values in (
        (points.VELOCITY, lives.velocity / fps),
        (points.GRAVITY, lives.gravity / fps**2),
    ):
        columns |= {column: values} if values.any() else {}
    default, is_plain = coloring.part_colors(plan)[0], np.isnan(lives.color)
    colors = None if is_plain.all() else np.where(is_plain, default, lives.color)
    columns |= drawing.colored(crowd, default, colors)
    columns |= models.provide(pool, crowd, cast)
    rows.grow(len(lives))
    for column, filled in columns.items():
        rows.write(column, filled)
    drawing.update(crowd)


def _placements(lives: Lives, plan: RestorePlan) -> dict[Column, Floats]:
    default = plan.default_transform
    has_angles = default["rotation_mode"] == "XYZ" and not any(default["delta_rotation_euler"])
    location, turn, scale = motion.samples(lives, default, "XYZ" if has_angles else "QUATERNION")
    found = placing.with_deltas({points.LOCATION: location, points.SCALE: scale}, default)
    if has_angles:
        return found | {points.TURN: turn}
    turn = product(np.array(transform.delta_rotation(default)[:]), turn)
    return found | {points.TURN: turn[:, 1:], points.TURN_W: turn[:, 0]}


def _store_paths(
    crowd: CrowdRecord, lives: Lives, placements: dict[Column, Floats]
) -> dict[Column, ArrayLike]:
    """Put the samples into a mesh of their own, from a frame before each life to one after it."""
    sampled, counts = lives.sampled > 0, lives.sample_counts
    # Each life begins a row, and a row has two samples.
    rows = (counts + sampled + 1) // 2
    sources, firsts = firsts_of(counts), 2 * firsts_of(rows)
    mesh = bpy.data.meshes.new(f"{crowd.name} Paths")
    crowd.extras = [mesh, bpy.data.objects.new(mesh.name, mesh)]
    mesh.vertices.add(int(rows.sum()))
    heads, tails, stills = firsts[sampled], (firsts + counts)[sampled], firsts[~sampled]
    for column, given in placements.items():
        found = given.reshape(len(given), -1)
        values = np.zeros((2 * len(mesh.vertices), found.shape[1]), np.float32)
        values[spans(firsts + sampled, counts)] = found
        halfway = motion.before_start(found, sources[sampled], lives.frames[sampled])
        values[heads] = 2 * halfway - values[heads + 1]
        values[tails] = 2 * values[tails] - values[tails - 1]
        values[stills + 1] = values[stills]
        Points(mesh).write(column, values[0::2])
        Points(mesh).write(points.odd(column), values[1::2])
    return {points.SAMPLE: firsts // 2, points.STRIDE: lives.sampled}


def free(crowds: list[tuple[PoolState, CrowdRecord]]) -> None:
    for pool, crowd in crowds:
        crowd_cleanup.remove_crowd(pool, crowd, batch.pending.trash)
