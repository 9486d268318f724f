"""Checked arguments as NumPy arrays, with a row for each of many."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import validate
from ..errors import PoolError

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]

# No call takes more rows.
MAX_ENTRIES = 20_000_000


def as_array(value: object, name: str, most: int = MAX_ENTRIES) -> NDArray[Any]:
    """Return an array, of objects if `value` makes none. Too long a one is refused unread."""
    first = value[0] if isinstance(value, (list, tuple)) and value else None
    if (length := max(validate.length(value) or 0, validate.length(first) or 0)) > most:
        message = "{} has {} entries, above the limit of {}. Give fewer."
        raise PoolError(message, name, f"{length:,}", f"{most:,}")
    try:
        return np.asarray(value)
    except (TypeError, ValueError):
        return np.asarray(None)


def _numbers(value: object, name: str, kinds: str) -> NDArray[Any]:
    array = as_array(value, name)
    if array.size and array.dtype.kind not in kinds:
        if kinds == "iuf":
            raise PoolError(
                "{} has text, or rows of unlike length. Give an array of numbers.", name
            )
        raise PoolError(
            "{} has values of the wrong kind. Give whole numbers, or True and False for a switch.",
            name,
        )
    return array


def _wrong_shape(name: str, array: NDArray[Any], *shapes: tuple[int | str, ...]) -> PoolError:
    wanted = " or ".join(str(shape).replace("'", "") for shape in shapes)
    return PoolError("{} has the shape {}. Give {}.", name, array.shape, wanted)


def floats(value: object, name: str) -> Floats:
    array = _numbers(value, name, "iuf").astype(np.float64, copy=False)
    if array.size and not (array.max() < validate.MAX_FLOAT and array.min() > -validate.MAX_FLOAT):
        row = np.argwhere(~(abs(np.atleast_1d(array)) < validate.MAX_FLOAT))[0][0]
        raise PoolError("{} has NaN or infinity at index {}. Give finite numbers.", name, row)
    return array


def vectors(value: object, name: str, count: int | None, widths: Sequence[int] = (3,)) -> Floats:
    """`count` rows, or any number for None. With a count, one row may stand for all."""
    array = floats(value, name)
    if not array.size and not count:
        return np.zeros((0, widths[0]))
    if count is not None and array.ndim == 1 and len(array) in widths:
        return np.broadcast_to(array, (count, len(array)))
    if array.ndim != 2 or array.shape[1] not in widths or count not in (None, len(array)):
        rows = "count" if count is None else count
        raise _wrong_shape(name, array, *((rows, width) for width in widths))
    return array


def integers(value: object, name: str, count: int, low: int, high: int) -> NDArray[np.int64]:
    array = _numbers(value, name, "iu")
    if array.shape not in ((), (count,)):
        raise _wrong_shape(name, array, (count,))
    for extreme in (array.min(), array.max()) if array.size else ():
        validate.integer(int(extreme), name, low, high)
    return np.broadcast_to(array.astype(np.int64), count)


def seconds(value: object, name: str, count: int) -> Floats:
    array = floats(value, name)
    if array.shape not in ((), (count,)):
        raise _wrong_shape(name, array, (count,))
    validate.amount(array.min(initial=0).item(), name)
    return np.broadcast_to(array, count)


def flags(value: object, name: str, count: int) -> NDArray[np.bool_]:
    return integers(_numbers(value, name, "biu").astype(np.int64), name, count, 0, 1).astype(bool)


def scales(value: object, name: str, count: int) -> Floats:
    """Return three factors for each row. Three bare numbers are one scale, whatever `count` is."""
    if isinstance(value, (list, tuple)) and len(set(map(validate.length, value))) > 1:
        value = [(row,) * 3 if validate.length(row) is None else row for row in value]
    array = floats(value, name)
    if array.shape != (3,) and array.shape in ((), (count,), (count, 1)):
        return np.broadcast_to(array.reshape(-1, 1), (count, 3))
    return vectors(array, name, count)


def colors(value: object, name: str, count: int) -> Floats:
    array = vectors(value, name, count, (3, 4))
    return array if array.shape[1] == 4 else np.column_stack([array, np.ones(count)])


def product(first: Floats, second: Floats) -> Floats:
    """The rotations `second` and then `first`."""
    (a, u), (b, v) = ((q[..., :1], q[..., 1:]) for q in np.broadcast_arrays(first, second))
    return np.concatenate(
        [a * b - (u * v).sum(-1, keepdims=True), a * v + b * u + np.cross(u, v)], -1
    )


def rotated(rotations: Floats, vectors: Floats) -> Floats:
    w, axis = rotations[..., :1], rotations[..., 1:]
    twice = 2 * np.cross(axis, vectors)
    return np.asarray(vectors + w * twice + np.cross(axis, twice))
