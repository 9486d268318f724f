"""The clips of a prefab, and playing one from a given frame.

A clip plays through NLA strips, so it costs no keys and leaves the shared actions alone.
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from bpy.types import ID, Action

from ..errors import PoolError
from . import rna
from .aspects import animation
from .aspects.animation import Animated
from .aspects.objects import TRANSFORM_FIELDS
from .clip_names import actions_of, animated_blocks
from .restore_plan import RestorePlan

# The name of a clip, an action, or None for what the prefab plays.
ClipKey = str | Action | None
FAR = 400_000
"""A frame that no shot reaches."""
# Loops start here and not earlier, because a strip counts its time from its start in 32 bits.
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
    duration: float
    is_endless: bool
    """Whether it goes on past its keys, as cycles and noise do."""
    complex_nla: ID | None
    """A member whose strips can be shifted, but not cut or repeated."""
    moves_root: bool

    @property
    def length(self) -> int:
        """The frames of one turn of a loop."""
        return max(round(self.duration), 1)

    @property
    def last(self) -> int:
        """The age from which it holds."""
        return max(math.ceil(self.duration - 1e-4), 1)

    def period(self, mode: Mode) -> int:
        return self.length if mode is Mode.LOOP else self.last + 2

    def played(self, position: int, start: int, mode: Mode) -> Animated:
        value, first = self.values[position]
        ages, frames = (0, self.last), (start, start + self.last)
        if mode is not Mode.ONCE:
            pad, period = int(mode is Mode.PADDED), self.period(mode)
            turns = max(math.ceil((start - _LOOP_START) / period), 0)
            # Blender repeats a strip's action up to the strip's end, whatever its Repeat says.
            ages, frames = (-pad, period - pad), (start - pad - turns * period, FAR + period)
        times = [first + age for age in ages]

        def cut(strip: rna.Tree) -> rna.Tree:
            numbers = np.array([*(action_frame(strip, t) for t in times), *frames], np.float32)
            names = "action_frame_start", "action_frame_end", "frame_start_raw", "frame_end_raw"
            return strip | dict(zip(names, numbers.tolist(), strict=True))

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
            keys = strip["action"].curve_frame_range[1] - action_frame(strip, begin)
            durations[position] = max(keys * strip["scale"], durations.get(position, 0))
            is_endless |= strip["frame_end_raw"] > FAR
    duration = max((d for p, d in durations.items() if p in chosen or not chosen), default=0)
    root = animation.curves(values[0][0]) if 0 in values else ()
    moves_root = not {curve.data_path for curve in root}.isdisjoint(TRANSFORM_FIELDS.split())
    return Clip(values, duration, is_endless, complex_nla, moves_root)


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
