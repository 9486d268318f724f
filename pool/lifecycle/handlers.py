"""Blender's handlers. Each calls its steps in the order written here."""

import atexit
import traceback
from collections.abc import Callable
from functools import partial

import bpy
from bpy.types import Depsgraph, Scene

from ..blender import context, rigid, scene_scan
from ..copies import children
from ..storage import index
from ..storage.entries import Status
from . import batch, delays, destroying, hooks, queue, timers, undo

_resumed: index.Index | None = None
_last_scene = 0


def open_file() -> index.Index:
    """The pools of the open file. Each call of the API starts here, and restores the handlers."""
    global _resumed
    watch_files()
    known = index.current()
    if known is not _resumed:
        _resumed = known
        delays.resume()
        timers.start()
    if _switch(_WITH_POOLS, on=bool(known)) and known:
        timers.end_frame_delays(context.scene())
    return known


def watch_files() -> None:
    if _switch(_ALWAYS, on=True):
        atexit.unregister(shut_down)
        # Some builds of the bpy module crash at exit while a handler or timer is left.
        atexit.register(shut_down)
        # This is the first use, or a script has cleared the lists and an undo may have gone unseen.
        if batch.pending.is_open:
            batch.pending.index_is_stale = True
        else:
            _before_reading()


def shut_down() -> None:
    if _before_reading in bpy.app.handlers.load_pre:
        delays.store_remaining()
    timers.stop()
    undo.stop()
    queue.cancel_all()
    hooks.remove_all()
    _before_reading()
    _switch(_ALWAYS + _WITH_POOLS, on=False)
    atexit.unregister(shut_down)


def _before_reading(*_args: object) -> None:
    batch.pending.forget()
    index.forget()


def _after_reading(*_args: object) -> None:
    _before_reading()
    open_file()


def _before_undo(*_args: object) -> None:
    _before_reading()
    undo.before_undo(is_redo=False)


def _before_redo(*_args: object) -> None:
    _before_reading()
    undo.before_undo(is_redo=True)


def _after_undo(*_args: object) -> None:
    undo.after_undo()
    _after_reading()


def _after_loading(*_args: object) -> None:
    index.loads += 1
    undo.forget()
    queue.cancel_all()
    delays.countdowns.clear()
    _after_reading()


def _is_new(scene: Scene) -> bool:
    """Whether the last handler was called for another scene."""
    global _last_scene
    before, _last_scene = _last_scene, scene.session_uid
    return before != _last_scene


def _before_frame(scene: Scene, *_args: object) -> None:
    if (
        _is_new(scene)
        and (batch.pending.is_open or delays.frame_deadlines)
        and not context.is_job_thread()
    ):
        # In a switch of scene, Blender 4.2 crashes if its graph is built twice without this.
        context.evaluate([scene])
    batch.before_evaluation()
    timers.end_frame_delays(scene)
    rigid.has_played |= scene.rigidbody_world is not None


def _after_evaluation(_scene: Scene, graph: Depsgraph) -> None:
    if graph.id_type_updated("COLLECTION") and not (
        context.is_unobserved or context.is_rendering()
    ):
        with context.unobserved():
            destroying.finish_deletions(index.current().pools().values())


def _before_saving(*_args: object) -> None:
    batch.before_evaluation()
    delays.store_remaining()
    _release_deleted_parts()


def _release_deleted_parts() -> None:
    """Drop the pointers that would keep parts which the user deleted in the saved file."""
    known, placed = index.current(), scene_scan.placed_objects()
    pools = known.pools().values()
    placed.update(*(cache.objects for cache in {pool.record.cache for pool in pools} if cache))
    gone = {
        entry: parts
        for entry in set(known.owners.values())
        if entry.status not in (Status.BUSY, Status.MODEL)
        and (parts := [obj for obj in entry.present() if obj not in placed])
    }
    hanging = scene_scan.children_of(obj for parts in gone.values() for obj in parts)
    with context.unobserved():
        children.detach([obj for obj in hanging if obj in placed])
    for entry, parts in gone.items():
        entry.pool.forget_parts(entry, parts)


Handlers = list[tuple[list[Callable[..., None]], Callable[..., None]]]


def _table(**functions: Callable[..., None]) -> Handlers:
    lists = bpy.app.handlers
    return [(getattr(lists, name), lists.persistent(f)) for name, f in functions.items()]


_ALWAYS = _table(
    undo_pre=_before_undo,
    redo_pre=_before_redo,
    **dict.fromkeys(("undo_post", "redo_post"), _after_undo),
    load_pre=_before_reading,
    load_post_fail=_after_reading,
    load_post=_after_loading,
)
# Installed only while the file has pools.
_WITH_POOLS = _table(
    **dict.fromkeys(("depsgraph_update_pre", "render_init"), batch.before_evaluation),
    frame_change_pre=_before_frame,
    depsgraph_update_post=_after_evaluation,
    save_pre=_before_saving,
)


def _switch(handlers: Handlers, *, on: bool) -> bool:
    """Install or remove handlers, and say whether that changed anything."""
    wrong = [pair for pair in handlers if (pair[1] in pair[0]) is not on]
    for installed, function in wrong:
        if on and _is_running(installed):
            # Blender counts its way through the list, and would call the running one again.
            installed += [function, partial(_put_first, installed, function)]
        elif on:
            # First, so that the user's own handlers find the pools up to date.
            installed.insert(0, function)
        else:
            installed.remove(function)
    return bool(wrong)


def _is_running(installed: list[Callable[..., None]]) -> bool:
    """Whether the caller is one of those handlers."""
    running = {frame.f_code for frame, _line in traceback.walk_stack(None)}
    inner = (getattr(handler, "func", handler) for handler in installed)
    return any(getattr(f, "__code__", None) in running for f in inner)


def _put_first(
    installed: list[Callable[..., None]], function: Callable[..., None], *_args: object
) -> None:
    """Runs once, when the handlers before it have."""
    others = [f for f in installed if getattr(f, "func", None) is not _put_first]
    installed[:] = sorted(others, key=lambda handler: handler is not function)
