"""What the pool reads from Blender's context."""

from typing import Any

import bpy


def scene() -> Any:
    return bpy.context.scene


def view_layer() -> Any:
    return bpy.context.view_layer


def is_rendering() -> bool:
    """Whether a render runs beside the interface. Timers fire even then."""
    app: Any = bpy.app
    return not app.background and app.is_job_running("RENDER")
