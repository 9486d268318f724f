"""The clips of a prefab, and playing one from a given frame.

A clip plays through NLA strips, so it costs no keys and leaves the shared actions alone.
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, TypeVar

import numpy as np
from bpy.types import ID, Action

from .. import validate
from ..errors import PoolError
from ..geometry.rows import Floats, Ints
from . import rna
from .aspects import animation
from .aspects.animation import Animated
from .aspects.objects import TRANSFORM_FIELDS
from .clip_names import actions_of, animated_blocks
from .restore_plan import RestorePlan

# The name of a clip, an action, or None for what the prefab plays.
ClipKey = str | Action | None
Age = TypeVar("Age", float, Floats)

FAR = validate.MAX_FRAME + 1
"""A frame that no shot reaches."""
# Loops start no earlier than they must, because a strip counts its time from its start in 32 bits.
_LOOP_START = -1000


class Mode(IntEnum):
    """The numbers are stored."""

    SHIFTED = 0
    """As the prefab plays, only later."""
    ONCE = 1
    LOOP = 2
    PADDED = 3
    """A loop with a frame of rest at each end, of which a crowd shows one turn."""


class Playback(NamedTuple):
    clip: ClipKey
    start: int
    """The frame of the scene at which the clip begins."""
    mode: Mode


@dataclass(frozen=True)
class Clip:
    values: dict[int, tuple[Animated, float]]
    """For each animated member: what it plays, and the frame at which that begins."""
    lead: float
    """The part of a frame before its first key, which a loop leaves out."""
    duration: float
    is_endless: bool
    """Whether it goes on past its keys, as cycles and noise do."""
    complex_nla: ID | None
    """A member whose strips can be shifted, but not cut or repeated."""
    moves_root: bool

    @property
    def length(self) -> int:
        """The frames of one turn of a loop."""
        return max(round(self.duration - self.lead), 1)

    @property
    def pace(self) -> float:
        """How fast a loop plays, so that a turn from key to key takes whole frames."""
        return (self.duration - self.lead) / self.length or 1.0

    def time(self, age: Age, mode: Mode) -> Age:
        """Return how far the clip has played at that age. For a loop, give an age in one turn."""
        return age * self.pace + self.lead if mode is Mode.LOOP else age

    @property
    def last(self) -> int:
        """The age from which it holds."""
        return max(math.ceil(self.duration - 1e-4), 1)

    def period(self, mode: Mode) -> int:
        return self.length if mode is Mode.LOOP else self.last + 2

    def early_start(self, starts: Ints, mode: Mode, seen_from: int) -> Ints:
        """Return, for loops that start on those frames, few starts that play the same.

        :param seen_from: The first frame on which they must be right.
        """
        period = self.period(mode)
        # A power of two, so that spawns on nearby frames get the same starts.
        back = 0 if seen_from >= _LOOP_START else 1 << seen_from.bit_length()
        return starts % period - (back + period - 1) // period * period

    def played(self, position: int, start: int, mode: Mode) -> Animated:
        value, first = self.values[position]
        ages, frames = (0, self.last), (start, start + self.last)
        if mode is not Mode.ONCE:
            pad, period = int(mode is Mode.PADDED), self.period(mode)
            turns = max(math.ceil((start - _LOOP_START) / period), 0)
            # Blender repeats a strip's action up to the strip's end, whatever its Repeat says.
            ages, frames = (-pad, period - pad), (start - pad - turns * period, FAR + period)
        times = [first + self.time(float(age), mode) for age in ages]

        def cut(strip: rna.Tree) -> rna.Tree:
            numbers = np.array([*(action_frame(strip, t) for t in times), *frames], np.float32)
            names = "action_frame_start", "action_frame_end", "frame_start_raw", "frame_end_raw"
            fields = dict(zip(names, numbers.tolist(), strict=True))
            if mode is Mode.LOOP and self.pace != 1:
                # Rounded down, so that the first frame of a turn is never the end of the last.
                scale = np.float32(self.length / float(numbers[1] - numbers[0]))
                fields["scale"] = float(np.nextafter(scale, np.float32(0)))
            return strip | fields

        playing = animation.playing(value)
        tracks = [
            track | {"strips": [cut(track["strips"][0]) | {"extrapolation": "HOLD"}]}
            if track in playing
            else track
            for track in value["tracks"]
        ]
        return value | {"tracks": tracks}


def action_frame(strip: rna.Tree, frame: float) -> float:
    return float(strip["action_frame_start"] + (frame - strip["frame_start_raw"]) / strip["scale"])


def _is_plain(track: rna.Tree) -> bool:
    if len(track["strips"]) != 1:
        return False
    strip = track["strips"][0]
    extras = "mute use_reverse use_animated_influence use_animated_time blend_in blend_out".split()
    if strip["action"] is None or strip["repeat"] != 1 or any(strip[name] for name in extras):
        return False
    first, last = strip["action"].curve_frame_range
    return bool(strip["action_frame_start"] <= first and last <= strip["action_frame_end"])


def of(plan: RestorePlan, key: ClipKey) -> Clip:
    if key not in plan.clips:
        plan.clips[key] = _build(plan, key)
    clip = plan.clips[key]
    assert isinstance(clip, Clip)
    return clip


def _build(plan: RestorePlan, key: ClipKey) -> Clip:
    chosen, replaced = ({}, set[Action]()) if key is None else actions_of(plan, key)
    first = min((math.floor(a.curve_frame_range[0]) for a, _ in chosen.values()), default=0)
    values: dict[int, tuple[Animated, float]] = {}
    durations: dict[int, float] = {}
    leads: dict[int, float] = {}
    complex_nla, is_endless = None, False
    for position, block, value in animated_blocks(plan):
        actions = {s["action"] for track in animation.playing(value) for s in track["strips"]}
        if position in chosen:
            values[position] = animation.with_only(value, *chosen[position]), first
        elif value and actions & replaced:
            values[position] = animation.with_only(value, None, 0), first
        elif value and (actions or value["action"]):
            values[position] = value, plan.first_frame or 0
        else:
            continue
        value, begin = values[position]
        if value["action"] or not all(map(_is_plain, animation.playing(value))):
            complex_nla = block
            continue
        for (strip,) in (track["strips"] for track in animation.playing(value)):
            zero = action_frame(strip, begin)
            lead, end = ((key - zero) * strip["scale"] for key in strip["action"].curve_frame_range)
            leads[position] = min(lead, leads.get(position, lead))
            durations[position] = max(end, durations.get(position, 0))
            is_endless |= strip["frame_end_raw"] >= validate.MAX_FRAME
    timed = [position for position in durations if position in chosen or not chosen]
    lead = min((leads[position] for position in timed), default=0)
    duration = max((durations[position] for position in timed), default=0)
    root = animation.curves(values[0][0]) if 0 in values else ()
    moves_root = not {curve.data_path for curve in root}.isdisjoint(TRANSFORM_FIELDS.split())
    return Clip(values, lead if 0 < lead < 1 else 0, duration, is_endless, complex_nla, moves_root)


def require_plain(clip: Clip) -> None:
    if clip.complex_nla:
        message = 'The NLA of "{}" is too intricate to repeat or cut. Bake it to one action.'
        raise PoolError(message, clip.complex_nla.name)


def resolve(plan: RestorePlan, playback: Playback, *, or_own: bool = False) -> Playback:
    """Return what an instance can play for `playback`, or refuse it.

    :param or_own: For a life that is under way. If the prefab has lost the clip, or can no longer
        repeat it, the life plays the prefab's own animation.
    """
    try:
        clip = of(plan, playback.clip)
        if playback.mode is Mode.ONCE and playback.clip is None and clip.complex_nla:
            return playback._replace(mode=Mode.SHIFTED)
        if playback.mode is not Mode.SHIFTED:
            require_plain(clip)
    except PoolError:
        if not or_own:
            raise
        return playback._replace(clip=None, mode=Mode.SHIFTED)
    return playback
