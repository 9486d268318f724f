"""Playing a clip once for each life of an instance.

One NLA strip plays all the lives, by keys on its own time. A strip for each would take Blender
longer to add with every one that is there.
"""

from typing import NamedTuple

import numpy as np
from bpy.types import ID
from numpy.typing import ArrayLike

from ..copies import baked_tracks
from ..copies.baked_tracks import CONSTANT, LINEAR
from ..geometry.rows import Floats, Ints
from ..prefab import rna
from ..prefab.clips import Clip, Mode, action_frame
from ..storage.lives import Lives, firsts_of
from .clock import clip_starts

# Between the end of a turn and the start of the next. 32 bits tell it on the last frame there is.
_GAP = 1 / 16


class Timing(NamedTuple):
    """When each of some lives is seen, in the time of keys, and how it plays its clip."""

    start: Floats
    """This and the next are half a frame wider than its frames, for the shutter of motion blur."""
    end: Floats
    first: Floats
    """The age of the clip at `start`."""
    mode: Ints

    @classmethod
    def of(cls, lives: Lives, stretch: float) -> "Timing":
        start = (lives.frame.astype(float) - 0.5) * stretch
        first: Floats = start - clip_starts(lives, stretch)
        return cls(start, start + lives.frames * stretch, first, lives.mode)

    def clip_ages(self, clip: Clip, rows: Ints, times: Floats) -> Floats:
        """Return how far each of those lives is into its clip at a time of its own."""
        ages, mode = self.first[rows] + times - self.start[rows], self.mode[rows]
        held = np.where(mode == Mode.ONCE, np.minimum(ages, clip.last), ages)
        return np.where(mode == Mode.LOOP, clip.time(ages % clip.length, Mode.LOOP), held)

    def turns(self, clip: Clip) -> tuple[Floats, Ints]:
        """Return when each life first reaches the end of its clip, and how often it does."""
        loops = self.mode == Mode.LOOP
        left = np.where(loops, clip.length - self.first % clip.length, clip.last - self.first)
        counts = np.ceil((self.end - self.start - left) / clip.length).clip(0).astype(int)
        once = np.minimum(counts, 1) * (self.mode == Mode.ONCE) * (left > 0)
        return self.start + left, np.where(loops, counts, once)


def _age_keys(timing: Timing, clip: Clip) -> tuple[Floats, Floats, Ints]:
    """Return the time, the clip's age and the interpolation of each key."""
    (first_turn, counts), lives = timing.turns(clip), np.arange(len(timing.start))
    owner = np.repeat(lives, counts)
    turns = first_turn[owner] + clip.length * (np.arange(len(owner)) - firsts_of(counts)[owner])
    loops = timing.mode[owner] == Mode.LOOP
    before = (turns - _GAP)[loops & (turns - _GAP > timing.start[owner])]
    # A loop that ends with a turn must not run back to its start.
    last = timing.clip_ages(clip, lives, timing.end - 1e-7)
    groups: list[tuple[Floats, ArrayLike, int]] = [
        (timing.start, timing.clip_ages(clip, lives, timing.start), LINEAR),
        (before, clip.time(clip.length - _GAP, Mode.LOOP), CONSTANT),
        (turns, np.where(loops, clip.lead, clip.last), LINEAR),
        (timing.end, last, CONSTANT),
    ]
    times, ages, modes = (
        np.concatenate([np.broadcast_to(group[column], len(group[0])) for group in groups])
        for column in range(3)
    )
    order = np.argsort(times, kind="stable")
    return times[order], ages[order], modes[order]


def add(
    member: ID,
    own: list[rna.Tree],
    played: list[rna.Tree],
    begin: float,
    clip: Clip,
    timing: Timing,
) -> None:
    """Play the tracks `played`, whose clip begins at the frame `begin`, in place of the `own`."""
    stack, (times, ages, modes) = baked_tracks.Stack(member, own), _age_keys(timing, clip)
    for tree in played:
        (model,) = tree["strips"]
        strip = stack.add(tree["name"], model, (times[0], times[-1]))
        frames = action_frame(model, begin) + ages / model["scale"]
        baked_tracks.key(strip, "strip_time", times, frames, modes)
