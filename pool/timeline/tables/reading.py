"""A table's rows on the scene's frames and in metres."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from ...errors import Message, PoolError
from ...geometry.rows import Floats, Ints
from . import columns, formats, memory, rows, tracks
from .options import Options
from .rows import Table
from .source import Source
from .tracks import Sampler, Tracks

# From here on, 32-bit floats are more than a centimetre apart.
MAX_COORDINATE = 2**17
_SLACK = 1e-6

Value = TypeVar("Value")


@dataclass(frozen=True)
class Reading:
    """A table whose rows have their tracks and frames."""

    table: Table
    tracks: Tracks
    sample: Sampler
    options: Options
    notes: list[str]
    """What the user should know of how it was read."""

    def values(self, name: str) -> Floats:
        """Return a column of numbers for the rows of the tracks."""
        return self.table.numbers[name].take(self.tracks.rows)

    def locations(self) -> Floats:
        """Return the samples of the positions, in metres from the origin."""
        found = np.zeros((self.sample.count, 3), np.float32)
        origin = [*(() if self.options.origin is None else self.options.origin), 0, 0, 0]
        for axis, name in enumerate(columns.AXES):
            factor = metres(self.table.source, name, self.options)
            if name in self.table.numbers:
                samples = self.sample(self.values(name))
                samples -= origin[axis]
                np.multiply(samples, factor, out=found[:, axis])
        return found

    def angle_column(self) -> str | None:
        """Return which column of angles it has, unless that is all blank."""
        given = (name for name in columns.ANGLES if name in self.table.numbers)
        return next((name for name in given if not np.isnan(self.table.numbers[name]).all()), None)

    def angles(self, name: str) -> Floats:
        """Return the samples of a column of angles, in radians."""
        return self.sample.angles(self.values(name) * _factor(self.table.source, name))

    def meanings(
        self, name: str, meaning: Callable[[str], Value]
    ) -> tuple[list[Value | None], Ints]:
        """Return what the words of a column mean, with None first, and each row's number there."""
        table, numbers = self.table, dict[Value | None, int]({None: 0})
        codes, of_word = table.codes[name], [0]
        for code, word in enumerate(table.words[name][1:], 1):
            try:
                of_word.append(numbers.setdefault(meaning(word), len(numbers)))
            except PoolError as error:
                raise table.error(int((codes == code).argmax()), error.message) from error
        return list(numbers), np.array(of_word)[codes[self.tracks.rows]]

    def one_for_each(self, name: str, values: Ints) -> Ints:
        """Return the value that the rows of each track agree on. 0 is a blank, and agrees."""
        table, tracks = self.table, self.tracks
        filled = tracks.filled(values != 0)
        agreed = values[filled[tracks.firsts]]
        for position in np.flatnonzero(values[filled] != np.repeat(agreed, tracks.counts))[:1]:
            rows = tracks.rows[[filled[position - 1], position]]
            shown = [
                table.word(name, r) if name in table.words else f"{table.numbers[name][r]:g}"
                for r in rows
            ]
            cause = (
                'the {} of id {} changes from "{}" to "{}". '
                "Give it a new id from there on, or leave that column out with the option columns."
            )
            raise table.error(rows[1], cause, name, table.word("id", rows[1]), *shown)
        return np.asarray(agreed)


def read(
    given: Path | memory.Named, options: Options, ignored: Sequence[str], fps: float, first: int
) -> Reading:
    """Read a table without its `ignored` columns, for a scene of that rate and first frame."""
    with formats.opened(given, options.columns) as source:
        used = {name: column for name, column in source.columns.items() if name not in ignored}
        source = source._replace(columns=used)
        require_units(source)
        rate = rate_of(source, options)
        window = (-math.inf, math.inf) if options.window is None else options.window
        low, high = (float(end) * (rate or 1) for end in window)
        # So that rounding does not lose the row at either end.
        table = rows.gather(source, low - _SLACK, high + _SLACK)
    require_rows(table, rate or 1)
    found = tracks.of(table)
    begin = max(table.earliest, low)
    if rate:
        start = first if options.start is None else options.start
        frames = (found.times - begin) * (fps / rate) + start
    else:
        _require_whole(table)
        frames = found.times + (0 if options.start is None else options.start - math.ceil(begin))
    notes = _notes(table, options)
    options = _with_origin(table, options, notes)
    return Reading(table, found, Sampler(table, found, frames), options, notes)


def rate_of(source: Source, options: Options) -> float | None:
    """Return how far the table's frames or times advance in a second, if that is known."""
    return 1 / _factor(source, "time") if "time" in source.columns else source.fps or options.fps


