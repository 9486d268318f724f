"""Which gait suits a life's speed on each frame."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...geometry import runs
from ...geometry.rows import Floats, Ints

# The shares of the slowest moving gait's speed at which a life stops, and sets off. Any faster,
# the gait that stands would glide.
STOPS, _SETS_OFF = 0.06, 0.12
# How far a speed must pass the middle between two gaits, as a share of their difference.
_MARGIN = 0.1


def chosen(speeds: Floats, counts: Ints, levels: Sequence[float], dwell: int) -> Ints:
    """Return for each row of some runs which of the rising speeds `levels` it goes at.

    A change comes half of `dwell` rows early, so that its blend lies around it, and the next
    comes no sooner than `dwell` rows later.
    """
    found, firsts = np.zeros(len(speeds), np.intp), runs.firsts_of(counts)
    for slower, faster in pairwise(levels):
        middle, margin = (slower + faster) / 2, _MARGIN * (faster - slower)
        low, high = (middle - margin, middle + margin)
        if not slower:
            low, high = STOPS * faster, _SETS_OFF * faster
        is_clear = (speeds <= low) | (speeds >= high)
        is_clear[firsts] = True
        found += speeds[runs.last_known(is_clear, counts)] > (low + high) / 2
    return _steady(found, counts, dwell)[runs.around(counts, dwell // 2)[1]]


def _steady(levels: Ints, counts: Ints, dwell: int) -> Ints:
    """Share each stretch that is shorter than `dwell` between the longer ones beside it."""
    is_new = np.diff(levels, prepend=-1) != 0
    is_new[runs.firsts_of(counts)] = True
    sizes = np.diff(np.flatnonzero(is_new), append=len(levels))
    is_long, rows = np.repeat(sizes >= dwell, sizes), np.arange(len(levels))
    before = runs.last_known(is_long, counts)
    after = len(rows) - 1 - runs.last_known(is_long[::-1], counts[::-1])[::-1]
    nearest = np.where(abs(rows - before) <= abs(after - rows), before, after)
    middles = np.repeat(runs.firsts_of(counts) + counts // 2, counts)
    return levels[np.where(before < 0, middles, nearest)]
