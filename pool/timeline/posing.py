"""The poses of the lives that have cues. Both kinds of bake play these."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..copies import plans, strides
from ..crowds import casting
from ..errors import PoolError
from ..geometry import runs
from ..geometry.footfalls import Stride
from ..geometry.rotations import lengths
from ..geometry.rows import Floats, Ints
from ..lifecycle import batch
from ..prefab import clips
from ..prefab.clips import Clip, ClipKey, Mode
from ..storage import index
from ..storage.cues import NO_PHASE, Cues, keys_of
from ..storage.entries import PoolState
from ..storage.lives import Lives
from ..storage.pose_table import ClipUse, PoseTable
from . import motion, walkers
from .clock import Clock
from .walking import gaits, heading, poses, sharing
from .walking.poses import Acts, Clips, Poses

MAX_POSES = 8_000_000

_GOLDEN = (5**0.5 - 1) / 2


class _Use(NamedTuple):
    key: ClipKey
    mode: Mode
    stride: Stride | None
    """Given if it is a gait."""

    def as_played(self) -> ClipUse:
        return ClipUse(self.key, self.mode, bool(self.stride and self.stride.has_root_motion))


@dataclass(frozen=True)
class Posed:
    """The poses of those of a pool's lives that have cues."""

    uses: list[ClipUse]
    stretch: float
    poses: Poses
    """Each is shown on one frame, by any number of lives. Their clips are positions in `uses`."""
    lives: Ints
    """The rising numbers of the lives."""
    counts: Ints
    firsts: Ints
    """For each life, how many rows it has in the next two, and where those begin."""
    frame: Ints
    shown: Ints
    """A row of `poses`."""

    def of_lives(self, numbers: ArrayLike) -> PoseTable:
        """Return the poses of lives that follow each other."""
        own = np.searchsorted(self.lives, numbers)
        return self._table(runs.spans(self.firsts[own], self.counts[own]))

    def on_models(self, variant_of: Ints) -> tuple[list[tuple[int, PoseTable]], Ints]:
        """Return the variant and the poses of as few models as show all, and each row's model.

        :param variant_of: For each life. Only lives of one variant share a model.
        """
        variants, variant = int(variant_of.max()) + 1, np.repeat(variant_of, self.counts)
        codes = self.shown.astype(np.int64) * variants + variant
        _codes, rows, inverse = np.unique(codes, return_index=True, return_inverse=True)
        # Each of a few lives keeps its model from frame to frame. Many are sorted by their clips,
        # as a model costs time for each clip that it ever plays.
        fading, new = self.poses.clip[self.shown[rows]].T * (len(self.lives) > sharing.FEW)
        order = np.lexsort((rows, fading, new, fading != new, self.frame[rows], variant[rows]))
        rows, kinds = rows[order], variant[rows[order]]
        is_new = np.append(True, (np.diff(self.frame[rows]) != 0) | (np.diff(kinds) != 0))
        ranks = runs.positions(np.diff(np.flatnonzero(is_new), append=len(rows)))
        models, model_of = np.unique(ranks * variants + kinds, return_inverse=True)
        casting.require_few(len(models))
        each = np.split(rows[np.argsort(model_of, kind="stable")], np.bincount(model_of).cumsum())
        tables = [
            (n % variants, self._table(own)) for n, own in zip(models.tolist(), each, strict=False)
        ]
        return tables, model_of[np.argsort(order)][inverse]

    def _table(self, rows: Ints) -> PoseTable:
        return PoseTable(
            self.uses, self.stretch, self.frame[rows], *self.poses.chosen(self.shown[rows])
        )


def require_few(frames: int) -> None:
    if frames > MAX_POSES:
        raise PoolError(
            "That is {} poses, one for each frame of each life that has gaits or changes its clip, "
            "above the limit of {} in a take. Shorten the lives, or split it into several takes.",
            *(f"{frames:,}", f"{MAX_POSES:,}"),
        )


def of(pool: PoolState, lives: Lives, clock: Clock) -> Posed | None:
    """Return the poses of a pool's lives among `lives`, if any has cues. This changes nothing."""
    numbers = np.unique(lives.cues.life)
    require_few(int(lives.frames[numbers].sum(dtype=np.int64)))
    is_own = np.array([style.pool == pool.key for style in lives.styles])
    if not len(numbers := numbers[is_own[lives.style[numbers]]]):
        return None
    strides.update(pool)
    uses, timing, found = _exact(pool, lives, numbers, clock)
    counts = lives.frames[numbers].astype(np.int64)
    frame = runs.spans(lives.frame[numbers], counts)
    found, shown = sharing.shared(found, frame, timing)
    return Posed(uses, clock.stretch, found, numbers, counts, runs.firsts_of(counts), frame, shown)


