"""The models of a crowd: the real instances that its members are drawn from."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain, count

import numpy as np

from ..blender import context
from ..copies import copying, crowd_cleanup, plans, posed_tracks
from ..errors import CannotRestoreError, PoolError
from ..geometry.rows import Ints
from ..lifecycle import batch, spawning
from ..lifecycle.spawns import ON_THE_TIMELINE, Value
from ..prefab import clips
from ..prefab.clips import Mode
from ..prefab.restore_plan import RestorePlan
from ..storage import points
from ..storage.crowd_record import CrowdRecord, ModelRecord
from ..storage.entries import Entry, PoolState, Status
from ..storage.points import Column
from ..storage.pose_table import PoseTable
from . import casting, drawing, model_parts
from .casting import ModelAssignment, ModelKey, ModelRequest

_log = logging.getLogger(__name__)
# The mode that a member was given, where its model has another.
_GIVEN = {Mode.PADDED: Mode.ONCE}


def require_room(crowd: CrowdRecord | None, needed: ModelAssignment) -> None:
    """Refuse models that, with those in use, would be too many."""
    if crowd and crowd.model_count + len(needed.keys) > casting.MAX_MODELS:
        in_use = crowd.points().models_in_use(crowd.model_count)
        kept = {key for key, number in _present(crowd).items() if number in in_use}
        casting.require_few(len(kept | needed.keys.keys()))


def _present(crowd: CrowdRecord) -> dict[ModelKey, int]:
    models = enumerate(crowd.models())
    return {(m.playback, m.variant): number for number, m in models if m.entry is not None}


def _add(pool: PoolState, crowd: CrowdRecord, lacking: list[ModelKey]) -> None:
    if context.is_job_thread():
        raise PoolError("A crowd cannot get new models during a render. Spawn such members before.")
    if crowd_cleanup.shares_models(crowd):
        refresh(pool, crowd)
    pool.note_spare_models(crowd.key)
    known = crowd.models()
    numbers = chain((n for n, m in enumerate(known) if m.entry is None), count(len(known)))
    added = []
    for (playback, variant), number in zip(lacking, numbers, strict=False):
        added.append(model := known[number] if number < len(known) else crowd.add_model())
        model.playback, model.variant = playback, variant
        model.period = casting.period(plans.plan_of(pool), playback)
    crowd.number_models()
    for model in added:
        _fill(pool, model)
    if len(known) < 2 <= crowd.model_count and not crowd.take:
        drawing.update(crowd)


def provide(pool: PoolState, crowd: CrowdRecord, needed: ModelAssignment) -> dict[Column, Ints]:
    """Give the crowd the models that it lacks. Return the columns that pick them."""
    present = _present(crowd)
    if lacking := [key for key in needed.keys if key not in present]:
        require_room(crowd, needed)
        _add(pool, crowd, lacking)
        present = _present(crowd)
    numbers = np.array([present[key] for key in needed.keys], np.int32)
    shown = numbers[needed.shown[:1] if needed.clip_frames is None else needed.shown]
    columns: dict[Column, Ints] = {points.MODEL: shown[0]}
    if needed.clip_frames is not None:
        columns |= {points.BEFORE: shown[1] - shown[0], points.AFTER: shown[2] - shown[0]}
        columns |= {
            points.CLIP_START: needed.clip_frames[0],
            points.CLIP_END: needed.clip_frames[1],
        }
    return columns


def _fill(pool: PoolState, model: ModelRecord) -> None:
    entry, _reused = spawning.take_out(pool, None, model.collection, model.playback)
    model_parts.prepare(entry, model.variant)
    model.entry = entry.number
    entry.move(Status.MODEL)
    _pose(entry, model)


def give_poses(pool: PoolState, crowd: CrowdRecord, tables: Mapping[ModelKey, PoseTable]) -> Ints:
    """Have those of a crowd's restored models show those poses, and return their numbers."""
    present, known = _present(crowd), crowd.models()
    for key, table in tables.items():
        (model := known[present[key]]).poses = table
        _pose(pool.entries[Status.MODEL][model.entry or 0], model)
    return np.array([present[key] for key in tables], np.int32)


def _pose(entry: Entry, model: ModelRecord) -> None:
    assert entry.binding is not None
    # If the prefab has lost a clip, the model plays the prefab's own animation.
    with suppress(PoolError):
        if table := model.poses:
            entry.set_leftovers([*entry.leftovers(), *posed_tracks.play(entry.binding, table)])


def are_whole(pool: PoolState, crowd: CrowdRecord) -> bool:
    models = crowd.models()
    return crowd.has_models_in_order(models) and all(
        _whole_entry(pool, model) for model in models if model.entry is not None
    )


def are_current(pool: PoolState, crowd: CrowdRecord) -> bool:
    """Say whether the models are whole, and copies of the prefab as it is now."""
    entries, revision = pool.entries[Status.MODEL], plans.plan_of(pool).revision
    numbers = (model.entry for model in crowd.models() if model.entry is not None)
    return are_whole(pool, crowd) and all(entries[n].revision == revision for n in numbers)


def _whole_entry(pool: PoolState, model: ModelRecord) -> Entry | None:
    entry, collection = pool.entries[Status.MODEL].get(model.entry or 0), model.collection
    return (
        entry
        if entry and collection and {*collection.objects.values()} >= {*entry.objects}
        else None
    )


