"""Plan a bake to objects, and refuse one that keys cannot make or memory cannot hold."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from ..blender import datablocks
from ..errors import Message, PoolError
from ..lifecycle import destroying
from ..prefab import clips
from ..prefab.aspects.modifiers import emitters, simulates
from ..prefab.aspects.objects import HIDE_FLAGS
from ..prefab.restore_plan import RestorePlan
from ..storage.entries import PoolState
from ..storage.lives import NO_INDEX, Lives
from . import assignment, players
from .assignment import Lane

# Either takes about 2.3 GB with the copies that Blender evaluates, so they share the room.
MAX_KEYS, MAX_OBJECTS = 15_000_000, 40_000


def plan_lanes(
    uid: str,
    lives: Lives,
    by_pool: dict[PoolState, RestorePlan],
    renumbered: Mapping[int, int] | None,
) -> list[Lane]:
    """The lives of each instance. Whatever can refuse this bake does so here, before any change."""
    for pool, plan in by_pool.items():
        if refusal := next(_refusals(plan), None):
            raise cannot_bake(pool, refusal)
    parts = {pool.key: len(plan.objects) for pool, plan in by_pool.items()}
    keys = _count_keys(lives, {pool.key: plan for pool, plan in by_pool.items()})
    _require_small(keys, assignment.most_at_once(lives) * min(parts.values()))
    destroying.notice_deleted(players.of_take(uid))
    baked = players.of_take(uid)
    earlier = {life: entry for entry in baked for life in entry.row.lives}
    if renumbered is not None:
        earlier = {new: earlier[old] for old, new in renumbered.items() if old in earlier}
    found = assignment.assign(lives, earlier)
    _require_small(keys, sum(parts[lane.style.pool] for lane in found))
    needed, freed = Counter(lane.style.pool for lane in found), Counter(e.pool for e in baked)
    for pool in by_pool:
        size, busy = pool.settings.max_size, pool.in_use - freed[pool]
        if size is not None and needed[pool.key] + busy > size:
            raise PoolError(
                'The bake needs {} instances of "{}" at once, beside {} in use, '
                "but its max_size is {}. Raise max_size, or shorten the lives.",
                *(needed[pool.key], pool.key, busy, size),
            )
    return found


def cannot_bake(pool: PoolState, cause: str) -> PoolError:
    name = getattr(pool.record.prefab, "name", "")
    return PoolError('The prefab "{}" of "{}" cannot be baked: {}', name, pool.key, cause)


def _refusals(plan: RestorePlan) -> Iterator[str]:
    for obj in datablocks.existing(plan.objects):
        if obj.rigid_body or obj.rigid_body_constraint or any(map(simulates, obj.modifiers)):
            message = '"{}" is simulated, and keys cannot restart that. Bake it to keyframes.'
            yield Message(message, obj.name)
        if emitters(obj) and plan.snapshot.kind != "EFFECT":
            yield Message('"{}" emits particles. Generate its offline data as Effect.', obj.name)
        if any(c.data_path in HIDE_FLAGS for c in getattr(obj.animation_data, "drivers", ())):
            yield Message('the visibility of "{}" is driven. Use keyframes for it.', obj.name)


def _count_keys(lives: Lives, by_key: dict[str, RestorePlan]) -> int:
    """Return about how many keys a bake writes, at most."""
    played = [(by_key[s.pool], clips.of(by_key[s.pool], s.clip)) for s in lives.styles]
    sizes = [(len(plan.objects), len(clip.values), clip.length) for plan, clip in played]
    parts, animated, length = np.array(sizes)[lives.style].T
    has_look = ~np.isnan(lives.color[:, 0]) | (lives.pass_index != NO_INDEX)
    channels = np.where(lives.sampled > 0, 9, 6 * lives.gravity.any(axis=1))
    channels[np.unique(lives.cues.life)] += 3
    turns = 2 + lives.frames // length * (lives.mode == clips.Mode.LOOP)
    each = 20 + parts * (4 + 5 * has_look) + 2 * animated * turns
    return int((lives.frames.astype(np.int64) * channels + each).sum())


def _require_small(keys: int, objects: int) -> None:
    if keys / MAX_KEYS + objects / MAX_OBJECTS > 1:
        raise PoolError(
            "The bake would need about {} keys and {} objects, above the limit of {} keys or {} "
            "objects, or a share of each. Bake it as a crowd.",
            *(f"{number:,}" for number in (keys, objects, MAX_KEYS, MAX_OBJECTS)),
        )
