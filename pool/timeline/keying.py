"""Writing the lives of one instance as plain keys, NLA strips and particle systems."""

import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Action, FCurve, Object
from numpy.typing import ArrayLike

from ..blender import compat
from ..blender.transform import CHANNELS
from ..prefab import rna, warm
from ..prefab.aspects import ANIMATION, animation
from ..prefab.aspects.modifiers import emitters
from ..prefab.aspects.objects import HIDE_FLAGS
from ..prefab.restore_plan import Binding
from .lives import Floats, Life

TRACK_PREFIX = "Baked "
_CONSTANT, _LINEAR = 0, 1


class Keyer:
    """Keys one restored instance. `actions` and `leftovers` are what it has made."""

    def __init__(self, binding: Binding, lives: list[Life], fps: float) -> None:
        self.actions: dict[Object, Action] = {}
        self.leftovers: list[ID] = []
        self.systems: list[tuple[Object, str]] = []
        self._binding, self._plan, self._lives, self._fps = binding, binding.plan, lives, fps
        self._start = self._plan.first_frame or 0.0

    def write(self) -> None:
        members = self._binding.members
        for position, member in enumerate(members):
            state = {aspect.name: value for aspect, value in self._plan.states[position]}
            tracks = animation.playing(state.get(ANIMATION.name))
            if position < len(self._plan.objects):
                self._key_visibility(member, state, tracks)
                self._add_bursts(member, state.get("particles", ()))
            if tracks:
                self._add_strips(member, tracks)
        self._key_motion(members[0])

    def _curve(
        self,
        obj: Object,
        path: str,
        index: int,
        frames: Sequence[float] | Floats,
        values: ArrayLike,
        modes: ArrayLike,
    ) -> None:
        if obj not in self.actions:
            action = self.actions[obj] = bpy.data.actions.new(f"{TRACK_PREFIX}{obj.name}")
            obj.animation_data_create().action = action
        curve = compat.new_fcurve(self.actions[obj], obj, path, index)
        points = curve.keyframe_points
        points.add(len(frames))
        points.foreach_set("co", np.column_stack([frames, values]).astype(np.float32).ravel())
        points.foreach_set("interpolation", np.broadcast_to(modes, len(frames)).tolist())
        curve.update()

    def _steps(
        self, obj: Object, path: str, keys: list[tuple[float, bool]], otherwise: bool
    ) -> None:
        frames, values = zip((keys[0][0] - 1, otherwise), *keys, strict=True)
        self._curve(obj, path, 0, frames, values, _CONSTANT)

    def _key_motion(self, root: Any) -> None:
        motions = [life.motion(self._plan.default_transform, self._fps) for life in self._lives]
        frames = np.concatenate([times for times, _ in motions])
        modes = [
            mode for times, _ in motions for mode in (*[_LINEAR] * (len(times) - 1), _CONSTANT)
        ]
        for name in CHANNELS:
            values = np.vstack([channels[name] for _, channels in motions])
            setattr(root, name, values[0])
            if np.ptp(values, axis=0).any():
                for index, column in enumerate(values.T):
                    self._curve(root, name, index, frames, column, modes)

    def _key_visibility(self, obj: Object, state: rna.Tree, tracks: list[rna.Tree]) -> None:
        if self._plan.warm:
            flags = state[warm.Switch.name]
            for path in HIDE_FLAGS:
                obj.driver_remove(path)
        else:
            flags = [state["visibility"][path] for path in HIDE_FLAGS]
        for path, hidden in zip(HIDE_FLAGS, flags, strict=True):
            own = [
                (strip, curve)
                for track in tracks
                for strip in track["strips"]
                for curve in compat.fcurves(strip["action"], strip.get("action_slot_handle", 0))
                if curve.data_path == path and not curve.mute
            ]
            keys: list[tuple[float, bool]] = []
            for life in self._lives:
                keys += self._own_flags(life, *own[-1]) if own else [(life.span[0], hidden)]
                keys.append((life.span[1], True))
            self._steps(obj, path, keys, True)

    def _own_flags(
        self, life: Life, strip: rna.Tree, curve: FCurve
    ) -> Iterator[tuple[float, bool]]:
        """The prefab's keyed visibility, which the baked keys would otherwise cover."""
        for age in range(life.frames):
            yield life.frame + age - 0.5, curve.evaluate(self._action_frame(strip, age)) >= 1

    def _action_frame(self, strip: rna.Tree, age: float) -> float:
        into = self._start + age - strip["frame_start_raw"]
        return float(strip["action_frame_start"] + into / strip["scale"])

    def _add_strips(self, member: ID, tracks: list[rna.Tree]) -> None:
        data = member.animation_data_create()
        for track in data.nla_tracks:
            track.mute, track.is_solo = True, False
        for tree in tracks:
            (model,) = tree["strips"]
            track = data.nla_tracks.new(prev=data.nla_tracks[-1])
            track.name = TRACK_PREFIX + tree["name"]
            # Each is made after the last one and then shortened, because strips cannot overlap.
            for life in self._lives:
                strip = track.strips.new("Life", life.frame, model["action"])
                compat.assign_action(strip, model["action"], model.get("action_slot_handle", 0))
                strip.blend_type, strip.scale = model["blend_type"], model["scale"]
                strip.extrapolation = "NOTHING"
                strip.action_frame_start = self._action_frame(model, -0.5)
                strip.action_frame_end = self._action_frame(model, life.frames - 0.5)
                # Once more, as each end is kept on its side of the other.
                strip.action_frame_start = self._action_frame(model, -0.5)
                strip.frame_start_raw, strip.frame_end_raw = life.span

    def _add_bursts(self, obj: Any, settings_trees: Sequence[rna.Tree]) -> None:
        """A system for each life, because the start frame of one cannot be keyed."""
        bursts = emitters(obj)
        originals = [
            (modifier.name, rna.capture(modifier.particle_system), tree)
            for system, tree in zip(obj.particle_systems, settings_trees, strict=False)
            for modifier in obj.modifiers
            if system in bursts and getattr(modifier, "particle_system", None) == system
        ]
        for name, system, tree in originals:
            for life in self._lives:
                modifier = obj.modifiers.new(TRACK_PREFIX + name, "PARTICLE_SYSTEM")
                settings = system["settings"].copy()
                self.leftovers += [modifier.particle_system.settings, settings]
                shift = life.frame - self._start
                for end in ("frame_end", "frame_start", "frame_end"):
                    setattr(settings, end, tree[end] + shift)
                twin = modifier.particle_system
                rna.restore(twin, system | {"settings": settings, "name": twin.name})
                self.systems.append((obj, twin.name))
                for flag in ("show_viewport", "show_render"):
                    keys = [
                        (life.span[0], getattr(obj.modifiers[name], flag)),
                        (life.span[1], False),
                    ]
                    self._steps(obj, modifier.path_from_id(flag), keys, False)
                obj.modifiers.move(len(obj.modifiers) - 1, obj.modifiers.find(name))
            obj.modifiers[name].show_viewport = obj.modifiers[name].show_render = False


def checksum(action: Action, owner: ID) -> int:
    """Changes when the user edits the action of a baked object."""
    data = compat.animation_data(owner)
    result = zlib.crc32(action.name.encode())
    for curve in compat.fcurves(action, compat.slot_handle(data)) if data else ():
        points = curve.keyframe_points
        settings = curve.data_path, curve.mute, curve.extrapolation, len(curve.modifiers)
        modes = [0] * len(points)
        points.foreach_get("interpolation", modes)
        result = zlib.crc32(repr((settings, modes)).encode(), result)
        numbers = np.empty(len(points) * 2, np.float32)
        for name in ("co", "handle_left", "handle_right"):
            points.foreach_get(name, numbers)
            result = zlib.crc32(numbers.tobytes(), result)
    return result >> 1
