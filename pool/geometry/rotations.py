"""Rotations as rows of quaternions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import validate
from ..errors import PoolError
from .rows import Floats, vectors

AXES = {"X": (1, 0, 0), "Y": (0, 1, 0), "Z": (0, 0, 1)}
AXES |= {f"NEG_{name}": (-x, -y, -z) for name, (x, y, z) in AXES.items()}


class Rotations(NamedTuple):
    """Rows as they were given. Angles stay angles, which can hold more than a turn."""

    values: Floats
    mode: str
    """The order of the angles, or "QUATERNION", as for an object."""

    def quaternions(self) -> Floats:
        return self.values if self.mode == "QUATERNION" else from_euler(self.values, self.mode)


def parse(value: object, name: str, count: int) -> Rotations:
    """Check three angles, an `Euler` or a quaternion, for all of `count` rows or for each."""
    items = value if isinstance(value, (list, tuple)) else [value]
    # An array would lose the order of an Euler.
    kinds = {(getattr(item, "order", "XYZ"), validate.length(item)) for item in items}
    if len(kinds) > 1:
        value = [_as_quaternion(item, name) for item in items]
    array = vectors(value, name, count, (3, 4))
    if array.shape[1] == 3:
        return Rotations(array, next(iter(kinds))[0] if kinds else "XYZ")
    if not (sizes := lengths(array)).all():
        raise PoolError("{} has a quaternion of length zero. Give unit quaternions.", name)
    return Rotations(array / sizes[:, None], "QUATERNION")


def _as_quaternion(item: object, name: str) -> Floats:
    row = vectors(item, name, 1, (3, 4))
    return (row if row.size == 4 else from_euler(row, getattr(item, "order", "XYZ"))).ravel()


def from_euler(angles: Floats, order: str = "XYZ") -> Floats:
    """Return the quaternions of rows of angles about X, Y and Z."""
    axes, sign = ["XYZ".index(letter) for letter in order], 1 if order in "XYZXY" else -1
    # Blender keeps 32 bits, in which this is several times as fast.
    halves = np.ascontiguousarray(angles.T, np.float32) / 2
    cosines, sines = np.cos(halves), np.sin(halves)
    (ci, cj, ck), (si, sj, sk) = ([rows[axis] for axis in axes] for rows in (cosines, sines))
    cc, cs, sc, ss, sj = ci * ck, ci * sk, si * ck, si * sk, sign * sj
    result = np.empty((len(angles), 4), np.float32)
    result[:, 0], result[:, 1 + axes[0]] = cj * cc + sj * ss, cj * sc - sj * cs
    result[:, 1 + axes[1]], result[:, 1 + axes[2]] = sign * (cj * ss + sj * cc), cj * cs - sj * sc
    return result


def product(first: Floats, second: Floats) -> Floats:
    """Return the rotations `second` and then `first`."""
    (a, b, c, d), (w, x, y, z) = _columns(first), _columns(second)
    return np.stack(
        [
            a * w - b * x - c * y - d * z,
            a * x + b * w + c * z - d * y,
            a * y - b * z + c * w + d * x,
            a * z + b * y - c * x + d * w,
        ],
        -1,
    )


def rotated(rotations: Floats, points: Floats) -> Floats:
    (w, a, b, c), (x, y, z) = _columns(rotations), _columns(points)
    i, j, k = 2 * (b * z - c * y), 2 * (c * x - a * z), 2 * (a * y - b * x)
    return np.stack(
        [x + w * i + b * k - c * j, y + w * j + c * i - a * k, z + w * k + a * j - b * i], -1
    )


def _columns(rows: Floats) -> list[Floats]:
    """Return each of the last axis. Sums of those take a third of the time of `np.cross`."""
    rows = np.asarray(rows)
    return [rows[..., column] for column in range(rows.shape[-1])]


def matrices(locations: Floats, rotations: Floats, factors: Floats) -> Floats:
    result = np.zeros((len(locations), 4, 4))
    for axis, unit in enumerate(np.eye(3)):
        result[:, :3, axis] = rotated(rotations, unit) * factors[:, axis, None]
    result[:, :3, 3], result[:, 3, 3] = locations, 1
    return result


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
