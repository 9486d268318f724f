"""Rounding poses until a frame has few, as a crowd needs a model for each.

A few lives keep their exact poses. Both bakes round alike, so that they show the same.
"""

import numpy as np

from ...geometry.rows import Floats, Ints
from .poses import Clips, Poses

FEW = 64
"""So many poses on a frame stay exact."""
# Each is tried in turn for the frames that still have more poses than allowed. The steps in time
# are at most that share of a frame's advance, so that no life shows one pose twice.
_TRIES = (
    # share, whether blends are coarse, allowed
    (0.0, False, FEW),
    (0.25, False, 80),
    (0.5, False, 96),
    (1.0, False, 128),
    (1.0, True, np.inf),
)
_FINEST = 1 / 8
# How many times as many lives are slow on the worst frame as on average.
_PEAK = 2


def shared(poses: Poses, frames: Ints, clips: Clips) -> tuple[Poses, Ints]:
    """Return the poses that remain, each for one frame, and which of them each row has."""
    found, numbers, count = [], np.empty(len(frames), np.int32), 0
    rows, frames = np.arange(len(frames)), np.unique(frames, return_inverse=True)[1]
    usual = _usual_steps(poses, clips, int(frames.max()) + 1)
    for share, is_coarse, allowed in _TRIES:
        own = poses.chosen(rows) if len(rows) < len(frames) else poses
        own = _rounded(own, clips, usual, share) if share else own
        own, told_by = _coarse(own) if is_coarse else (own, own)
        firsts, inverse = _distinct(frames[rows], told_by)
        fits = (np.bincount(frames[rows[firsts]]) <= allowed)[frames[rows[firsts]]]
        if fits.any():
            found.append(_merged(own, firsts, inverse).chosen(np.flatnonzero(fits)))
            numbers[rows] = (count + np.cumsum(fits) - 1)[inverse]
            count += int(fits.sum())
        if not len(rows := rows[~fits[inverse]]):
            break
    return Poses(*map(np.concatenate, zip(*found, strict=True))), numbers


def _usual_steps(poses: Poses, clips: Clips, frames: int) -> Floats:
    """Return for each gait the step that leaves the fewest poses. Slower lives need more."""
    found = np.ones(len(clips.speed), np.float32)
    for gait in np.flatnonzero(clips.speed > 0).tolist():
        period, rates = clips.period[gait], np.sort(poses.rate[poses.clip[:, 1] == gait, 1])
        counts = np.arange(period, 2 * period + 1)
        slower = np.searchsorted(rates, period / counts) / frames
        found[gait] = period / counts[np.argmin(counts + _PEAK * slower)]
    return found


def _rounded(poses: Poses, clips: Clips, usual: Floats, share: float) -> Poses:
    """Round to halves, quarters and so on of the usual step, so that slow lives share too."""
    steps = usual[poses.clip]
    steps *= np.exp2(np.floor(np.log2(np.clip(share * poses.rate / steps, _FINEST, 1))))
    # A clip in its own time has few poses as it is.
    steps[(clips.speed == 0)[poses.clip]] = 1 / 64
    time = np.round(poses.time / steps) * steps
    time[time > clips.period[poses.clip] - 1e-3] = 0
    return poses._replace(time=time)


def _coarse(poses: Poses) -> tuple[Poses, Poses]:
    """Return poses with three weights in a blend, and those without the time of the weaker clip.

    Gaits blend in step, so one life's time in the weaker is near to that of all the others.
    """
    weight = np.where(poses.weight < 1, np.clip(np.round(poses.weight * 4), 1, 3) / 4, poses.weight)
    is_stronger = (weight < 0.5)[:, None] == (True, False)
    return poses._replace(weight=weight), poses._replace(
        weight=weight, time=poses.time * is_stronger
    )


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
