"""The NLA tracks that a bake adds to an instance. Each has one strip, whose time is keyed."""

import numpy as np
from bpy.types import ID, Action, FCurve, NlaStrip, NlaTrack
from numpy.typing import ArrayLike

from ..blender import compat
from ..prefab import rna

TRACK_PREFIX = "Baked "
CONSTANT, LINEAR = 0, 1


def write_keys(curve: FCurve, frames: ArrayLike, values: ArrayLike, modes: ArrayLike) -> None:
    """Fill an empty curve."""
    points, places = curve.keyframe_points, np.column_stack([frames, values]).astype(np.float32)
    points.add(len(places))
    points.foreach_set("co", places.ravel())
    points.foreach_set("interpolation", np.broadcast_to(modes, len(places)).tolist())
    curve.update()


def of(member: ID) -> list[NlaTrack]:
    """Return the tracks that a bake has added."""
    data = compat.animation_data(member)
    return [t for t in data.nla_tracks if t.name.startswith(TRACK_PREFIX)] if data else []


class Stack:
    """Adds tracks in place of a member's `own` and those of its last bake, which it mutes."""

    def __init__(self, member: ID, own: list[rna.Tree]) -> None:
        self._tracks, names = member.animation_data_create().nla_tracks, {t["name"] for t in own}
        replaced = [track for track in self._tracks if track.name in names][: len(own)] + of(member)
        for track in replaced:
            track.mute, track.is_solo = True, False
        # Below what the user has put on top of the last bake.
        self._top = replaced[-1] if replaced else None

    def add(
        self, name: str, like: rna.Tree, span: tuple[float, float], action: Action | None = None
    ) -> NlaStrip:
        """Return the strip of a new track. It plays what a captured strip does, or `action`."""
        track = self._top = self._tracks.new(prev=self._top)
        track.name, action = TRACK_PREFIX + name, action or like["action"]
        strip = track.strips.new("Lives", 0, action)
        compat.assign_action(strip, action, like.get("action_slot_handle", 0))
        strip.blend_type, strip.extrapolation = like["blend_type"], "HOLD_FORWARD"
        strip.frame_start_raw, strip.frame_end_raw = span
        return strip


def key(strip: NlaStrip, path: str, frames: ArrayLike, values: ArrayLike, modes: ArrayLike) -> None:
    """Key the "strip_time" or the "influence" of a new strip."""
    setattr(strip, f"use_animated_{path.removeprefix('strip_')}", True)
    curve = strip.fcurves.find(path)
    assert curve is not None
    curve.keyframe_points.clear()
    write_keys(curve, frames, values, modes)
