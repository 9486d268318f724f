"""Keeping a pool's snapshot and restore plan up with its prefab."""

from collections.abc import Iterable, Mapping, Sequence

from bpy.types import Collection, Object

from ..blender import datablocks, hierarchy, visibility
from ..blender.hierarchy import Prefab
from ..blender.scene_scan import HierarchyScan, SceneScan
from ..blender.visibility import HiddenBy
from ..errors import PoolError
from ..files import names, pool_files
from ..prefab import clips, encoding, snapshot
from ..prefab.aspects import KINDS, guess_kind
from ..prefab.aspects.base import ALWAYS
from ..prefab.clip_names import names_of
from ..prefab.clips import ClipKey
from ..prefab.encoding import OFFLINE
from ..prefab.restore_plan import Observation, RestorePlan
from ..prefab.sizing import Sizing
from ..prefab.snapshot import Snapshot
from ..settings import Settings
from ..storage import index
from ..storage.entries import Entry, PoolState, cleared
from ..storage.file_record import FileRecord
from ..storage.pool_record import Need, PoolRecord
from ..storage.shelf_record import ShelfRecord


def check_prefab(prefab: object, owners: Mapping[int, Entry]) -> Prefab:
    if not isinstance(prefab, (Object, Collection)):
        message = "{} is not a prefab. Give an object, a collection or a file's path."
        raise PoolError(message, repr(prefab))
    if not datablocks.exists(prefab):
        raise PoolError("The prefab has been deleted. Give an object that is in the file.")
    if prefab.is_evaluated:
        raise PoolError('"{}" is an evaluated copy. Give its .original.', prefab.name)
    if prefab.is_embedded_data:
        raise PoolError("A scene's own collection cannot be a prefab. Put the parts in a new one.")
    if (entry := owners.get(id(prefab))) and datablocks.exists(entry.pool.record.text):
        message = '"{}" is part of an instance of the pool "{}". Use its prefab.'
        raise PoolError(message, prefab.name, entry.pool.key)
    return prefab


def require_parts(prefab: Prefab, owners: Mapping[int, Entry]) -> list[Object]:
    parts = hierarchy.parts_of(prefab, owners)
    if not parts:
        message = 'The collection "{}" is empty. Put the prefab\'s objects in it.'
        raise PoolError(message, prefab.name)
    return parts


def missing_prefab(pool: PoolState) -> PoolError:
    return PoolError(
        'The prefab of the pool "{}" has been deleted, so no instance can be made. '
        "Give get_pool a new prefab, or clear the pool.",
        pool.key,
    )


def require_prefab(pool: PoolState) -> Prefab:
    if pool_files.is_gone(pool):
        pool_files.load_again(pool)
    if pool.record.prefab is None:
        raise missing_prefab(pool)
    return pool.record.prefab


def plan_of(pool: PoolState, scan: SceneScan | None = None) -> RestorePlan:
    """The pool's plan, made anew if the prefab has changed. That is compared once a batch."""
    if pool.is_removed:
        raise cleared(pool.key)
    index.current().note_use(pool)
    if pool.plan and pool.is_compared and all(map(datablocks.exists, pool.plan.outside)):
        return pool.plan
    if pool_files.is_gone(pool):
        pool_files.load_again(pool)
    plan = pool.plan
    if plan is None or not _is_current(plan, pool, scan):
        plan = pool.plan = _build(pool)
    elif not plan.data:
        plan.data_checked = False
    plan.selected, plan.clips = None, {}
    pool.changed[pool], pool.is_compared = None, True
    return plan


def plan_for_copying(pool: PoolState) -> RestorePlan:
    if not plan_of(pool).is_copyable():
        pool.plan = None
    return plan_of(pool)


