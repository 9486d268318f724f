"""Actions that blend into each other. A clip keeps its own action wherever that does already.

Otherwise it gets a copy that has the channels of the other clips too, whose quaternions have the
same sign as theirs, and that stays in place if it is a gait.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from bpy.types import ID, Action, FCurve

from ..blender import compat, datablocks, keyed
from ..blender.keyed import Channel
from ..prefab import clips, rna
from ..prefab.aspects import animation
from ..prefab.clip_names import animated_blocks
from ..prefab.restore_plan import RestorePlan
from ..storage.pose_table import ClipUse
from .baked_tracks import CONSTANT, TRACK_PREFIX, write_keys


class Layer(NamedTuple):
    """One strip of a clip on one member."""

    strip: rna.Tree
    begin: float
    """The frame at which the clip begins."""
    copy: Action | None = None
    """What plays in place of the strip's action."""

    def curves(self) -> dict[Channel, FCurve]:
        action, handle = self.copy or self.strip["action"], self.strip.get("action_slot_handle", 0)
        return {(c.data_path, c.array_index): c for c in compat.fcurves(action, handle)}

    def editable(self) -> "Layer":
        if self.copy:
            return self
        copy = datablocks.plain_copy(self.strip["action"])
        copy.name = TRACK_PREFIX + self.strip["action"].name
        return self._replace(copy=copy)


# For each animated member, the layers of each use from the lowest.
Layers = dict[int, list[list[Layer]]]


def of(plan: RestorePlan, uses: Sequence[ClipUse]) -> Layers:
    """Return what plays those clips. The instances of one batch share the copies."""
    known: Layers | None = plan.clips.get(key := tuple(uses))  # type: ignore[assignment]
    if known is None or not all(map(datablocks.exists, copies(known))):
        played = [clips.of(plan, use.key).values for use in uses]
        known = {}
        for position, block, _value in animated_blocks(plan):
            stacks = [_layers(*values.get(position, (None, 0))) for values in played]
            if any(stacks):
                known[position] = _matched(block, stacks, uses)
        plan.clips[key] = known
    return known


def copies(layers: Layers) -> list[Action]:
    stacks = (stack for member in layers.values() for stack in member)
    return [layer.copy for stack in stacks for layer in stack if layer.copy]


def _layers(value: animation.Animated | None, begin: float) -> list[Layer]:
    return [Layer(track["strips"][0], begin) for track in animation.playing(value)]


def _matched(block: ID, stacks: list[list[Layer]], uses: Sequence[ClipUse]) -> list[list[Layer]]:
    channels = [{c for layer in stack for c in layer.curves()} for stack in stacks]
    # Where its clip has no keys, an instance shows the prefab's values.
    values = keyed.read(block, set.union(*channels))
    still = {channel: value for channel, value in values.items() if isinstance(value, int | float)}
    first = next(filter(None, stacks))[0]
    turns: dict[str, list[float]] = {}
    found = []
    for use, own, stack in zip(uses, channels, stacks, strict=True):
        lowest = stack[0] if stack else _emptied(first)
        if missing := sorted(still.keys() - own):
            lowest = lowest.editable()
            handle = lowest.strip.get("action_slot_handle", 0)
            for channel in missing:
                curve = compat.fcurve_list(lowest.copy, handle).new(channel[0], index=channel[1])
                write_keys(curve, [0], [still[channel]], CONSTANT)
        layers = [_with_signs(lowest, turns), *stack[1:]]
        found.append(list(map(_in_place, layers)) if use.in_place else layers)
    return found


def _emptied(layer: Layer) -> Layer:
    layer = Layer(layer.strip | {"blend_type": "REPLACE"}, layer.begin).editable()
    curves = compat.fcurve_list(layer.copy, layer.strip.get("action_slot_handle", 0))
    for curve in list(curves):
        curves.remove(curve)
    return layer


def _with_signs(layer: Layer, turns: dict[str, list[float]]) -> Layer:
    """Negate the quaternions that oppose `turns`, as a blend would pass through zero."""
    curves, start = layer.curves(), clips.action_frame(layer.strip, layer.begin)
    for path in [path for path, index in curves if path.endswith("quaternion") and not index]:
        if all((path, index) in curves for index in range(4)):
            turn = [curves[path, index].evaluate(start) for index in range(4)]
            if np.dot(turns.setdefault(path, turn), turn) < 0:
                curves = (layer := layer.editable()).curves()
                for index in range(4):
                    _reshape(curves[path, index], factor=-1)
    return layer


def _in_place(layer: Layer) -> Layer:
    """Take out of each location how far it travels in one turn of the clip."""
    start, end = layer.strip["action"].curve_frame_range
    for channel, curve in layer.curves().items():
        if channel[0].endswith("location") and (way := curve.evaluate(end) - curve.evaluate(start)):
            layer = layer.editable()
            _reshape(layer.curves()[channel], slope=-way / (end - start), start=start)
    return layer


def _reshape(curve: FCurve, factor: float = 1, slope: float = 0, start: float = 0) -> None:
    points = np.empty((len(curve.keyframe_points), 2), np.float32)
    for name in ("co", "handle_left", "handle_right"):
        curve.keyframe_points.foreach_get(name, points.ravel())
        points[:, 1] = points[:, 1] * factor + (points[:, 0] - start) * slope
        curve.keyframe_points.foreach_set(name, points.ravel())
