"""The models of a crowd: the real instances that its members are drawn from."""

import logging
from itertools import chain, count

import numpy as np

from ..blender import context
from ..copies import copying, crowd_cleanup, plans
from ..errors import CannotRestoreError, PoolError
from ..geometry.rows import Ints
from ..lifecycle import batch, spawning
from ..prefab import clips
from ..prefab.clips import Mode
from ..prefab.restore_plan import RestorePlan
from ..storage import points
from ..storage.crowd_record import CrowdRecord, ModelRecord
from ..storage.entries import Entry, PoolState, Status
from ..storage.points import Column
from . import casting, drawing, model_parts
from .casting import ModelAssignment, ModelKey, ModelRequest

_log = logging.getLogger(__name__)


def missing(crowd: CrowdRecord | None, needed: ModelAssignment) -> list[ModelKey]:
    present = _present(crowd)
    found = [key for key in needed.keys if key not in present]
    if found and crowd:
        in_use = crowd.points().models_in_use(len(crowd.models()))
        kept = [key for key, number in present.items() if number in in_use or key in needed.keys]
        casting.require_few(len(found) + len(kept))
    return found


def _present(crowd: CrowdRecord | None) -> dict[ModelKey, int]:
    models = enumerate(crowd.models() if crowd else ())
    return {(m.playback, m.variant): number for number, m in models if m.entry is not None}


def provide(pool: PoolState, crowd: CrowdRecord, needed: ModelAssignment) -> dict[Column, Ints]:
    """Give the crowd the models that it lacks. Return the columns that pick them."""
    if lacking := missing(crowd, needed):
        if context.is_job_thread():
            raise PoolError(
                "A crowd cannot get new models during a render. Spawn such members before."
            )
        if crowd_cleanup.shares_models(crowd):
            refresh(pool, crowd)
        pool.note_spare_models()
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


def _fill(pool: PoolState, model: ModelRecord) -> None:
    entry, _reused = spawning.take_out(pool, None, model.collection, model.playback)
    model_parts.prepare(entry, model.variant)
    model.entry = entry.number
    entry.move(Status.MODEL)


def are_whole(pool: PoolState, crowd: CrowdRecord) -> bool:
    return crowd.has_models_in_order() and all(
        _whole_entry(pool, model) for model in crowd.models() if model.entry is not None
    )


def _whole_entry(pool: PoolState, model: ModelRecord) -> Entry | None:
    entry, collection = pool.entries[Status.MODEL].get(model.entry or 0), model.collection
    return entry if entry and collection and set(collection.objects) >= {*entry.objects} else None


def are_in_step(plan: RestorePlan, crowd: CrowdRecord) -> bool:
    """Say whether the clips are as long as when the members got their models."""
    models = () if crowd.take else crowd.models()
    return all(casting.period(plan, model.playback) in (None, model.period) for model in models)


def _recast(pool: PoolState, crowd: CrowdRecord) -> None:
    """Pick the models of members again, from the frames at which their clips began."""
    plan, rows = plans.plan_of(pool), crowd.points()
    turning = {
        number: (model, playback, period)
        for number, model in enumerate(crowd.models())
        if (playback := model.playback) and (period := casting.period(plan, playback))
    }
    shown = rows.read(points.MODEL)
    chosen = np.flatnonzero(np.isin(shown, list(turning)))
    if len(chosen):
        which = np.searchsorted(list(turning), shown[chosen])
        models, playbacks, _periods = zip(*turning.values(), strict=True)
        keys, variants = [p.clip for p in playbacks], [model.variant for model in models]
        modes = np.array([Mode.LOOP if p.mode is Mode.LOOP else Mode.ONCE for p in playbacks])
        # Equal clips and variants get one number, that of the first.
        clip_of, variant_of = np.array(
            [list(map(keys.index, keys)), list(map(variants.index, variants))]
        )
        starts = rows.read(points.CLIP_START)[chosen]
        wanted = ModelRequest(
            keys, clip_of[which], starts, modes[which], variants, variant_of[which]
        )
        try:
            needed = casting.assign(plan, wanted)
            missing(crowd, needed)
        except PoolError:
            _log.warning('The crowd "%s" has too many models to follow its clips', crowd.name)
        else:
            columns = provide(pool, crowd, needed) | {points.CLIP_START: starts}
            for column, values in columns.items():
                rows.put(column, chosen, values)
            pool.note_spare_models()
            drawing.update(crowd)
    for model, _playback, period in turning.values():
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
    if not are_in_step(plans.plan_of(pool), crowd):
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
    except CannotRestoreError:
        _fill(pool, model)
        batch.destroy([entry] if entry else [])
