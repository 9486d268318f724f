"""Where those of a herd stop that come after the first: beside them, rather than in a queue."""

from typing import NamedTuple

import numpy as np

from ..geometry.rows import Floats, Ints

# Lanes are half a spacing wide. A shot looks so many to each side, and so many spacings ahead.
_LANES, _SIGHT = 10, 6
# What a shot must get farther for each unit that it goes aside.
_DETOUR = 0.6


class Places(NamedTuple):
    """Some shots, by their spline, how far along it they are, and how far to its right."""

    line: Ints
    travelled: Floats
    offset: Floats


def angles(
    moving: Places, stopped: Places, ends: Floats, half_width: float, spacing: float
) -> Floats:
    """Return the angle to the right by which each heads for the lane in which it gets farthest.

    It is NaN for a shot that is far from the others, and for one that is in that lane.

    :param ends: The length of each spline.
    """
    width = spacing / 2
    half = int(half_width / width)

    def lanes_around(offset: Floats, reach: int) -> tuple[Ints, Floats]:
        own = np.rint(offset / width).astype(np.intp)
        lanes = np.clip(own[:, None] + np.arange(-reach, reach + 1), -half, half)
        return lanes + half, lanes * width - offset[:, None]

    free = np.repeat(ends[:, None], 2 * half + 1, axis=1)
    lanes, ways = lanes_around(stopped.offset, 2)
    clearance = np.sqrt(np.maximum(spacing**2 - ways**2, 0))
    taken = np.where(clearance > 0, stopped.travelled[:, None] - clearance, np.inf)
    np.minimum.at(free, (stopped.line[:, None], lanes), taken)

    own_room = free[moving.line, lanes_around(moving.offset, 0)[0][:, 0]] - moving.travelled
    near = np.flatnonzero((own_room < _SIGHT * spacing) & (own_room > -spacing))
    lanes, ways = lanes_around(moving.offset[near], _LANES)
    room = free[moving.line[near, None], lanes] - moving.travelled[near, None]
    # The least room on the way to each lane, as a shot must pass behind all that stand there.
    left, right = np.minimum.accumulate([room[:, _LANES::-1], room[:, _LANES:]], axis=2)
    passage = np.hstack([left[:, :0:-1], right])
    gains = np.where(passage > -width, room - own_room[near, None] - _DETOUR * abs(ways), 0)
    best = np.arange(len(near)), gains.argmax(axis=1)
    found = np.full(len(own_room), np.nan)
    turns = np.arctan2(ways[best], np.maximum(passage[best], 0) + width / 2)
    found[near] = np.where(gains[best] > width, turns, np.nan)
    return found
