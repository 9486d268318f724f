"""The flights and hits of the selected emitters, drawn over the 3D viewport."""

from typing import cast

import bpy
import gpu
import numpy as np
from gpu.types import GPUShader
from gpu_extras.batch import batch_for_shader
from numpy.typing import NDArray

from . import emitter_status

_FLIGHT, _HIT = (0.2, 0.8, 1.0, 0.7), (1.0, 0.25, 0.1, 1.0)
# Of the distance from which the view looks, so that marks can be seen at any zoom.
_MARK_SIZE = 0.008
_handles: list[object] = []


def _draw() -> None:
    context = bpy.context
    if not context.space_data.overlay.show_overlays or emitter_status.is_paused(context):
        return
    size = _MARK_SIZE * context.region_data.view_distance
    for obj in emitter_status.selected(context):
        if (status := emitter_status.of(obj)) and (sketch := status.sketch):
            _lines(sketch.lines, _FLIGHT, 1.5)
            _lines(sketch.marks(size), _HIT, 2.5)


def _lines(points: NDArray[np.floating], color: tuple[float, ...], width: float) -> None:
    if not len(points):
        return
    shader = cast(GPUShader, gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR"))
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])  # type: ignore[index]
    shader.uniform_float("lineWidth", width * bpy.context.preferences.system.ui_scale)
    shader.uniform_float("color", color)
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_test_set("LESS_EQUAL")
    lines = batch_for_shader(shader, "LINES", {"pos": np.ascontiguousarray(points, np.float32)})
    lines.draw(shader)
    gpu.state.depth_test_set("NONE")
    gpu.state.blend_set("NONE")


def register() -> None:
    _handles.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