def _are_in_step(plan: RestorePlan, crowd: CrowdRecord) -> bool:
    """Say whether the clips are as long as when the members got their models."""
    models = () if crowd.take else crowd.models()
    # One model of each clip and period stands for all.
    turning = {(p.clip, p.mode, m.period): p for m in models if (p := m.playback)}
    return all(casting.period(plan, p) in (None, key[-1]) for key, p in turning.items())


def plan_for(
    pool: PoolState, plan: RestorePlan, crowd: CrowdRecord | None, request: ModelRequest
) -> tuple[RestorePlan, ModelAssignment]:
    """Return the plan and the models that members need. A refusal changes nothing."""
    starts_clips = request.starts_clips
    needed = casting.assign(plans.plan_with_clocks(pool) if starts_clips else plan, request)
    require_room(crowd, needed)
    return plans.plan_for_clips(pool, request.clips) if starts_clips else plan, needed


def columns_for(
    pool: PoolState,
    plan: RestorePlan,
    crowd: CrowdRecord,
    request: ModelRequest,
    needed: ModelAssignment,
) -> dict[Column, Ints]:
    """Bring the crowd's models up to date and add those. Return the columns that pick them."""
    if pool.modelled is not plan or not _are_in_step(plan, crowd):
        refresh_models(pool)
    elif not are_whole(pool, crowd):
        refresh(pool, crowd)
    columns = provide(pool, crowd, needed)
    if any(playback for playback, _variant in needed.keys):
        columns[points.CLIP_START] = request.starts
    return columns


def request_of(crowd: CrowdRecord, rows: Ints) -> ModelRequest:
    """Return what some members play and show, from the frames at which their clips began."""
    table, known = crowd.points(), crowd.models()
    numbers, which = np.unique(table.read(points.MODEL)[rows], return_inverse=True)
    shown = [known[number] for number in numbers.tolist()]
    playbacks = [model.playback for model in shown]
    keys, clip_of = _numbered([playback and playback.clip for playback in playbacks])
    variants, variant_of = _numbered([model.variant for model in shown])
    modes = np.array([_GIVEN.get(p.mode, p.mode) if p else ON_THE_TIMELINE for p in playbacks])
    starts = table.read(points.CLIP_START)[rows]
    now = context.scene().frame_current
    return ModelRequest(
        keys, clip_of[which], starts, modes[which], variants, variant_of[which], now
    )


def _numbered(values: list[Value]) -> tuple[list[Value], Ints]:
    distinct = list(dict.fromkeys(values))
    return distinct, np.array(list(map(distinct.index, values)))


def _recast(pool: PoolState, crowd: CrowdRecord) -> None:
    """Pick the models of members again, after their clips have changed in length."""
    plan, rows = plans.plan_of(pool), crowd.points()
    turning = {
        number: (model, period)
        for number, model in enumerate(crowd.models())
        if (period := casting.period(plan, model.playback))
    }
    chosen = np.flatnonzero(np.isin(rows.read(points.MODEL), list(turning)))
    if len(chosen):
        wanted = request_of(crowd, chosen)
        try:
            needed = casting.assign(plan, wanted)
            require_room(crowd, needed)
        except PoolError:
            _log.warning('The crowd "%s" has too many models to follow its clips', crowd.name)
        else:
            columns = provide(pool, crowd, needed) | {points.CLIP_START: wanted.starts}
            for column, values in columns.items():
                rows.put(column, chosen, values)
            pool.note_spare_models(crowd.key)
            drawing.update(crowd)
    for model, period in turning.values():
        model.period = period


def refresh_models(pool: PoolState) -> None:
    """Restore the models of a pool's crowds to its plan, and replace those that are broken."""
    with batch.editing(pool, "change a crowd"):
        for crowd in pool.record.crowds():
            if crowd.object:
                refresh(pool, crowd)
        pool.modelled = plans.plan_of(pool)


def refresh(pool: PoolState, crowd: CrowdRecord) -> None:
    """Do that for one crowd. A duplicate of the user's keeps the models as they were."""
    # A bake of an earlier release has its paths in another form, and waits for the next bake.
    if not crowd.is_staged and not crowd.take:
        drawing.update(crowd)
    if crowd.is_staged and crowd_cleanup.shares_models(crowd):
        crowd_cleanup.hand_over(pool, crowd)
        crowd.collection = None
    if crowd.collection is None:
        crowd.new_collection()
    crowd.number_models()
    crowd.set_inputs()
    for model in crowd.models():
        if model.entry is not None:
            _follow(pool, model)
    if not _are_in_step(plans.plan_of(pool), crowd):
        _recast(pool, crowd)


def _follow(pool: PoolState, model: ModelRecord) -> None:
    plan, entry = plans.plan_of(pool), pool.entries[Status.MODEL].get(model.entry or 0)
    if playback := model.playback:
        model.playback = clips.resolve(plan, playback, or_own=True)
    try:
        if entry is None or not _whole_entry(pool, model):
            raise CannotRestoreError("a part was deleted")
        batch.pending.trash.add_leftovers(entry)
        copying.restore(entry, plan, None, model.playback)
        model_parts.prepare(entry, model.variant)
        _pose(entry, model)
    except CannotRestoreError:
        _fill(pool, model)
        batch.destroy([entry] if entry else [])
