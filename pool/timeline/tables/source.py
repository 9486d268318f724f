"""What the reader of each format gives: a table's columns, and its rows in blocks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...errors import Message, PoolError
from ...geometry.rows import Ints
from . import columns
from .columns import Columns, Naming

BLOCK_ROWS = 10_000
MAX_LINE = 1_000_000

Cells: TypeAlias = Sequence[object] | NDArray[np.generic]
# The number of a row's line, and its cells.
Row: TypeAlias = tuple[int, Sequence[object]]


class Place(NamedTuple):
    """Names a table and its lines in messages."""

    name: str
    has_lines: bool = True

    def error(self, line: int, cause: str, *values: object) -> PoolError:
        message = '"{}", line {}: {}' if self.has_lines else '"{}", row {}: {}'
        cause = cause if isinstance(cause, Message) else Message(cause, *values)
        return PoolError(message, self.name, line, cause)

    def match(
        self,
        line: int,
        names: Sequence[str],
        naming: Naming,
        usual: Mapping[str, Sequence[str]] | None = None,
    ) -> Columns:
        """Find our columns among the `names` on a line, and refuse a table that lacks some."""
        try:
            found = columns.match(names, naming, usual)
        except PoolError as error:
            raise self.error(line, error.message) from error
        if absent := columns.missing(found, naming):
            raise self.error(line, columns.lack(absent, names))
        return found

    def too_long(self, line: int) -> PoolError:
        cause = "it is longer than the limit of {} characters. Check that the file is a table."
        return self.error(line, cause, f"{MAX_LINE:,}")


class Scoped(NamedTuple):
    """An id that is unique only among its kind, as a person may have that of a vehicle."""

    kind: str
    name: str


class Block(NamedTuple):
    lines: Ints
    cells: dict[str, Cells]
    """By our name of each column. Numbers may still be text."""


class Source(NamedTuple):
    place: Place
    format: str
    columns: Columns
    blocks: Iterator[Block]
    fps: float | None = None
    """The rate of its frames, if it states one."""
    header: int = 1
    """The line that names the columns."""
    separator: str = ""


def in_blocks(rows: Iterable[Row], found: Columns) -> Iterator[Block]:
    """Turn rows into blocks of the columns that were found."""
    rows = iter(rows)
    while some := list(islice(rows, BLOCK_ROWS)):
        cells: dict[str, Cells] = {
            ours: [row[column.position] for _line, row in some] for ours, column in found.items()
        }
        yield Block(np.array([line for line, _row in some]), cells)
