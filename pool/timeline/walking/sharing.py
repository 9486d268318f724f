"""Rounding poses until a frame has few, as a crowd needs a model for each.

A few lives keep their exact poses. Both bakes round alike, so that they show the same.
"""

import numpy as np

from ...geometry.rows import Floats, Ints
from .poses import Clips, Poses

# Each is tried in turn for the frames that still have more poses than allowed. The steps in time
# are at most that share of a frame's advance, and in a blend that many times as long.
_TRIES = (
    # share, in a blend, allowed
    (0.01, 1, 64),
    (0.25, 1, 96),
    (0.5, 2, 112),
    (1.0, 2, 160),
    (1.0, 8, 320),
    (1.0, 64, np.inf),
)
_FINEST = 1 / 8


def shared(poses: Poses, frames: Ints, clips: Clips) -> tuple[Poses, Ints]:
    """Return the poses that remain, each for one frame, and which of them each row has."""
    found, numbers, count = [], np.empty(len(frames), np.int32), 0
    rows, frames = np.arange(len(frames)), np.unique(frames, return_inverse=True)[1]
    for share, in_a_blend, allowed in _TRIES:
        own = poses.chosen(rows) if len(rows) < len(frames) else poses
        own = _rounded(own, clips, share, in_a_blend)
        firsts, inverse = _distinct(frames[rows], own)
        fits = (np.bincount(frames[rows[firsts]]) <= allowed)[frames[rows[firsts]]]
        if fits.any():
            found.append(_merged(own, firsts, inverse).chosen(np.flatnonzero(fits)))
            numbers[rows] = (count + np.cumsum(fits) - 1)[inverse]
            count += int(fits.sum())
        if not len(rows := rows[~fits[inverse]]):
            break
    return Poses(*map(np.concatenate, zip(*found, strict=True))), numbers


def _rounded(poses: Poses, clips: Clips, share: float, in_a_blend: int) -> Poses:
    """Round to powers of two, so that slow lives have poses of their own between the others'."""
    if share < _FINEST:
        return poses
    # A clip in its own time has few poses as it is.
    by_distance = (clips.speed > 0)[poses.clip]
    steps = np.exp2(np.floor(np.log2(np.clip(share * poses.rate, _FINEST, 1))))
    steps[~by_distance] = 1 / 64
    blending, weight = poses.weight < 1, poses.weight
    if in_a_blend > 2:
        weight = np.where(blending, np.clip(np.round(weight * 4), 1, 3) / 4, weight)
        steps[blending] = np.maximum(steps[blending], 0.5)
    steps[blending] *= in_a_blend
    time = np.round(poses.time / steps) * steps
    time[time >= clips.period[poses.clip]] = 0
    return poses._replace(time=time, weight=weight)


def _distinct(frames: Ints, poses: Poses) -> tuple[Ints, Ints]:
    """Return a row for each distinct pose of each frame, and which of those each row has."""
    codes = frames.astype(np.uint64)
    for column in (*poses.clip.T, *(poses.time.T * 1024), poses.weight * 1024):
        # One number that all but surely differs, as sorting whole rows takes ten times as long.
        codes = (codes ^ codes >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)
        codes += np.rint(column).astype(np.uint64)
    order = np.argsort(codes)
    is_new = np.append(True, np.diff(codes[order]) != 0)
    inverse = np.empty(len(codes), np.intp)
    inverse[order] = np.cumsum(is_new) - 1
    return order[is_new], inverse


def _merged(poses: Poses, firsts: Ints, inverse: Ints) -> Poses:
    """Return the distinct poses, each moving as its lives do on average."""

    def mean(values: Floats) -> Floats:
        return (np.bincount(inverse, values) / np.bincount(inverse)).astype(np.float32)

    rate = np.column_stack([mean(column) for column in poses.rate.T])
    return poses.chosen(firsts)._replace(rate=rate, weight_rate=mean(poses.weight_rate))
