"""Ending lives when their delays run out, and working off the queue, as time passes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.types import Scene

from ..blender import context
from ..blender.scene_scan import SceneScan
from ..copies import cache, ties
from ..errors import PoolError
from ..storage.entries import Entry, Status
from . import batch, delays, destroying, endings, hooks, queue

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
    """Run the timer of the interface, if there is work for it."""
    has_work = delays.countdowns or queue.jobs
    if has_work and not bpy.app.background and not bpy.app.timers.is_registered(_on_timer):
        bpy.app.timers.register(_on_timer, first_interval=queue.BUDGET)


def stop() -> None:
    if bpy.app.timers.is_registered(_on_timer):
        bpy.app.timers.unregister(_on_timer)


def _on_timer() -> float | None:
    if not context.is_rendering():
        with _logged():
            end(delays.advance())
        if queue.jobs:
            queue.work()
            context.redraw()
    return queue.BUDGET if queue.jobs else _POLL_SECONDS if delays.countdowns else None


def end_frame_delays(scene: Scene) -> None:
    if _paused or context.is_unobserved or context.is_rendering() or context.is_job_thread():
        return
    # An exporter comes back from the frames that it visits, and holds the objects meanwhile.
    if (delays.frame_deadlines or delays.timed_crowds) and context.is_exporting():
        return
    delays.follow_playback(scene)
    delays.end_members(scene)
    if due := delays.due_by_frame(scene):
        with _logged(), batch.opened():
            try:
                end(due)
            finally:
                # Blender is about to evaluate the frame, which the commit must not do first.
                batch.before_evaluation()


@contextmanager
def _logged() -> Iterator[None]:
    try:
        yield
    except PoolError:
        # There is no caller to tell, and an exception would stop the timer.
        _log.exception("A hook failed when a delay ended")


def end(due: list[Entry]) -> None:
    """Recycle the instances whose delays have run out, but for those that must wait."""
    destroying.notice_deleted(due)
    if entries := _free_to_end([entry for entry in due if entry.status is Status.LIVE]):
        with batch.opened():
            endings.end_lives(entries)
        context.redraw()


def _free_to_end(due: list[Entry]) -> list[Entry]:
    if due and context.is_dragging():
        due = [entry for entry in due if not any(obj.select_get() for obj in entry.present())]
    if not due or batch.in_object_mode():
        return due
    # In other modes objects can only be hidden, which must then be as good as a recycle.
    scan = SceneScan(ties.blocks_of(due))
    return [
        entry
        for entry in due
        # A hook may want to spawn.
        if not hooks.any_for(entry.pool, "on_recycle")
        and ties.is_loose(entry, scan)
        and all(cache.can_hide(obj, scan) for obj in entry.present())
    ]
