"""Baking the lives of a take to a crowd for each pool.

Each life is a point for the whole shot. The nodes work out from the frame whether it shows and
where it is, so no frame depends on another.
"""

from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Collection, NodeSocket, Object
from numpy.typing import ArrayLike

from ..blender import transform
from ..blender.nodes import Builder
from ..copies import crowd_cleanup as model_copies
from ..copies import plans
from ..crowds import coloring, drawing, models, placing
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

# The first frame on which it is seen.
FIRST = Column("pool_first", "INT")
# In units a frame, and a frame squared.
VELOCITY = Column("pool_velocity", "FLOAT_VECTOR")
GRAVITY = Column("pool_gravity", "FLOAT_VECTOR")
# Three angles, or the vector of a quaternion whose first number is in TURN_W. Keys interpolate
# these number by number, and so must the nodes.
TURN = Column("pool_turn", "FLOAT_VECTOR")
TURN_W = Column("pool_turn_w", "FLOAT")
# Where its samples begin in the mesh of paths, and 1 if it has one for each frame.
SAMPLE = Column("pool_sample", "INT")
STRIDE = Column("pool_stride", "INT")


class Planned(NamedTuple):
    pool: PoolState
    lives: Lives
    cast: models.ModelAssignment


def crowds_of(uid: str | None) -> list[tuple[PoolState, CrowdRecord]]:
    pools = index.current().pools().values()
    return [(pool, c) for pool in pools for c in pool.record.crowds() if uid and c.take == uid]


def plan_crowds(lives: Lives, by_pool: dict[PoolState, RestorePlan]) -> list[Planned]:
    """Whatever can refuse this bake does so here, before any change."""
    planned = []
    for pool, plan in by_pool.items():
        models.require_shareable(pool, plan)
        is_own = np.array([style.pool == pool.key for style in lives.styles])[lives.style]
        own = lives if is_own.all() else lives.chosen(np.flatnonzero(is_own))
        planned.append(Planned(pool, own, models.cast(plan, _casting(plan, own))))
    return planned


def _casting(plan: RestorePlan, lives: Lives) -> models.ModelRequest:
    keys = list(dict.fromkeys(style.clip for style in lives.styles))
    clip_of = np.array([keys.index(style.clip) for style in lives.styles])[lives.style]
    is_colored = ~np.isnan(lives.color[:, 0])
    codes = (lives.style.astype(np.int64) << 17) + (lives.pass_index + 1 << 1) + is_colored
    _codes, rows, look_of = np.unique(codes, return_index=True, return_inverse=True)
    models.require_few(len(rows))
    colorings = [coloring.needed(plan, is_given=given) for given in (False, True)]
    looks = [
        ModelVariant(
            colorings[int(is_colored[row])],
            None if number == NO_INDEX else number,
            lives.styles[lives.style[row]].text,
        )
        for row, number in zip(rows, lives.pass_index[rows].tolist(), strict=True)
    ]
    return models.ModelRequest(keys, clip_of, lives.frame - lives.phase, lives.mode, looks, look_of)


def bake(uid: str, name: str, planned: Planned, collection: Collection, fps: float) -> None:
    pool, lives, cast = planned
    plan = plans.plan_of(pool)
    # The same object as in the last bake, so that what the user has tied to it stays.
    crowd = next((c for own, c in crowds_of(uid) if own is pool and c.object), None)
    if crowd is None:
        crowd = drawing.create(pool, f"{name} {pool.key}", collection)
        crowd.take = uid
    batch.pending.trash.blocks += [block for block in crowd.extras if isinstance(block, Object)]
    batch.pending.trash.if_unused += crowd.extras
    crowd.extras, rows = [], crowd.points()
    rows.mesh.clear_geometry()
    pool.note_spare_models()
    models.refresh_models(pool)

    columns: dict[Column, ArrayLike] = {FIRST: lives.frame, points.END: lives.frame + lives.frames}
    placements = _placements(lives, plan)
    if lives.sampled.any():
        columns |= _store_paths(crowd, lives, placements)
    else:
        columns |= placements
    for column, values in ((VELOCITY, lives.velocity / fps), (GRAVITY, lives.gravity / fps**2)):
        columns |= {column: values} if values.any() else {}
    default, is_plain = coloring.part_colors(plan)[0], np.isnan(lives.color)
    colors = None if is_plain.all() else np.where(is_plain, default, lives.color)
    columns |= drawing.colored(crowd, default, colors)
    columns |= models.provide(pool, crowd, cast)
    rows.grow(len(lives))
    for column, filled in columns.items():
        rows.write(column, filled)
    _build(crowd, has_w=TURN_W in placements)


def _placements(lives: Lives, plan: RestorePlan) -> dict[Column, Floats]:
    default = plan.default_transform
    has_angles = default["rotation_mode"] == "XYZ" and not any(default["delta_rotation_euler"])
    location, turn, scale = motion.samples(lives, default, "XYZ" if has_angles else "QUATERNION")
    found = placing.with_deltas({points.LOCATION: location, points.SCALE: scale}, default)
    if has_angles:
        return found | {TURN: turn}
    turn = product(np.array(transform.delta_rotation(default)[:]), turn)
    return found | {TURN: turn[:, 1:], TURN_W: turn[:, 0]}


