"""Making an instance from a plan, and putting one back to it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import Any

import bpy
from bpy.types import ID, Collection, Object

from ..blender import context, datablocks, rigid, selection
from ..blender.datablocks import PART_KEY, SWITCH, Block
from ..errors import CannotRestoreError
from ..prefab import clips
from ..prefab.aspects import ANIMATION
from ..prefab.aspects.base import Timed
from ..prefab.clips import Mode, Playback
from ..prefab.encoding import OFFLINE
from ..prefab.restore_plan import Binding, RestorePlan, Step
from ..storage.entries import Entry, PoolState
from . import cache, plans


def create(pool: PoolState, plan: RestorePlan, count: int = 1) -> Iterator[Entry]:
    """Copy the prefab. Each copy is in no collection and refers to its own members."""
    parts = datablocks.existing(plan.snapshot.objects)
    if len(parts) < len(plan.names):
        raise plans.missing_prefab(pool)
    loose: list[ID] = []
    try:
        for objects in _copy_parts(plan, parts, count, loose):
            yield _assemble(pool, plan, objects, loose)
    except BaseException:
        unowned = [block for block in loose if id(block) not in pool.owners]
        datablocks.delete([], unowned)
        raise


def _assemble(pool: PoolState, plan: RestorePlan, objects: list[Object], loose: list[ID]) -> Entry:
    for obj, name in zip(objects, plan.names, strict=True):
        obj.pop(OFFLINE, None)
        obj[PART_KEY] = {"name": name}
    if plan.has_root_empty:
        objects.insert(0, bpy.data.objects.new(pool.key, None))
        loose.append(objects[0])
        objects[0][PART_KEY] = {}
    twins = dict(zip(plan.objects, objects, strict=True))
    data = [
        _mirror(source.block, twins, loose)
        if isinstance(source.block, Collection)
        else _copy(source.block, loose)
        for source in plan.data
        if source.owner is None
    ]
    binding = plan.bind(objects, data)
    _run(objects[0], plan.unparented, strict=False)
    for member, position in plan.linking:
        _run(binding.blocks[member], binding.steps[member][position], strict=False)
    entry = pool.add(objects, data)
    entry.binding = binding
    pool.counters["created"] += 1
    return entry


def _copy_parts(
    plan: RestorePlan, parts: list[Object], count: int, loose: list[ID]
) -> list[list[Object]]:
    if not plan.was_copied:
        selection.forget(parts)
        plan.was_copied = True
    if plan.selected is None:
        plan.selected = [part for part in parts if part.select_get()]
        plan.worlds = rigid.memberships(parts)
    # To an undo, a part that was deselected and copied has changed.
    rigid.note_changed_in(plan.worlds)
    with selection.suspended(plan.selected):
        # Blender sorts each new object in from the end of its list, so name order is the fastest.
        ordered = sorted(parts, key=lambda part: part.name.lower()) if count > 1 else parts
        copies = {part: [_copy(part, loose) for _ in range(count)] for part in ordered}
    # Blender puts a copy into the rigid-body worlds of its original.
    for part, collections in plan.worlds.items():
        for collection, copy in product(collections, copies[part]):
            cache.unlink(copy, collection)
    return [[copies[part][number] for part in parts] for number in range(count)]


def _copy(block: Block, loose: list[ID]) -> Block:
    loose.append(copy := datablocks.plain_copy(block))
    return copy


def _mirror(collection: Collection, twins: dict[Object, Object], loose: list[ID]) -> Collection:
    """A collection like the one that a part refers to, with the instance's parts in it."""
    loose.append(mirror := datablocks.private_collection(collection.name))
    mirror.instance_offset = collection.instance_offset
    for obj in collection.all_objects:
        mirror.objects.link(twins.get(obj, obj))
    return mirror


def part_name(obj: Object) -> str:
    """The name that the prefab's part had when `obj` was copied from it. Empty for a root empty."""
    return str(datablocks.get(obj, PART_KEY, {}).get("name", ""))


