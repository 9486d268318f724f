"""The rotations that flights need, as rows of quaternions."""

import numpy as np
from numpy.typing import ArrayLike

from .rows import Floats, product, rotated

AXES = {"X": (1, 0, 0), "Y": (0, 1, 0), "Z": (0, 0, 1)}
AXES |= {f"NEG_{name}": (-x, -y, -z) for name, (x, y, z) in AXES.items()}


def axis(name: str) -> Floats:
    return np.array(AXES[name], float)


def none(count: int) -> Floats:
    return np.tile([1.0, 0, 0, 0], (count, 1))


def dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i->...", first, second))


def lengths(rows: Floats) -> Floats:
    return np.sqrt(dot(rows, rows))


def normalized(rows: Floats) -> Floats:
    """A row of length zero stays."""
    return np.asarray(rows / np.maximum(lengths(rows), 1e-30)[..., None])


def about(axes: ArrayLike, angles: Floats) -> Floats:
    halves = angles[..., None] / 2
    return np.concatenate([np.cos(halves), np.sin(halves) * axes], -1)


def inverse(rotations: Floats) -> Floats:
    return rotations * (1, -1, -1, -1)


def between(first: Floats, second: Floats, shares: Floats) -> Floats:
    """That share of the short way from each of `first` to `second`."""
    change = product(inverse(first), second)
    change *= np.copysign(1, change[:, :1])
    angles = 2 * np.arctan2(lengths(change[:, 1:]), change[:, 0])
    return product(first, about(normalized(change[:, 1:]), angles * shares))


def towards(starts: Floats, goals: Floats, most: float) -> tuple[Floats, Floats]:
    """Turns of at most that angle from each unit vector to its goal, and the whole angles."""
    hinges = np.cross(starts, goals)
    angles = np.arctan2(lengths(hinges), dot(starts, goals))
    return about(normalized(hinges), np.minimum(angles, most)), angles


def standing(directions: Floats) -> Floats:
    """With Z along each direction, and Y as near to up as it can be."""
    x, y, z = np.moveaxis(directions, -1, 0)
    level = np.hypot(x, y)
    # Straight up or down, rounding would choose the side.
    yaw = np.where(level > 1e-6 * abs(z), np.arctan2(x, -y), 0)
    return product(about(AXES["Z"], yaw), about(AXES["X"], np.arctan2(level, z)))


def from_z(rotations: Floats, nose: Floats) -> Floats:
    """What must come before `standing(direction)` for it to turn these noses that way."""
    return product(inverse(standing(rotated(rotations, nose))), rotations)
