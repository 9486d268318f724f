"""The transform of a root along each life. Both kinds of bake start from this."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..blender import transform
from ..blender.transform import Channels
from ..geometry.rotations import from_euler
from ..geometry.rows import Floats, Ints
from ..geometry.runs import firsts_of
from ..storage.lives import Lives


class Samples(NamedTuple):
    """A row for each sample of some lives, with the prefab's values where they had none."""

    location: Floats
    rotation: Floats
    """Three angles, or a quaternion. It never jumps within a life."""
    scale: Floats


def samples(lives: Lives, default: Channels, mode: str) -> Samples:
    """`mode` is an order of angles, or "QUATERNION"."""
    counts = lives.sample_counts
    # Most lives keep one rotation, which is then converted once.
    # Its bits are compared, as NaN equals nothing.
    first, second = np.ascontiguousarray(lives.rotation, np.float32).view(np.uint64).T
    is_new = np.append(True, (first[1:] != first[:-1]) | (second[1:] != second[:-1]))
    is_new[firsts_of(counts)] = True
    all_differ = is_new.all()
    given = (lives.rotation if all_differ else lives.rotation[is_new]).astype(float)
    runs = np.add.reduceat(is_new, firsts_of(counts))
    if (missing := np.isnan(given[:, 0])).any():
        turn = transform.rotation_of(default)[:]
        is_xyz = default["rotation_mode"] == "XYZ"
        given[missing] = (*default["rotation_euler"], np.nan) if is_xyz else turn
    rotation = _quaternions(given, runs) if mode == "QUATERNION" else _angles(given, runs, mode)
    if not all_differ:
        rotation = rotation.take(np.cumsum(is_new) - 1, axis=0)
    location, scale = (filled(getattr(lives, n), default[n]) for n in ("location", "scale"))
    return Samples(location, rotation, scale)


def filled(rows: Floats, default: ArrayLike) -> Floats:
    """Return rows with the prefab's value where they have none."""
    is_missing = np.isnan(rows)
    return np.where(is_missing, default, rows) if is_missing.any() else rows.astype(float)


def quaternions(rotation: Floats, default: Channels) -> Floats:
    """Return stored rotations as quaternions, with the prefab's where they have none."""
    own = np.array(transform.rotation_of(default))
    return _as_quaternions(np.where(np.isnan(rotation[:, :1]), own, rotation))


def _running(steps: Floats, counts: Ints) -> Floats:
    """The sum of `steps` since the first sample of each life, whose own step is left out."""
    total = np.cumsum(steps, axis=0)
    return np.asarray(total - np.repeat(total[firsts_of(counts)], counts, axis=0))


def _as_quaternions(given: Floats) -> Floats:
    found, are_angles = given.copy(), np.isnan(given[:, 3])
    found[are_angles] = from_euler(given[are_angles, :3])
    return np.asarray(found / np.sqrt(np.einsum("ij,ij->i", found, found))[:, None])


def _quaternions(given: Floats, counts: Ints) -> Floats:
    found = _as_quaternions(given)
    flips = np.einsum("ij,ij->i", found, np.roll(found, 1, axis=0)) < 0
    found[_running(flips * 1.0, counts) % 2 == 1] *= -1
    return found


def _angles(given: Floats, counts: Ints, order: str) -> Floats:
    # NumPy steps through three of four columns several times as slowly as through a copy.
    found, firsts = given[:, :3].copy(), firsts_of(counts)
    to_convert = ~np.isnan(given[:, 3]) | (order != "XYZ")
    if to_convert.any():
        converted = _to_euler(_as_quaternions(given), counts, order)
        found = np.where(to_convert[:, None], converted, found)
    steps = np.diff(found, axis=0)
    steps[firsts[1:] - 1] = 0
    if max(steps.max(initial=0), -steps.min(initial=0)) <= np.pi:
        return found
    wraps = np.rint(np.insert(steps, 0, 0, axis=0) / (2 * np.pi))
    # An angle that stays within one turn has wrapped where it jumps. Any other is a fast spin.
    spread = np.maximum.reduceat(found, firsts) - np.minimum.reduceat(found, firsts)
    wraps *= np.repeat(spread <= 2.5 * np.pi, counts, axis=0)
    return found - 2 * np.pi * _running(wraps, counts)


def _to_euler(turns: Floats, counts: Ints, order: str) -> Floats:
    """Each rotation has two sets of angles. A life starts with the smaller, and never jumps."""
    axes = ["XYZ".index(letter) for letter in order]
    sign = 1 if order in "XYZXY" else -1
    w, x, y, z = np.ascontiguousarray(turns.T[[0, *(1 + axis for axis in axes)]])
    # The sum and the difference of the outer angles stay exact where the middle one locks them.
    (a, b), (c, d) = (w + sign * y, w - sign * y), (x + z, x - z)
    half_sum, half_difference = np.arctan2(c, b), np.arctan2(d, a)
    plus, minus = np.sqrt(a * a + d * d), np.sqrt(b * b + c * c)
    half_sum = np.where(minus < 1e-6, half_difference, half_sum)
    half_difference = np.where(plus < 1e-6, half_sum, half_difference)
    middle = sign * (2 * np.arctan2(plus, minus) - np.pi / 2)
    one = _wrapped(np.array([half_sum + half_difference, middle, half_sum - half_difference]))
    other = _wrapped(one * [[1], [-1], [1]] + np.pi)
    before = np.roll(one, 1, axis=1)
    before[:, firsts_of(counts)] = 0
    swaps = abs(_wrapped(other - before)).sum(0) < abs(_wrapped(one - before)).sum(0) - 1e-6
    swapped = _running(swaps * 1.0, counts) + np.repeat(swaps[firsts_of(counts)], counts)
    return np.where(swapped % 2 == 1, other, one)[np.argsort(axes)].T


def _wrapped(angles: Floats) -> Floats:
    return np.asarray(angles - 2 * np.pi * np.rint(angles / (2 * np.pi)))


def before_start(rows: Floats, firsts: Ints, frames: Ints) -> Floats:
    """The value half a frame before each of some sampled lives. A function need not have one."""
    second_age = np.where(frames > 1, 1.0, 0.5)[:, None]
    first, second = rows.take(firsts, axis=0), rows.take(firsts + 1, axis=0)
    return np.asarray(first - (second - first) / second_age / 2)


def travel(velocity: Floats, gravity: Floats, seconds: Floats) -> Floats:
    """How far velocity and gravity have carried a life."""
    return velocity * seconds[:, None] + gravity * (seconds[:, None] ** 2 / 2)
