"""Ending lives when their delays run out, from a timer or a frame handler.

A timer or handler that links, unlinks, creates or removes an object makes the next undo crash
Blender. These only hide in place, and the next call moves the instance.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.types import Scene

from ..blender import context
from ..errors import PoolError
from ..storage.entries import Entry
from . import batch, delays, destroying, endings, hooks

_POLL_SECONDS = 0.05

_log = logging.getLogger(__name__)
_paused = False


@contextmanager
def visiting_frames(scene: Scene) -> Iterator[None]:
    """Let the pool's own code change the frame without ending delays, and come back."""
    global _paused
    frame, subframe = scene.frame_current, scene.frame_subframe
    try:
        _paused = True
        yield
    finally:
        _paused = False
        with context.unobserved():
            scene.frame_set(frame, subframe=subframe)


def schedule(entry: Entry, delay: delays.Delay) -> None:
    delays.schedule(entry, delay)
    start()


def start() -> None:
    if delays.countdowns and not bpy.app.background and not bpy.app.timers.is_registered(_on_timer):
        bpy.app.timers.register(_on_timer, first_interval=_POLL_SECONDS)


def stop() -> None:
    for timer in (_on_timer, _push_undo):
        if bpy.app.timers.is_registered(timer):
            bpy.app.timers.unregister(timer)


def _on_timer() -> float | None:
    if not context.is_rendering():
        end_in_place(delays.advance())
    return _POLL_SECONDS if delays.countdowns else None


def end_frame_delays(scene: Scene) -> None:
    if not (_paused or context.is_unobserved or context.is_rendering()):
        delays.end_members(scene)
        if due := delays.due_by_frame(scene):
            end_in_place(due)


def _must_wait(entry: Entry) -> bool:
    # Hiding an object in Edit or Pose Mode strands it there, and a hook may want to spawn.
    return any(obj.mode != "OBJECT" for obj in entry.present()) or (
        bpy.context.mode != "OBJECT" and hooks.any_for(entry.pool, "on_recycle")
    )


def end_in_place(due: list[Entry]) -> None:
    destroying.notice_deleted(due)
    entries, ended = [entry for entry in due if not _must_wait(entry)], batch.ended
    try:
        endings.end_lives(entries)
    except PoolError:
        # There is no caller to tell, and an exception would stop the timer.
        _log.exception("A hook failed when a delay ended")
    finally:
        with context.unobserved():
            batch.hide(entries)
    if entries and not bpy.app.background:
        if batch.ended != ended:
            push_undo_soon()
        context.redraw()


def push_undo_soon() -> None:
    """Objects were moved outside an operator, which is safe only with an undo step of its own."""
    if not bpy.app.background and not bpy.app.timers.is_registered(_push_undo):
        bpy.app.timers.register(_push_undo)


def _push_undo() -> None:
    bpy.ops.ed.undo_push(message="Prefab Pool")
