"""What the active object is a prefab of. Finding out scans the scene, so a timer does it."""

from dataclasses import dataclass
from typing import Any

import bpy

from ..operators.base import redraw
from ..pool.blender import datablocks, events
from ..pool.errors import PoolError
from ..pool.lifecycle import offline
from ..pool.storage.prefab_sync import OFFLINE


@dataclass(frozen=True)
class Status:
    prefab: str | None = None
    kind: str = ""
    parts: int = 0
    has_offline_data: bool = False
    changed: bool = False
    error: str | None = None


_latest: dict[int, Status] = {}


def of(obj: Any) -> Status | None:
    """The last answer for the active object, if there is one. A newer one causes a redraw."""
    found = _latest.get(obj.session_uid)
    if not bpy.app.timers.is_registered(_refresh):
        bpy.app.timers.register(_refresh, first_interval=0.3 if found else 0)
    return found


def examine(obj: Any) -> Status:
    prefab = offline.prefab_of(obj)
    if prefab is None:
        return Status()
    try:
        shot = offline.snapshot_of(prefab)
        assert shot is not None
        changed = offline.has_changed(prefab, shot)
    except PoolError as error:
        return Status(prefab.name, error=error.message)
    return Status(prefab.name, shot.kind, len(shot.parts), datablocks.has(prefab, OFFLINE), changed)


def _refresh() -> None:
    context: Any = bpy.context
    obj = context.view_layer.objects.active
    playing = any(window.screen.is_animation_playing for window in context.window_manager.windows)
    if obj is None or (playing and obj.session_uid in _latest):
        return
    answer = {obj.session_uid: examine(obj)}
    if answer != _latest:
        _latest.clear()
        _latest.update(answer)
        redraw()


events.listener("changed")(redraw)


def unregister() -> None:
    _latest.clear()
    if bpy.app.timers.is_registered(_refresh):
        bpy.app.timers.unregister(_refresh)
