"""Rows that come in runs, such as the frames of one life after those of another.

`counts` has the length of each run.
"""

import numpy as np
from numpy.typing import NDArray

from .rows import Floats, Ints


def firsts_of(counts: Ints) -> Ints:
    """Return where each run begins."""
    return np.cumsum(counts) - counts


def spans(firsts: Ints, counts: Ints) -> Ints:
    """Return the ranges with those beginnings and lengths, one after the other."""
    offsets = np.repeat(firsts - firsts_of(counts), counts)
    return np.asarray(offsets + np.arange(counts.sum()))


def positions(counts: Ints) -> Ints:
    """Return the place of each row in its run."""
    return spans(np.zeros_like(counts), counts)


def around(counts: Ints, reach: int) -> tuple[Ints, Ints]:
    """Return for each row those that far before and after it, or else the ends of its run."""
    rows, firsts = np.arange(counts.sum()), firsts_of(counts)
    before = np.maximum(rows - reach, np.repeat(firsts, counts))
    return before, np.minimum(rows + reach, np.repeat(firsts + counts - 1, counts))


def smoothed(values: Floats, counts: Ints, reach: int) -> Floats:
    """Return the mean around each row. It reaches equally far both ways, so a slope is kept."""
    rows, (before, after) = np.arange(len(values)), around(counts, reach)
    half = np.minimum(rows - before, after - rows)
    sums = np.cumsum(np.insert(values, 0, 0, axis=0), axis=0, dtype=float)
    return np.asarray(((sums[rows + half + 1] - sums[rows - half]).T / (2 * half + 1)).T)


def last_known(is_known: NDArray[np.bool_], counts: Ints) -> Ints:
    """Return for each row the last known row of its run, or else the next one, or else -1."""
    rows, firsts = np.arange(len(is_known)), firsts_of(counts)
    last = np.maximum.accumulate(np.where(is_known, rows, -1))
    earliest = np.minimum.reduceat(np.where(is_known, rows, len(rows)), firsts)
    earliest[earliest == len(rows)] = -1
    return np.where(last >= np.repeat(firsts, counts), last, np.repeat(earliest, counts))
