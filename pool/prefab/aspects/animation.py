"""Actions and NLA tracks.

An instance plays the prefab's action through an NLA strip and has no active action. A key set on
it therefore goes to a new action instead of the shared one, and the strip can start at any frame.
"""

import math
from collections.abc import Iterable, Iterator
from typing import TypedDict

import numpy as np
from bpy.types import ID, Action, AnimData, FCurve, NlaStrip, NlaTrack, NlaTracks, Object

from ... import validate
from ...blender import compat
from ...errors import CannotRestoreError
from .. import rna
from .base import Check, Timed

TRACK_NAME = "Prefab Action"

_SETTINGS = rna.Schema(
    rna.describe(AnimData),
    "use_nla action_blend_type action_extrapolation action_influence use_pin use_tweak_mode "
    "action_tweak_storage action_slot_handle_tweak_storage last_slot_identifier".split(),
)
_TRACK = rna.Schema(rna.describe(NlaTrack), ("name", "mute", "is_solo", "lock"))
# The raw ends come last, because the settings before them move the end.
STRIP = rna.Schema(
    rna.describe(NlaStrip),
    "name action action_slot_handle last_slot_identifier mute blend_type extrapolation "
    "use_reverse use_auto_blend use_sync_length use_animated_influence use_animated_time "
    "use_animated_time_cyclic influence strip_time action_frame_start action_frame_end scale "
    "repeat frame_start_raw frame_end_raw blend_in blend_out fcurves modifiers strips".split(),
)
_ENDS = "frame_start_raw", "frame_end_raw"
_DEFAULTS = rna.blank(
    _SETTINGS,
    use_nla=True,
    action_blend_type="REPLACE",
    action_extrapolation="HOLD",
    action_influence=1.0,
)


# An action, its slot, its range, and its number of curves.
Active = tuple[Action, int, tuple[float, ...], int]


class Animated(TypedDict):
    settings: rna.Tree
    action: Active | None
    tracks: list[rna.Tree]


class Animation(Timed[Animated | None]):
    name = "animation"
    # Actions are shared with the prefab, like meshes, and Restore must not take the user's away.
    stored = False

    def capture(self, obj: ID) -> Animated | None:
        data = compat.animation_data(obj)
        if data is None:
            return None
        settings = rna.capture(data, _SETTINGS)
        if not (data.action or data.nla_tracks) and settings == _DEFAULTS:
            return None
        tracks = [
            rna.capture(track, _TRACK) | {"strips": [rna.capture(s, STRIP) for s in track.strips]}
            for track in data.nla_tracks
        ]
        return {"settings": settings, "action": _active(data), "tracks": tracks}

    def check(self, value: Animated | None) -> Check:
        slow = super().check(value)
        return slow if value else lambda obj: obj.animation_data is None or slow(obj)

    def restore(self, obj: ID, value: Animated | None) -> None:
        # Asking Blender to create it rebuilds the graph, even if it is there.
        data = compat.animation_data(obj) or obj.animation_data_create()
        if value is None and not data.drivers:
            obj.animation_data_clear()
            return
        value = value or {"settings": _DEFAULTS, "action": None, "tracks": []}
        if data.use_tweak_mode:
            data.use_tweak_mode = False
        if _active(data) != value["action"]:
            compat.assign_action(data, *(value["action"] or (None, 0))[:2])
        rna.restore(data, value["settings"], _SETTINGS)
        _restore_tracks(data.nla_tracks, value["tracks"])
        self.restart(obj, value)

    def first_frames(self, value: Animated | None) -> Iterable[float]:
        return [_first_frame(track, strip) for track in playing(value) for strip in track["strips"]]

    def shifted(self, value: Animated | None, frames: float) -> Animated | None:
        def later(strip: rna.Tree) -> rna.Tree:
            return strip | {end: float(np.float32(strip[end] + frames)) for end in _ENDS}

        return value and value | {
            "tracks": [t | {"strips": list(map(later, t["strips"]))} for t in value["tracks"]]
        }

    def restart(self, obj: ID, value: Animated | None) -> None:
        # The restore wrote over animated values, and only this tag evaluates them again.
        if isinstance(obj, Object):
            obj.update_tag(refresh={"TIME"})
        elif data := compat.animation_data(obj):
            data.action_influence = data.action_influence


def _first_frame(track: rna.Tree, strip: rna.Tree) -> float:
    start: float = strip["frame_start_raw"]
    if track["name"] == TRACK_NAME and strip["action"]:
        # The strip of a cyclic action begins before its first key.
        start += math.floor(strip["action"].curve_frame_range[0]) - strip["action_frame_start"]
    return start


