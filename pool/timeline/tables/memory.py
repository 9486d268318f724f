"""Tables that a script holds: dicts of sequences, record arrays and DataFrames."""

from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from ... import validate
from ...errors import Message, PoolError
from .columns import Naming
from .source import BLOCK_ROWS, Block, Cells, Place, Source


class Named(Protocol):
    """Anything that gives a column for its name."""

    def __getitem__(self, name: Any, /) -> Any: ...


def read(table: Named, naming: Naming) -> Source:
    keys = _keys(table)
    place = Place(type(table).__name__, has_lines=False)
    found = place.match(0, list(map(str, keys)), naming)
    given = {ours: table[keys[column.position]] for ours, column in found.items()}
    count = validate.length(given["x"])
    for ours, cells in given.items():
        if isinstance(cells, str | set | Mapping) or validate.length(cells) != (count or 0):
            message = 'The column "{}" does not have one value for each row. Give it as many as x.'
            raise PoolError(message, found[ours].name)
    whole: dict[str, Cells] = {
        ours: cells if isinstance(cells, list | tuple | range) else _array(cells)
        for ours, cells in given.items()
    }
    return Source(place, place.name, found, _blocks(whole, count or 0), header=0)


def _keys(table: Any) -> list[object]:
    if isinstance(table, Mapping):
        return list(table)
    names = getattr(getattr(table, "dtype", None), "names", None)
    for attribute in ("column_names", "columns"):
        names = getattr(table, attribute, None) if names is None else names
    if names is None:
        fix = "Give the path of a file, or a dict, record array or DataFrame with named columns."
        raise PoolError("The table is a {}. {}", type(table).__name__, Message(fix))
    return list(names)


def _array(cells: object) -> Cells:
    array = np.asarray(cells)
    if array.dtype.kind in "mM":
        return np.asarray((array - array.dtype.type(0, "s")) / np.timedelta64(1, "s"))
    if np.ma.is_masked(cells):
        return np.where(np.ma.getmaskarray(cells), None, array)  # type: ignore[call-overload,no-any-return]
    return array


def _blocks(whole: dict[str, Cells], count: int) -> Iterator[Block]:
    for first in range(0, count, BLOCK_ROWS):
        end = min(first + BLOCK_ROWS, count)
        yield Block(np.arange(first, end), {ours: c[first:end] for ours, c in whole.items()})
