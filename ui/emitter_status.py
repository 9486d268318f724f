"""What is known of the selected emitters. Finding out reads meshes, so a timer does it."""

from dataclasses import dataclass, field
from itertools import islice

import bpy
from bpy.types import Context, Object

from ..operators.emitter_properties import emitter_of, settings_of
from ..pool.blender.context import redraw
from ..pool.emitters import baking
from ..pool.emitters.baking import cautions
from ..pool.emitters.preview import Previewer, Sketch
from ..pool.errors import PoolError

_MOST_SHOWN = 8


@dataclass
class Status:
    sketch: Sketch | None = None
    problem: str | None = None
    """Why it would be refused, why its bake is outdated, or a caution."""
    previewer: Previewer = field(default_factory=Previewer)


_latest: dict[int, Status] = {}


def of(obj: Object) -> Status | None:
    """The last answer, if there is one. A newer one causes a redraw."""
    if not bpy.app.timers.is_registered(_refresh):
        bpy.app.timers.register(_refresh, first_interval=0.05)
    return _latest.get(obj.session_uid)


def selected(context: Context) -> list[Object]:
    emitters = (obj for obj in context.view_layer.objects.selected if settings_of(obj).pool)
    return list(islice(emitters, _MOST_SHOWN))


def is_paused(context: Context) -> bool:
    """Whether the answers are left as they were."""
    windows = context.window_manager.windows
    return context.mode != "OBJECT" or any(window.screen.is_animation_playing for window in windows)


def _refresh() -> None:
    context = bpy.context
    if is_paused(context):
        return
    shown = filter(None, [context.view_layer.objects.active, *selected(context)])
    objects = {obj.session_uid: obj for obj in shown if settings_of(obj).pool}
    for gone in _latest.keys() - objects.keys():
        del _latest[gone]
    for uid, obj in objects.items():
        status = _latest.setdefault(uid, Status())
        sketch, problem = _examine(obj, status.previewer)
        if sketch is not status.sketch or problem != status.problem:
            status.sketch, status.problem = sketch, problem
            redraw()


def _examine(obj: Object, previewer: Previewer) -> tuple[Sketch | None, str | None]:
    emitter = emitter_of(obj)
    try:
        take = baking.take_of(obj)
        problem = baking.outdated(take, obj, emitter) if take and take.baked else None
        return previewer.sketch(obj, emitter), problem or next(cautions(obj, emitter), None)
    except PoolError as error:
        return None, error.message


def unregister() -> None:
    _latest.clear()
    if bpy.app.timers.is_registered(_refresh):
        bpy.app.timers.unregister(_refresh)