def clips_on(lives: Lives, frame: int, clock: Clock) -> dict[int, ClipKey]:
    """Return the clip that each life with cues mostly shows on a frame, if it is alive then."""
    ages, found = frame - lives.frame, dict[int, ClipKey]()
    cued = np.unique(lives.cues.life)
    cued = cued[(ages[cued] >= 0) & (ages[cued] < lives.frames[cued])]
    keys = np.array([style.pool for style in lives.styles])[lives.style[cued]]
    for key in np.unique(keys).tolist():
        numbers = cued[keys == key]
        with batch.opened():
            uses, _timing, every = _exact(index.current().require(key), lives, numbers, clock)
        shown = every.chosen(runs.firsts_of(lives.frames[numbers]) + ages[numbers])
        table = PoseTable(uses, clock.stretch, np.full(len(numbers), frame), *shown)
        played = (uses[use].key for use in table.strongest()[0].tolist())
        found |= dict(zip(numbers.tolist(), played, strict=True))
    return found


def _exact(
    pool: PoolState, lives: Lives, numbers: Ints, clock: Clock
) -> tuple[list[ClipUse], Clips, Poses]:
    """Return a pose for each frame of those lives, after the clips that the poses count."""
    own = lives if len(numbers) == len(lives) else lives.chosen(numbers)
    uses, choices, acts = _uses(pool, *_acts(own, numbers))
    plan = plans.plan_with_clocks(pool)
    timing = Clips(*np.array([_timing(clips.of(plan, use.key), use) for use in uses]).T)
    found = poses.of(acts, choices, timing, *_ways(pool, own, timing, clock.fps), *clock)
    return [use.as_played() for use in uses], timing, found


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


def _uses(pool: PoolState, cues: Cues, acts: Acts) -> tuple[list[_Use], list[Ints], Acts]:
    """Return how clips are played, the lists of those that acts choose from, and the acts."""
    codes, choice = np.unique(cues.clip * len(Mode) + cues.mode, return_inverse=True)
    numbers: dict[_Use, int] = {}
    choices = []
    for code in codes.tolist():
        played, mode = cues.clips[code // len(Mode)], Mode(code % len(Mode))
        keys = keys_of(played)
        measured = strides.of_gaits(pool, keys) if played is keys else [None]
        listed = [_Use(key, mode, stride) for key, stride in zip(keys, measured, strict=True)]
        choices.append(np.array([numbers.setdefault(use, len(numbers)) for use in listed]))
    return list(numbers), choices, acts._replace(choice=choice)


def _timing(clip: Clip, use: _Use) -> tuple[float, ...]:
    """Return the row of `Clips` for a use."""
    clips.require_plain(clip)
    stride = use.stride or Stride(0)
    period = clip.length if use.mode is Mode.LOOP else np.inf
    holds = use.mode is Mode.ONCE or (use.mode is Mode.SHIFTED and not clip.is_endless)
    # A loop is stretched to whole frames.
    speed = (stride.speed or 0) * clip.duration / clip.length
    beat = clip.length / stride.cycles
    return period, clip.last if holds else np.inf, speed, beat, stride.lead * beat


def _ways(pool: PoolState, lives: Lives, timing: Clips, fps: float) -> tuple[Floats, Floats]:
    """Return how far each life has gone on each frame and how fast it goes, as a plain spawn."""
    counts, ages = lives.frames.astype(np.int64), runs.positions(lives.frames)
    rows = np.repeat(runs.firsts_of(lives.sample_counts), counts)
    rows += ages * np.repeat(lives.sampled, counts)
    location = np.nan_to_num(lives.location[rows])
    if lives.velocity.any() or lives.gravity.any():
        speed, pull = (np.repeat(own, counts, axis=0) for own in (lives.velocity, lives.gravity))
        location = location + motion.travel(speed, pull, ages / fps)
    if not timing.speed.any():
        return np.zeros(len(rows)), np.zeros(len(rows))
    sizes = walkers.sizes(pool, lives.scale[rows])
    velocity = heading.velocities(location, counts, fps)
    steps = np.diff(location, axis=0, prepend=location[:1])
    speeds, steps[ages == 0] = lengths(velocity), 0
    # Only along the way that it goes, so that trembling takes no steps.
    along = np.einsum("ij,ij->i", steps, velocity) / np.maximum(speeds, 1e-30)
    least = gaits.STOPS * timing.speed[timing.speed > 0].min() * sizes
    speeds[heading.sways(velocity, counts, fps, least)] = 0
    return np.cumsum(along / sizes, dtype=float), speeds / sizes
