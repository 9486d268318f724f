"""Playing a clip once for each life of an instance, as NLA strips."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from bpy.types import ID

from ..blender import compat
from ..prefab import rna
from ..prefab.clips import Clip, Mode, action_frame

TRACK_PREFIX = "Baked "
_GAP = 1 / 32


class Timing(NamedTuple):
    """When a life is seen, and how it plays its clip."""

    frame: int
    frames: int
    phase: int
    mode: Mode

    @property
    def span(self) -> tuple[float, float]:
        """Half a frame wider than its frames, which covers the shutter of motion blur."""
        return self.frame - 0.5, self.frame + self.frames - 0.5

    def clip_age(self, clip: Clip, age: int) -> int:
        into = age + self.phase
        if self.mode is Mode.LOOP:
            return into % clip.length
        return min(into, clip.last) if self.mode is Mode.ONCE else into


def _pieces(life: Timing, clip: Clip) -> Iterator[tuple[float, float, float, float]]:
    """The first and last frame of each strip, and the ages in the clip that it repeats."""
    (start, end), first = life.span, life.phase - 0.5
    if life.mode is Mode.LOOP:
        first %= clip.length
        turn = min(start + clip.length - first, end)
        # Where two strips touch, Blender plays the end of the first.
        before = turn - _GAP * (turn < end)
        yield start, before, first, first + before - start
        if turn < end:
            yield turn, end, 0, clip.length
    elif life.mode is Mode.SHIFTED:
        yield start, end, first, first + life.frames
    elif first < clip.last:
        last = min(first + life.frames, clip.last)
        yield start, start + last - first, first, last
    else:
        # The clip is over already, so its end plays in the idle frame before and is held.
        yield start - 0.5, start, clip.last - 0.5, clip.last


def add(member: ID, tracks: list[rna.Tree], begin: float, clip: Clip, lives: list[Timing]) -> None:
    """Play `tracks`, whose clip begins at the frame `begin`, in place of the member's own."""
    data = member.animation_data_create()
    for track in data.nla_tracks:
        track.mute, track.is_solo = True, False
    for tree in tracks:
        (model,) = tree["strips"]
        track = data.nla_tracks.new(prev=data.nla_tracks[-1] if data.nla_tracks else None)
        track.name = TRACK_PREFIX + tree["name"]
        # Each is made after the last one and then shortened, because strips cannot overlap.
        for life in lives:
            for start, end, first, last in _pieces(life, clip):
                strip = track.strips.new("Life", math.ceil(start), model["action"])
                compat.assign_action(strip, model["action"], model.get("action_slot_handle", 0))
                strip.blend_type, strip.scale = model["blend_type"], model["scale"]
                strip.extrapolation = "NOTHING" if life.mode is Mode.SHIFTED else "HOLD_FORWARD"
                # The start twice, as each end is kept on its side of the other.
                strip.action_frame_start = action_frame(model, begin + first)
                strip.action_frame_end = action_frame(model, begin + last)
                strip.action_frame_start = action_frame(model, begin + first)
                strip.repeat = max((end - start) / (last - first), 1)
                strip.frame_start_raw, strip.frame_end_raw = start, end
