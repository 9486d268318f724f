"""Where colliders stand in the way of a herd, on a grid along and across one spline."""

import numpy as np
from numpy.typing import NDArray

from ..geometry import paths
from ..geometry.colliders import Collider
from ..geometry.ground import Ground
from ..geometry.paths import Line
from ..geometry.rows import Floats, Ints
from ..geometry.surfaces import NOTHING, overlapping

Mask = NDArray[np.bool_]

_MAX_CELLS = 1_000_000
# How far a herd leaves its width for what blocks all of that, in spacings.
_DETOUR = 12
# A shot needs this many cells ahead to go one aside, and starts so many cells early.
_RUN_UP, _FORESIGHT = 3, 4


class Obstacles:
    def __init__(self, line: Line, half_width: float, radius: float, is_reversed: bool) -> None:
        """`radius` is how far the origin of a shot stays from a collider."""
        self.line, self._half_width, self._is_reversed = line, half_width, is_reversed
        self._reach = half_width + 2 * _DETOUR * radius
        self._cell = max(radius, np.sqrt(2 * self._reach * line.length / _MAX_CELLS))
        self._radius = radius + self._cell * 0.7
        columns = int(self._reach / self._cell)
        self._offsets = np.arange(-columns, columns + 1) * self._cell
        self._distances = np.arange(int(line.length / self._cell) + 1) * self._cell
        self._middles = self._places(self._distances, np.zeros(len(self._distances)))
        self._blocked = np.zeros((len(self._distances), len(self._offsets)), bool)
        self._aside = np.zeros(self._blocked.shape, np.float32)
        self._walls = np.zeros(0)

    def read(self, colliders: list[Collider], ground: Ground | None) -> None:
        """Mark the cells that the colliders take, and those that lead only into such."""
        self._blocked[:] = False
        for collider in colliders:
            self._mark(collider, ground)
        is_outside = abs(self._offsets) > self._half_width
        shunned, walls = self._dead_ends(self._blocked | is_outside)
        if walls.any():
            shunned, walls = self._dead_ends(self._blocked)
            is_outside = np.zeros_like(is_outside)
        self._walls = self._distances[walls] - self._cell
        early = shunned.copy()
        for count in range(1, _FORESIGHT + 1):
            early |= self._ahead(shunned, count)
        shunned = np.where(early.all(axis=1, keepdims=True), shunned, early)
        self._aside[:] = 0
        rows = np.flatnonzero((shunned & ~is_outside).any(axis=1) & ~shunned.all(axis=1))
        self._aside[rows] = _to_nearest_free(shunned[rows]) * self._cell

    def are_blocked(self, travelled: Floats, offsets: Floats) -> Mask:
        return np.asarray(self._blocked[self._cells(travelled, offsets)])

    def aside(self, travelled: Floats, offsets: Floats) -> Floats:
        """Return how far to the right each place is from a free way, or 0 if it is on one."""
        return np.asarray(self._aside[self._cells(travelled, offsets)])

    def clear_way(self, travelled: Floats, offsets: Floats) -> Floats:
        """Return the distance to a collider that is close ahead of each place, or infinity."""
        found = np.full(len(travelled), np.inf)
        near = np.flatnonzero(self.aside(travelled, offsets))
        for cells in range(_FORESIGHT, 0, -1):
            is_blocked = self.are_blocked(travelled[near] + cells * self._cell, offsets[near])
            found[near[is_blocked]] = (cells - 1) * self._cell
        return found

    def room(self, travelled: Floats) -> Floats:
        """Return the distance to the next place where nothing can pass."""
        walls = np.append(self._walls, np.inf)
        if self.line.is_closed:
            travelled, walls[-1] = travelled % self.line.length, walls[0] + self.line.length
        next_walls = walls[np.searchsorted(walls, travelled - self._cell)]
        return np.asarray(np.maximum(next_walls - travelled, 0))

    def _cells(self, travelled: Floats, offsets: Floats) -> tuple[Ints, Ints]:
        if self.line.is_closed:
            travelled = travelled % self.line.length
        rows, columns = self._blocked.shape
        row = np.clip(np.rint(travelled / self._cell), 0, rows - 1)
        column = np.clip(np.rint(offsets / self._cell) + columns // 2, 0, columns - 1)
        return row.astype(np.intp), column.astype(np.intp)

    def _places(self, travelled: Floats, offsets: Floats) -> Floats:
        numbers = np.zeros(len(travelled), np.intp)
        return paths.follow([self.line], numbers, travelled, offsets, self._is_reversed)[0]

    def _mark(self, collider: Collider, ground: Ground | None) -> None:
        if (pose := collider.now) is None:
            return
        reach = np.array([1, 1, np.inf if ground else 1]) * (self._reach + self._radius)
        rows = overlapping(self._middles - reach, self._middles + reach, pose.box())
        row, column = (a.ravel() for a in np.meshgrid(rows, np.arange(len(self._offsets))))
        places = self._places(self._distances[row], self._offsets[column])
        if ground:
            places[:, 2] = ground.follow(places, np.ones(len(places), np.intp))[0]
        # A ball that just clears the floor.
        places = pose.to_surface(places + np.array([0, 0, 1.05 * self._radius]))
        near = pose.surface.near(places - self._radius, places + self._radius)
        found = pose.surface.nearest(places[near], np.full(len(near), self._radius))[0]
        hit = near[found != NOTHING]
        self._blocked[row[hit], column[hit]] = True

    def _ahead(self, cells: Mask, rows: int) -> Mask:
        found = np.roll(cells, -rows, axis=0)
        if not self.line.is_closed:
            found[-rows:] = False
        return found

    def _dead_ends(self, closed: Mask) -> tuple[Mask, Mask]:
        """Return the cells from which every way leads to a closed one, and the closed rows."""
        found, count = closed.copy(), len(closed)
        walls, is_taken = np.zeros(count, bool), np.asarray(self._blocked.any(axis=1))
        spreads = False
        for step in range(count * (1 + self.line.is_closed) - 2, -1, -1):
            row, after = step % count, (step + 1) % count
            if spreads or is_taken[after]:
                ahead = found[after].copy()
                if not step % _RUN_UP or ahead.sum() > len(ahead) - 3:
                    ahead[1:] &= found[after, :-1]
                    ahead[:-1] &= found[after, 1:]
                walls[after] = found[after].all()
                found[row] |= ahead & ~walls[after]
                spreads = bool((found[row] != closed[row]).any())
        return found, walls


def _to_nearest_free(taken: Mask) -> Ints:
    """Return for each cell how many columns to the right the nearest free one of its row is."""
    columns = np.arange(taken.shape[1])
    far = 2 * len(columns)
    left = np.maximum.accumulate(np.where(taken, -far, columns), axis=1) - columns
    right = np.minimum.accumulate(np.where(taken, far, columns)[:, ::-1], axis=1)[:, ::-1] - columns
    return np.where(-left < right, left, right)
