"""Ending lives."""

from typing import Any

from bpy.types import Object

from ..blender import datablocks
from ..copies import caching
from ..errors import PoolError
from ..storage import index
from ..storage.entries import Entry, Status
from . import delays, hooks
from .batch import block
from .instance import Instance
from .lookout import require_object_mode


def live_entry(target: Any) -> Entry:
    """The entry of a live instance, given as an `Instance` or any of its objects."""
    if isinstance(target, Instance):
        entry = target._entry()
    elif not isinstance(target, Object):
        raise PoolError(
            "{} cannot be recycled. Give an Instance, or an object of one.", repr(target)
        )
    elif not datablocks.exists(target):
        raise PoolError(
            "The object has been deleted. Give the Instance, or another of its objects."
        )
    elif found := index.current().owner(target):
        entry = found
    else:
        raise PoolError(
            '"{}" is not part of a pooled instance. Give one that was spawned.', target.name
        )
    if entry.status is Status.BAKED:
        raise PoolError(
            'This instance of "{}" belongs to a bake. Free the bake instead.', entry.pool.key
        )
    if entry.status is not Status.LIVE:
        raise PoolError(
            'This instance of "{}" is recycled already. Recycle each spawn only once.',
            entry.pool.key,
        )
    return entry


def recycle(
    target: Instance | Object, *, delay: float | None = None, frames: int | None = None
) -> None:
    """Return an instance to its pool: now, after `delay` seconds, or after `frames` frames."""
    recycle_entries([live_entry(target)], delays.Delay.parse(delay, frames, "delay"))


def recycle_entries(entries: list[Entry], delay: delays.Delay | None = None) -> None:
    """Recycle live instances, all of them even if a hook fails."""
    if delay is not None and delay.seconds != 0 and delay.frames != 0:
        for entry in entries:
            delays.schedule(entry, delay)
        return
    require_object_mode("recycle")
    failure = None
    with block:
        # A hook may end a later one of these lives, and even start another in its entry.
        for entry, life in [(entry, entry.life) for entry in entries]:
            try:
                if entry.life == life and entry.status is Status.LIVE and not entry.dropped:
                    end_life(entry)
            except PoolError as error:
                failure = failure or error
    if failure:
        raise failure


def end_life(entry: Entry, *, in_place: bool = False, with_hooks: bool = True) -> None:
    """Make a live instance idle, also if a hook fails. `in_place` is for timers and handlers."""
    delays.cancel(entry)
    try:
        if with_hooks and hooks.any_for(entry.pool.uid, "on_recycle"):
            entry.move(Status.BUSY, entry.life)
            hooks.run(entry, "on_recycle")
    finally:
        if not entry.dropped:
            if in_place:
                caching.hide_in_place(entry.present())
                entry.move(Status.HIDDEN)
            else:
                block.hold(entry)
