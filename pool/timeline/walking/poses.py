"""The pose of each life on each frame: a time in a clip, blended with one in the clip before."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...geometry import runs
from ...geometry.rows import Floats, Ints
from . import gaits

BLEND_SECONDS = 1 / 4
# Lives that stand share this many places in their clip, and so as many of a crowd's models.
_STANDING_PHASES = 16


class Poses(NamedTuple):
    """Each has a row for each pose. The first three have the fading clip, and then the new one."""

    clip: Ints
    time: Floats
    """In frames of the clip."""
    rate: Floats
    """How much that grows in a frame, which motion blur shows."""
    weight: Floats
    """The share of the new clip. Where it is 1, the fading clip is the same."""
    weight_rate: Floats

    def chosen(self, rows: Ints) -> "Poses":
        return Poses(*(column[rows] for column in self))  # type: ignore[arg-type]


class Clips(NamedTuple):
    """The ways in which some lives play clips, with a row for each."""

    period: Floats
    """The frames after which it repeats, or infinity."""
    last: Floats
    """The time at which it holds, or infinity."""
    speed: Floats
    """In units a frame if it is advanced by distance, and else 0."""
    beat: Floats
    """The frames from one step of a foot to its next."""
    lead: Floats
    """The time at which the front left foot is farthest ahead."""


class Acts(NamedTuple):
    """Stretches of lives, which follow each other without a gap. A row for each."""

    frame: Ints
    frames: Ints
    begins_life: Ints
    choice: Ints
    """Which list of clips it has. Of several, it plays those that suit its speed."""
    phase: Floats
    """How many frames into its clip it starts. NaN to leave that to `luck`."""
    luck: Floats
    """From 0 to 1, the same for all of a life."""


def blend_frames(fps: float) -> int:
    return max(round(BLEND_SECONDS * fps), 2)


def of(
    acts: Acts,
    choices: Sequence[Ints],
    clips: Clips,
    way: Floats,
    speeds: Floats,
    fps: float,
    tempo: float,
) -> Poses:
    """Return a pose for each frame of each act.

    :param way: How far the life has gone by each frame, and `speeds` how fast it goes there. Both
        are in the units of a plain spawn.
    :param tempo: How many of its frames a clip that plays in its own time advances in a frame.
    """
    blend = blend_frames(fps)
    clip = _clips(acts, choices, clips, speeds, blend)
    is_new = np.diff(clip, prepend=-1) != 0
    is_new[runs.firsts_of(acts.frames)] = True
    firsts = np.flatnonzero(is_new)
    sizes = np.diff(firsts, append=len(clip))
    act = np.searchsorted(np.cumsum(acts.frames), firsts, "right")
    ages = firsts - runs.firsts_of(acts.frames)[act]
    blends = (ages > 0) | (acts.begins_life[act] == 0)
    own = Clips(*(column[clip[firsts]] for column in clips))

    def clock(parts: Ints, rows: Ints) -> Floats:
        """Return the time that passes in the clips of those parts, from their start to `rows`."""
        speed, gone = own.speed[parts], way[rows] - way[firsts[parts]]
        return np.where(speed > 0, gone / np.maximum(speed, 1e-30), (rows - firsts[parts]) * tempo)

    starts = _starts(Acts(*(column[act] for column in acts)), own, ages, tempo)  # type: ignore[arg-type]
    # From one gait to the next the feet keep their beat, so each start needs the one before.
    in_beat = np.flatnonzero(blends & (own.speed > 0) & np.roll(own.speed > 0, 1))
    depths = runs.positions(np.diff(np.flatnonzero(np.diff(in_beat, prepend=-2, append=-2) != 1)))
    for depth in range(depths.max(initial=-1) + 1):
        new = in_beat[depths == depth]
        old, middle = new - 1, firsts[new] + np.minimum(blend // 2, sizes[new] - 1)
        beats = (starts[old] + clock(old, middle) - own.lead[old]) / own.beat[old] % 1
        starts[new] = own.lead[new] + beats * own.beat[new] - clock(new, middle)

    part = np.repeat(np.arange(len(firsts)), sizes)
    before, after = runs.around(np.diff(firsts[~blends], append=len(clip)), 1)
    pace = (way[after] - way[before]) / np.maximum(after - before, 1)

    def played(parts: Ints, rows: Ints) -> tuple[Floats, Floats]:
        time, speed = starts[parts] + clock(parts, rows), own.speed[parts]
        in_time = tempo * (time < own.last[parts])
        rate = np.where(speed > 0, pace[rows] / np.maximum(speed, 1e-30), in_time)
        return np.minimum(time % own.period[parts], own.last[parts]), rate

    now = played(part, np.arange(len(clip)))
    time, rate = (np.repeat(column.astype(np.float32)[:, None], 2, axis=1) for column in now)
    ones = np.ones(len(clip), np.float32)
    found = Poses(np.repeat(clip[:, None], 2, axis=1), time, rate, ones, ones * 0)
    # A blend is over before the next begins.
    spans = np.where(np.append(blends[1:], False), np.minimum(blend, sizes), blend)
    counts = np.minimum(spans - 1, sizes) * blends
    rows = runs.spans(firsts, counts)
    found.clip[rows, 0] = clip[firsts[part[rows]] - 1]
    found.time[rows, 0], found.rate[rows, 0] = played(part[rows] - 1, rows)
    shares = (runs.positions(counts) + 1) / spans[part[rows]]
    found.weight[rows] = shares**2 * (3 - 2 * shares)
    found.weight_rate[rows] = 6 * shares * (1 - shares) / spans[part[rows]]
    return found


def _clips(acts: Acts, choices: Sequence[Ints], clips: Clips, speeds: Floats, blend: int) -> Ints:
    """Return the clip that each frame of each act plays."""
    found, firsts = np.empty(len(speeds), np.int16), runs.firsts_of(acts.frames)
    for number, among in enumerate(choices):
        own = np.flatnonzero(acts.choice == number)
        counts, among = acts.frames[own], among[np.argsort(clips.speed[among], kind="stable")]
        rows = runs.spans(firsts[own], counts)
        levels, lowest, alike = np.unique(clips.speed[among], return_index=True, return_counts=True)
        if len(among) == 1 or not len(own):
            found[rows] = among[0]
            continue
        level = gaits.chosen(speeds[rows], counts, levels.tolist(), blend)
        # Of clips that are equally fast, such as two ways to stand, each life has its own.
        luck = np.repeat(acts.luck[own] * _STANDING_PHASES % 1, counts)
        found[rows] = among[lowest[level] + (luck * alike[level]).astype(int)]
    return found


def _starts(acts: Acts, clips: Clips, ages: Ints, tempo: float) -> Floats:
    """Return the time in its clip with which each part of an act begins, `ages` into the act."""
    period = np.where(np.isinf(clips.period), 0, clips.period)
    on_the_clock = np.floor(acts.luck * _STANDING_PHASES) / _STANDING_PHASES * period
    on_the_clock += acts.frame * tempo
    by_luck = np.where(clips.speed > 0, acts.luck * period, on_the_clock)
    starts = np.where(np.isnan(acts.phase), by_luck, acts.phase)
    return np.where(clips.speed > 0, starts, starts + ages * tempo)
