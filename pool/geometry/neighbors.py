"""Which points are near each other, and keeping them apart. For scatters and herds alike."""

import numpy as np
from mathutils.kdtree import KDTree
from numpy.typing import NDArray

from . import runs
from .rotations import dot, lengths
from .rows import Floats, Ints

_ROW = 1 << 31


def pairs(points: Floats, reach: float) -> tuple[Ints, Ints]:
    """Return the two rows of each pair of points that are nearer than `reach`, each pair once."""
    if len(points) < 2:
        return np.zeros(0, np.intp), np.zeros(0, np.intp)
    # A grid across the two widest directions, as what is scattered lies on surfaces.
    low, high = points.min(axis=0), points.max(axis=0)
    size = max(reach, float((high - low).max()) / 2**30)
    x, y = ((points - low)[:, np.argsort(high - low)[-2:]] / size).astype(np.int64).T
    order = np.argsort(cells := x * _ROW + y, kind="stable")
    cells, rows = cells[order], np.arange(len(points))
    # The rest of its own cell with the next one, and the three beside those in the next row.
    firsts = np.concatenate([rows + 1, np.searchsorted(cells, cells + (_ROW - 1))])
    counts = np.searchsorted(cells, np.concatenate([cells + 1, cells + (_ROW + 1)]), "right")
    counts -= firsts
    first, second = np.repeat(np.tile(order, 2), counts), order[runs.spans(firsts, counts)]
    ways = points.take(second, axis=0) - points.take(first, axis=0)
    is_near = dot(ways, ways) < reach**2
    return first[is_near], second[is_near]


def spaced(points: Floats, spacing: float, fixed: int = 0) -> NDArray[np.bool_]:
    """Return which points stay, if each gives way to an earlier one that stays within `spacing`.

    More points at the end change nothing for the others. The first `fixed` all stay.
    """
    early, late = np.sort(pairs(points, spacing), axis=0)
    early, late = early[late >= fixed], late[late >= fixed]
    stays = np.ones(len(points), bool)
    while len(late):
        is_sure = np.bincount(late, minlength=len(points)) == 0
        stays[late[is_sure[early]]] = False
        is_open = stays[early] & stays[late]
        early, late = early[is_open], late[is_open]
    return stays


def thinned(points: Floats, spacing: float) -> Ints:
    """Return the rows that `spaced` keeps, also of points so dense that all pairs are too many."""
    kept, done = np.zeros(0, np.intp), 0
    while done < len(points):
        rows = np.append(kept, np.arange(done, min(done + max(len(kept), 256), len(points))))
        kept, done = rows[spaced(points[rows], spacing, len(kept))], int(rows[-1]) + 1
    return kept


class Occupied:
    """Places to keep clear of. Unlike for `pairs`, any number of them may be near each other."""

    def __init__(self, points: Floats) -> None:
        # A search would visit every one of a pile.
        firsts = np.unique(points @ np.sqrt([2, 3, 5]), return_index=True)[1]
        # The tree has 32 bits.
        self._middle = points.mean(axis=0) if len(points) else np.zeros(3)
        self._is_empty = not len(points)
        self._tree = KDTree(len(firsts))
        for point in (points[firsts] - self._middle).tolist():
            self._tree.insert(point, 0)
        self._tree.balance()

    def are_clear(self, points: Floats, spacing: float) -> NDArray[np.bool_]:
        """Return which points are at least `spacing` from all of the places."""
        if self._is_empty:
            return np.ones(len(points), bool)
        nearest = map(self._tree.find, (points - self._middle).tolist())
        return np.array([found[2] for found in nearest]) >= spacing


def apart(points: Floats, near: tuple[Ints, Ints], spacing: float, gives: Floats) -> Floats:
    """Return the shift of each point that takes those of the pairs `near` out of each other's way.

    Two points share the work in the ratio of their `gives`, and one with 0 stays.
    """
    first, second = near
    ways = points.take(second, axis=0) - points.take(first, axis=0)
    distances = lengths(ways)
    close = np.flatnonzero(distances < spacing)
    first, second, ways, distances = first[close], second[close], ways[close], distances[close]
    shared = np.maximum(distances * (gives[first] + gives[second]), 1e-12)
    pushes = ways * ((spacing - distances) / shared)[:, None]
    shifts = [summed(second, p, len(points)) - summed(first, p, len(points)) for p in pushes.T]
    return np.asarray(np.column_stack(shifts) * gives[:, None])


def summed(rows: Ints, values: Floats, count: int) -> Floats:
    """Return for each of `count` rows the sum of its values."""
    return np.bincount(rows, values, count).astype(float, copy=False)
