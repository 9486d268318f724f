"""Keeping a pool's snapshot and plan up with its prefab."""

from collections.abc import Callable
from typing import Any

from bpy.types import Collection, Object

from ..blender import compat, datablocks, hierarchy
from ..blender.datablocks import PREFIX
from ..blender.scene_scan import Survey
from ..errors import Message, PoolError
from ..prefab import encoding, snapshot
from ..prefab.aspects import KINDS, guess_kind
from ..prefab.restore_plan import RestorePlan
from ..prefab.snapshot import Snapshot
from . import records
from .entries import PoolState

OFFLINE = f"{PREFIX}_offline"


def read_offline(prefab: Any) -> Snapshot | None:
    if OFFLINE not in prefab:
        return None
    compat.drop_twin(prefab, OFFLINE)
    what = Message('The offline data of "{}"', prefab.name)
    return encoding.decode(prefab[OFFLINE], what, "Generate it again, or remove it.", prefab)


def read_stored(pool: PoolState) -> Snapshot:
    what = Message('The snapshot of the pool "{}"', pool.key)
    return encoding.decode(pool.fields.get("snapshot"), what, "Run Check with Repair.")


def check_prefab(prefab: Any, owners: dict[int, Any]) -> None:
    if not isinstance(prefab, (Object, Collection)):
        raise PoolError(
            "{} is not a prefab. Give an object, a collection or a file's path.", repr(prefab)
        )
    if not datablocks.exists(prefab):
        raise PoolError("The prefab has been deleted. Give an object that is in the file.")
    if prefab.is_evaluated:
        raise PoolError('"{}" is an evaluated copy. Give its .original.', prefab.name)
    if prefab.is_embedded_data:
        raise PoolError("A scene's own collection cannot be a prefab. Put the parts in a new one.")
    if entry := owners.get(id(prefab)):
        raise PoolError(
            '"{}" is part of an instance of the pool "{}". Use its prefab.',
            prefab.name,
            entry.pool.key,
        )


def require_parts(prefab: Any, survey: Survey, owners: Any, known: Any = None) -> list[Object]:
    parts = hierarchy.parts_of(prefab, survey, owners, known)
    if not parts:
        raise PoolError(
            'The collection "{}" is empty. Put the prefab\'s objects in it.', prefab.name
        )
    return parts


def update(pool: PoolState, survey: Callable[[], Survey]) -> RestorePlan:
    """The pool's plan, made anew if the prefab or its offline data has changed."""
    plan = pool.plan
    if plan is None or not plan.is_current():
        plan = pool.plan = _build(pool, survey)
    elif not plan.data:
        plan.data_checked = False
    plan.selected = None
    return plan


def _build(pool: PoolState, survey: Callable[[], Survey]) -> RestorePlan:
    prefab = pool.prefab
    if prefab is not None:
        merged, unchanged = _observe(pool, prefab, survey)
    elif pool.fields.get("collection"):
        raise missing_prefab(pool)
    else:
        merged, unchanged = read_stored(pool), lambda: pool.prefab is None
    plan = RestorePlan(merged, prefab, pool.settings, baked=bool(pool.fields.get("was_baked")))
    plan.revision = _revision(pool, plan)
    settings = pool.settings
    plan.is_current = lambda: (
        unchanged()
        and pool.settings == settings
        and KINDS[merged.kind] is plan.aspects
        and all(map(datablocks.exists, plan.outside))
        and (not plan.data or _data_unchanged(plan))
    )
    return plan


def missing_prefab(pool: PoolState) -> PoolError:
    return PoolError(
        'The prefab of the pool "{}" has been deleted, so no instance can be made. '
        "Give get_pool a new prefab, or clear the pool.",
        pool.key,
    )


def _data_unchanged(plan: RestorePlan) -> bool:
    def captured(states: list[list[tuple[Any, Any]]]) -> list[list[Any]]:
        return [[value for _aspect, value in state] for state in states]

    return plan.find_data() == plan.data and captured(plan.capture_data()) == captured(
        plan.data_states
    )


def _observe(
    pool: PoolState, prefab: Any, survey: Callable[[], Survey]
) -> tuple[Snapshot, Callable[[], bool]]:
    """Merge the prefab as it is into the pool's snapshot. Also return a test for later changes."""
    offline = read_offline(prefab)
    source = prefab[OFFLINE]["checksum"] if offline else -1
    follows = pool.fields.get("source") == source and "snapshot" in pool.fields
    stored = read_stored(pool) if follows else offline
    known = list(filter(None, stored.objects)) if stored else None
    parts = require_parts(prefab, survey(), pool.owners, known)
    if stored:
        parts = snapshot.in_stored_order(parts, stored)
    kind = stored.kind if stored else guess_kind(parts)
    states = snapshot.capture_states(parts, kind)
    merged = snapshot.capture(parts, kind, states)
    if stored:
        merged = snapshot.merge(stored, merged)
    if file := pool.fields.get("file"):
        merged = snapshot.renamed(merged, records.names_in(file))

    encoded = encoding.encode(merged)
    if not follows or encoding.stamp(pool.fields["snapshot"]) != encoded:
        pool.fields["snapshot"] = encoded
        pool.fields["source"] = source
        pool.fields["collection"] = isinstance(prefab, Collection)

    stamp = encoding.stamp(prefab.get(OFFLINE))
    offset = prefab.instance_offset[:] if isinstance(prefab, Collection) else None
    checks = [
        (part, aspect.check(state[aspect.name]))
        for part, state in zip(parts, states, strict=True)
        for aspect in KINDS[kind]
    ]

    def unchanged() -> bool:
        return (
            pool.prefab == prefab
            and all(map(datablocks.exists, parts))
            and encoding.stamp(prefab.get(OFFLINE)) == stamp
            and (offset is None or prefab.instance_offset[:] == offset)
            and set(hierarchy.parts_of(prefab, survey(), pool.owners, parts)) == set(parts)
            and all(check(part) for part, check in checks)
        )

    return merged, unchanged


def _revision(pool: PoolState, plan: RestorePlan) -> int:
    """A number that grows when instances must be made of other members than before."""
    fields = pool.fields
    members = encoding.numbered([*plan.objects, *(s.block for s in plan.data if not s.owner)])
    inner = sum(1 for source in plan.data if source.owner)
    if (encoding.stamp(fields["members"]), fields.get("inner")) != (members, inner):
        fields.update({"members": members, "inner": inner})
        fields["revision"] += 1
    return int(fields["revision"])
