"""Working off queued requests in the interface, where a timer must not create objects."""

import bpy
from bpy.types import Context, Event, Operator

from ..pool.blender.context import is_rendering, redraw
from ..pool.errors import Message
from ..pool.lifecycle import handlers, queue
from . import messages
from .base import Result

# Looking around is harmless. Any other event could start an undo in the middle of the work.
_PASSED = frozenset(
    "MOUSEMOVE INBETWEEN_MOUSEMOVE MIDDLEMOUSE WHEELUPMOUSE WHEELDOWNMOUSE TRACKPADPAN "
    "TRACKPADZOOM NDOF_MOTION".split()
)


class PREFAB_POOL_OT_work_queue(Operator):
    bl_idname = "prefab_pool.work_queue"
    bl_label = "Spawn Queued Instances"
    bl_description = "Work off the spawns and prewarms that scripts have queued"
    bl_options = {"UNDO", "INTERNAL"}

    def invoke(self, context: Context, _event: Event) -> Result:
        self._timer = context.window_manager.event_timer_add(0.02, window=context.window)
        self._most = 1
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> Result:
        if event.type == "ESC":
            queue.cancel_all()
        elif event.type == "TIMER" and not is_rendering():
            queue.work()
            redraw()
        if not queue.jobs or context.mode != "OBJECT":
            self.cancel(context)
            _start_soon()
            # Also after Esc, so that what was made gets its undo step.
            return {"FINISHED"}
        self._most = max(self._most, len(queue.jobs))
        done = 1 - (len(queue.jobs) - queue.jobs[0].progress) / self._most
        context.workspace.status_text_set(
            messages.label(Message("Spawning: {}. Esc to cancel", f"{done:.0%}"))
        )
        return {"PASS_THROUGH"} if event.type in _PASSED else {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        context.window_manager.event_timer_remove(self._timer)
        context.workspace.status_text_set(None)


def _start() -> float | None:
    """Invoke the operator once nothing else is modal and the user is in Object Mode."""
    context = bpy.context
    windows = context.window_manager.windows
    if not queue.jobs or not windows:
        return None
    if context.mode != "OBJECT" or any(window.modal_operators for window in windows):
        return 0.1
    with context.temp_override(window=windows[0]):
        bpy.ops.prefab_pool.work_queue("INVOKE_DEFAULT", True)  # type: ignore[attr-defined]
    return None


def _start_soon() -> None:
    if not bpy.app.background and not bpy.app.timers.is_registered(_start):
        bpy.app.timers.register(_start)


def _read_file() -> None:
    handlers.open_file()


def register() -> None:
    """Take up the open file's delays. While Blender starts, its data is out of reach."""
    queue.on_submit.append(_start_soon)
    if isinstance(bpy.data, bpy.types.BlendData):
        _read_file()
    else:
        handlers.watch_files()
        bpy.app.timers.register(_read_file)


def unregister() -> None:
    queue.on_submit.remove(_start_soon)
    for timer in (_start, _read_file):
        if bpy.app.timers.is_registered(timer):
            bpy.app.timers.unregister(timer)


classes = (PREFAB_POOL_OT_work_queue,)
