"""The models of a crowd: the real instances that its members are drawn from.

Members whose clips begin a whole number of turns apart share a model, so the number of models
follows the length of the clips and not the size of the crowd.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, count

import numpy as np
from bpy.types import TextCurve
from mathutils import Euler
from numpy.typing import NDArray

from ..blender import context, datablocks
from ..blender.transform import Placement
from ..copies import copying, plans, prototype_copies
from ..errors import CannotRestoreError, PoolError
from ..geometry.rows import Ints
from ..lifecycle import batch, spawning
from ..lifecycle.spawns import ON_THE_TIMELINE
from ..prefab import clips
from ..prefab.aspects.modifiers import simulates
from ..prefab.clips import FAR, ClipKey, Mode, Playback
from ..prefab.restore_plan import RestorePlan
from ..storage import points
from ..storage.crowd_record import Coloring, CrowdRecord, ModelRecord, ModelVariant
from ..storage.entries import Entry, PoolState, Status
from ..storage.points import Column
from . import coloring, drawing

MAX_MODELS = 2000

_log = logging.getLogger(__name__)

ModelKey = tuple[Playback | None, ModelVariant]


@dataclass
class ModelRequest:
    """What each of some new members plays and looks like. The arrays have a row for each."""

    clips: list[ClipKey]
    clip_of: Ints
    starts: Ints
    modes: Ints
    """A `Mode`, or `ON_THE_TIMELINE`."""
    looks: list[ModelVariant]
    look_of: Ints


@dataclass
class ModelAssignment:
    """The models that members need, and which each shows, as positions among those."""

    keys: dict[ModelKey, int] = field(default_factory=dict)
    shown: NDArray[np.int32] = field(default_factory=lambda: np.zeros((3, 0), np.int32))
    """Three rows: during its clip, before it, and after it."""
    clip_frames: NDArray[np.int32] | None = None
    """The first and last frame of each clip, if any plays once."""


def require_shareable(pool: PoolState, plan: RestorePlan) -> None:
    for obj in datablocks.existing(plan.snapshot.objects):
        is_physical = obj.rigid_body or obj.rigid_body_constraint or obj.particle_systems
        acts = obj.field is not None and obj.field.type != "NONE"
        if is_physical or acts or any(simulates(m) or m.type == "COLLISION" for m in obj.modifiers):
            raise PoolError(
                'The part "{}" of "{}" has physics, particles or a simulation, which the members '
                "of a crowd cannot share. Remove that, or spawn instances.",
                obj.name,
                pool.key,
            )


def cast(plan: RestorePlan, wanted: ModelRequest) -> ModelAssignment:
    """Work out the models. This changes nothing, and refuses what a crowd cannot show."""
    result = ModelAssignment(shown=np.zeros((3, len(wanted.starts)), np.int32))

    def numbers(rows: Ints, key: ClipKey, starts: Ints, mode: Mode | None) -> Ints:
        looks = len(wanted.looks)
        codes, inverse = _distinct(starts.astype(np.int64) * looks + wanted.look_of[rows])
        require_few(len(codes))
        found = [
            (
                None if mode is None else Playback(key, code // looks, mode),
                wanted.looks[code % looks],
            )
            for code in codes.tolist()
        ]
        return np.array([result.keys.setdefault(k, len(result.keys)) for k in found])[inverse]

    for rows, key, mode in _groups(plan, wanted):
        starts = wanted.starts[rows]
        if mode is None or mode is Mode.SHIFTED:
            result.shown[:, rows] = numbers(rows, key, starts * (mode is not None), mode)
            continue
        clip = clips.of(plan, key)
        looping = Mode.LOOP if mode is Mode.LOOP else Mode.PADDED
        result.shown[:, rows] = numbers(rows, key, starts % clip.period(looping), looping)
        if mode is Mode.ONCE:
            for side, far in ((1, FAR), (2, -FAR)):
                result.shown[side, rows] = numbers(rows, key, np.full(len(rows), far), mode)
            if result.clip_frames is None:
                result.clip_frames = np.zeros((2, len(wanted.starts)), np.int32)
            result.clip_frames[:, rows] = starts, starts + clip.last
    require_few(len(result.keys))
    return result


def _distinct(values: Ints) -> tuple[Ints, Ints]:
    if (values == values[0]).all():
        return values[:1], np.zeros(len(values), np.intp)
    return np.unique(values, return_inverse=True)


def _groups(plan: RestorePlan, wanted: ModelRequest) -> Iterator[tuple[Ints, ClipKey, Mode | None]]:
    """The members that play one clip in one mode, as an instance with their arguments would."""
    kinds = len(Mode) + 1
    codes, inverse = _distinct(wanted.clip_of * kinds + (wanted.modes + 1))
    for number, code in enumerate(codes.tolist()):
        key, given = wanted.clips[code // kinds], code % kinds - 1
        mode = None if given == ON_THE_TIMELINE else Mode(given)
        if key is None and plan.first_frame is None:
            mode = None
        elif key is None and (mode or plan.restarts or mode is Mode.SHIFTED):
            clip = clips.of(plan, None)
            if mode is None or mode is Mode.SHIFTED:
                # What comes to rest is the same played once, which takes fewer models.
                mode = Mode.SHIFTED if clip.is_endless or clip.complex_nla else Mode.ONCE
        if mode is not None:
            mode = clips.resolve(plan, Playback(key, 0, mode)).mode
        yield np.flatnonzero(inverse == number), key, mode


def require_few(count: int) -> None:
    if count > MAX_MODELS:
        raise PoolError(
            "The crowd would need {} models, above the limit of {}. "
            "Use shorter clips, or fewer phases.",
            f"{count:,}",
            f"{MAX_MODELS:,}",
        )


def missing(crowd: CrowdRecord | None, needed: ModelAssignment) -> list[ModelKey]:
    present = _present(crowd)
    found = [key for key in needed.keys if key not in present]
    if found and crowd:
        in_use = crowd.points().models_in_use(len(crowd.models()))
        kept = [key for key, number in present.items() if number in in_use or key in needed.keys]
        require_few(len(found) + len(kept))
    return found


def _present(crowd: CrowdRecord | None) -> dict[ModelKey, int]:
    models = enumerate(crowd.models() if crowd else ())
    return {(m.playback, m.look): number for number, m in models if m.entry is not None}


def provide(pool: PoolState, crowd: CrowdRecord, needed: ModelAssignment) -> dict[Column, Ints]:
    """Give the crowd the models that it lacks. Return the columns that pick them."""
    if lacking := missing(crowd, needed):
        if not context.on_main_thread():
            raise PoolError(
                "A crowd cannot get new models during a render. Spawn such members before."
            )
        pool.note_spare_models()
        known = crowd.models()
        numbers = chain((n for n, m in enumerate(known) if m.entry is None), count(len(known)))
        for (playback, look), number in zip(lacking, numbers, strict=False):
            model = known[number] if number < len(known) else crowd.add_model()
            model.playback, model.look = playback, look
            model.period = _period(plans.plan_of(pool), playback)
            _collection_of(crowd, model, number)
            _fill(pool, model)
        if len(known) < 2 <= len(crowd.models()) and not crowd.take:
            drawing.build(crowd)
    present = _present(crowd)
    shown = np.array([present[key] for key in needed.keys], np.int32)[needed.shown]
    columns: dict[Column, Ints] = {points.MODEL: shown[0]}
    if needed.clip_frames is not None:
        columns |= {points.BEFORE: shown[1] - shown[0], points.AFTER: shown[2] - shown[0]}
        columns |= {
            points.CLIP_START: needed.clip_frames[0],
            points.CLIP_END: needed.clip_frames[1],
        }
    return columns


def _collection_of(crowd: CrowdRecord, model: ModelRecord, number: int) -> None:
    """Give a model a collection whose name sorts it into its place."""
    name = f"{number:04} {crowd.name}"
    collection = model.collection = model.collection or datablocks.private_collection(name)
    if not collection.name.startswith(name[:5]):
        collection.name = name
    assert crowd.collection is not None
    if collection not in crowd.collection.children.values():
        crowd.collection.children.link(collection)


def _fill(pool: PoolState, model: ModelRecord) -> None:
    entry, _reused = spawning.take_out(pool, None, model.collection, model.playback)
    _prepare(entry, model.look)
    model.entry = entry.number
    entry.move(Status.MODEL)


def _prepare(entry: Entry, look: ModelVariant) -> None:
    """Put a restored instance at the origin, as the points carry the whole placement."""
    assert entry.binding is not None
    plan, root = entry.binding.plan, entry.objects[0]
    Placement((0, 0, 0), Euler(), (1, 1, 1)).apply(root, plan.default_transform)
    root.delta_location, root.delta_rotation_euler = (0, 0, 0), (0, 0, 0)
    root.delta_rotation_quaternion, root.delta_scale = (1, 0, 0, 0), (1, 1, 1)
    for position in plan.hidden:
        entry.objects[position].hide_viewport = True
    objects = list(entry.objects)
    if plan.prototypes and (look.pass_index is not None or look.coloring is not Coloring.AS_IT_IS):
        copies, made = prototype_copies.give(objects)
        entry.set_leftovers([*entry.leftovers(), *made])
        objects += copies
    for obj in objects:
        if made := coloring.apply(obj, look.coloring):
            entry.set_leftovers([*entry.leftovers(), *made])
        if look.pass_index is not None:
            obj.pass_index = look.pass_index
    if look.text is not None:
        next(obj.data for obj in entry.objects if isinstance(obj.data, TextCurve)).body = look.text


def are_whole(pool: PoolState, crowd: CrowdRecord) -> bool:
    models = crowd.models()
    children = sorted(getattr(crowd.collection, "children", ()), key=lambda child: child.name)
    return children == [model.collection for model in models] and all(
        _whole_entry(pool, model) for model in models if model.entry is not None
    )


def _whole_entry(pool: PoolState, model: ModelRecord) -> Entry | None:
    entry, collection = pool.entries[Status.MODEL].get(model.entry or 0), model.collection
    return entry if entry and collection and set(collection.objects) >= {*entry.objects} else None


def _period(plan: RestorePlan, playback: Playback | None) -> int | None:
    """How many frames apart the members may start that share a model. None if it does not turn."""
    if playback is None or playback.mode not in (Mode.LOOP, Mode.PADDED):
        return None
    if playback.clip is None and plan.first_frame is None:
        return None
    try:
        return clips.of(plan, playback.clip).period(playback.mode)
    except PoolError:
        # The prefab has lost the clip.
        return None


def are_in_step(plan: RestorePlan, crowd: CrowdRecord) -> bool:
    """Whether the clips are as long as when the members got their models."""
    models = () if crowd.take else crowd.models()
    return all(_period(plan, model.playback) in (None, model.period) for model in models)


def _recast(pool: PoolState, crowd: CrowdRecord) -> None:
    """Pick the models of members again, from the frames at which their clips began."""
    plan, rows = plans.plan_of(pool), crowd.points()
    turning = {
        number: (model, playback, period)
        for number, model in enumerate(crowd.models())
        if (playback := model.playback) and (period := _period(plan, playback))
    }
    shown = rows.read(points.MODEL)
    chosen = np.flatnonzero(np.isin(shown, list(turning)))
    if len(chosen):
        which = np.searchsorted(list(turning), shown[chosen])
        models, playbacks, _periods = zip(*turning.values(), strict=True)
        keys, looks = [p.clip for p in playbacks], [model.look for model in models]
        modes = np.array([Mode.LOOP if p.mode is Mode.LOOP else Mode.ONCE for p in playbacks])
        # Equal clips and looks get one number, that of the first.
        clip_of, look_of = np.array([list(map(keys.index, keys)), list(map(looks.index, looks))])
        starts = rows.read(points.CLIP_START)[chosen]
        wanted = ModelRequest(keys, clip_of[which], starts, modes[which], looks, look_of[which])
        try:
            needed = cast(plan, wanted)
            missing(crowd, needed)
        except PoolError:
            _log.warning('The crowd "%s" has too many models to follow its clips', crowd.name)
        else:
            columns = provide(pool, crowd, needed) | {points.CLIP_START: starts}
            for column, values in columns.items():
                rows.put(column, chosen, values)
            pool.note_spare_models()
    for model, _playback, period in turning.values():
        model.period = period


def refresh_models(pool: PoolState) -> None:
    """Restore the models of a pool's crowds to its plan, and replace those that are broken."""
    for crowd in pool.record.crowds():
        for number, model in enumerate(crowd.models() if crowd.object else ()):
            _collection_of(crowd, model, number)
            if model.entry is not None:
                _follow(pool, model)
        if crowd.object and not are_in_step(plans.plan_of(pool), crowd):
            _recast(pool, crowd)
    pool.modelled = plans.plan_of(pool)


def _follow(pool: PoolState, model: ModelRecord) -> None:
    plan, entry = plans.plan_of(pool), pool.entries[Status.MODEL].get(model.entry or 0)
    if playback := model.playback:
        model.playback = clips.resolve(plan, playback, or_own=True)
    try:
        if entry is None or not _whole_entry(pool, model):
            raise CannotRestoreError("a part was deleted")
        batch.pending.trash.add_leftovers(entry)
        copying.restore(entry, plan, None, model.playback)
        _prepare(entry, model.look)
    except CannotRestoreError:
        _fill(pool, model)
        batch.destroy([entry] if entry else [])
