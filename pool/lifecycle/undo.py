"""Undo for changes that no operator makes: those of timers, handlers and scripts.

Blender's undo assumes that the file is as the last step left it, and keeps each data-block that
two steps share. After a change with no step of its own, such a block can point at freed ones. So
the next undo or redo reads the whole step, as it does when Global Undo is off.

A step also holds the addresses that data-blocks had. If Blender reads a changed node group into the
freed address of a group that it uses, it takes that pointer for one to itself, and crashes or
clears it. So steps are read whole too once they may hold a freed address of a shared group.

That is what makes a change safe. In the interface a loop of changes also gets one step, so that
Ctrl+Z takes back the loop and no more.
"""

import inspect
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import Literal, cast

import bpy
from bpy.types import Context, Operator, Preferences, Scene, Window

from ..blender import context, datablocks, nodes

_POLL_SECONDS = 0.05
# A push costs by the size of the file. While a loop runs, pushes get this share of the time.
_SHARE = 0.02
# A loop has ended when it has rested for this many of its own steps.
_REST = 3
# After an undo a loop that goes on waits this long, so that the next Ctrl+Z gets further back.
_SECONDS_AFTER_UNDO = 3.0


class PREFAB_POOL_OT_undo_step(Operator):
    """Does nothing. Only an operator can push a step that takes the place of its last one."""

    bl_idname = "prefab_pool.undo_step"
    bl_label = "Spawn and Recycle"
    bl_description = "Keep what a script has spawned and recycled as one undo step"
    bl_options = {"UNDO_GROUPED", "INTERNAL"}

    def execute(self, _context: Context) -> set[Literal["FINISHED"]]:  # type: ignore[override]
        return {"FINISHED"}


@dataclass
class _History:
    is_behind: bool = False
    """Whether the file has changes that the last undo step may lack."""
    has_moved: bool = False
    """Whether any step may hold freed addresses. It lasts as long as the file is open."""
    has_moved_for_redo: bool = False
    """The same for the steps that were undone."""
    groups: frozenset[int] = frozenset()
    """During an undo: the shared groups before it."""
    witness: Scene | None = None
    """While an undo reads the whole step: a reference that dies if it does."""
    edits: int = 0
    """How many calls wait for a step."""
    seen: int = 0
    """How many of those the timer has seen, the last at `seen_at`."""
    seen_at: float = 0.0
    ends_at: float = 0.0
    """When the loop counts as ended, unless it goes on."""
    next_push: float = 0.0
    undone_at: float = -math.inf


_history = _History()


def note_change() -> None:
    """Make the next undo safe, for a change that needs no step, such as the end of a delay."""
    _history.is_behind = True


def note_edit() -> None:
    """Make the next undo safe, and give the change a step unless the caller gets one."""
    _history.is_behind = True
    if not bpy.app.background and not any(map(_ends_in_a_step, _frames())):
        _history.edits += 1
        if not bpy.app.timers.is_registered(_push_when_due):
            bpy.app.timers.register(_push_when_due)


def note_operator_finished() -> None:
    """Note the step that Blender is about to push, as it does unless Python called the operator."""
    *_inner, outermost = _frames()
    if _has_undo(outermost):
        _history.is_behind, _history.edits = False, 0


@contextmanager
def in_a_field() -> Iterator[None]:
    """Give a change no step, as Blender pushes one for the field of a panel that makes it."""
    edits = _history.edits
    try:
        yield
    finally:
        _history.edits = edits


def _frames() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame:
        yield frame
        frame = frame.f_back


def _ends_in_a_step(frame: FrameType) -> bool:
    """Return whether it is that of an operator with undo, or of a script in the Text Editor."""
    return _has_undo(frame) or (frame.f_back is None and frame.f_code.co_name == "<module>")


def _has_undo(frame: FrameType) -> bool:
    code = frame.f_code
    if code.co_name not in ("execute", "invoke", "modal") or not code.co_argcount:
        return False
    owner = type(frame.f_locals.get(code.co_varnames[0]))
    options = getattr(owner, "bl_options", ()) if issubclass(owner, Operator) else ()
    return "UNDO" in options or "UNDO_GROUPED" in options


def _push_when_due() -> float | None:
    history, now = _history, time.monotonic()
    windows = context.windows()
    if not (history.edits and windows):
        return None
    if history.edits != history.seen:
        history.ends_at = now + _REST * max(now - history.seen_at, _POLL_SECONDS)
        history.seen, history.seen_at = history.edits, now
    is_busy = bpy.context.mode != "OBJECT" or context.is_rendering() or context.is_dragging()
    due = max(min(history.next_push, history.ends_at), history.undone_at + _SECONDS_AFTER_UNDO)
    if is_busy or now < due:
        return _POLL_SECONDS
    _push(windows[0])
    history.next_push = now + (time.monotonic() - now) / _SHARE
    history.is_behind, history.edits, history.seen = False, 0, 0
    return None


def _push(window: Window) -> None:
    # Here and not in `register`, which scripts need not call.
    if not PREFAB_POOL_OT_undo_step.is_registered:
        bpy.utils.register_class(PREFAB_POOL_OT_undo_step)
    with bpy.context.temp_override(window=window):
        bpy.ops.prefab_pool.undo_step("EXEC_DEFAULT", True)  # type: ignore[attr-defined]


def _shared_groups() -> frozenset[int]:
    return frozenset(tree.as_pointer() for tree in nodes.shared_groups())


@contextmanager
def deleting() -> Iterator[None]:
    """Make later undos safe if the block deletes a shared node group."""
    before = _shared_groups()
    try:
        yield
    finally:
        _history.has_moved |= not before <= _shared_groups()


def before_undo(*, is_redo: bool) -> None:
    _history.edits = _history.seen = 0
    _history.groups = _shared_groups()
    has_moved = _history.has_moved or (is_redo and _history.has_moved_for_redo)
    if (_history.is_behind or has_moved) and _preferences().edit.use_global_undo:
        _history.witness = context.scene()
        _set_global_undo(False)


def after_undo() -> None:
    _history.undone_at = time.monotonic()
    groups = _shared_groups()
    _history.has_moved_for_redo |= not _history.groups <= groups
    # One that comes back, as after a purge, has a new address.
    _history.has_moved |= not groups <= _history.groups
    if _history.witness is not None:
        _set_global_undo(True)
        # A step of Edit Mode or of a text reads no file.
        if not datablocks.exists(_history.witness):
            _history.is_behind, _history.has_moved = False, True
        _history.witness = None


def _preferences() -> Preferences:
    return cast(Preferences, bpy.context.preferences)


def _set_global_undo(value: bool) -> None:
    preferences = _preferences()
    was_dirty = preferences.is_dirty
    preferences.edit.use_global_undo = value
    preferences.is_dirty = was_dirty


def forget() -> None:
    """Start afresh, as a new file does."""
    _history.is_behind = _history.has_moved = _history.has_moved_for_redo = False
    _history.edits = _history.seen = 0


def stop() -> None:
    if bpy.app.timers.is_registered(_push_when_due):
        bpy.app.timers.unregister(_push_when_due)
    if PREFAB_POOL_OT_undo_step.is_registered:
        bpy.utils.unregister_class(PREFAB_POOL_OT_undo_step)
