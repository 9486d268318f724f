"""The surfaces that walkers stand on, seen from above.

A ray for each placement would take seconds for a herd, so triangles are sorted into grids.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from . import runs
from .rotations import dot, lengths, normalized
from .rows import Floats, Ints
from .surfaces import NOTHING

_POINTS_AT_ONCE = 20_000
# How far outside a triangle a point may be, as a share of the triangle, so that no seam leaks.
_SEAM = 1e-4


class _Grid(NamedTuple):
    """The triangles that are two to four cells across, sorted by the cells that they touch."""

    size: float
    cells: Ints
    triangles: Ints


class Ground:
    def __init__(self, meshes: Sequence[Floats]) -> None:
        """Each mesh is the corners of its triangles, in the world."""
        corners = np.concatenate([np.zeros((0, 3, 3)), *map(_right_side_up, meshes)])
        normals = normalized(_areas(corners))
        is_level = abs(normals[:, 2]) > 1e-3
        corners, normals = corners[is_level], normals[is_level]
        self._is_underside = normals[:, 2] < 0
        self._normals = normals * np.sign(normals[:, 2:])
        self._origins = corners[:, 0]
        self._to_weights = np.linalg.inv(corners[:, 1:, :2] - corners[:, :1, :2])
        low, high = corners[..., :2].min(axis=1), corners[..., :2].max(axis=1)
        self._box = low.min(axis=0, initial=np.inf), high.max(axis=0, initial=-np.inf)
        self._grids = list(self._sorted(low, high)) if len(corners) else []

    def normals(self, triangles: Ints) -> Floats:
        return self._normals[triangles]

    def follow(self, points: Floats, counts: Ints) -> tuple[Floats, Ints]:
        """Return the height and the triangle, or `NOTHING`, at each point of some paths.

        A path starts on the surface nearest to its own height, and then keeps to that nearest to
        the last one. `counts` has the number of points of each.
        """
        rows, found = self._beneath(points)
        choices = np.bincount(rows, minlength=len(points))
        firsts = runs.firsts_of(choices)
        triangles, heights = np.full(len(points), NOTHING), points[:, 2].astype(float)
        triangles[rows], heights[rows] = found, self._heights(points[rows], found)
        ages, several = runs.positions(counts), np.flatnonzero(choices > 1)
        several = several[np.argsort(ages[several], kind="stable")]
        for own in np.split(several, np.flatnonzero(np.diff(ages[several])) + 1):
            if len(own):
                last = points[own].astype(float)
                if ages[own[0]]:
                    last = np.column_stack([points[own - 1, :2], heights[own - 1]])
                among = found[runs.spans(firsts[own], choices[own])]
                triangles[own] = self._choose(points[own], last, among, choices[own])
                heights[own] = self._heights(points[own], triangles[own])
        return heights, triangles

    def _choose(self, points: Floats, last: Floats, among: Ints, counts: Ints) -> Ints:
        """Return for each point the one of its triangles that a walker at `last` steps on."""
        owner = np.repeat(np.arange(len(points)), counts)
        points, last = points[owner], last[owner]
        rise, step = self._heights(points, among) - last[:, 2], lengths((points - last)[:, :2])
        # A ramp that comes up through the floor is climbed, though the floor goes on beneath it.
        emerges = (self._heights(last, among) - last[:, 2] <= 1e-3 * step) & (rise > 0)
        cost = np.where(emerges & (rise <= step), -rise, abs(rise))
        order = np.lexsort((cost, self._is_underside[among], owner))
        return among[order[runs.firsts_of(counts)]]

    def _heights(self, points: Floats, triangles: Ints) -> Floats:
        origins, normals = self._origins[triangles], self._normals[triangles]
        fall = dot(points[:, :2] - origins[:, :2], normals[:, :2]) / normals[:, 2]
        return np.asarray(origins[:, 2] - fall)

    def _beneath(self, points: Floats) -> tuple[Ints, Ints]:
        """Return each pair of a point and a triangle straight above or below it, by point."""
        found = [np.zeros((2, 0), np.intp)]
        for start in range(0, len(points), _POINTS_AT_ONCE):
            some = points[start : start + _POINTS_AT_ONCE, :2].astype(float)
            for grid in self._grids:
                cells = _number(self._cells(some, grid.size))
                firsts = np.searchsorted(grid.cells, cells)
                counts = np.searchsorted(grid.cells, cells, "right") - firsts
                rows = np.repeat(np.arange(len(some)), counts)
                triangles = grid.triangles[runs.spans(firsts, counts)]
                x, y = (some[rows] - self._origins[triangles, :2]).T
                (a, b), (c, d) = self._to_weights[triangles].transpose(1, 2, 0)
                u, v = x * a + y * c, x * b + y * d
                is_inside = (u >= -_SEAM) & (v >= -_SEAM) & (u + v <= 1 + _SEAM)
                found.append(np.array([start + rows[is_inside], triangles[is_inside]]))
        rows, triangles = np.concatenate(found, axis=1)
        order = np.argsort(rows, kind="stable")
        return rows[order], triangles[order]

    def _cells(self, points: Floats, size: float) -> Ints:
        low, high = self._box
        return np.asarray((np.clip(points, low, high) - low) / size, np.int64)

    def _sorted(self, low: Floats, high: Floats) -> Iterator[_Grid]:
        smallest = (self._box[1] - self._box[0]).max() / 2**20
        levels = np.floor(np.log2(np.maximum((high - low).max(axis=1), smallest)))
        for level in np.unique(levels).tolist():
            own, size = np.flatnonzero(levels == level), 2.0 ** (level - 1)
            first = self._cells(low[own], size)
            shapes = self._cells(high[own], size) - first + 1
            counts = shapes.prod(axis=1)
            steps = np.divmod(runs.positions(counts), np.repeat(shapes[:, 1], counts))
            cells = _number(np.repeat(first, counts, axis=0) + np.column_stack(steps))
            order = np.argsort(cells)
            yield _Grid(size, cells[order], np.repeat(own, counts)[order])


def _number(cells: Ints) -> Ints:
    return np.asarray(cells[:, 0] << 24 | cells[:, 1])


def _areas(corners: Floats) -> Floats:
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def _right_side_up(corners: Floats) -> Floats:
    """Return a mesh wound so that the room beneath it is its inside, even if it is flipped."""
    depths = corners[..., 2].mean(axis=1) - corners[..., 2].min() + 1
    return corners if _areas(corners)[:, 2] @ depths >= 0 else corners[:, ::-1]
