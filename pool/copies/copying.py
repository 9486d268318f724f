"""Making an instance from a blueprint, and putting one back to it."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import bpy
from bpy.types import Collection, Object

from ..blender import datablocks, rigid, selection
from ..blender.datablocks import MARK
from ..blender.scene_scan import PRIVATE
from ..errors import CannotRestoreError
from ..prefab import warm
from ..prefab.aspects.base import Timed
from ..prefab.restore_plan import Binding, Blueprint, Step
from ..storage import prefab_sync
from ..storage.entries import PoolState, Slot


def create(pool: PoolState, blueprint: Blueprint, count: int = 1) -> Iterator[Slot]:
    """Copy the prefab. Each copy is in no collection and refers to its own members."""
    if not all(map(datablocks.exists, blueprint.snapshot.objects)):
        raise prefab_sync.missing_prefab(pool)
    waiting = deque(_copy_parts(blueprint, count))
    try:
        while waiting:
            slot = _assemble(pool, blueprint, waiting[0])
            waiting.popleft()
            yield slot
    finally:
        datablocks.delete(obj for objects in waiting for obj in objects)


def _assemble(pool: PoolState, blueprint: Blueprint, objects: list[Any]) -> Slot:
    for obj, name in zip(objects, blueprint.names, strict=True):
        obj.pop(prefab_sync.OFFLINE, None)
        obj[MARK] = {"name": name}
    if blueprint.anchored:
        objects.insert(0, bpy.data.objects.new(pool.key, None))
        objects[0][MARK] = {}
    if blueprint.physical:
        rigid.leave(objects)
    twins = dict(zip(blueprint.objects, objects, strict=True))
    data = [
        _mirror(source.block, twins)
        if isinstance(source.block, Collection)
        else _copy(source.block)
        for source in blueprint.data
        if source.owner is None
    ]
    try:
        binding = blueprint.bind(objects, data)
        _run(objects[0], blueprint.unparented, strict=False)
        for member, position in blueprint.linking:
            _run(binding.members[member], binding.steps[member][position], strict=False)
    except BaseException:
        datablocks.delete(data)
        raise
    slot = pool.add(objects, data, blueprint.revision)
    slot.binding = binding
    pool.counters["created"] += 1
    return slot


def _copy_parts(blueprint: Blueprint, count: int) -> list[list[Any]]:
    parts: list[Any] = blueprint.snapshot.objects
    if not blueprint.was_copied:
        selection.forget(parts)
        blueprint.was_copied = True
    if blueprint.selected is None:
        blueprint.selected = [part for part in parts if part.select_get()]
    with selection.suspended(blueprint.selected):
        # Blender sorts each new object in from the end of its list, so name order is the fastest.
        ordered = sorted(parts, key=lambda part: part.name.lower()) if count > 1 else parts
        copies = {part: [_copy(part) for _ in range(count)] for part in ordered}
    return [[copies[part][number] for part in parts] for number in range(count)]


def _copy(block: Any) -> Any:
    copy = block.copy()
    if copy.override_library:
        copy = copy.make_local(clear_liboverride=True)
    if copy.use_fake_user:
        copy.use_fake_user = False
    if copy.asset_data:
        copy.asset_clear()
    return copy


def _mirror(collection: Any, twins: dict[Any, Object]) -> Collection:
    """A collection like the one that a part refers to, with the instance's parts in it."""
    mirror: Any = bpy.data.collections.new(collection.name)
    mirror[PRIVATE] = True
    mirror.instance_offset = collection.instance_offset
    for obj in collection.all_objects:
        mirror.objects.link(twins.get(obj, obj))
    return mirror  # type: ignore[no-any-return]


def restore(slot: Slot, blueprint: Blueprint, parent: Object | None, frame: int) -> None:
    """Put an instance back, all but the root's placement, or raise `CannotRestoreError`.

    An unused copy of the prefab as it is now is as good as a copy gets, whatever remains.
    """
    strict = slot.used or slot.binding is None or slot.binding.blueprint is not blueprint
    try:
        binding = _bind(slot, blueprint)
        members, steps = binding.members, binding.steps
        # First, in case the last life put the root under one of its own parts.
        _run(members[0], _parenting(blueprint, parent), strict=strict)
        if blueprint.restarts and blueprint.first_frame is not None:
            steps = _shifted(binding, frame - blueprint.first_frame)
        for member, own_steps in zip(members, steps, strict=True):
            for step in own_steps:
                if not step[0](member):
                    _repair(member, step, strict=strict)
        if slot.used:
            for index, position in blueprint.timed:
                _check, aspect, value = steps[index][position]
                assert isinstance(aspect, Timed)
                aspect.restart(members[index], value)
    except ReferenceError as error:
        raise CannotRestoreError("one of its members was deleted") from error
    if slot.used and not blueprint.warm and warm.SWITCH in members[0]:
        for obj in slot.objects:
            obj.pop(warm.SWITCH, None)


def _bind(slot: Slot, blueprint: Blueprint) -> Binding:
    if slot.revision != blueprint.revision or not all(map(datablocks.exists, slot.objects)):
        raise CannotRestoreError("its parts are not those of the prefab")
    data = slot.data()
    for block, users in zip(data, slot.users[len(slot.objects) :], strict=True):
        # A restore would change the user's duplicate too, if that shares the data.
        if block is None or block.users > users:
            raise CannotRestoreError("its data was deleted, or has another user")
    if data or slot.binding is None or slot.binding.blueprint is not blueprint:
        expected = sum(source.owner is None for source in blueprint.data)
        if (len(slot.objects), len(data)) != (len(blueprint.objects), expected):
            raise CannotRestoreError("its parts are not those of the prefab")
        slot.binding = blueprint.bind(slot.objects, data)
        if None in slot.binding.members:
            raise CannotRestoreError("its shape keys or nodes were removed")
    return slot.binding


def _parenting(blueprint: Blueprint, parent: Object | None) -> Step:
    step = blueprint.unparented
    if parent is None:
        return step
    value = step.value | {"parent": parent}
    return Step(step.aspect.check(value), step.aspect, value)


def _shifted(binding: Binding, frames: float) -> list[list[Step]]:
    steps = [list(own_steps) for own_steps in binding.steps]
    for member, position in binding.blueprint.timed:
        _check, aspect, value = steps[member][position]
        assert isinstance(aspect, Timed)
        value = aspect.shifted(value, frames)
        steps[member][position] = Step(aspect.check(value), aspect, value)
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
