"""Filling and freeing the rows of a crowd.

The id of a member is the number of its spawn and its row, so finding it needs no search.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import PoolError, StaleInstanceError
from ..geometry.rows import Ints
from ..storage import index, points
from ..storage.crowd_record import CrowdRecord
from ..storage.points import Column, Points
from . import drawing

Ids = NDArray[np.int64]

MAX_MEMBERS = 5_000_000

_ROW_BITS = 23
_OPTIONAL = (points.END, points.BEFORE, points.AFTER)


def require_room(count: int) -> None:
    if count > MAX_MEMBERS:
        message = "The crowd would have {} members, above the limit of {}. Split it into several."
        raise PoolError(message, f"{count:,}", f"{MAX_MEMBERS:,}")


def ids_of(rows: Points) -> Ids:
    """Those of all members, the oldest first."""
    live = np.flatnonzero(rows.read(points.MODEL) >= 0)
    return np.sort(rows.read(points.LIFE)[live].astype(np.int64) << _ROW_BITS | live)


def parse_ids(ids: object) -> Ids:
    try:
        array = np.asarray(ids)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.ndim > 1 or (array.size and array.dtype.kind not in "iu"):
        raise PoolError("ids are not whole numbers in one row. Give those that spawn returned.")
    return array.astype(np.int64, copy=False)


def row_numbers(ids: Ids) -> Ids:
    return ids & (1 << _ROW_BITS) - 1


def life_of(member: int) -> int:
    """The number of the spawn that made a member."""
    return int(member) >> _ROW_BITS


def are_alive(rows: Points | None, ids: Ids) -> NDArray[np.bool_]:
    if not rows:
        return np.zeros(ids.shape, bool)
    numbers = row_numbers(ids)
    lives, models = (rows.read(c).take(numbers, mode="clip") for c in (points.LIFE, points.MODEL))
    return np.asarray((numbers < len(rows)) & (models >= 0) & (lives == ids >> _ROW_BITS))


def find(rows: Points | None, given: object, *, once_each: bool = True) -> Ints:
    """The rows of live members."""
    ids = np.atleast_1d(parse_ids(given))
    if not (alive := are_alive(rows, ids)).all():
        raise StaleInstanceError(
            f"The member {ids[~alive][0]} was recycled, or is not of this crowd. "
            "Check alive(ids) first."
        )
    numbers = row_numbers(ids)
    if once_each and len(ids) > 1 and (counts := np.bincount(numbers)).max() > 1:
        repeated = ids[numbers == counts.argmax()][0]
        raise PoolError("The id {} is given more than once. Give each member once.", repeated)
    return numbers


def add(crowd: CrowdRecord, count: int, columns: Mapping[Column, ArrayLike]) -> Ids:
    """Fill the lowest free rows."""
    rows = crowd.points()
    free = np.flatnonzero(rows.read(points.MODEL) < 0)[:count]
    if lacking := count - len(free):
        size = len(rows)
        # By a little more than is needed, as growing copies every column.
        rows.grow(min(max(lacking, size // 8), MAX_MEMBERS - size))
        free = np.concatenate([free, np.arange(size, size + lacking)])
    had = list(map(rows.has, _OPTIONAL))
    crowd.last_life = life = index.new_life()
    stale = {column: column.default for column, has in zip(_OPTIONAL, had, strict=True) if has}
    filled = {**stale, points.LIFE: life, **columns}
    # Last, because it is what makes a row a member.
    filled[points.MODEL] = filled.pop(points.MODEL)
    span = as_slice(free)
    for column, values in filled.items():
        rows.put(column, span, values)
    if had != list(map(rows.has, _OPTIONAL)):
        drawing.update(crowd)
    return np.int64(life) << _ROW_BITS | free


def as_slice(numbers: Ints) -> Ints | slice:
    """Rising rows without gaps as a slice, which is several times as fast to write."""
    first, count = int(numbers[0]), len(numbers)
    return slice(first, first + count) if numbers[-1] == first + count - 1 else numbers
