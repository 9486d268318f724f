"""The rows of each id in the order of time, parted at its absences and put on whole frames."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ... import validate
from ...geometry.rows import Floats, Ints
from ...geometry.runs import firsts_of, spans
from . import cells
from .rows import Table

ABSENCE_STEPS = 10
# Fewer equal steps than this are key positions that happen to be evenly spaced.
_REGULAR_STEPS = 3
# How far a step may differ from the usual one, as rounded times do.
_JITTER = 0.35
# A time this near to a frame, in frames, is on it.
_ON_FRAME = 0.02
_TOTALS = ("total", "totals", "grand total", "sum")

Id = int | str


@dataclass(frozen=True)
class Tracks:
    """A track is an id's rows from its coming to its leaving, and becomes one life."""

    ids: list[Id]
    counts: Ints
    """How many rows each track has."""
    rows: Ints
    """Those rows of the table, track after track."""
    times: Floats
    """The table's frame or time for each of `rows`."""

    @property
    def firsts(self) -> Ints:
        return firsts_of(self.counts)

    def filled(self, is_given: NDArray[np.bool_]) -> Ints:
        """Return for each row the last one of its track that is given, or else the first one."""
        numbers, firsts = np.arange(len(is_given)), self.firsts
        given = np.minimum.reduceat(np.where(is_given, numbers, len(numbers)), firsts)
        found = np.maximum.accumulate(np.where(is_given, numbers, 0))
        earliest = np.where(given < len(numbers), given, firsts)
        return np.asarray(np.maximum(found, np.repeat(earliest, self.counts)))


def of(table: Table) -> Tracks:
    """Return the tracks by their first times, so that the order of the rows is no matter."""
    ids, codes, clock = _ids(table), table.codes["id"], table.numbers[table.clock]
    # NumPy sorts 16 bits by radix, and most files are in the order of time already.
    rows = np.argsort(codes.astype(np.uint16) if len(ids) < 2**16 else codes, kind="stable")
    counts = np.bincount(codes)[1:]
    times = clock.take(rows)
    if ((steps := _steps(times, counts)) < 0).any():
        rows = np.lexsort((clock, codes))
        steps = _steps(times := clock[rows], counts)
    if (is_repeat := steps == 0).any():
        _require_same(table, rows, np.flatnonzero(is_repeat))
        rows, times = rows[~is_repeat], times[~is_repeat]
        steps = _steps(times, counts := np.bincount(codes[rows])[1:])

    firsts = np.union1d(firsts_of(counts), _returns(steps, counts))
    counts = np.diff(firsts, append=len(rows))
    owners = [ids[code - 1] for code in codes[rows[firsts]].tolist()]
    keys = list(zip(times[firsts].tolist(), owners, strict=True))
    order = sorted(range(len(keys)), key=keys.__getitem__)
    if (np.diff(order) < 0).any():
        moved = spans(firsts[order], counts[order])
        rows, times = rows[moved], times[moved]
    return Tracks([owners[track] for track in order], counts[order], rows, times)


def _ids(table: Table) -> list[Id]:
    """Return numbers if all ids are different whole numbers, and else text."""
    if not (codes := table.codes["id"]).all():
        raise table.error(int(codes.argmin()), "it has no id. Give one.")
    words, last = table.words["id"][1:], len(codes) - 1
    if table.word("id", last).casefold().rstrip(":") in _TOTALS and codes[last] not in codes[:last]:
        cause = 'the id "{}" is that of a row of totals. Remove that row.'
        raise table.error(last, cause, table.word("id", last))
    numbers = [number for word in words if (number := cells.whole(word)) is not None]
    return [*numbers] if len(set(numbers)) == len(words) else [*words]


def _steps(values: Floats, counts: Ints) -> Floats:
    """Return the change since the row before, and NaN for the first row of each id."""
    steps = np.empty_like(values)
    np.subtract(values[1:], values[:-1], out=steps[1:])
    steps[firsts_of(counts)] = np.nan
    return steps


def _require_same(table: Table, rows: Ints, repeats: Ints) -> None:
    later, earlier = rows[repeats], rows[repeats - 1]
    differs = np.zeros(len(repeats), bool)
    for column in table.numbers.values():
        differs |= ~np.isclose(column[later], column[earlier], 0, 0, equal_nan=True)
    if differs.any():
        row, other = int(later[differs][0]), int(earlier[differs][0])
        cause = "id {} has other values for this frame on line {}. Remove one of the two."
        raise table.error(row, cause, table.word("id", row), table.lines[other])


