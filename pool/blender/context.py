"""What the pool reads from Blender's context, and evaluating the scene."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import bpy
from bpy.types import Area, Scene, ViewLayer

is_unobserved = False
"""True while the add-on's own code evaluates the scene, which its handlers then ignore."""


def scene() -> Scene:
    return cast(Scene, bpy.context.scene)


def view_layer() -> ViewLayer:
    return cast(ViewLayer, bpy.context.view_layer)


def is_rendering() -> bool:
    """Whether a render runs beside the interface. Timers fire even then."""
    app: Any = bpy.app
    return not app.background and app.is_job_running("RENDER")


@contextmanager
def unobserved() -> Iterator[None]:
    global is_unobserved
    before = is_unobserved
    try:
        is_unobserved = True
        yield
    finally:
        is_unobserved = before


def evaluate() -> None:
    """Bring the scene up to date, unless that is under way."""
    if not is_unobserved:
        with unobserved():
            view_layer().update()


def views() -> list[Area]:
    windows = [window for manager in bpy.data.window_managers for window in manager.windows]
    return [area for window in windows for area in window.screen.areas if area.type == "VIEW_3D"]


def redraw() -> None:
    for area in views():
        area.tag_redraw()
