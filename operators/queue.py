"""Showing the progress of queued requests in the status bar, where Esc cancels them."""

import bpy
from bpy.types import Context, Event, Operator

from ..pool.errors import Message
from ..pool.lifecycle import handlers, queue
from . import messages
from .base import Result

# Shorter work is done before anyone could read about it.
_SECONDS_UNSHOWN = 0.2


class PREFAB_POOL_OT_show_queue(Operator):
    bl_idname = "prefab_pool.show_queue"
    bl_label = "Spawn Queued Instances"
    bl_description = "Show the progress of the spawns and prewarms that scripts have queued"
    bl_options = {"INTERNAL"}

    def invoke(self, context: Context, _event: Event) -> Result:
        self._timer = context.window_manager.event_timer_add(0.1, window=context.window)
        self._most = 1
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> Result:
        if event.type == "ESC":
            queue.cancel_all()
        if not queue.jobs:
            self.cancel(context)
            return {"CANCELLED", "PASS_THROUGH"}
        self._most = max(self._most, len(queue.jobs))
        done = 1 - (len(queue.jobs) - queue.jobs[0].progress) / self._most
        context.workspace.status_text_set(
            messages.label(Message("Spawning: {}. Esc to cancel", f"{done:.0%}"))
        )
        return {"PASS_THROUGH"}

    def cancel(self, context: Context) -> None:
        context.window_manager.event_timer_remove(self._timer)
        context.workspace.status_text_set(None)


def _show() -> float | None:
    """Invoke the operator, once nothing else is modal."""
    windows = bpy.context.window_manager.windows
    if not queue.jobs or not windows:
        return None
    if any(window.modal_operators for window in windows):
        return _SECONDS_UNSHOWN
    with bpy.context.temp_override(window=windows[0]):
        bpy.ops.prefab_pool.show_queue("INVOKE_DEFAULT")  # type: ignore[attr-defined]
    return None


def _show_soon() -> None:
    if not bpy.app.background and not bpy.app.timers.is_registered(_show):
        bpy.app.timers.register(_show, first_interval=_SECONDS_UNSHOWN)


def _read_file() -> None:
    handlers.open_file()


def register() -> None:
    """Take up the open file's delays. While Blender starts, its data is out of reach."""
    queue.on_submit.append(_show_soon)
    if isinstance(bpy.data, bpy.types.BlendData):
        _read_file()
    else:
        handlers.watch_files()
        bpy.app.timers.register(_read_file)


def unregister() -> None:
    queue.on_submit.remove(_show_soon)
    for timer in (_show, _read_file):
        if bpy.app.timers.is_registered(timer):
            bpy.app.timers.unregister(timer)


classes = (PREFAB_POOL_OT_show_queue,)
