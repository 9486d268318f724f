"""Working off queued requests in the interface, where a timer must not create objects."""

from typing import Any

import bpy
from bpy.types import Operator

from ..pool.blender import context as active
from ..pool.blender import events
from ..pool.errors import Message
from ..pool.lifecycle import requests
from ..pool.storage import index
from . import messages
from .base import redraw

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

    def invoke(self, context: Any, _event: Any) -> set[Any]:
        self._timer = context.window_manager.event_timer_add(0.02, window=context.window)
        self._most = 1
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[Any]:
        if event.type == "ESC":
            requests.cancel_all()
        elif event.type == "TIMER" and not active.is_rendering():
            requests.work(requests.BUDGET)
            redraw()
        if not requests.queue or context.mode != "OBJECT":
            self.cancel(context)
            _start_soon()
            # Also after Esc, so that what was made gets its undo step.
            return {"FINISHED"}
        self._most = max(self._most, len(requests.queue))
        done = 1 - (len(requests.queue) - requests.queue[0].progress) / self._most
        context.workspace.status_text_set(
            messages.label(Message("Spawning: {}. Esc to cancel", f"{done:.0%}"))
        )
        return {"PASS_THROUGH"} if event.type in _PASSED else {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        context.window_manager.event_timer_remove(self._timer)
        context.workspace.status_text_set(None)


def _start() -> float | None:
    """Invoke the operator once nothing else is modal and the user is in Object Mode."""
    context: Any = bpy.context
    windows = context.window_manager.windows
    if not requests.queue or not windows:
        return None
    if context.mode != "OBJECT" or any(window.modal_operators for window in windows):
        return 0.1
    with context.temp_override(window=windows[0]):
        bpy.ops.prefab_pool.work_queue("INVOKE_DEFAULT", True)  # type: ignore[attr-defined]
    return None


@events.listener("queued")
def _start_soon() -> None:
    registered = PREFAB_POOL_OT_work_queue.is_registered
    if registered and not bpy.app.background and not bpy.app.timers.is_registered(_start):
        bpy.app.timers.register(_start)


def _read_file() -> None:
    index.current()


def register() -> None:
    """Take up the open file's delays. While Blender starts, its data is out of reach."""
    if isinstance(bpy.data, bpy.types.BlendData):
        _read_file()
    else:
        events.install(pools=False)
        bpy.app.timers.register(_read_file)


@events.listener("shut_down")
def _stop() -> None:
    for timer in (_start, _read_file):
        if bpy.app.timers.is_registered(timer):
            bpy.app.timers.unregister(timer)


classes = (PREFAB_POOL_OT_work_queue,)
