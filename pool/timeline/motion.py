"""The transform of a root along each life. Both kinds of bake start from this."""

from typing import NamedTuple

import numpy as np
from mathutils import Euler, Quaternion

from ..blender import arrays, transform
from ..blender.arrays import Floats
from ..blender.transform import Channels
from ..storage.lives import Lives, firsts_of
from ..storage.points import Ints


class Samples(NamedTuple):
    """A row for each sample of some lives, with the prefab's values where they had none."""

    location: Floats
    rotation: Floats
    """Three angles, or a quaternion. It never jumps within a life."""
    scale: Floats


def samples(lives: Lives, default: Channels, mode: str) -> Samples:
    """`mode` is an order of angles, or "QUATERNION"."""
    counts = lives.sample_counts
    given = lives.rotation.astype(float)
    if (missing := np.isnan(given[:, 0])).any():
        turn = transform.to_matrix(default | {"scale": (1, 1, 1)}).to_quaternion()[:]
        is_xyz = default["rotation_mode"] == "XYZ"
        given[missing] = (*default["rotation_euler"], np.nan) if is_xyz else turn
    rotation = _quaternions(given, counts) if mode == "QUATERNION" else _angles(given, counts, mode)
    location, scale = (
        np.where(np.isnan(getattr(lives, name)), default[name], getattr(lives, name))
        for name in ("location", "scale")
    )
    return Samples(location, rotation, scale)


def _running(steps: Floats, counts: Ints) -> Floats:
    """The sum of `steps` since the first sample of each life, whose own step is left out."""
    total = np.cumsum(steps, axis=0)
    return np.asarray(total - np.repeat(total[firsts_of(counts)], counts, axis=0))


def _quaternions(given: Floats, counts: Ints) -> Floats:
    found, are_angles = given.copy(), np.isnan(given[:, 3])
    found[are_angles] = arrays.from_euler(given[are_angles, :3])
    found /= np.linalg.norm(found, axis=1, keepdims=True)
    flips = np.einsum("ij,ij->i", found, np.roll(found, 1, axis=0)) < 0
    found[_running(flips * 1.0, counts) % 2 == 1] *= -1
    return found


def _angles(given: Floats, counts: Ints, order: str) -> Floats:
    found, firsts = given[:, :3].copy(), firsts_of(counts)
    to_convert = ~np.isnan(given[:, 3]) | (order != "XYZ")
    if to_convert.any():
        is_first = np.isin(np.arange(len(given)), firsts)
        turns = _quaternions(given, counts)
        for row in np.flatnonzero(to_convert).tolist():
            near = () if is_first[row] else (Euler(found[row - 1].tolist(), order),)
            found[row] = Quaternion(turns[row].tolist()).to_euler(order, *near)[:]
    # An angle that stays within one turn has wrapped where it jumps. Any other is a fast spin.
    spread = np.maximum.reduceat(found, firsts) - np.minimum.reduceat(found, firsts)
    wraps = np.round(np.diff(found, axis=0, prepend=0) / (2 * np.pi))
    wraps *= np.repeat(spread <= 2.5 * np.pi, counts, axis=0)
    return found - 2 * np.pi * _running(wraps, counts)


def before_start(rows: Floats, firsts: Ints, frames: Ints) -> Floats:
    """The value half a frame before each of some sampled lives. A function need not have one."""
    second_age = np.where(frames > 1, 1.0, 0.5)[:, None]
    return np.asarray(rows[firsts] - (rows[firsts + 1] - rows[firsts]) / second_age / 2)


def travel(velocity: Floats, gravity: Floats, seconds: Floats) -> Floats:
    """How far velocity and gravity have carried a life."""
    return velocity * seconds[:, None] + gravity * (seconds[:, None] ** 2 / 2)
