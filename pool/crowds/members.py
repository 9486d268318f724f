"""Finding, filling and freeing the rows of a crowd.

The id of a member is the number of its spawn and the `id` attribute of its point. That attribute
is the row until the user deletes or sorts points, so finding a member rarely needs a table.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import PoolError, StaleInstanceError
from ..geometry.rows import Ints, as_array
from ..storage import index, points
from ..storage.crowd_record import CrowdRecord
from ..storage.points import Column
from . import drawing

Ids = NDArray[np.int64]

MAX_MEMBERS = 5_000_000

_POINT_BITS = 23
_OF_A_CLIP = (points.BEFORE, points.AFTER)


def require_room(count: int) -> None:
    if count > MAX_MEMBERS:
        message = "The crowd would have {} members, above the limit of {}. Split it into several."
        raise PoolError(message, f"{count:,}", f"{MAX_MEMBERS:,}")


def parse_ids(ids: object) -> Ids:
    array = as_array(ids, "ids", MAX_MEMBERS)
    if array.ndim > 1 or (array.size and array.dtype.kind not in "iu"):
        raise PoolError("ids are not whole numbers in one row. Give those that spawn returned.")
    return array.astype(np.int64, copy=False)


def row_numbers(ids: Ids) -> Ids:
    """Return the `id` attribute of members, by which Blender tells their instances apart."""
    return ids & (1 << _POINT_BITS) - 1


def life_of(member: int) -> int:
    """Return the number of the spawn that made a member."""
    return int(member) >> _POINT_BITS


class Members:
    """The members of a crowd, as they are now. It is good for one call."""

    def __init__(self, crowd: CrowdRecord | None) -> None:
        self._crowd = crowd
        self._models = self._lives = self._points = np.zeros(0, np.int32)
        self._row_of: Ints | None = None
        if crowd is None:
            return
        self.rows = rows = crowd.points()
        self._models, self._lives = rows.read(points.MODEL), rows.read(points.LIFE)
        self._points = rows.read(points.ID)
        if not points.are_row_numbers(self._points):
            self._adopt_copies(crowd)
            self._row_of = np.zeros(self._points.max() + 1, np.intp)
            self._row_of[self._points] = np.arange(len(rows))

    def _ids(self, rows: Ints | slice) -> Ids:
        return self._lives[rows].astype(np.int64) << _POINT_BITS | self._points[rows]

    def _adopt_copies(self, crowd: CrowdRecord) -> None:
        """Give new ids to the points that the user has duplicated or added in Edit Mode."""
        is_valid = (self._points >= 0) & (self._points < 1 << _POINT_BITS)
        if is_valid.all() and np.bincount(self._points).max() == 1:
            return
        _ids, firsts, counts = np.unique(
            self._ids(slice(None)), return_index=True, return_counts=True
        )
        # Nothing marks a copy. The first of each id is the original only if all those stand where
        # the add-on left its members. Otherwise the id ends, so that it reaches no other member.
        if _checksum(self.rows.read(points.LOCATION)[firsts]) != crowd.places:
            firsts = firsts[counts == 1]
        # Joining two crowds brings other lives on the same `id`.
        firsts = np.sort(firsts[is_valid[firsts]])
        kept = firsts[np.unique(self._points[firsts], return_index=True)[1]]
        new = np.setdiff1d(np.arange(len(self._points)), kept)
        self._points[new] = points.unused_ids(self._points[kept], len(new))
        crowd.last_life = self._lives[new] = index.new_life()
        self.rows.write(points.LIFE, self._lives)
        self.rows.write(points.ID, self._points)
        crowd.places = _checksum(self.rows.read(points.LOCATION))

    def ids(self) -> Ids:
        """Return those of all members, the oldest first."""
        return np.sort(self._ids(np.flatnonzero(self._models >= 0)))

    def selected(self) -> Ids:
        """Return those of the members that are selected in Edit Mode, the oldest first."""
        is_chosen = self.rows.read(points.SELECTED) > self.rows.read(points.HIDDEN)
        return np.sort(self._ids(np.flatnonzero(is_chosen & (self._models >= 0))))

    def _look_up(self, ids: Ids) -> tuple[Ints, NDArray[np.bool_]]:
        if not len(self._models):
            return ids, np.zeros(ids.shape, bool)
        rows: Ints = row_numbers(ids)
        if self._row_of is None:
            rows = np.minimum(rows, len(self._models) - 1)
        else:
            rows = self._row_of.take(rows, mode="clip")
        return rows, np.asarray((self._models[rows] >= 0) & (self._ids(rows) == ids))

    def are_alive(self, given: object) -> NDArray[np.bool_]:
        return self._look_up(parse_ids(given))[1]

    def find(self, given: object, *, once_each: bool = True) -> Ints:
        """Return the rows of live members, or refuse the ids."""
        ids = np.atleast_1d(parse_ids(given))
        rows, alive = self._look_up(ids)
        if not alive.all():
            raise StaleInstanceError(
                f"The member {ids[~alive][0]} was recycled, or is not of this crowd. "
                "Check alive(ids) first."
            )
        if once_each and not (rows[1:] > rows[:-1]).all():
            counts = np.bincount(rows)
            if counts.max() > 1:
                message = "The id {} is given more than once. Give each member once."
                raise PoolError(message, ids[rows == counts.argmax()][0])
        return rows

    def put(self, rows: Ints | slice, columns: Mapping[Column, ArrayLike]) -> None:
        """Write values into rows, column by column."""
        known = {points.MODEL.name: self._models, points.LIFE.name: self._lives}
        for column, values in columns.items() if self._crowd else ():
            whole = known[column.name] if column.name in known else self.rows.read(column)
            whole[rows] = values
            self.rows.write(column, whole)
            if column is points.LOCATION and self._crowd:
                self._crowd.places = _checksum(whole)

    def add(self, count: int, columns: Mapping[Column, ArrayLike]) -> Ids:
        """Fill the lowest free rows, and return the new ids."""
        crowd, rows = self._crowd, self.rows
        assert crowd is not None
        free = np.flatnonzero(self._models < 0)[:count]
        if lacking := count - len(free):
            size = len(rows)
            # By a little more than is needed, as growing copies every column.
            rows.grow(max(lacking, min(size // 8, MAX_MEMBERS - size)))
            ids = (grown := Members(crowd)).add(count, columns)
            rows.hide_free(grown._models)
            return ids
        crowd.last_life = life = index.new_life()
        span = _as_slice(free)
        self.refill(span, {points.LIFE: life, **columns}, (*_OF_A_CLIP, points.END, points.HIDDEN))
        return self._ids(span)

    def refill(
        self,
        rows: Ints | slice,
        columns: Mapping[Column, ArrayLike],
        optional: tuple[Column, ...] = _OF_A_CLIP,
    ) -> None:
        """Give rows a model and other values. Those of `optional` that it lacks are reset."""
        assert self._crowd is not None
        present = [column for column in optional if self.rows.has(column)]
        filled = {**{column: column.default for column in present}, **columns}
        # Last, because it is what makes a row a member.
        filled[points.MODEL] = filled.pop(points.MODEL)
        self.put(rows, filled)
        if any(column in columns and column not in present for column in optional):
            drawing.update(self._crowd)


def _checksum(places: NDArray[np.generic]) -> int:
    """Return a number that changes when a point moves, but not when points are sorted."""
    return int(places.view(np.uint32).sum(dtype=np.uint32)) % (2**31 - 1)


def _as_slice(numbers: Ints) -> Ints | slice:
    """Return rising rows without gaps as a slice, which is several times as fast to write."""
    first, count = int(numbers[0]), len(numbers)
    return slice(first, first + count) if numbers[-1] == first + count - 1 else numbers
