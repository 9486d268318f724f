"""What each live instance was at its spawn, by which its own changes are told from the prefab's.

Instances that were spawned from the same plan share one origin in their pool's record.
"""

from contextlib import suppress
from dataclasses import dataclass, fields, replace
from enum import IntFlag

import bpy
from bpy.types import ID, Object

from ..blender import datablocks
from ..blender.transform import Channels
from ..errors import DamagedError, Message
from ..prefab import encoding, values, warm
from ..prefab.aspects.objects import HIDE_FLAGS, TRANSFORM, VISIBILITY
from ..prefab.restore_plan import PartValues, RestorePlan
from ..prefab.values import PartRef
from .entries import Entry, PoolState, Status


class Given(IntFlag):
    """The options of a spawn, which stay also where they equal the prefab's. They are stored."""

    ROTATION = 1
    SCALE = 2
    COLOR = 4
    MATERIAL = 8
    PASS_INDEX = 16
    RELATIVE = 32
    """The rotation and the scale were given on top of the prefab's, as the Spawn button does."""
    BAKED = 1024
    """A bake has stored what its lives give. That of an earlier release has not."""
    BAKED_TEXT = 2048


@dataclass(frozen=True)
class Baseline:
    """The values of a plan. It points at no object, which would keep a deleted one alive."""

    kind: str
    revision: int
    keys: list[str]
    """What each member is known by for as long as the prefab has it: "7", or "7.shape_keys"."""
    names: list[str]
    """Of the members that are objects, which come first. Empty for a root empty."""
    hidden: list[int]
    states: list[PartValues]
    """For each member, the value of each aspect. A `Member` past the last is one of `outside`."""
    outside: list[str]
    """The names of the other objects that it refers to."""
    placement: Channels
    first_frame: float | None

    @property
    def object_keys(self) -> list[str]:
        return self.keys[: len(self.names)]

    @property
    def data_keys(self) -> list[str]:
        """Those of the data that is copied for itself, and does not come with another."""
        return [key for key in self.keys[len(self.names) :] if "." not in key]

    def members_of(self, entry: Entry) -> dict[str, ID | None]:
        """The members of an instance that has this origin, by key. None for a deleted one."""
        if entry.revision != self.revision:
            marks = {
                datablocks.get(o, datablocks.PART_KEY, {}).get("name", ""): o
                for o in entry.present()
            }
            pairs = zip(self.object_keys, self.names, strict=True)
            return {key: marks[name] for key, name in pairs if name in marks}
        blocks = [*entry.objects, *entry.data()]
        found = dict(zip([*self.object_keys, *self.data_keys], blocks, strict=True))
        return with_inner({k: b if datablocks.exists(b) else None for k, b in found.items()})

    def bound(self, members: dict[str, ID | None]) -> dict[str, PartValues]:
        """The values of each member, with references to `members` in them."""
        blocks = [*map(members.get, self.keys), *map(bpy.data.objects.get, self.outside)]
        states = values.substitute(
            self.states, lambda item: blocks[item.index] if isinstance(item, PartRef) else item
        )
        return dict(zip(self.keys, states, strict=True))


def with_inner(members: dict[str, ID | None]) -> dict[str, ID | None]:
    return members | {
        f"{key}.{attribute}": inner
        for key, block in members.items()
        if block is not None
        for attribute, inner in datablocks.inner_blocks(block)
    }


def of_plan(pool: PoolState, plan: RestorePlan) -> Baseline:
    tops = [*plan.objects, *(source.block for source in plan.data if not source.owner)]
    ids = iter(pool.record.ids_of(tops))
    keys = [str(next(ids)) for _obj in plan.objects]
    latest: dict[ID, str] = {}
    for source in plan.data:
        key = f"{latest[source.owner]}.{source.attribute}" if source.owner else str(next(ids))
        latest[source.block] = key
        keys.append(key)
    outside: dict[ID, int] = {}

    def unlink(item: values.Reference) -> values.Reference:
        if isinstance(item, Object):
            return PartRef(len(plan.states) + outside.setdefault(item, len(outside)))
        return item

    states = [{aspect.name: value for aspect, value in state} for state in plan.states]
    del states[0][TRANSFORM.name]
    for state in states:
        if switch := state.pop(warm.Switch.name, None):
            state[VISIBILITY.name] = dict(zip(HIDE_FLAGS, map(bool, switch), strict=True))
    states = values.substitute(states, unlink)
    return Baseline(
        plan.snapshot.kind,
        plan.revision,
        keys,
        [""] * plan.has_root_empty + plan.names,
        plan.hidden,
        states,
        [obj.name for obj in outside],
        plan.default_transform,
        plan.first_frame,
    )


def number_of(pool: PoolState, plan: RestorePlan) -> int:
    """The number under which the plan is stored. It is stored now, if it has not been."""
    if pool.origin is None or pool.origin[0] is not plan:
        part = replace(plan.snapshot.parts[0], state=vars(of_plan(pool, plan)))
        stored = encoding.encode(replace(plan.snapshot, objects=[None], parts=[part]))
        pool.origin = plan, pool.record.add_origin(stored)
        drop_unused(pool)
    return pool.origin[1]


def drop_unused(pool: PoolState) -> None:
    used = {entry.origin for entry in (*pool.lives.values(), *pool.having(Status.BAKED))}
    pool.record.keep_origins(used | {pool.origin[1]} if pool.origin else used)


def read(pool: PoolState, number: int) -> Baseline:
    what = Message('What the instances of "{}" were spawned from', pool.key)
    (part,) = encoding.decode(pool.record.origin(number), what, "Restore them instead.").parts
    return Baseline(**{field.name: part.state[field.name] for field in fields(Baseline)})


def adopt(pool: PoolState) -> None:
    """Give live instances from an earlier release the pool's snapshot, before that changes."""
    record = pool.record
    entries = [entry for entry in pool.having(Status.LIVE, Status.BAKED) if not entry.origin]
    if not entries:
        return
    # Generate is how a damaged snapshot is mended, so it must get past this.
    with suppress(DamagedError):
        known = record.snapshot(), record.prefab, pool.settings
        clock, empty = bool(record.own_clock), bool(record.root_empty)
        plan = RestorePlan(*known, own_clock=clock, root_empty=empty, upright=record.is_upright)
        members = [*plan.objects, *(source.block for source in plan.data if not source.owner)]
        plan.revision = record.revision if members == record.members else -1
        number = number_of(pool, plan)
        for entry in entries:
            entry.set_origin(number, 0)
