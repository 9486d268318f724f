"""Curves as the points that Blender evaluates them to."""

from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Curve, Depsgraph, Object, Spline
from numpy.typing import NDArray

_SETTINGS = "order_u", "use_endpoint_u", "use_bezier_u", "use_cyclic_u", "resolution_u"
# Enough that something which follows the curve shows no corners.
_MIN_RESOLUTION = 48


class Track(NamedTuple):
    points: NDArray[np.float64]
    """In world space. A closed one ends with its first point."""
    tilts: NDArray[np.float64]
    """For each point, the right-handed angle about the direction."""


def tracks(obj: Object, depsgraph: Depsgraph) -> list[Track]:
    """One for each spline."""
    evaluated, found = obj.evaluated_get(depsgraph), []
    matrix, data = np.array(evaluated.matrix_world), bpy.data
    try:
        # The object's own mesh has its bevel and filling, so each spline is evaluated bare.
        with data.temp_data() as scratch:  # type: ignore[attr-defined]
            for spline in evaluated.to_curve(depsgraph, apply_modifiers=True).splines:
                bare = scratch.curves.new("Spline", "CURVE")
                _copy(spline, bare)
                mesh = scratch.objects.new("Spline", bare).to_mesh()
                points = np.empty((len(mesh.vertices) if mesh else 0, 3), np.float32)
                if len(points) > 1:
                    mesh.vertices.foreach_get("co", points.ravel())
                    points = np.vstack([points, points[: spline.use_cyclic_u]])
                    tilts = _tilts(spline, len(points)) * (
                        -1 if obj.matrix_world.is_negative else 1
                    )
                    found.append(Track(points @ matrix[:3, :3].T + matrix[:3, 3], tilts))
    finally:
        evaluated.to_curve_clear()
    return found


def _tilts(spline: Spline, count: int) -> NDArray[np.float64]:
    controls: Any = spline.bezier_points if spline.type == "BEZIER" else spline.points
    tilts = [point.tilt for point in controls]
    tilts += tilts[: spline.use_cyclic_u]
    return np.asarray(np.interp(np.linspace(0, len(tilts) - 1, count), range(len(tilts)), tilts))


def _copy(spline: Spline, curve: Curve) -> None:
    curve.dimensions = "3D"
    twin = curve.splines.new(spline.type)
    is_bezier = spline.type == "BEZIER"
    pair: list[Any] = [s.bezier_points if is_bezier else s.points for s in (spline, twin)]
    source, target = pair
    target.add(max(len(source) - 1, 0))
    numbers = np.empty(len(source) * (3 if is_bezier else 4), np.float32)
    for name in ("co", "handle_left", "handle_right") if is_bezier else ("co",):
        source.foreach_get(name, numbers)
        target.foreach_set(name, numbers)
    for name in _SETTINGS:
        setattr(twin, name, getattr(spline, name))
    twin.resolution_u = max(twin.resolution_u, _MIN_RESOLUTION)