def plan_with_clocks(pool: PoolState) -> RestorePlan:
    """The plan as it is or would be once lives start their animation at frames of their own."""
    plan, record = plan_of(pool), pool.record
    if record.own_clock or plan.restarts:
        return plan
    trial = plan.with_clocks
    if trial and (trial in plan.clips or trial.find_data() == trial.data == plan.data):
        if trial not in plan.clips:
            plan.clips[trial], trial.clips = None, {}
        return trial
    trial = plan.with_clocks = RestorePlan(
        plan.snapshot,
        plan.prefab,
        pool.settings,
        own_clock=True,
        root_empty=bool(record.root_empty),
        sizing=plan.sizing,
        upright=plan.upright,
        file_actions=plan.file_actions,
    )
    # Until the next batch it need not be compared again.
    plan.clips[trial] = None
    return trial


def plan_to_measure(pool: PoolState, *, still: bool) -> RestorePlan:
    """The plan without a factor and a body, and with an empty for its root."""
    plan = plan_for_copying(pool)
    shot = plan.sizing.without_body(plan.snapshot) if plan.sizing else plan.snapshot
    settings = Settings(physics=still)
    trial = RestorePlan(
        shot, plan.prefab, settings, own_clock=False, root_empty=True, upright=plan.upright
    )
    trial.revision, trial.file_actions = plan.revision, plan.file_actions
    return trial


def plan_to_play(pool: PoolState) -> RestorePlan:
    """Return a plan by which any clip can be tried out, whatever the pool's instances need."""
    plan = plan_for_copying(pool)
    shot, prefab, sizing = plan.snapshot, plan.prefab, plan.sizing
    trial = RestorePlan(
        shot,
        prefab,
        Settings(),
        own_clock=True,
        root_empty=True,
        sizing=sizing,
        upright=plan.upright,
    )
    trial.revision, trial.file_actions = plan.revision, plan.file_actions
    return trial


def plan_for_clips(
    pool: PoolState, keys: Iterable[ClipKey], need: Need = Need.ALWAYS
) -> RestorePlan:
    """A plan whose instances can play these clips. An unknown one raises, and changes nothing."""
    trial, record = plan_with_clocks(pool), pool.record
    moves_root = any([clips.of(trial, key).moves_root for key in keys])  # noqa: C419
    if moves_root and not trial.has_root_empty:
        pool.plan = None
    if record.root_empty < need and (pool.plan is None or record.root_empty):
        record.root_empty = need
    if record.own_clock < need:
        record.own_clock = need
    if trial is not pool.plan:
        pool.plan = None
    return plan_of(pool)


def forget_bakes(pool: PoolState) -> None:
    """Stop giving instances what only bakes needed."""
    for name in ("own_clock", "root_empty"):
        if getattr(pool.record, name) is Need.WHILE_BAKED:
            delattr(pool.record, name)
            pool.plan = None


def clip_names(pool: PoolState, plan: RestorePlan) -> list[str]:
    """Return the names of a pool's clips, also by a plan that was made without its file."""
    return names_of(plan, pool_files.actions_for(pool.record.file).own)


def start_afresh(pool: PoolState) -> None:
    """Have the pool take its snapshot again."""
    _note_deleted(pool)
    pool.record.start_afresh()
    pool.plan = None


def _note_deleted(pool: PoolState) -> None:
    record = pool.record
    if isinstance(record.prefab, Object):
        parts = [m for m in record.members if isinstance(m, Object) and m != record.body]
        hierarchy.note_deleted(record.prefab, parts)


def _build(pool: PoolState) -> RestorePlan:
    record = pool.record
    prefab = record.prefab
    if prefab is None and record.is_collection:
        raise missing_prefab(pool)
    _note_deleted(pool)
    merged, observation = _observe(pool, prefab) if prefab else (record.snapshot(), None)
    sizing = Sizing(record.factor, record.body) if record.factor else None
    plan = RestorePlan(
        sizing.with_body(merged) if sizing else merged,
        prefab,
        pool.settings,
        own_clock=bool(record.own_clock),
        root_empty=bool(record.root_empty),
        sizing=sizing,
        upright=record.is_upright,
        file_actions=pool_files.actions_for(record.file),
    )
    members = [*plan.objects, *(source.block for source in plan.data if not source.owner)]
    inner = sum(1 for source in plan.data if source.owner)
    if (record.members, record.inner) != (members, inner):
        record.revision, record.members, record.inner = record.revision + 1, members, inner
    plan.revision, plan.observation = record.revision, observation
    return plan


