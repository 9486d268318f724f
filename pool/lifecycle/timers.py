"""Ending lives when their delays run out: by the timer, by the frame handler, and by `tick`.

A timer or handler that links, unlinks, creates or removes an object makes the next undo crash
Blender. These only hide in place, and the next call moves the instance.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from .. import validate
from ..blender import context, datablocks, events
from ..blender.scene_scan import Survey
from ..copies import children
from ..errors import PoolError
from ..storage import index
from ..storage.entries import Entry, Status
from . import delays, hooks, recycling, requests
from .batch import block, sweep

_POLL_SECONDS = 0.05

_log = logging.getLogger(__name__)
_paused = False


@contextmanager
def visiting_frames(scene: Any) -> Iterator[None]:
    """Let the pool's own code change the frame without ending delays, and come back."""
    global _paused
    frame, subframe = scene.frame_current, scene.frame_subframe
    _paused = True
    try:
        yield
    finally:
        scene.frame_set(frame, subframe=subframe)
        _paused = False


def tick(seconds: float | None = None, *, budget: float = requests.BUDGET) -> None:
    """Let `seconds` pass, or the real time since the last tick, where no timer runs.

    It ends the delays that are due, and spends up to `budget` seconds on queued requests.
    """
    if seconds is not None:
        seconds = validate.amount(seconds, "seconds")
    budget = validate.amount(budget, "budget")
    index.current()
    due = _entries(delays.countdowns.advance(seconds)) + _due_by_frame(context.scene())
    if bpy.app.background and bpy.context.mode == "OBJECT":
        recycling.recycle_entries(due)
    else:
        _hide(due)
    requests.work(budget)


def _entries(keys: list[delays.Key]) -> list[Entry]:
    pools = index.current().by_uid
    entries = []
    for uid, life in keys:
        entry = pools[uid].lives.get(life) if uid in pools else None
        if entry is None:
            delays.forget((uid, life))
        elif entry.status is Status.LIVE:
            entries.append(entry)
    return entries


def _due_by_frame(scene: Any) -> list[Entry]:
    return _entries(
        [
            key
            for key, (frame, scene_uid) in delays.frame_deadlines.items()
            if frame <= scene.frame_current and scene_uid in (None, scene.session_uid)
        ]
    )


def _must_wait(entry: Entry) -> bool:
    # Hiding an object in Edit or Pose Mode strands it there, and a hook may want to spawn.
    return any(obj.mode != "OBJECT" for obj in entry.present()) or (
        bpy.context.mode != "OBJECT" and hooks.any_for(entry.pool.uid, "on_recycle")
    )


def _hide(entries: list[Entry]) -> None:
    lives = {entry: entry.life for entry in entries if not _must_wait(entry)}
    if not lives:
        return
    finished = block.finished
    for entry, life in lives.items():
        try:
            if entry.life == life and entry.status is Status.LIVE and not entry.dropped:
                recycling.end_life(entry, in_place=True)
        except PoolError:
            # There is no caller to tell, and an exception would stop the timer.
            _log.exception("A hook failed when a delay ended")
    known = index.current()
    hidden = [entry for entry in lives if entry.status is Status.HIDDEN and not entry.dropped]
    doomed, _spared = children.sort_out(hidden, Survey(known.owners).children, known)
    for extras in doomed.values():
        children.conceal([obj for obj in extras if obj.mode == "OBJECT"])
    if not bpy.app.background:
        if block.finished != finished and not bpy.app.timers.is_registered(_push_undo):
            bpy.app.timers.register(_push_undo)
        events.emit("changed")


def _push_undo() -> None:
    """A hook has spawned or recycled, which is safe only with an undo step of its own."""
    bpy.ops.ed.undo_push(message="Recycle")


def _on_timer() -> float | None:
    if not context.is_rendering():
        index.current()
        _hide(_entries(delays.countdowns.advance()))
    return _POLL_SECONDS if len(delays.countdowns) else None


@events.listener("scheduled")
def _start_timer() -> None:
    if bpy.app.background or not len(delays.countdowns) or bpy.app.timers.is_registered(_on_timer):
        return
    bpy.app.timers.register(_on_timer, first_interval=_POLL_SECONDS)


@events.listener("shut_down")
def _stop_timers() -> None:
    for timer in (_on_timer, _push_undo):
        if bpy.app.timers.is_registered(timer):
            bpy.app.timers.unregister(timer)


@events.handler("frame_change_pre")
def _on_frame(scene: Any, *_args: object) -> None:
    if delays.frame_deadlines and not _paused and not context.is_rendering():
        _hide(_due_by_frame(scene))


@events.handler("depsgraph_update_post")
def _notice_deletions(_scene: object, graph: Any) -> None:
    """Keep the panel's counts true, so that drawing need not look at any object."""
    if (
        not bpy.app.background
        and graph.id_type_updated("COLLECTION")
        and not context.is_rendering()
    ):
        for pool in index.current().pools.values():
            sweep(pool)


@events.handler("save_pre")
def _release_deleted_parts(*_args: object) -> None:
    """Drop the pointers that would keep parts which the user deleted in the saved file."""
    known = index.current()
    survey = None
    for pool in known.pools.values():
        for entry in (*pool.all_entries(), *pool.lost):
            for position, (obj, users) in enumerate(zip(entry.objects, entry.users, strict=False)):
                if (
                    entry.status is not Status.BUSY
                    and datablocks.exists(obj)
                    and obj.users <= users
                ):
                    survey = survey or Survey(known.owners)
                    if not survey.collections(obj):
                        entry.row["objects"][str(position)] = entry.objects[position] = None
                        del known.owners[id(obj)]