def _active(data: AnimData) -> Active | None:
    action = data.action
    if action is None:
        return None
    handle = compat.slot_handle(data)
    # The range and the number of curves change when the user keys the prefab.
    return action, handle, action.curve_frame_range[:], len(list(compat.fcurves(action, handle)))


def _restore_tracks(tracks: NlaTracks, trees: list[rna.Tree]) -> None:
    names = {tree["name"] for tree in trees}
    for track in list(tracks):
        if track.name not in names or (track.name == TRACK_NAME and len(track.strips) != 1):
            tracks.remove(track)
    if len(tracks) == len(trees) - 1 and trees[-1]["name"] == TRACK_NAME:
        track = tracks.new(prev=tracks[-1] if tracks else None)
        track.name = TRACK_NAME
        action = trees[-1]["strips"][0]["action"]
        track.strips.new(action.name, 0, action)
    if [len(track.strips) for track in tracks] != [len(tree["strips"]) for tree in trees]:
        raise CannotRestoreError("NLA strips were added or removed")
    for track, tree in zip(tracks, trees, strict=True):
        rna.restore(track, tree, _TRACK)
        # Not by assignment, after which Blender evaluates much of the scene again.
        for end in _ENDS:
            track.strips.foreach_set(end, [strip[end] for strip in tree["strips"]])
        for strip, wanted in zip(track.strips, tree["strips"], strict=True):
            rna.restore(strip, wanted, STRIP)


def playing(value: Animated | None) -> list[rna.Tree]:
    """The captured tracks that have an effect."""
    if not value or not value["settings"]["use_nla"]:
        return []
    solo = [track for track in value["tracks"] if track["is_solo"]]
    return solo or [track for track in value["tracks"] if track["strips"] and not track["mute"]]


def curves(value: Animated | None) -> Iterator[FCurve]:
    """The curves that a captured value plays."""
    if value and value["action"]:
        yield from compat.fcurves(*value["action"][:2])
    for track in playing(value):
        for strip in track["strips"]:
            if strip["action"] and not strip["mute"]:
                yield from compat.fcurves(strip["action"], strip.get("action_slot_handle", 0))


def for_instance(value: Animated | None) -> Animated | None:
    """A prefab's captured animation, with its active action turned into the top strip."""
    if not value or not value["action"]:
        return value
    settings, tracks = value["settings"], value["tracks"]
    if (
        settings["action_influence"] != 1
        or not settings["use_nla"]
        or any(track["is_solo"] for track in tracks)
        or any(item.get("name") == TRACK_NAME for t in tracks for item in (t, *t["strips"]))
    ):
        # A strip would play differently.
        return value
    # With no track below it, Blender plays an action as it is, whatever these two say.
    blending = {
        "blend_type": settings["action_blend_type"],
        "extrapolation": settings["action_extrapolation"],
    }
    track = _track_for(*value["action"][:2], **blending if playing(value) else {})
    return {"settings": _DEFAULTS, "action": None, "tracks": [*tracks, track]}


def with_only(value: Animated | None, action: Action | None, handle: int) -> Animated:
    """An instance's animation with one action, or none, in place of all that it plays."""
    others = [t for t in value["tracks"] if t["name"] != TRACK_NAME] if value else []
    tracks = [track | {"mute": True, "is_solo": False} for track in others]
    tracks += [_track_for(action, handle)] if action else []
    return {"settings": _DEFAULTS, "action": None, "tracks": tracks}


def _track_for(
    action: Action, handle: int, blend_type: str = "REPLACE", extrapolation: str = "HOLD"
) -> rna.Tree:
    first, last = action.curve_frame_range[:]
    start = float(math.floor(first))
    end = float(max(math.ceil(last), start + 1))
    if any(c.modifiers or c.extrapolation != "CONSTANT" for c in compat.fcurves(action, handle)):
        # Cycles, noise and extrapolation go on beyond the keys. An earlier start would cost
        # precision, because a strip counts its time from there in 32 bits.
        start, end = min(start, 0) - 1.0, float(2 * validate.MAX_FRAME)
    strip = rna.blank(
        STRIP,
        name=TRACK_NAME,
        action=action,
        action_slot_handle=handle,
        last_slot_identifier=compat.slot_identifier(action, handle),
        blend_type=blend_type,
        extrapolation=extrapolation,
        **dict.fromkeys(("action_frame_start", "frame_start_raw"), start),
        **dict.fromkeys(("action_frame_end", "frame_end_raw"), end),
        **dict.fromkeys(("scale", "repeat", "influence"), 1.0),
    )
    return rna.blank(_TRACK, name=TRACK_NAME) | {"strips": [strip]}
