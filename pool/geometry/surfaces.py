"""Rays against triangles. NumPy sorts out those that cannot hit, and a BVH tree casts the rest."""

from functools import cached_property
from itertools import product
from typing import cast

import numpy as np
from mathutils.bvhtree import BVHTree
from numpy.typing import NDArray

from .rotations import lengths, normalized
from .rows import Floats, Ints

_CELLS = 32
NOTHING = -1


def overlapping(low: Floats, high: Floats, box: Floats) -> Ints:
    """Which of the boxes from `low` to `high` touch `box`."""
    touch = (high >= box[0]) & (low <= box[1])
    return np.flatnonzero(touch[:, 0] & touch[:, 1] & touch[:, 2])


class Surface:
    def __init__(self, vertices: Floats, triangles: Ints) -> None:
        self.vertices, self.triangles = vertices, triangles
        self.box = np.array([vertices.min(axis=0), vertices.max(axis=0)])

    def corners(self, triangles: Ints) -> Floats:
        return self.vertices[self.triangles[triangles]]

    def normals(self, triangles: Ints) -> Floats:
        return self._normals[triangles]

    def near(self, low: Floats, high: Floats) -> Ints:
        """Those of some boxes that may hold a piece of a triangle."""
        rows = overlapping(low, high, self.box)
        if not len(rows):
            return rows
        ends = self._cell(low[rows]).T, self._cell(high[rows]).T + 1
        held = sum(
            (-1) ** (3 - x - y - z) * self._summed[ends[x][0], ends[y][1], ends[z][2]]
            for x, y, z in product((0, 1), repeat=3)
        )
        return np.asarray(rows[held > 0])

    def cast(self, starts: Floats, ends: Floats, beyond: float) -> Ints:
        """The first triangle on each way, or `NOTHING`."""
        ways, ray_cast = ends - starts, self._tree.ray_cast
        found = map(ray_cast, starts.tolist(), ways.tolist(), (lengths(ways) + beyond).tolist())
        return np.array([NOTHING if hit[2] is None else hit[2] for hit in found], np.intp)

    def nearest(self, points: Floats, reach: Floats) -> tuple[Ints, Floats]:
        """The nearest triangle within reach of each point or `NOTHING`, and the place on it."""
        found = list(map(self._tree.find_nearest, points.tolist(), reach.tolist()))
        triangles = np.array([NOTHING if hit[2] is None else hit[2] for hit in found], np.intp)
        places = [(0, 0, 0) if hit[0] is None else hit[0][:] for hit in found]
        return triangles, np.reshape(places, (-1, 3))

    @cached_property
    def _tree(self) -> BVHTree:
        vertices, triangles = self.vertices.tolist(), self.triangles.tolist()
        return cast(BVHTree, BVHTree.FromPolygons(vertices, triangles, all_triangles=True))

    @cached_property
    def _normals(self) -> Floats:
        a, b, c = np.moveaxis(self.vertices[self.triangles], 1, 0)
        return normalized(np.cross(b - a, c - a))

    def _cell(self, points: Floats) -> Ints:
        size = np.maximum(self.box[1] - self.box[0], 1e-9)
        return np.asarray(np.clip((points - self.box[0]) * (_CELLS / size), 0, _CELLS - 1), np.intp)

    @cached_property
    def _summed(self) -> NDArray[np.int64]:
        """For each corner of a grid, how many cells below it a triangle's box touches."""
        corners = self.vertices[self.triangles]
        ends = self._cell(corners.min(axis=1)).T, self._cell(corners.max(axis=1)).T + 1
        steps = np.zeros((_CELLS + 1,) * 3, np.int64)
        for x, y, z in product((0, 1), repeat=3):
            np.add.at(steps, (ends[x][0], ends[y][1], ends[z][2]), (-1) ** (x + y + z))
        touched = steps.cumsum(0).cumsum(1).cumsum(2)[:-1, :-1, :-1] > 0
        return np.pad(touched.cumsum(0).cumsum(1).cumsum(2), (1, 0))
