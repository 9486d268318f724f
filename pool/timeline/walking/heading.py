"""Which way lives go, and turning them that way and along the slope."""

import numpy as np
from numpy.typing import NDArray

from ...geometry import rotations, runs
from ...geometry.rotations import lengths, normalized, product, rotated
from ...geometry.rows import Floats, Ints

# In seconds, to each side of a frame.
_LOOKING = 1 / 8
_TURNING = 1 / 6
_SWAYING = 1
# What moves less than this share of the way that it goes only trembles, as in a tracker's file.
_STRAIGHT = 0.5
# Up to this many times the least speed, a life may only sway, as the tracked head of one who waits.
_SLOW = 4
_DIRECT = 0.98


def velocities(location: Floats, counts: Ints, fps: float) -> Floats:
    """Return the units a frame at each row of some paths, without their trembling."""
    before, after = runs.around(counts, max(round(_LOOKING * fps), 1))
    gone = np.cumsum(lengths(np.diff(location, axis=0, prepend=location[:1])), dtype=float)
    ways = location[after] - location[before]
    is_straight = lengths(ways) >= _STRAIGHT * (gone[after] - gone[before])
    return np.asarray(ways * (is_straight / np.maximum(after - before, 1))[:, None])


def sways(velocity: Floats, counts: Ints, fps: float, least: Floats | float) -> NDArray[np.bool_]:
    """Return the rows on which a life is slow, and gets on by no more than `least` a frame."""
    before, after = runs.around(counts, reach := round(_SWAYING * fps))
    places = np.cumsum(velocity[:, :2], axis=0, dtype=float)
    gone, net = (
        np.cumsum(lengths(velocity[:, :2]), dtype=float),
        lengths(places[after] - places[before]),
    )
    # A short, slow life gets no farther either, but goes straight.
    stays = (net <= 2 * reach * least) & (net < _DIRECT * (gone[after] - gone[before]))
    # A straight flight has one row, which tells only its speed.
    return np.asarray(stays & (lengths(velocity[:, :2]) <= _SLOW * least) & (before < after))


def angles(velocity: Floats, counts: Ints, fps: float, least: Floats | float) -> Floats:
    """Return the smooth angle from X at each row, or NaN for a life that never moves.

    Up to the speed `least`, and while it sways on the spot, a life keeps its last heading, or at
    first the one to come.
    """
    is_going = (lengths(velocity[:, :2]) > least) & ~sways(velocity, counts, fps, least)
    source = runs.last_known(is_going, counts)
    found = np.unwrap(np.arctan2(velocity[source, 1], velocity[source, 0], dtype=float))
    for _round in range(2):
        found = runs.smoothed(found, counts, round(_TURNING * fps))
    return np.where(source < 0, np.nan, found)


def turned(turns: Floats, nose: Floats, headings: Floats) -> Floats:
    """Return rotations turned about Z until they point `nose` at those angles, if not NaN."""
    x, y, _z = rotated(turns, nose).T
    change = np.nan_to_num(headings - np.arctan2(y, x))
    return product(rotations.about(rotations.AXES["Z"], change), turns)


def tilted(turns: Floats, normals: Floats, counts: Ints, fps: float, share: float) -> Floats:
    """Return rotations that lean that share of the way to the ground's smoothed normals."""
    x, y, z = normalized(runs.smoothed(normals, counts, round(_TURNING * fps))).T
    hinges = normalized(np.column_stack([-y, x, np.zeros_like(x)]))
    return product(rotations.about(hinges, share * np.arctan2(np.hypot(x, y), z)), turns)
