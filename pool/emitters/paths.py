"""Following the splines of a curve."""

import numpy as np
from numpy.typing import NDArray

from ..storage.points import Floats
from .rotations import lengths, normalized


class Line:
    """A spline, measured along its length."""

    def __init__(self, points: Floats) -> None:
        self.is_closed = bool((points[0] == points[-1]).all())
        self._points = points[np.append(True, lengths(np.diff(points, axis=0)) > 0)]
        self._distances = np.append(0, np.cumsum(lengths(np.diff(self._points, axis=0))))
        self.length = float(self._distances[-1])

    def at(self, distances: Floats) -> Floats:
        if self.is_closed:
            distances = distances % self.length
        return np.column_stack([np.interp(distances, self._distances, x) for x in self._points.T])

    def beside(self, distances: Floats, offsets: Floats) -> tuple[Floats, Floats]:
        """The places that far to the right of it, and its direction there."""
        # Looking as far around as a place is off the line takes that round a corner without a jump.
        reach = np.clip(abs(offsets), self.length / 500, self.length / 8)
        ahead = normalized(self.at(distances + reach) - self.at(distances - reach))
        right = normalized(np.cross(ahead, (0, 0, 1)))
        return self.at(distances) + right * offsets[:, None], ahead


def follow(
    splines: list[Floats], choices: Floats, travelled: Floats, is_reversed: bool, offsets: Floats
) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """The place and direction of each shot, and whether it has reached the end of its spline."""
    places, directions = np.empty((2, len(choices), 3))
    is_past = np.zeros(len(choices), bool)
    numbers = (choices * len(splines)).astype(int)
    for number in np.unique(numbers).tolist():
        line, rows = Line(splines[number]), numbers == number
        distances = travelled[rows]
        if not line.is_closed:
            is_past[rows] = distances > line.length * (1 + 1e-6)
            distances = np.minimum(distances, line.length)
        distances = line.length - distances if is_reversed else distances
        places[rows], directions[rows] = line.beside(distances, offsets[rows])
    return places, -directions if is_reversed else directions, is_past
