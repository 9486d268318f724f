"""The splines of a curve, as Blender evaluates them, and places along them."""

from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Curve, Depsgraph, Object, Spline
from numpy.typing import NDArray

from . import rotations
from .rotations import dot, lengths, normalized, product, rotated
from .rows import Floats, Ints

# The sine of the slope from which a line counts as a loop.
_STEEP = np.sin(np.radians(70))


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


class Line:
    """A spline, measured along its length."""

    def __init__(self, track: Track) -> None:
        self.is_closed = bool((track.points[0] == track.points[-1]).all())
        is_new = np.append(True, lengths(np.diff(track.points, axis=0)) > 0)
        self._points, self._tilts = track.points[is_new], track.tilts[is_new]
        steps = np.diff(self._points, axis=0)
        self._distances = np.concatenate([[0], np.cumsum(lengths(steps))], dtype=float)
        self.length = float(self._distances[-1])
        aheads = normalized(steps)
        self._ups = self._carried(aheads) if (abs(aheads[:, 2]) > _STEEP).any() else None

    def _carried(self, aheads: Floats) -> Floats:
        """Where up is at each point, if it is taken along without twisting, as through a loop."""
        aheads = np.vstack([aheads, aheads[0 if self.is_closed else -1]])
        level = rotated(rotations.standing(aheads), rotations.axis("Y"))
        bends = rotations.towards(aheads[:-1], aheads[1:], np.pi)[0]
        rolls = np.cumsum([0, *_angles(level[1:], rotated(bends, level[:-1]), aheads[1:])])
        if self.is_closed:
            rolls -= ((rolls[-1] + np.pi) % (2 * np.pi) - np.pi) * self._distances / self.length
        return rotated(rotations.about(aheads, rolls), level)

    def _at(self, distances: Floats, values: Floats) -> Floats:
        if self.is_closed:
            distances = distances % self.length
        # One search for all columns.
        steps = np.interp(distances, self._distances, np.arange(len(values)))
        rows = np.minimum(steps.astype(np.intp), len(values) - 2)
        before, after = values.take(rows, axis=0), values.take(rows + 1, axis=0)
        return np.asarray(before + (after - before) * (steps - rows)[:, None])

    def beside(self, distances: Floats, offsets: Floats) -> tuple[Floats, Floats]:
        """The places that far to the right of it, and turns with Z along it and Y up."""
        # Looking as far around as a place is off the line takes that round a corner without a jump.
        reach = np.clip(abs(offsets), self.length / 500, self.length / 8)
        before, here, after = (
            self._at(distances + way * reach, self._points) for way in (-1, 0, 1)
        )
        turns = rotations.standing(ahead := normalized(after - before))
        if self._ups is not None or self._tilts.any():
            rolls = self._at(distances, self._tilts[:, None])[:, 0]
            if self._ups is not None:
                level = rotated(turns, rotations.axis("Y"))
                rolls += _angles(level, self._at(distances, self._ups), ahead)
            turns = product(turns, rotations.about(rotations.AXES["Z"], rolls))
        return here + rotated(turns, rotations.axis("NEG_X")) * offsets[:, None], turns


def _angles(starts: Floats, goals: Floats, hinges: Floats) -> Floats:
    return np.asarray(np.arctan2(dot(np.cross(starts, goals), hinges), dot(starts, goals)))


def follow(
    lines: list[Line], numbers: Ints, travelled: Floats, offsets: Floats, is_reversed: bool
) -> tuple[Floats, Floats]:
    """Return the place and turn of each shot on the line of its number. An open line ends it."""
    places, turns = np.empty((len(numbers), 3)), np.empty((len(numbers), 4))
    for number in np.flatnonzero(np.bincount(numbers)).tolist():
        line, rows = lines[number], numbers == number if lines[1:] else slice(None)
        distances = travelled[rows] if line.is_closed else np.minimum(travelled[rows], line.length)
        distances = line.length - distances if is_reversed else distances
        places[rows], turns[rows] = line.beside(distances, offsets[rows])
    return places, product(turns, np.array([0.0, 0, 1, 0])) if is_reversed else turns


_SETTINGS = "order_u", "use_endpoint_u", "use_bezier_u", "use_cyclic_u", "resolution_u"
# Enough that something which follows the curve shows no corners.
_MIN_RESOLUTION = 48
