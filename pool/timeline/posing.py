"""The poses of the lives that have cues. Both kinds of bake play these."""

from dataclasses import dataclass

import numpy as np

from ..copies import plans, strides
from ..errors import PoolError
from ..geometry import runs
from ..geometry.footfalls import Stride
from ..geometry.rotations import lengths
from ..geometry.rows import Floats, Ints
from ..prefab import clips
from ..prefab.clips import Clip, ClipKey, Mode
from ..storage.cues import NO_PHASE, Cues, keys_of
from ..storage.entries import PoolState
from ..storage.lives import Lives
from . import motion, walkers
from .walking import heading, poses, sharing
from .walking.poses import Acts, Clips, Poses

MAX_POSES = 8_000_000

_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Use:
    """One way in which a clip is played."""

    key: ClipKey
    mode: Mode
    stride: Stride | None = None
    """Given if it is a gait."""


@dataclass(frozen=True)
class Posed:
    """The poses of one pool's lives."""

    uses: list[Use]
    clips: Clips
    """A row for each of `uses`, which is what the clips of `poses` count."""
    poses: Poses
    """Each is shown on one frame, by any number of lives."""
    lives: Ints
    """The rising numbers of the lives that have cues."""
    frames: Ints
    firsts: Ints
    """For each of those, how many rows of `shown` it has and where they begin."""
    shown: Ints
    """For each frame of each of those lives, a row of `poses`."""


def require_few(frames: int) -> None:
    if frames > MAX_POSES:
        raise PoolError(
            "That is {} poses, one for each frame of each life that has gaits or changes its clip, "
            "above the limit of {} in a take. Shorten the lives, or split it into several takes.",
            *(f"{frames:,}", f"{MAX_POSES:,}"),
        )


def of(pool: PoolState, lives: Lives, fps: float) -> Posed | None:
    """Return the poses of a pool's lives among `lives`, if any has cues. This changes nothing."""
    numbers = np.unique(lives.cues.life)
    require_few(int(lives.frames[numbers].sum(dtype=np.int64)))
    is_own = np.array([style.pool == pool.key for style in lives.styles])
    numbers = numbers[is_own[lives.style[numbers]]]
    if not len(numbers):
        return None
    own = lives if len(numbers) == len(lives) else lives.chosen(numbers)
    cues, acts = _acts(own, numbers)
    uses, choices, acts = _uses(pool, cues, acts)
    plan = plans.plan_with_clocks(pool)
    table = Clips(*np.array([_timing(clips.of(plan, use.key), use) for use in uses]).T)
    found = poses.of(acts, choices, table, *_ways(pool, own, fps), fps)
    found, shown = sharing.shared(found, runs.spans(own.frame, own.frames), table)
    return Posed(uses, table, found, numbers, own.frames, runs.firsts_of(own.frames), shown)


def _acts(lives: Lives, numbers: Ints) -> tuple[Cues, Acts]:
    """Return the cues that count, with each life's own clip as its first, and their stretches."""
    keys, rows = [style.clip for style in lives.styles], np.arange(len(lives))
    own = Cues.of(keys, rows, lives.frame, lives.style, lives.phase, lives.mode)
    cues = Cues.joined([own, lives.cues])
    cues = cues.rows(np.lexsort((cues.frame, cues.life)))
    is_last = np.append(np.diff(cues.life) != 0, True)
    ends = np.where(is_last, (lives.frame + lives.frames)[cues.life], np.roll(cues.frame, -1))
    counted = np.flatnonzero(ends > cues.frame)
    cues, ends = cues.rows(counted), ends[counted]
    return cues, Acts(
        frame=cues.frame,
        frames=(ends - cues.frame).astype(np.int64),
        begins_life=np.diff(cues.life, prepend=-1),
        choice=cues.clip,
        phase=np.where(cues.phase == NO_PHASE, np.nan, cues.phase),
        luck=(numbers[cues.life] + 1) * _GOLDEN % 1,
    )


def _uses(pool: PoolState, cues: Cues, acts: Acts) -> tuple[list[Use], list[Ints], Acts]:
    """Return how clips are played, the lists of those that acts choose from, and the acts."""
    codes, choice = np.unique(cues.clip * len(Mode) + cues.mode, return_inverse=True)
    numbers: dict[Use, int] = {}
    choices = []
    for code in codes.tolist():
        played, mode = cues.clips[code // len(Mode)], Mode(code % len(Mode))
        keys = keys_of(played)
        measured = strides.of_gaits(pool, keys) if played is keys else [None]
        listed = [Use(key, mode, stride) for key, stride in zip(keys, measured, strict=True)]
        choices.append(np.array([numbers.setdefault(use, len(numbers)) for use in listed]))
    return list(numbers), choices, acts._replace(choice=choice)


def _timing(clip: Clip, use: Use) -> tuple[float, ...]:
    """Return the row of `Clips` for a use."""
    clips.require_plain(clip)
    stride = use.stride or Stride(0)
    period = clip.length if use.mode is Mode.LOOP else np.inf
    holds = use.mode is Mode.ONCE or (use.mode is Mode.SHIFTED and not clip.is_endless)
    # A loop is stretched to whole frames.
    speed = (stride.speed or 0) * clip.duration / clip.length
    beat = clip.length / stride.cycles
    return period, clip.last if holds else np.inf, speed, beat, stride.lead * beat


def _ways(pool: PoolState, lives: Lives, fps: float) -> tuple[Floats, Floats]:
    """Return how far each life has gone on each frame and how fast it goes, as a plain spawn."""
    counts, ages = lives.frames.astype(np.int64), runs.positions(lives.frames)
    rows = np.repeat(runs.firsts_of(lives.sample_counts), counts)
    rows += ages * np.repeat(lives.sampled, counts)
    location = np.nan_to_num(lives.location[rows])
    if lives.velocity.any() or lives.gravity.any():
        speed, pull = (np.repeat(own, counts, axis=0) for own in (lives.velocity, lives.gravity))
        location = location + motion.travel(speed, pull, ages / fps)
    if not any(isinstance(played, tuple) for played in lives.cues.clips):
        return np.zeros(len(rows)), np.zeros(len(rows))
    sizes = walkers.sizes(pool, lives.scale[rows])
    velocity = heading.velocities(location, counts, fps)
    steps = np.diff(location, axis=0, prepend=location[:1])
    speeds, steps[ages == 0] = lengths(velocity), 0
    # Only along the way that it goes, so that trembling takes no steps.
    along = np.einsum("ij,ij->i", steps, velocity) / np.maximum(speeds, 1e-30)
    return np.cumsum(along / sizes, dtype=float), speeds / sizes


def clips_on(pool: PoolState, lives: Lives, frame: int, fps: float) -> dict[int, ClipKey]:
    """Return the clip that each of a pool's lives with cues mostly shows on a frame."""
    if not (posed := of(pool, lives, fps)):
        return {}
    ages = frame - lives.frame[posed.lives]
    alive = np.flatnonzero((ages >= 0) & (ages < posed.frames))
    shown = posed.poses.chosen(posed.shown[posed.firsts[alive] + ages[alive]])
    uses = np.where(shown.weight < 0.5, shown.clip[:, 0], shown.clip[:, 1]).tolist()
    return {
        n: posed.uses[use].key for n, use in zip(posed.lives[alive].tolist(), uses, strict=True)
    }
