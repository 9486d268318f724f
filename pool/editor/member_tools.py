"""The director's changes to the members that are selected in Edit Mode, and Demote."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count

import bpy
import numpy as np
from bpy.types import Collection, Object, bpy_struct
from mathutils import Matrix

from .. import validate
from ..blender import compat, context, datablocks, hierarchy
from ..copies import plans
from ..crowds import drawing, model_parts, models, placing, restyling
from ..crowds.crowd import Crowd
from ..crowds.members import Ids, Members
from ..errors import PoolError
from ..geometry import rotations
from ..geometry.rows import Floats, Ints, colors
from ..lifecycle import batch, handlers, instance
from ..lifecycle.instance import Instance
from ..prefab import clips
from ..prefab.clips import ClipKey, Mode, Playback
from ..prefab.restore_plan import RestorePlan
from ..storage import index, points
from ..storage.crowd_record import PROXY, VIEWPORT_AMOUNT, CrowdRecord, input_of
from ..storage.entries import PoolState
from ..storage.points import Column

Selection = dict[Crowd, Ids]

# Select All is one key, and a whole crowd as objects would stall Blender.
MAX_PROMOTED = 1000
_CHANGE = "change a crowd"


def crowds_among(objects: Iterable[Object]) -> list[Crowd]:
    """Return the crowds that those objects draw, but for bakes. This changes nothing."""
    wanted = set(objects)
    return [
        Crowd(pool.key, record.name, pool.uid)
        for pool in index.current().pools().values()
        for record in pool.record.crowds()
        if record.stored_object in wanted and record.object and not record.take
    ]


def viewport_fields(obj: Object) -> list[tuple[bpy_struct, str]]:
    """Return the properties of Viewport Amount and Proxy, if it is a crowd, a bake or a copy."""
    found = [input_of(obj, name) for name in (VIEWPORT_AMOUNT, PROXY)]
    return [compat.node_input_property(*each) for each in found if each] if all(found) else []


def selected(crowds: Iterable[Crowd]) -> Selection:
    found = {crowd: Members(crowd._record()).selected() for crowd in crowds}
    if not any(map(len, found.values())):
        raise PoolError("No member is selected. Select the points of some.")
    return {crowd: ids for crowd, ids in found.items() if len(ids)}


def note_for_undo() -> None:
    """Have the next step of Edit Mode keep the models too, and not only the mesh."""
    # Blender adds a step of the whole file if a data-block was made since the last.
    bpy.data.palettes.remove(bpy.data.palettes.new("Undo"))


def _each(selection: Selection) -> Iterator[tuple[PoolState, RestorePlan, CrowdRecord, Ints]]:
    """Yield the pool, the plan, the record and the rows of each crowd, inside an open batch."""
    for crowd, ids in selection.items():
        with batch.editing(pool := crowd._pool(), _CHANGE) as plan:
            record = crowd._prepare()
            rows = Members(record).find(ids)
        yield pool, plan, record, rows


def turn(selection: Selection, angle: float, spread: float, seed: int) -> None:
    """Turn each about its own upright axis, by `angle` and up to `spread` more either way."""
    validate.floats([angle, spread], "angle", 2)
    generator = np.random.default_rng(seed)
    for _pool, plan, record, rows in _each(selection):
        own, _scale = placing.plain(plan.default_transform)
        upright = rotations.rotated(rotations.inverse(own), rotations.axis("Z"))
        by = rotations.about(upright, angle + spread * generator.uniform(-1, 1, len(rows)))
        turned = rotations.product(record.points().read(points.ROTATION)[rows], by)
        record.points().put(points.ROTATION, rows, turned)


def scale(selection: Selection, factor: float) -> None:
    factor = validate.distance(factor, "factor")
    for _pool, _plan, record, rows in _each(selection):
        record.points().put(points.SCALE, rows, record.points().read(points.SCALE)[rows] * factor)


def set_clip(selection: Selection, clip: str | None, *, loop: bool, in_step: bool) -> None:
    """Have them play a clip from the current frame. Loops start anywhere, unless `in_step`."""
    # First, so that a clip that one pool lacks changes no crowd.
    playback = Playback(clip, 0, Mode.LOOP if loop else Mode.ONCE)
    lengths = []
    for pool, *_rest in _each(selection):
        clips.resolve(plan := plans.plan_with_clocks(pool), playback)
        lengths.append(clips.of(plan, clip).length if loop and not in_step else 1)
    for (crowd, ids), length in zip(selection.items(), lengths, strict=True):
        phases = np.random.default_rng(0).integers(length, size=len(ids))
        crowd.play(ids, clip, phase=phases, loop=loop)


def set_color(selection: Selection, color: Sequence[float]) -> None:
    checked = colors(color, "color", 1)
    for pool, _plan, record, rows in _each(selection):
        restyling.color(pool, record, rows, checked)


def move_to_pool(selection: Selection, key: str) -> Crowd:
    """Replace them by members of another pool in the same places. Return that pool's crowd.

    They keep their turn, size, colour and last frame, and their clip if the pool has one so named.
    """
    pool = handlers.open_file().require(key)
    moving = {crowd: ids for crowd, ids in selection.items() if crowd.key != key}
    if not moving:
        raise PoolError('The selected members are of "{}" already. Pick another pool.', key)
    target = _crowd_beside(pool, next(iter(moving)).object)
    for (crowd, ids), (_, plan, record, rows) in zip(moving.items(), _each(moving), strict=True):
        with batch.editing(pool, _CHANGE) as new_plan:
            places = _converted(crowd, ids, plan, new_plan, target)
            has_color, table = drawing.are_colored(record)[rows], record.points()
            for is_colored in np.unique(has_color):
                part = has_color == is_colored
                request = models.request_of(record, rows[part])
                kept = [clip if _can_play(pool, clip) else None for clip in request.clips]
                ends = table.read(points.END)[rows[part]]
                target._spawn(
                    {column: values[part] for column, values in places.items()},
                    replace(request, clips=kept, variant_of=np.zeros_like(request.variant_of)),
                    table.read(points.COLOR)[rows[part]] if is_colored else None,
                    None if ends.min() == points.NEVER else ends,
                    has_deltas=True,
                    collection=_home(crowd.object),
                )
                crowd.recycle(ids[part])
    return target


def _can_play(pool: PoolState, clip: ClipKey) -> bool:
    plan, playback = plans.plan_with_clocks(pool), Playback(clip, 0, Mode.LOOP)
    # A name would also find another prefab's action, if that fits at all.
    is_foreign = isinstance(clip, str) and clip not in plans.clip_names(pool, plan)
    return not is_foreign and clips.resolve(plan, playback, or_own=True) == playback


def _converted(
    crowd: Crowd, ids: Ids, old: RestorePlan, new: RestorePlan, target: Crowd
) -> dict[Column, Floats]:
    """Return the columns that put members in the target's space, on top of its prefab's own."""
    space = hierarchy.world_matrix(target.object) if target.object else Matrix()
    change = _plain_matrix(old).inverted_safe() @ _plain_matrix(new)
    matrices = np.array(space.inverted_safe()) @ crowd.matrices(ids) @ np.array(change)
    parts = zip(*(Matrix(matrix).decompose() for matrix in matrices.tolist()), strict=True)
    columns = points.LOCATION, points.ROTATION, points.SCALE
    return {
        column: np.array([value[:] for value in values])
        for column, values in zip(columns, parts, strict=True)
    }


def _plain_matrix(plan: RestorePlan) -> Matrix:
    turn, size = placing.plain(plan.default_transform)
    place = np.zeros((1, 3))
    return Matrix(rotations.matrices(place, turn[None], size[None])[0].tolist())


def _home(obj: Object | None) -> Collection | None:
    homes = filter(datablocks.is_public, obj.users_collection if obj else ())
    return next(filter(datablocks.is_local, homes), None)


def _crowd_beside(pool: PoolState, neighbor: Object | None) -> Crowd:
    """Return a crowd of the pool in this scene, by choice in the same collection, or a new one."""
    crowds = {c.name: c.object for c in pool.record.crowds() if c.object and not c.take}
    here, home = set(context.scene().objects), _home(neighbor)
    names = sorted((_home(obj) != home, name) for name, obj in crowds.items() if obj in here)
    unused = (f"{pool.key} {number}" if number > 1 else pool.key for number in count(1))
    name = names[0][1] if names else next(name for name in unused if name not in crowds)
    return Crowd(pool.key, name, pool.uid)


def promote(selection: Selection) -> list[Instance]:
    if (total := sum(map(len, selection.values()))) > MAX_PROMOTED:
        message = "{} members are selected, above the limit of {} to promote. Select fewer."
        raise PoolError(message, f"{total:,}", f"{MAX_PROMOTED:,}")
    return [shot for crowd, ids in selection.items() for shot in crowd._promote(ids)]


def demote(shots: list[Instance]) -> list[Crowd]:
    """Make instances members of a crowd of their pool, and return those crowds."""
    found: dict[PoolState, Crowd] = {}
    pools = [instance.live_entry(shot).pool for shot in shots]
    with batch.opened(_CHANGE):
        for pool in set(pools):
            model_parts.require_shareable(pool, plans.plan_of(pool))
        for pool, shot in zip(pools, shots, strict=True):
            if pool not in found:
                found[pool] = _crowd_beside(pool, shot.root)
                found[pool]._prepare(_home(shot.root))
            # A hook may have recycled it.
            if shot.alive:
                found[pool].demote(shot)
    return list(found.values())
