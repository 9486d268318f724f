"""A table's rows as checked columns, gathered block by block."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ... import validate
from ...errors import PoolError
from ...geometry.rows import Floats, Ints
from . import columns
from .cells import Numbers, Words, text_of
from .source import Block, Cells, Source

MAX_ROWS = 20_000_000
MAX_WORDS = 5_000_000
MAX_CHARACTERS = 100_000_000
_MAY_BE_BLANK = (*columns.ANGLES, "pass_index")


@dataclass
class Table:
    """The rows that have a position and lie in the window, in the file's order and units."""

    source: Source
    clock: str
    """The column that tells when: "frame" or "time"."""
    lines: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    numbers: dict[str, Floats] = field(default_factory=dict)
    codes: dict[str, Ints] = field(default_factory=dict)
    """For each column of words, the number of each row's word in `words`."""
    words: dict[str, list[str]] = field(default_factory=dict)
    skipped: int = 0
    """How many rows had no position."""
    earliest: float = math.inf
    latest: float = -math.inf
    """This and `earliest` also count the rows outside the window."""

    def error(self, row: int, cause: str, *values: object) -> PoolError:
        return self.source.place.error(int(self.lines[row]), cause, *values)

    def word(self, name: str, row: int) -> str:
        return self.words[name][int(self.codes[name][row])]


def gather(source: Source, low: float = -math.inf, high: float = math.inf) -> Table:
    """Read a table to its end, and keep the rows whose frame or time is from `low` to `high`."""
    table = Table(source, "frame" if "frame" in source.columns else "time")
    numbers = Numbers(source.place, source.separator)
    words = {name: Words() for name in source.columns if name in columns.WORDS}
    values: dict[str, list[Floats]] = {n: [] for n in source.columns if n in columns.NUMBERS}
    codes: dict[str, list[Ints]] = {name: [] for name in words}
    lines, count = [table.lines], 0
    for block in source.blocks:
        block, read = _kept(table, block, numbers, low, high)
        if not len(block.lines):
            continue
        for name, pieces in values.items():
            if name not in read:
                read[name] = numbers.read(name, block.cells[name], block.lines)
            _require_finite(source, block, name, read[name])
            pieces.append(read[name])
        for name, known in words.items():
            codes[name].append(known.read(block.cells[name]))
        lines.append(block.lines.astype(np.uint32, copy=False))
        count += len(block.lines)
        _require_few(source, int(block.lines[-1]), count, list(words.values()))
    numbers.check(is_whole=True)
    if count:
        table.lines = np.concatenate(lines[1:])
        # One column at a time, so that only that one is there twice.
        table.numbers = {name: np.concatenate(values.pop(name)) for name in list(values)}
        table.codes = {name: np.concatenate(codes.pop(name)) for name in list(codes)}
        table.words = {name: known.texts() for name, known in words.items()}
    return table


def _kept(
    table: Table, block: Block, numbers: Numbers, low: float, high: float
) -> tuple[Block, dict[str, Floats]]:
    """Return the rows that count, with the numbers that it took to tell."""
    read = {n: numbers.read(n, block.cells[n], block.lines) for n in (table.clock, "x", "y")}
    times, is_placed = read[table.clock], ~(np.isnan(read["x"]) & np.isnan(read["y"]))
    # A time that is no number stays, and is refused.
    is_timed = np.isfinite(times)
    is_inside = ~(is_timed & ((times < low) | (times > high)))
    if len(known := times[is_placed & is_timed]):
        table.earliest = min(table.earliest, float(known.min()))
        table.latest = max(table.latest, float(known.max()))
    if (is_kept := is_placed & is_inside).all():
        return block, read
    table.skipped += int((is_inside & ~is_placed).sum())
    rows = np.flatnonzero(is_kept)
    cells = {name: _chosen(cells, rows) for name, cells in block.cells.items()}
    return Block(block.lines[rows], cells), {name: found[rows] for name, found in read.items()}


def _chosen(cells: Cells, rows: NDArray[np.intp]) -> Cells:
    return cells[rows] if isinstance(cells, np.ndarray) else [cells[n] for n in rows.tolist()]


def _require_finite(source: Source, block: Block, name: str, values: Floats) -> None:
    is_right = abs(values) < validate.MAX_FLOAT
    if name in _MAY_BE_BLANK:
        is_right |= np.isnan(values)
    if not is_right.all():
        row = int(is_right.argmin())
        cell = block.cells[name][row]
        text = str(cell) if isinstance(cell, float) else text_of(cell)[:80]
        cause = '{} is "{}". Give a finite number, or name another column with the option columns.'
        raise source.place.error(int(block.lines[row]), cause, source.columns[name].name, text)


def _require_few(source: Source, line: int, count: int, words: list[Words]) -> None:
    if count > MAX_ROWS:
        cause = "the table passes the limit of {} rows. Read a part with the option window."
        raise source.place.error(line, cause, f"{MAX_ROWS:,}")
    if any(len(known) > MAX_WORDS or known.characters > MAX_CHARACTERS for known in words):
        cause = (
            "a column passes the limit of {} names, or {} characters in them. "
            "Read a part with the option window."
        )
        raise source.place.error(line, cause, f"{MAX_WORDS:,}", f"{MAX_CHARACTERS:,}")
