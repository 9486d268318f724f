"""What is known of the active object and pool. Finding out scans the scene, so a timer does it."""

import bpy
from bpy.types import Object

from ..operators import base
from ..operators.emitter_properties import settings_of
from ..operators.properties import active_key
from ..pool.blender.context import redraw
from ..pool.editor.overview import PrefabStatus, examine

_latest: dict[int, PrefabStatus] = {}
_warnings: list[str] = []


def of(obj: Object) -> PrefabStatus | None:
    """The last answer for the active object, if there is one. A newer one causes a redraw."""
    found = _latest.get(obj.session_uid)
    if not bpy.app.timers.is_registered(_refresh):
        bpy.app.timers.register(_refresh, first_interval=0.3 if found else 0)
    return found


def render_warnings() -> list[str]:
    """Likewise, for the active pool and those that the active emitter fires."""
    if not bpy.app.timers.is_registered(_refresh_warnings):
        bpy.app.timers.register(_refresh_warnings, first_interval=0.3)
    return _warnings


def _refresh_warnings() -> None:
    keys = [active_key(bpy.context)]
    if obj := bpy.context.view_layer.objects.active:
        emitter = settings_of(obj)
        keys += [emitter.pool, *(event.pool for event in emitter.events)]
    found = base.render_warnings(keys)
    if found != _warnings:
        _warnings[:] = found
        redraw()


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
    _warnings.clear()
    for timer in filter(bpy.app.timers.is_registered, (_refresh, _refresh_warnings)):
        bpy.app.timers.unregister(timer)
