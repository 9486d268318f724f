"""What the beginning of a file holds, in sentences for the file browser."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

import numpy as np

from ...errors import Message, PoolError
from . import columns, formats, reading, rows
from .form import Form
from .options import Options
from .rows import Table

# Few enough to be read while the browser draws.
_BLOCKS = 3
_TYPES = 10


class Survey(NamedTuple):
    lines: Sequence[str]
    is_refused: bool = False
    """Whether the one line says why the file cannot be read."""
    has_rate: bool = False
    has_unit: bool = False


def of(path: Path, form: Form) -> Survey | None:
    """Describe a table as `form` would read it. Return None for a path that is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    version = status.st_mtime_ns, status.st_size
    return _of_version(path, version, form) if S_ISREG(status.st_mode) else None


@lru_cache(maxsize=8)
def _of_version(path: Path, _version: tuple[int, int], form: Form) -> Survey:
    try:
        options = form.options()
        with formats.opened(path, options.columns) as source:
            reading.require_units(source)
            table = rows.gather(source._replace(blocks=islice(source.blocks, _BLOCKS)))
            is_whole = next(source.blocks, None) is None
        if is_whole:
            reading.require_rows(table, reading.rate_of(source, options) or 1)
    except PoolError as error:
        return Survey([error.message], is_refused=True)
    has_rate = reading.rate_of(source, Options()) is not None
    lines = [*_contents(table, options, is_whole=is_whole), *_statements(table, options)]
    return Survey(lines, False, has_rate, reading.unit_of(source) is not None)


def _contents(table: Table, options: Options, *, is_whole: bool) -> Iterator[str]:
    source = table.source
    message = (
        "{}: {} row(s) of {} id(s)." if is_whole else "{}: it begins with {} rows of {} id(s)."
    )
    ids = len(table.words.get("id", [""])) - 1
    yield Message(message, source.format, f"{len(table.lines):,}", f"{ids:,}")
    if not len(table.lines):
        return
    rate = reading.rate_of(source, options)
    message = "They run from {} to {} seconds" if rate else "They run from frame {} to {}"
    ends = (f"{round(end / (rate or 1), 2):.12g}" for end in (table.earliest, table.latest))
    sizes = (f"{np.ptp(table.numbers[n]) * reading.metres(source, n, options):,.1f}" for n in "xy")
    yield Message("{}, over {} by {} m.", Message(message, *ends), *sizes)


def _statements(table: Table, options: Options) -> Iterator[str]:
    source = table.source
    names = (
        ours if columns.split(column.name)[0] == ours else f"{ours}={column.name}"
        for ours, column in sorted(source.columns.items(), key=lambda pair: pair[1].position)
    )
    yield Message("Columns: {}.", ", ".join(names))
    if types := table.words.get("type", [])[1 : _TYPES + 1]:
        yield Message("Types: {}.", ", ".join(types))
    if source.fps and table.clock == "frame":
        yield Message("It states {} frames a second.", f"{source.fps:g}")
    elif not reading.rate_of(source, options):
        yield Message("It states no rate, so its frames are the scene's.")
    if unit := reading.unit_of(source):
        yield Message('It states the unit "{}".', unit)
    elif not options.unit:
        yield Message("It states no unit, so it is read in metres.")
