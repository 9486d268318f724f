"""The options that say how a table is read, and its rows on the scene's frames and in metres."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path

import numpy as np

from ... import validate
from ...errors import Message, PoolError
from ...geometry.rows import Floats
from . import columns, formats, memory, rows, tracks
from .columns import Naming
from .rows import Table
from .source import Source
from .tracks import Sampler, Tracks

# From here on, 32-bit floats are more than a centimetre apart.
MAX_COORDINATE = 2**17
_SLACK = 1e-6


@dataclass(frozen=True)
class Options:
    """Those of `Take.add_table`, checked."""

    columns: Naming = field(default_factory=dict)
    fps: float | None = None
    start: int | None = None
    window: Sequence[float] | None = None
    unit: str | None = None
    origin: Sequence[float] | None = None
    finds_origin: bool = False
    """Whether coordinates that are too large get an origin, instead of being refused."""

    def __post_init__(self) -> None:
        _check_naming(self.columns)
        fps, limit = self.fps, validate.MAX_FRAME // 2
        if fps is not None and (
            isinstance(fps, bool) or not isinstance(fps, Real) or not 1e-6 <= fps <= 1e9
        ):
            raise validate.refusal("fps", fps, "Give the table's frames a second, above zero.")
        if self.start is not None:
            validate.integer(self.start, "start", -limit, limit)
        if self.window is not None and not _is_window(self.window):
            fix = "Give the first and the last time to read, in that order."
            raise validate.refusal("window", self.window, fix)
        if self.unit is not None:
            validate.choice(self.unit, "unit", columns.METRES)
        if self.origin is not None:
            validate.floats(self.origin, "origin", 3 if validate.length(self.origin) == 3 else 2)


def _is_window(window: Sequence[float]) -> bool:
    is_pair = validate.length(window) == 2 and not isinstance(window, set | Mapping)
    return is_pair and all(isinstance(end, Real) for end in window) and window[0] <= window[1]


def _check_naming(naming: Naming) -> None:
    is_dict = isinstance(naming, Mapping)
    given = [*naming, *naming.values()] if isinstance(naming, Mapping) else naming
    if not isinstance(given, list | tuple) or not all(isinstance(n, str | None) for n in given):
        fix = "Give a dict of our names for theirs, or a list of ours in the order of the file."
        raise validate.refusal("columns", naming, fix)
    ours = [columns.split(name or "")[0] for name in naming if name or is_dict]
    for name in ours:
        validate.choice(name, "A name in columns", columns.NAMES)
    if isinstance(naming, Mapping):
        ours = [name for name, theirs in zip(ours, naming.values(), strict=True) if theirs]
    elif absent := columns.missing(columns.match([""] * len(naming), naming), naming):
        raise validate.refusal("columns", naming, "Add {}.", ", ".join(absent))
    for rivals in (("frame", "time"), columns.ANGLES, *((name,) for name in ours)):
        if sum(name in rivals for name in ours) > 1:
            raise validate.refusal("columns", naming, "Name only one {}.", "/".join(rivals))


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
        return self.table.numbers[name][self.tracks.rows]

    def locations(self) -> Floats:
        """Return the samples of the positions, in metres from the origin."""
        found = np.zeros((self.sample.count, 3), np.float32)
        origin = [*(() if self.options.origin is None else self.options.origin), 0, 0, 0]
        for axis, name in enumerate(columns.AXES):
            metres = _metres(self.table.source, name, self.options)
            if name in self.table.numbers:
                found[:, axis] = (self.sample(self.values(name)) - origin[axis]) * metres
        return found

    def angles(self) -> tuple[str, Floats] | None:
        """Return which column of angles it has, and its samples in radians."""
        for name in set(columns.ANGLES) & set(self.table.numbers):
            if not np.isnan(values := self.values(name)).all():
                return name, self.sample.angles(values * _factor(self.table.source, name))
        return None


def read(
    given: Path | memory.Named, options: Options, ignored: Sequence[str], fps: float, first: int
) -> Reading:
    """Read a table without its `ignored` columns, for a scene of that rate and first frame."""
    with formats.opened(given, options.columns) as source:
        used = {name: column for name, column in source.columns.items() if name not in ignored}
        source = source._replace(columns=used)
        for name in source.columns.keys() & {*columns.AXES, *columns.ANGLES, "time"}:
            _factor(source, name)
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


def _metres(source: Source, axis: str, options: Options) -> float:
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
    if options.unit and unit and options.unit != unit:
        notes.append(Message('"{}" states "{}", so the option unit was not used.', name, unit))
    return notes


def _with_origin(table: Table, options: Options, notes: list[str]) -> Options:
    """Refuse positions that Blender cannot hold to a centimetre, or find them an origin."""
    axes = [name for name in columns.AXES if name in table.numbers]
    ends = np.array([(table.numbers[name].min(), table.numbers[name].max()) for name in axes]).T
    limits = [MAX_COORDINATE / _metres(table.source, name, options) for name in axes]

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