def _observe(pool: PoolState, prefab: Prefab) -> tuple[Snapshot, Observation]:
    """Merge the prefab as it is into the pool's snapshot."""
    record = pool.record
    offline = encoding.read_offline(prefab)
    source = encoding.offline_checksum(prefab)
    stored = record.snapshot() if record.source == source else offline
    parts = require_parts(prefab, pool.owners)
    if record.file and isinstance(prefab, Object):
        parts = names.in_file_order(parts, FileRecord(record.file).names)
    if stored:
        parts = snapshot.in_stored_order(parts, stored)
    kind = stored.kind if stored else guess_kind(parts)
    states = snapshot.capture_states(parts, kind)
    merged = snapshot.capture(parts, kind, states, marks(prefab, parts, record))
    if stored:
        merged = snapshot.merge(stored, merged)
    if record.file:
        merged = snapshot.renamed(merged, FileRecord(record.file).names)
    record.store_snapshot(merged)
    record.is_collection, record.source = isinstance(prefab, Collection), source
    checks = [
        (part, check)
        for part, state in zip(parts, states, strict=True)
        for aspect in KINDS[kind]
        if (check := aspect.prefab_check(state[aspect.name])) is not ALWAYS
    ]
    return merged, Observation(*_outline(prefab), checks)


def _outline(prefab: Prefab) -> tuple[object, tuple[float, ...]]:
    offset = prefab.instance_offset[:] if isinstance(prefab, Collection) else ()
    return encoding.stamp(prefab.get(OFFLINE)), offset


def _is_current(plan: RestorePlan, pool: PoolState, scan: SceneScan | None) -> bool:
    prefab, parts, seen = pool.record.prefab, plan.snapshot.objects, plan.observation
    scan = scan or HierarchyScan(parts)
    if prefab is not plan.prefab or pool.settings != plan.settings:
        return False
    if prefab and not (
        seen
        and all(map(datablocks.exists, parts))
        and _outline(prefab) == seen[:2]
        and set(hierarchy.parts_of(prefab, pool.owners, scan)) == set(parts) - {pool.record.body}
        and all(check(part) for part, check in seen.checks)
    ):
        return False
    return (
        KINDS[plan.snapshot.kind] is plan.aspects
        and all(map(datablocks.exists, plan.outside))
        and (not plan.data or (plan.find_data() == plan.data and _has_same_data(plan)))
    )


def _has_same_data(plan: RestorePlan) -> bool:
    pairs = zip(plan.capture_data(), plan.data_states, strict=True)
    return all([v for _, v in now] == [v for _, v in then] for now, then in pairs)


def marks(
    prefab: Prefab, parts: Sequence[Object], record: PoolRecord | None = None
) -> list[HiddenBy]:
    """`record` is that of the prefab's pool, which is looked for if it is not given."""
    if record is None:
        records = (pool.record for pool in index.current().pools().values())
        record = next((item for item in records if item.prefab == prefab), None)
    if record and record.file:
        stage = FileRecord(record.file).stage
        if stage and record.name is None:
            return visibility.as_opened(parts, stage)
        return visibility.within(prefab, parts, stage)
    found = visibility.within(prefab, parts, visibility.layer_state_around(prefab, parts))
    shelved = {k: v for shelf in ShelfRecord.holding(prefab) for k, v in shelf.stage.items()}
    return [shelved.get(part, mark) for part, mark in zip(parts, found, strict=True)]
