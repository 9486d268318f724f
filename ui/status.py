"""What the active object is a prefab of. Finding out scans the scene, so a timer does it."""

import bpy
from bpy.types import Object

from ..pool.blender.context import redraw
from ..pool.editor.overview import PrefabStatus, examine

_latest: dict[int, PrefabStatus] = {}


def of(obj: Object) -> PrefabStatus | None:
    """The last answer for the active object, if there is one. A newer one causes a redraw."""
    found = _latest.get(obj.session_uid)
    if not bpy.app.timers.is_registered(_refresh):
        bpy.app.timers.register(_refresh, first_interval=0.3 if found else 0)
    return found


def _refresh() -> None:
    context = bpy.context
    obj = context.view_layer.objects.active
    playing = any(window.screen.is_animation_playing for window in context.window_manager.windows)
    if obj is None or (playing and obj.session_uid in _latest):
        return
    answer = {obj.session_uid: examine(obj)}
    if answer != _latest:
        _latest.clear()
        _latest.update(answer)
        redraw()


def unregister() -> None:
    _latest.clear()
    if bpy.app.timers.is_registered(_refresh):
        bpy.app.timers.unregister(_refresh)
