"""Ending lives."""

from typing import Any

from bpy.types import Object

from ..blender import datablocks
from ..copies import caching
from ..errors import PoolError
from ..storage import index
from ..storage.entries import Slot, State
from . import delays, hooks
from .batch import block
from .instance import Instance
from .lookout import require_object_mode


def live_slot(target: Any) -> Slot:
    """The slot of a live instance, given as an `Instance` or any of its objects."""
    if isinstance(target, Instance):
        slot = target._slot()
    elif not isinstance(target, Object):
        raise PoolError(f"{target!r} cannot be recycled. Give an Instance, or an object of one.")
    elif not datablocks.exists(target):
        raise PoolError(
            "The object has been deleted. Give the Instance, or another of its objects."
        )
    elif found := index.current().owner(target):
        slot = found
    else:
        raise PoolError(
            f'"{target.name}" is not part of a pooled instance. Give one that was spawned.'
        )
    if slot.state is State.BAKED:
        raise PoolError(
            f'This instance of "{slot.pool.key}" belongs to a bake. Free the bake instead.'
        )
    if slot.state is not State.LIVE:
        raise PoolError(
            f'This instance of "{slot.pool.key}" is recycled already. Recycle each spawn only once.'
        )
    return slot


def recycle(
    target: Instance | Object, *, delay: float | None = None, frames: int | None = None
) -> None:
    """Return an instance to its pool: now, after `delay` seconds, or after `frames` frames."""
    recycle_slots([live_slot(target)], delays.Delay.parse(delay, frames, "delay"))


def recycle_slots(slots: list[Slot], delay: delays.Delay | None = None) -> None:
    """Recycle live instances, all of them even if a hook fails."""
    if delay is not None and delay.seconds != 0 and delay.frames != 0:
        for slot in slots:
            delays.schedule(slot, delay)
        return
    require_object_mode("recycle")
    failure = None
    with block:
        # A hook may end a later one of these lives, and even start another in its slot.
        for slot, life in [(slot, slot.life) for slot in slots]:
            try:
                if slot.life == life and slot.state is State.LIVE and not slot.dropped:
                    end_life(slot)
            except PoolError as error:
                failure = failure or error
    if failure:
        raise failure


def end_life(slot: Slot, *, in_place: bool = False, with_hooks: bool = True) -> None:
    """Make a live instance idle, also if a hook fails. `in_place` is for timers and handlers."""
    delays.cancel(slot)
    try:
        if with_hooks and hooks.any_for(slot.pool.uid, "on_recycle"):
            slot.move(State.BUSY, slot.life)
            hooks.run(slot, "on_recycle")
    finally:
        if not slot.dropped:
            if in_place:
                caching.hide_in_place(slot.present())
                slot.move(State.HIDDEN)
            else:
                block.hold(slot)