def require_units(source: Source) -> None:
    """Refuse a column whose unit is of the wrong kind."""
    for name in filter(source.columns.__contains__, ("time", *columns.AXES, *columns.ANGLES)):
        _factor(source, name)


def _factor(source: Source, name: str) -> float:
    column = source.columns[name]
    if (found := columns.factor(name, column.unit)) is None:
        cause = '{} cannot be in "{}". Name its unit in the option columns, as in "time (ms)".'
        if name in columns.AXES:
            cause = '{} is in "{}". Project longitudes and latitudes to metres.'
        raise source.place.error(source.header, cause, name, column.unit)
    return found


def unit_of(source: Source, axis: str = "x") -> str | None:
    """Return the unit that a table states for an axis, or else for another."""
    units = (source.columns[n].unit for n in (axis, *columns.AXES) if n in source.columns)
    return next((unit for unit in units if unit in columns.METRES), None)


def metres(source: Source, axis: str, options: Options) -> float:
    """Return how many metres the unit of an axis has."""
    return columns.METRES[unit_of(source, axis) or options.unit or "m"]


def require_rows(table: Table, rate: float) -> None:
    """Refuse a table of which no row was kept."""
    if len(table.lines):
        return
    source = table.source
    if table.earliest > table.latest:
        cause = "no rows with a position follow the names of the columns. Add some."
        raise source.place.error(source.header, cause)
    message = '"{}" runs from {} to {}, and has no rows in the window. Choose one between those.'
    ends = (f"{end / rate:.12g}" for end in (table.earliest, table.latest))
    raise PoolError(message, source.place.name, *ends)


def _require_whole(table: Table) -> None:
    frames = table.numbers["frame"]
    for row in np.flatnonzero(frames != np.rint(frames))[:1].tolist():
        cause = 'frame is "{}". Give a whole number, or the rate of the frames with the option fps.'
        raise table.error(row, cause, frames[row])


def _notes(table: Table, options: Options) -> list[str]:
    source, notes = table.source, list[str]()
    name, unit = source.place.name, unit_of(source)
    if table.skipped:
        message = '"{}": {} row(s) had no position, and were skipped.'
        notes.append(Message(message, name, f"{table.skipped:,}"))
    if options.fps and table.clock == "time":
        notes.append(Message('"{}" has times, so the option fps was not used.', name))
    elif options.fps and source.fps and not math.isclose(options.fps, source.fps, rel_tol=1e-6):
        message = '"{}" states {} frames a second, so the option fps was not used.'
        notes.append(Message(message, name, f"{source.fps:g}"))
    elif source.format == "PeTrack" and not rate_of(source, options):
        message = '"{}" states no rate, so its frames are the scene\'s. Give the option fps.'
        notes.append(Message(message, name))
    if options.unit and unit and options.unit != unit:
        notes.append(Message('"{}" states "{}", so the option unit was not used.', name, unit))
    return notes


def _with_origin(table: Table, options: Options, notes: list[str]) -> Options:
    """Refuse positions that Blender cannot hold to a centimetre, or find them an origin."""
    axes = [name for name in columns.AXES if name in table.numbers]
    ends = np.array([(table.numbers[name].min(), table.numbers[name].max()) for name in axes]).T
    limits = [MAX_COORDINATE / metres(table.source, name, options) for name in axes]

    def far_axes(origin: Sequence[float]) -> list[int]:
        reach = abs(ends - [*origin, 0, 0, 0][: len(axes)]).max(axis=0)
        return [axis for axis, limit in enumerate(limits) if reach[axis] >= limit]

    given = () if options.origin is None else options.origin
    if not (far := far_axes(given)):
        return options
    # Heights stay as they are, unless they are too large themselves.
    origin = tuple(int(round(middle, -1)) for middle in ends.mean(axis=0)[: 2 + (2 in far)])
    if options.finds_origin and options.origin is None and not far_axes(origin):
        message = '"{}" lies too far out for Blender, so the origin {} was taken off it.'
        notes.append(Message(message, table.source.place.name, origin))
        return replace(options, origin=origin)
    axis = (far_axes(origin) or far)[0]
    values = table.numbers[axes[axis]]
    row = int(abs(values - [*given, 0, 0, 0][axis]).argmax())
    cause = "{} is {}, which Blender cannot hold to a centimetre. Give the option origin={}."
    if far_axes(origin):
        cause = (
            "{} is {}, and no origin brings all rows within {} m. "
            "Check that row, or the options unit and window."
        )
    fix = f"{MAX_COORDINATE:,}" if far_axes(origin) else origin
    raise table.error(row, cause, axes[axis], f"{values[row]:.12g}", fix)
