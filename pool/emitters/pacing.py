"""How far along their path shots are, and how far to its side."""

import numpy as np

from ..geometry import paths
from ..geometry.paths import Line
from ..geometry.rows import Floats, Ints
from ..timeline import recording
from .scene_inputs import Scenery
from .settings import Emitter
from .variation import Shots

BRAKING_SECONDS = 1.0


class Pacer:
    """Moves each shot at its own speed in its own lane, whatever the others do."""

    def __init__(self, emitter: Emitter, shots: Shots, scenery: Scenery) -> None:
        count = len(shots.frames)
        self.travelled, self.offset = np.zeros(count), (shots.side - 0.5) * emitter.path_width
        self.swerve = np.zeros(count)
        """The angle to the left between the way that each goes and its path."""
        self._emitter, self._shots, self._scenery = emitter, shots, scenery
        self._fps = recording.fps_of(scenery.scene)
        self._start, self._line = np.zeros(count), np.zeros(count, np.intp)
        self._lines: list[Line] = []

    def places(self, rows: Ints) -> tuple[Floats, Floats]:
        """Return where those shots are, and their turns with Z along the path and Y up."""
        return self._at(rows, self.travelled[rows], self.offset[rows])

    def are_past(self, rows: Ints) -> Ints:
        """Return those of the shots that have passed the end of their path."""
        return rows[self.travelled[rows] > self._ends(rows) * (1 + 1e-6)]

    def begin(self, frame: int, rows: Ints, new: Ints) -> None:
        """Read the path on a frame, and put those of the shots that are `new` at their starts."""
        self._lines = self._scenery.splines_on(frame)
        lengths = np.array([line.length for line in self._lines])
        choices = self._shots.spline[new]
        if self._emitter.emit_from == "PATH":
            self._line[new] = np.searchsorted(np.cumsum(lengths), choices * lengths.sum())
            self._start[new] = self._shots.along[new] * lengths[self._line[new]]
        else:
            self._line[new] = choices * len(lengths)
        self._line[rows] = np.minimum(self._line[rows], len(lengths) - 1)
        self.travelled[new] = self._start[new]

    def advance(self, frame: int, rows: Ints, _left: Floats) -> None:
        """Bring those shots to a frame, of which each has the share `left` still to go."""
        origins, speed = self._shots.origins, abs(self._shots.speed[rows])
        ages = frame - origins.frame[rows] + origins.lead[rows]
        found = self._start[rows] + ages / self._fps * speed
        if self._emitter.at_end == "STOP":
            ends = self._ends(rows)
            braking = np.clip(ends - self._start[rows], 1e-9, speed * BRAKING_SECONDS / 2 + 1e-9)
            done = np.clip((found - ends + braking) / (2 * braking), 0, 1)
            found = np.where(done > 0, ends - braking * (1 - done) ** 2, found)
        self.travelled[rows] = found

    def _ends(self, rows: Ints) -> Floats:
        ends = [np.inf if line.is_closed else line.length for line in self._lines]
        return np.array(ends)[self._line[rows]]

    def _at(self, rows: Ints, travelled: Floats, offset: Floats) -> tuple[Floats, Floats]:
        is_reversed = self._emitter.speed < 0
        return paths.follow(self._lines, self._line[rows], travelled, offset, is_reversed)