def restore(
    entry: Entry,
    plan: RestorePlan,
    parent: Object | None,
    playback: Playback | None = None,
    dropped: list[ID] | None = None,
) -> None:
    """Put an instance back, all but the root's placement, or raise `CannotRestoreError`.

    An unused copy of the prefab as it is now is as good as a copy gets, whatever remains.
    `dropped` receives the data-blocks that the instance had in place of the prefab's.
    """
    is_first = entry.binding is None
    strict = entry.used or entry.binding is None or entry.binding.plan is not plan
    try:
        binding = _bind(entry, plan)
        blocks, steps = binding.blocks, binding.steps
        # First, in case the last life put the root under one of its own parts.
        _run(blocks[0], _parenting(plan, parent), strict=strict)
        if playback is None and (plan.restarts or plan.is_still) and plan.first_frame is not None:
            start = clips.FAR if plan.is_still else context.scene().frame_current
            playback = Playback(None, start, Mode.SHIFTED)
        if playback:
            steps = _playing(binding, playback)
        for member, own_steps in zip(blocks, steps, strict=True):
            for step in own_steps:
                if not step[0](member):
                    if dropped is not None and entry.used:
                        dropped += step.aspect.blocks_used(member)
                    _repair(member, step, strict=strict)
        if entry.used:
            for index, position in plan.timed:
                _check, aspect, value = steps[index][position]
                assert isinstance(aspect, Timed)
                aspect.restart(blocks[index], value)
    except ReferenceError as error:
        raise CannotRestoreError("one of its members was deleted") from error
    if is_first and entry.data_users and not entry.object_data:
        # An earlier release pointed at all of it.
        entry.set_data(entry.data())
    entry.set_playback(playback)
    if entry.used and not plan.warm and SWITCH in blocks[0]:
        for obj in entry.objects:
            obj.pop(SWITCH, None)


def _bind(entry: Entry, plan: RestorePlan) -> Binding:
    if entry.revision != plan.revision or not all(map(datablocks.exists, entry.objects)):
        raise CannotRestoreError("its parts are not those of the prefab")
    data = entry.data()
    for block, users in zip(data, entry.data_users, strict=True):
        # A restore would change the user's duplicate too, if that shares the data.
        if block is None or block.users > users:
            raise CannotRestoreError("its data was deleted, or has another user")
    if data or entry.binding is None or entry.binding.plan is not plan:
        expected = sum(source.owner is None for source in plan.data)
        if (len(entry.objects), len(data)) != (len(plan.objects), expected):
            raise CannotRestoreError("its parts are not those of the prefab")
        entry.binding = plan.bind(entry.objects, datablocks.existing(data))
        if None in entry.binding.blocks:
            raise CannotRestoreError("its shape keys or nodes were removed")
    return entry.binding


def _parenting(plan: RestorePlan, parent: Object | None) -> Step:
    step = plan.unparented
    if parent is None:
        return step
    value = step.value | {"parent": parent}
    return Step(step.aspect.check(value), step.aspect, value)


def _playing(binding: Binding, playback: Playback) -> list[list[Step]]:
    plan, (key, start, mode) = binding.plan, playback
    steps = [list(own_steps) for own_steps in binding.steps]
    played = () if mode is Mode.SHIFTED else clips.of(plan, key).values
    for member, position in plan.timed if plan.first_frame is not None else ():
        _check, aspect, value = steps[member][position]
        assert isinstance(aspect, Timed)
        if aspect is not ANIMATION or member not in played:
            value = aspect.shifted(value, start - (plan.first_frame or 0))
            steps[member][position] = Step(aspect.check(value), aspect, value)
    for member in played:
        value = clips.of(plan, key).played(member, start, mode)
        step = Step(ANIMATION.check(value), ANIMATION, value)
        steps[member] = [step if old.aspect is ANIMATION else old for old in steps[member]]
    return steps


def _run(member: Any, step: Step, *, strict: bool) -> None:
    if not step.check(member):
        _repair(member, step, strict=strict)


def _repair(member: Any, step: Step, *, strict: bool) -> None:
    if not strict:
        with suppress(CannotRestoreError):
            _repair(member, step, strict=True)
        return
    # Twice, because one setting can reset or limit another.
    for _attempt in range(2):
        step.aspect.restore(member, step.value)
        if step.check(member):
            return
    raise CannotRestoreError(f'the {step.aspect.name} of "{member.name}" cannot be put back')