def _store_paths(
    crowd: CrowdRecord, lives: Lives, placements: dict[Column, Floats]
) -> dict[Column, ArrayLike]:
    """Put the samples into a mesh of their own, from a frame before each life to one after it."""
    sampled, counts = lives.sampled > 0, lives.sample_counts
    sources, firsts = firsts_of(counts), firsts_of(counts + sampled)
    mesh = bpy.data.meshes.new(f"{crowd.name} Paths")
    crowd.extras = [mesh, bpy.data.objects.new(mesh.name, mesh)]
    mesh.vertices.add(int((counts + sampled).sum()))
    heads, tails = firsts[sampled], (firsts + counts)[sampled]
    for column, given in placements.items():
        found = given.reshape(len(given), -1)
        values = np.empty((len(mesh.vertices), found.shape[1]), np.float32)
        values[spans(firsts + sampled, counts)] = found
        halfway = motion.before_start(found, sources[sampled], lives.frames[sampled])
        values[heads] = 2 * halfway - values[heads + 1]
        values[tails] = 2 * values[tails] - values[tails - 1]
        Points(mesh).write(column, values)
    return {SAMPLE: firsts, STRIDE: lives.sampled}


def _build(crowd: CrowdRecord, *, has_w: bool) -> None:
    assert crowd.nodes is not None
    group, rows = Builder(crowd.nodes), crowd.points()
    time, frame = drawing.whole_frame(group)
    first, end = drawing.read(group, FIRST), drawing.read(group, points.END)
    begun = group.math(
        "Has begun", "GREATER_THAN", group.math("Next frame", "ADD", frame, 1), first
    )
    shown = group.math(
        "Is shown", "MULTIPLY", begun, group.math("Has not ended", "LESS_THAN", frame, end)
    )
    age = group.math("Age", "SUBTRACT", time, first)
    whole = group.math("Whole frames of age", "FLOOR", age)

    columns = [points.LOCATION, TURN, points.SCALE, *[TURN_W] * has_w]
    values = {column: drawing.read(group, column) for column in columns}
    if crowd.extras:
        values = _along_paths(group, crowd.extras[1], values, age, whole)  # type: ignore[arg-type]
    place = values[points.LOCATION]
    if rows.has(VELOCITY):
        place = group.vector("Flight", "MULTIPLY_ADD", drawing.read(group, VELOCITY), age, place)
    if rows.has(GRAVITY):
        fall = _half_square(group, age, whole, group.math("Frames", "SUBTRACT", end, first))
        place = group.vector("Fall", "MULTIPLY_ADD", drawing.read(group, GRAVITY), fall, place)
    turn = values[TURN]
    if has_w:
        parts = group.node("ShaderNodeSeparateXYZ", "Vector of the quaternion", {0: turn}).node
        numbers = dict(enumerate([values[TURN_W], *getattr(parts, "outputs", ())]))
        turn = group.node("FunctionNodeQuaternionToRotation", "Rotation", numbers)
    moving = {"Geometry": group.input, "Selection": shown, "Position": place}
    placed = group.node("GeometryNodeSetPosition", "Where each life is now", moving)
    model = drawing.read(group, points.MODEL)
    if rows.has(points.AFTER):
        model = drawing.holding(group, model, frame)
    group.finish(drawing.instances(group, crowd, placed, shown, model, turn, values[points.SCALE]))


def _along_paths(
    group: Builder,
    paths: Object,
    values: dict[Column, NodeSocket],
    age: NodeSocket,
    whole: NodeSocket,
) -> dict[Column, NodeSocket]:
    """Each value between the two samples around a life's age."""
    info = group.node("GeometryNodeObjectInfo", "Paths", {"Object": paths}).node
    assert info is not None
    stride = drawing.read(group, STRIDE)
    step = group.math("Samples into the path", "ADD", whole, 1)
    before = group.math("Sample before", "MULTIPLY_ADD", step, stride, drawing.read(group, SAMPLE))
    ends = before, group.math("Sample after", "ADD", before, stride)
    share, found = group.math("Between them", "SUBTRACT", age, whole), {}
    for column, value in values.items():
        source = {"Geometry": info.outputs["Geometry"], "Value": value}
        first, second = (
            group.node(
                "GeometryNodeSampleIndex",
                column.name,
                source | {"Index": end},
                data_type=column.type,
            )
            for end in ends
        )
        math = group.math if column.type == "FLOAT" else group.vector
        change = math("Change", "SUBTRACT", second, first)
        found[column] = math(column.name, "MULTIPLY_ADD", change, share, first)
    return found


def _half_square(
    group: Builder, age: NodeSocket, whole: NodeSocket, frames: NodeSocket
) -> NodeSocket:
    """Half the square of the age, in straight pieces between frames, as keys would give it."""
    low = group.math("Key before", "MAXIMUM", whole, -0.5)
    last = group.math("Last key", "SUBTRACT", frames, 0.5)
    high = group.math(
        "Key after", "MINIMUM", group.math("Next frame of age", "ADD", whole, 1), last
    )
    line = group.math("Line through both", "MULTIPLY", group.math("Sum", "ADD", low, high), age)
    square = group.math("Square", "SUBTRACT", line, group.math("Product", "MULTIPLY", low, high))
    return group.math("Half the square", "MULTIPLY", square, 0.5)


def free(crowds: list[tuple[PoolState, CrowdRecord]]) -> None:
    for pool, crowd in crowds:
        model_copies.remove_crowd(pool, crowd, batch.pending.trash)
