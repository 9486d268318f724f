"""Playing a table of poses on an instance, by keys on the time and the influence of strips.

Each clip has a track, and below all of those another for the frames on which it fades. A pose
moves on within its own frame, so that motion blur shows it, and is cut to the next between frames.
"""

from typing import NamedTuple

import numpy as np
from bpy.types import Action
from numpy.typing import NDArray

from ..geometry.rows import Floats, Ints
from ..prefab import clips
from ..prefab.clips import Clip, Mode
from ..prefab.restore_plan import Binding, RestorePlan
from ..storage.pose_table import FADING, NEW, PoseTable
from . import baked_tracks, blendable
from .baked_tracks import CONSTANT, LINEAR

Keys = tuple[Floats, Floats, Ints]

# In frames, before a cut. Blender joins keys that are a hundredth of a frame apart.
_GAP, _LEAST_GAP = 1 / 16, 0.02
_SAME = 1e-4


class _Lines(NamedTuple):
    """Straight pieces of a curve, in the order of time and in the frames of the scene."""

    start: Floats
    end: Floats
    value: Floats
    """At the start."""
    slope: Floats

    @classmethod
    def around(cls, frames: Ints, values: Floats, slopes: Floats) -> "_Lines":
        slopes = slopes.astype(float)
        return cls(frames - 0.5, frames + 0.5, values - slopes / 2, slopes)

    def wrapped(self, period: float, gap: float) -> "_Lines":
        """Return them with a cut where they pass an end of a loop."""
        low, high = np.sort([self.value, self.value + self.slope], axis=0)
        turns = np.select([high > period, low < 0], [period, 0], np.nan)
        ages = (turns - self.value) / np.where(self.slope, self.slope, np.nan)
        is_cut = (ages > 2 * gap) & (ages < 1 - 2 * gap)
        rows = np.repeat(np.arange(len(ages)), 1 + is_cut)
        start, end, value, slope = (column[rows] for column in self)
        seconds = np.flatnonzero(np.diff(rows) == 0) + 1
        start[seconds] = end[seconds - 1] = start[seconds] + ages[is_cut]
        value[seconds] = turns[is_cut]
        for pieces in (seconds - 1, seconds):
            middle = value[pieces] + slope[pieces] * (end[pieces] - start[pieces]) / 2
            value[pieces] -= np.floor(middle / period) * period
        return _Lines(start, end, value, slope)

    def keys(self, gap: float, between: float | None = None) -> Keys:
        """Return the fewest keys that give them. Between them it holds, or has that value."""
        start, end, value, slope = self
        last = value + slope * (end - start)
        is_joined = np.append(end[:-1] == start[1:], False)
        goes_on = is_joined & (abs(last - np.roll(value, -1)) < _SAME)
        bends = ~np.roll(goes_on, 1) | (slope != np.roll(slope, 1))
        groups = [
            (start[bends], value[bends], LINEAR),
            (end[~goes_on] - gap, (last - slope * gap)[~goes_on], CONSTANT),
        ]
        if between is not None:
            idle = np.concatenate([start[:1] - 1, end[~is_joined]])
            groups.append((idle, np.full(len(idle), between), CONSTANT))
        times, values = (np.concatenate([group[column] for group in groups]) for column in (0, 1))
        modes = np.repeat([mode for *_, mode in groups], [len(group[0]) for group in groups])
        order = np.argsort(times)
        return times[order], values[order], modes[order]


def play(binding: Binding, table: PoseTable) -> list[Action]:
    """Give an instance the tracks that show those poses. Return the actions made for them."""
    plan, stretch = binding.plan, table.stretch
    layers = blendable.of(plan, table.uses)
    stacks = {
        position: baked_tracks.Stack(binding.blocks[position], _own_tracks(plan, position))
        for position in layers
    }
    span = (table.frame[0] - 1.5) * stretch, (table.frame[-1] + 1.5) * stretch
    for side in (FADING, NEW):
        is_played = (table.weight < 1) | (side == NEW)
        for number in np.unique(table.clip[is_played, side]).tolist():
            use = table.uses[number]
            rows = np.flatnonzero(is_played & (table.clip[:, side] == number))
            (times, ages, modes), shares = _keys(
                table, rows, side, clips.of(plan, use.key), use.mode
            )
            for position, stack in stacks.items():
                for like, begin, copy in layers[position][number]:
                    name = like["action"].name + " Fading" * (side == FADING)
                    strip = stack.add(name, like, span, copy)
                    frames = clips.action_frame(like, begin) + ages / like["scale"]
                    baked_tracks.key(strip, "strip_time", times * stretch, frames, modes)
                    baked_tracks.key(strip, "influence", shares[0] * stretch, *shares[1:])
    return blendable.copies(layers)


def _own_tracks(plan: RestorePlan, position: int) -> list[dict[str, object]]:
    value = next(value for aspect, value in plan.states[position] if aspect.name == "animation")
    return value["tracks"] if value else []


def _keys(table: PoseTable, rows: Ints, side: int, clip: Clip, mode: Mode) -> tuple[Keys, Keys]:
    """Return the keys of a clip's age and of its influence, for the rows that play it."""
    frames, gap = table.frame[rows], max(_GAP, _LEAST_GAP / table.stretch)
    lines = _Lines.around(frames, table.time[rows, side], table.rate[rows, side])
    times, ages, modes = (lines.wrapped(clip.length, gap) if mode is Mode.LOOP else lines).keys(gap)
    shares = _Lines.around(frames, table.weight[rows], table.weight_rate[rows])
    if side == FADING:
        shares = _Lines.around(frames, np.ones(len(rows)), np.zeros(len(rows)))
    return (times, clip.time(ages, mode), modes), shares.keys(gap, between=0)


def flags(
    plan: RestorePlan, table: PoseTable, position: int, path: str, own: bool
) -> NDArray[np.bool_]:
    """Return a flag of one member on each frame: as the clips key it, or else `own`."""
    found, (numbers, times) = np.full(len(table.frame), own, bool), table.strongest()
    for number, stack in enumerate(blendable.of(plan, table.uses).get(position, ())):
        key, mode, _in_place = table.uses[number]
        for layer in stack:
            if (curve := layer.curves().get((path, 0))) and not curve.mute:
                ages = clips.of(plan, key).time(times[numbers == number], mode).tolist()
                frames = (clips.action_frame(layer.strip, layer.begin + age) for age in ages)
                found[numbers == number] = [curve.evaluate(frame) >= 1 for frame in frames]
    return found
