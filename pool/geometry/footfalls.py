"""How fast and which way a clip walks, read from the vertices that touch the floor."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .rotations import lengths
from .rows import Floats

# These three are shares of the model's size.
_SOLE = 0.02
_SEAM = 0.01
_TRAVEL = 0.05
# The share of its height by which a model's feet may sink below its origin.
_SUNK = 0.05
# Planted vertices differ from their median velocity by at most this share of it.
_AGREEMENT = 0.65

Way = tuple[float, float]
"""A level unit vector."""


class Stride(NamedTuple):
    speed: float | None
    """In units a frame. None if the clip's feet move, but are never planted."""
    direction: Way = (0, 0)
    has_root_motion: bool = False
    cycles: int = 1
    """How often in the clip its front left foot swings forward."""
    lead: float = 0
    """The share of such a cycle after which that foot is farthest ahead."""


def stride_of(points: Floats, frames: float) -> Stride:
    """Measure a clip from its vertices at even times, from its start to its end `frames` later."""
    size, step = float(np.ptp(points[0], axis=0).max()), frames / (len(points) - 1)
    drift = (points[-1] - points[0]).mean(axis=0)
    is_loop = _is_loop(points, drift, size, step)
    drift *= is_loop and lengths(drift[:2]) > _TRAVEL * size
    points = points - np.linspace(0, 1, len(points))[:, None, None] * drift
    is_down = _on_the_floor(points[..., 2])
    velocities = -np.diff(points[..., :2], axis=0)[is_down[1:] & is_down[:-1]] / step
    if drift.any():
        velocity = drift[:2] / frames
    elif not len(velocities):
        return Stride(None)
    elif np.median(lengths(velocities)) * frames <= _TRAVEL * size:
        return Stride(0)
    else:
        velocity = np.median(velocities, axis=0)
        spread = np.median(lengths(velocities - velocity))
        # What does not repeat, such as a fall, is no gait.
        if not is_loop or spread >= _AGREEMENT * lengths(velocity):
            return Stride(None)
        velocity = _middle_mean(velocities)
    speed = float(lengths(velocity))
    x, y = (velocity / speed).tolist()
    feet = points[:-1, is_down[:-1].any(axis=0), :2]
    return Stride(speed, (x, y), bool(drift.any()), *_beat(feet @ (x, y), feet @ (-y, x)))


def _on_the_floor(heights: Floats) -> NDArray[np.bool_]:
    """Return whether each vertex touches the floor, at each time."""
    floor, tall = np.quantile(heights.min(axis=1), 0.25), np.ptp(heights[0])
    # The origin is what is put on the ground. Feet that sink below it are deepest as they push
    # off, when they are much faster than in the rest of their stance.
    if -_SUNK * tall <= floor < 0:
        floor = 0
    return np.asarray(heights <= floor + _SOLE * tall)


def _middle_mean(rows: Floats) -> Floats:
    """Return the mean of the middle half of each column, which is steadier than its median."""
    quarter = len(rows) // 4
    return np.asarray(np.sort(rows, axis=0)[quarter : len(rows) - quarter].mean(axis=0))


def _is_loop(points: Floats, drift: Floats, size: float, step: float) -> bool:
    """Return whether the clip ends in the pose that it began in, but for its drift."""
    steps = np.diff(points, axis=0) - drift / (len(points) - 1)
    # Some loops leave out their last frame, which equals the first.
    seam = max(_SEAM * size, 1.5 * lengths(steps).mean() / step)
    return bool(lengths(points[-1] - points[0] - drift).mean() <= seam)


def _beat(ahead: Floats, left: Floats) -> tuple[int, float]:
    """Return the cycles and the lead of the front left foot. Each vertex has a column."""
    waves = np.fft.rfft(ahead[:, (ahead + left).mean(axis=0).argmax()])
    cycles = 1 + int(abs(waves[1:]).argmax())
    return cycles, float(-np.angle(waves[cycles]) / (2 * np.pi) % 1)
