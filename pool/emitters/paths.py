"""Following the splines of a curve."""

import numpy as np
from numpy.typing import NDArray

from ..blender.arrays import product, rotated
from ..blender.curves import Track
from ..storage.points import Floats
from . import rotations
from .rotations import dot, lengths, normalized

# The sine of the slope from which a line counts as a loop.
_STEEP = np.sin(np.radians(70))


class Line:
    """A spline, measured along its length."""

    def __init__(self, track: Track) -> None:
        self.is_closed = bool((track.points[0] == track.points[-1]).all())
        is_new = np.append(True, lengths(np.diff(track.points, axis=0)) > 0)
        self._points, self._tilts = track.points[is_new], track.tilts[is_new]
        steps = np.diff(self._points, axis=0)
        self._distances = np.append(0, np.cumsum(lengths(steps)))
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
        return np.column_stack([np.interp(distances, self._distances, x) for x in values.T])

    def beside(self, distances: Floats, offsets: Floats) -> tuple[Floats, Floats]:
        """The places that far to the right of it, and turns with Z along it and Y up."""
        # Looking as far around as a place is off the line takes that round a corner without a jump.
        reach = np.clip(abs(offsets), self.length / 500, self.length / 8)
        before, here, after = (
            self._at(distances + way * reach, self._points) for way in (-1, 0, 1)
        )
        ahead, rolls = normalized(after - before), self._at(distances, self._tilts[:, None])[:, 0]
        turns = rotations.standing(ahead)
        if self._ups is not None:
            level = rotated(turns, rotations.axis("Y"))
            rolls += _angles(level, self._at(distances, self._ups), ahead)
        turns = product(turns, rotations.about(rotations.AXES["Z"], rolls))
        return here + rotated(turns, rotations.axis("NEG_X")) * offsets[:, None], turns


def _angles(starts: Floats, goals: Floats, hinges: Floats) -> Floats:
    return np.asarray(np.arctan2(dot(np.cross(starts, goals), hinges), dot(starts, goals)))


def follow(
    lines: list[Line], choices: Floats, travelled: Floats, is_reversed: bool, offsets: Floats
) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """The place and turn of each shot, and whether it has reached the end of its line."""
    places, turns = np.empty((len(choices), 3)), np.empty((len(choices), 4))
    is_past = np.zeros(len(choices), bool)
    numbers = (choices * len(lines)).astype(int)
    for number in np.unique(numbers).tolist():
        line, rows = lines[number], numbers == number
        distances = travelled[rows]
        if not line.is_closed:
            is_past[rows] = distances > line.length * (1 + 1e-6)
            distances = np.minimum(distances, line.length)
        distances = line.length - distances if is_reversed else distances
        places[rows], turns[rows] = line.beside(distances, offsets[rows])
    return places, product(turns, np.array([0.0, 0, 1, 0])) if is_reversed else turns, is_past
