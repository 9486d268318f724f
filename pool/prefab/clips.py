"""The clips of a prefab, and playing one from a given frame.

A clip plays through NLA strips, so it costs no keys and leaves the shared actions alone.
"""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import ID, Action

from ..blender import compat
from ..blender.datablocks import SUFFIX
from ..errors import PoolError
from . import rna
from .aspects import ANIMATION, animation
from .aspects.animation import TRACK_NAME, Animated
from .aspects.objects import TRANSFORM_FIELDS
from .restore_plan import RestorePlan

# The name of a clip, an action, or None for what the prefab plays.
ClipKey = str | Action | None
# For each member that a clip moves, the action and its slot.
Actions = dict[int, tuple[Action, int]]

FAR = 400_000
"""A frame that no shot reaches."""
# Loops start here and not earlier, because a strip counts its time from its start in 32 bits.
_LOOP_START = -1000
_UNNAMED_TRACK = re.compile(rf"NlaTrack|\[Action Stash\]|{TRACK_NAME}")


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


def _members(plan: RestorePlan) -> Iterator[tuple[int, ID, Animated | None]]:
    """The prefab's members that can be animated, with their positions and what they play."""
    blocks = [*plan.objects, *(source.block for source in plan.data)]
    for position, (block, state) in enumerate(zip(blocks, plan.states, strict=True)):
        for aspect, value in state:
            if aspect is ANIMATION and block is not None:
                yield position, block, value


def _aliases(action: Action, owner: ID) -> list[str]:
    """An action's name without what importers add to it, the plainest first."""
    name = SUFFIX.sub("", action.name)
    stem = SUFFIX.sub("", name.removesuffix(f"_{SUFFIX.sub('', owner.name)}"))
    pieces = [p for p in stem.split("|")[1:] if p not in (owner.name, "Base Layer", "BaseLayer")]
    return [*reversed(pieces), stem, name, action.name]


def _catalogue(plan: RestorePlan) -> tuple[dict[str, Actions], dict[str | Action, str]]:
    """The clips on the members' NLA tracks by name, and the name that each alias stands for."""
    clips: dict[str, Actions] = {}
    aliases: dict[str | Action, str] = {}
    for position, block, value in _members(plan):
        for track in value["tracks"] if value else ():
            is_named = len(track["strips"]) == 1 and not _UNNAMED_TRACK.match(track["name"])
            for strip in track["strips"]:
                if action := strip["action"]:
                    known = [track["name"]] * is_named + _aliases(action, block)
                    name = str(known[0] if is_named else aliases.get(action, known[0]))
                    used = action, strip.get("action_slot_handle", 0)
                    clips.setdefault(name, {}).setdefault(position, used)
                    aliases = dict.fromkeys([*known, action], name) | aliases
    return clips, aliases | {name: name for name in clips}


def _fit(plan: RestorePlan, action: Action) -> Actions:
    """Give each slot of an action to the member that has the most of its properties."""
    found: Actions = {}
    for handle, id_type, name in compat.slots(action):
        paths = {curve.data_path for curve in compat.fcurves(action, handle)}
        scores = [
            (_resolved(block, paths), block.name == name, -position)
            for position, block, _value in _members(plan)
            if id_type in (block.id_type, "") and position not in found
        ]
        if scores and max(scores)[0]:
            found[-max(scores)[2]] = action, handle
    return found


def _resolved(block: ID, paths: Iterable[str]) -> int:
    count = 0
    for path in paths:
        with suppress(ValueError):
            block.path_resolve(path)
            count += 1
    return count


def names(plan: RestorePlan, loose: Iterable[Action] = ()) -> list[str]:
    """The prefab's clips, with those of `loose` that fit it, as an FBX file leaves them."""
    clips, aliases = _catalogue(plan)
    owner = next(filter(None, plan.objects))
    others = [_aliases(a, owner)[0] for a in loose if a not in aliases and _fit(plan, a)]
    return sorted({*clips, *others})


def _actions(plan: RestorePlan, key: str | Action) -> tuple[Actions, set[Action]]:
    """What plays the clip, and the actions of the prefab that it takes the place of."""
    clips, aliases = _catalogue(plan)
    # Of several clips on stashed tracks, only one plays. A light that has no other goes on.
    stashed = {
        strip["action"]
        for _position, _block, value in _members(plan)
        for track in (value["tracks"] if value else ())
        for strip in track["strips"]
        if track["mute"]
    }
    if key in aliases:
        return clips[aliases[key]], stashed
    owner = next(filter(None, plan.objects))
    named = (a for a in bpy.data.actions if key in _aliases(a, owner))
    for action in [key] if isinstance(key, Action) else sorted(named, key=lambda a: a.name != key):
        if found := _fit(plan, action):
            return found, stashed
    known = ", ".join(f'"{name}"' for name in sorted(clips)) or "none"
    message = 'The prefab cannot play "{}" (its clips: {}). Give one, or an action that fits it.'
    raise PoolError(message, getattr(key, "name", key), known)


def of(plan: RestorePlan, key: ClipKey) -> Clip:
    if key not in plan.clips:
        plan.clips[key] = _build(plan, key)
    clip = plan.clips[key]
    assert isinstance(clip, Clip)
    return clip


def _build(plan: RestorePlan, key: ClipKey) -> Clip:
    chosen, replaced = ({}, set[Action]()) if key is None else _actions(plan, key)
    first = min((math.floor(a.curve_frame_range[0]) for a, _ in chosen.values()), default=0)
    values: dict[int, tuple[Animated, float]] = {}
    durations: dict[int, float] = {}
    complex_nla, is_endless = None, False
    for position, block, value in _members(plan):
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