def _returns(steps: Floats, counts: Ints) -> Ints:
    """Return the rows that follow an absence: a long gap in an id whose step is regular."""
    firsts, least = firsts_of(counts), ABSENCE_STEPS - 0.5
    has_gap = np.fmax.reduceat(steps, firsts) >= least * np.fmin.reduceat(steps, firsts)
    if not has_gap.any():
        return np.zeros(0, np.intp)
    sizes = counts[has_gap] - 1
    rows, starts = spans(firsts[has_gap] + 1, sizes), firsts_of(sizes)
    steps, owner = steps[rows], np.repeat(np.arange(len(sizes)), sizes)
    medians = steps[np.lexsort((steps, owner))][starts + (sizes - 1) // 2]
    is_usual = abs(steps / medians[owner] - 1) <= _JITTER
    usual = np.add.reduceat(is_usual, starts)
    is_regular = (usual >= _REGULAR_STEPS) & (2 * usual > sizes)
    step = np.add.reduceat(steps * is_usual, starts) / usual
    return np.asarray(rows[is_regular[owner] & (steps >= least * step[owner])])


class Sampler:
    """Gives tracks a value for each of their frames, and a last one for half a frame later."""

    def __init__(self, table: Table, tracks: Tracks, frames: Floats) -> None:
        """`frames` has the scene's frame of each row, which need not be whole."""
        self._tracks, self._row_frames = tracks, frames
        firsts, lasts = tracks.firsts, tracks.firsts + tracks.counts - 1
        limit = validate.MAX_FRAME // 2
        for row in np.append(firsts, lasts)[abs(frames[np.append(firsts, lasts)]) > limit][:1]:
            cause = "it would play on frame {}, beyond {}. Check the options fps, start and window."
            raise table.error(tracks.rows[row], cause, f"{frames[row]:,.0f}", f"{limit:,}")
        first, last = np.ceil(frames[firsts] - _ON_FRAME), np.floor(frames[lasts] + _ON_FRAME)
        # A track between two frames is seen on the nearer one.
        self.first = np.where(last < first, np.rint(frames[firsts]), first).astype(np.int64)
        self.frames = np.maximum(last - first + 1, 1).astype(np.int64)
        if (longest := int(self.frames.max())) > validate.MAX_PER_CALL:
            row = tracks.rows[lasts[self.frames.argmax()]]
            cause = (
                "id {} would live {} frames, above the limit of {}. "
                "Check its frames, or the options fps and window."
            )
            name, most = table.word("id", row), f"{validate.MAX_PER_CALL:,}"
            raise table.error(row, cause, name, f"{longest:,}", most)
        self._starts = firsts_of(self.frames + 1)
        self.count = int(self.frames.sum()) + len(self.frames)
        # Where the rows are the frames, a sample is its row.
        self._is_exact = (self.frames == tracks.counts).all() and (frames == np.rint(frames)).all()

    @cached_property
    def _rows_at(self) -> Floats:
        """Where each row lies among the samples, which are numbered through all tracks."""
        return self._row_frames + np.repeat(self._starts - self.first, self._tracks.counts)

    @cached_property
    def _wanted(self) -> Floats:
        """The number of each sample, moved so that it lies between the rows of its own track."""
        firsts, wanted = self._tracks.firsts, np.arange(self.count, dtype=float)
        low, high = self._rows_at[firsts], self._rows_at[firsts + self._tracks.counts - 1]
        for edge in (self._starts, self._starts + self.frames - 1):
            wanted[edge] = np.clip(edge, low, high)
        return wanted

    def __call__(self, values: Floats) -> Floats:
        """Return the samples on straight lines between the rows, which have `values`."""
        starts, ends = self._starts, self._starts + self.frames
        if self._is_exact:
            found = np.insert(values, np.cumsum(self.frames), 0)
        else:
            found = np.interp(self._wanted, self._rows_at, values)
        last, before = found[ends - 1], found[np.maximum(ends - 2, starts)]
        found[ends] = last + (last - before) / 2
        return np.asarray(found)

    def frames_of(self, rows: Ints, tracks: Ints) -> Ints:
        """Return the first frame on which each of some rows has come. `tracks` has their tracks."""
        ages = np.ceil(self._row_frames[rows] - self.first[tracks] - _ON_FRAME).astype(np.int64)
        # A track between two frames is seen before its first row.
        return np.asarray(self.first[tracks] + ages * (rows > self._tracks.firsts[tracks]))

    def angles(self, radians: Floats) -> Floats:
        """Return samples that turn the short way. A track with only blanks has NaN."""
        tracks, is_known = self._tracks, None
        if np.isnan(radians).any():
            radians = radians[tracks.filled(~np.isnan(radians))]
            is_known, radians = ~np.isnan(radians[tracks.firsts]), np.nan_to_num(radians)
        steps = _steps(radians, tracks.counts)
        steps[tracks.firsts] = 0
        if max(steps.max(), -steps.min()) > np.pi:
            turns = np.cumsum(np.rint(steps / (2 * np.pi)))
            radians = radians - 2 * np.pi * (turns - np.repeat(turns[tracks.firsts], tracks.counts))
        found = self(radians)
        if is_known is not None:
            found[np.repeat(~is_known, self.frames + 1)] = np.nan
        return found
