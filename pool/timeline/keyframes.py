"""Writing the lives of one instance as plain keys, NLA strips and particle systems."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Action, FCurve, Object, Scene
from numpy.typing import ArrayLike

from ..blender import compat, context
from ..blender.datablocks import PREFIX
from ..copies import prototype_copies
from ..geometry.rows import Floats
from ..prefab import clips, rna, warm
from ..prefab.aspects import animation
from ..prefab.aspects.modifiers import emitters
from ..prefab.aspects.objects import HIDE_FLAGS
from ..prefab.clips import Mode
from ..prefab.restore_plan import Binding
from ..storage.lives import NO_INDEX, Lives, firsts_of
from . import motion, strips
from .strips import TRACK_PREFIX, Timing

_CONSTANT, _LINEAR = 0, 1


class Keyer:
    """Keys one restored instance. `actions` and `leftovers` are what it has made."""

    def __init__(self, binding: Binding, lives: Lives, fps: float) -> None:
        """The lives are of one style, and in the order of time."""
        self.actions: dict[Object, Action] = {}
        self.leftovers: list[ID] = []
        self.systems: list[tuple[Object, str]] = []
        self._binding, self._plan, self._lives, self._fps = binding, binding.plan, lives, fps
        self._clip = clips.of(self._plan, lives.styles[lives.style[0]].clip)
        columns = zip(
            *(c.tolist() for c in (lives.frame, lives.frames, lives.phase, lives.mode)), strict=True
        )
        self._timings = [Timing(*numbers, Mode(mode)) for *numbers, mode in columns]  # type: ignore[call-arg]

    def write(self) -> None:
        members = self._binding.blocks
        for position, member in enumerate(members):
            state = {aspect.name: value for aspect, value in self._plan.states[position]}
            value, begin = self._clip.values.get(position, (None, 0))
            if position < len(self._plan.objects):
                self._key_visibility(member, state, animation.playing(value), begin)
                self._key_look(member)
                self._add_bursts(member, state.get("particles", ()))
            if value:
                strips.add(member, animation.playing(value), begin, self._clip, self._timings)
        if self._plan.prototypes and (self._lives.pass_index != NO_INDEX).any():
            copies, made = prototype_copies.give(members[: len(self._plan.objects)])
            self.leftovers += made
            for copy in copies:
                self._key_look(copy)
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

    def _key_look(self, obj: Object) -> None:
        lives, starts = self._lives, self._lives.frame - 0.5
        colors = np.where(np.isnan(lives.color), obj.color[:], lives.color)
        numbers = np.where(lives.pass_index == NO_INDEX, obj.pass_index, lives.pass_index)
        obj.color, obj.pass_index = colors[0].tolist(), int(numbers[0])
        for path, values in (("color", colors), ("pass_index", numbers[:, None])):
            for index, column in enumerate(values.T) if np.ptp(values, axis=0).any() else ():
                self._curve(obj, path, index, starts, column, _CONSTANT)

    def _key_motion(self, root: Any) -> None:
        lives, default = self._lives, self._plan.default_transform
        if root.rotation_mode == "AXIS_ANGLE":
            root.rotation_mode = "QUATERNION"
            root.delta_rotation_quaternion = 1, 0, 0, 0
        # A key at each end, and on each frame unless the life is a straight line.
        inner = np.where((lives.sampled > 0) | lives.gravity.any(axis=1), lives.frames, 0)
        owner = np.repeat(np.arange(len(lives)), inner + 2)
        firsts = firsts_of(inner + 2)
        lasts, position = firsts + inner + 1, np.arange(len(owner)) - firsts[owner]
        ages = position.astype(float) - 1
        ages[firsts], ages[lasts] = -0.5, lives.frames - 0.5
        frames, modes = ages + lives.frame[owner], np.full(len(owner), _LINEAR)
        modes[lasts] = _CONSTANT

        starts, sampled = firsts_of(lives.sample_counts), lives.sampled > 0
        rows = (starts[owner] + np.maximum(position - 1, 0) * lives.sampled[owner]).astype(int)
        turn = "rotation_quaternion" if root.rotation_mode == "QUATERNION" else "rotation_euler"
        samples = motion.samples(lives, default, root.rotation_mode)
        for path, found in zip(("location", turn, "scale"), samples, strict=True):
            values = found[rows]
            values[firsts[sampled]] = motion.before_start(
                found, starts[sampled], lives.frames[sampled]
            )
            if path == "location":
                values += motion.travel(
                    lives.velocity[owner], lives.gravity[owner], ages / self._fps
                )
            setattr(root, path, values[0])
            if path == "scale":
                # No size between lives, for the formats that have no visibility.
                gaps = np.array([0, *(lasts + 1)])
                frames = np.insert(frames, gaps, [frames[0] - 0.25, *(frames[lasts] + 0.25)])
                values = np.insert(values, gaps, 0, axis=0)
                modes = np.insert(modes, gaps, _CONSTANT)
            for index, column in enumerate(values.T) if np.ptp(values, axis=0).any() else ():
                self._curve(root, path, index, frames, column, modes)

    def _key_visibility(
        self, obj: Object, state: rna.Tree, tracks: list[rna.Tree], begin: float
    ) -> None:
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
            for life in self._timings:
                keys += self._own_flags(life, begin, *own[-1]) if own else [(life.span[0], hidden)]
                keys.append((life.span[1], True))
            self._steps(obj, path, keys, True)

    def _own_flags(
        self, life: Timing, begin: float, strip: rna.Tree, curve: FCurve
    ) -> Iterator[tuple[float, bool]]:
        """The prefab's keyed visibility, which the baked keys would otherwise cover."""
        for age in range(life.frames):
            frame = clips.action_frame(strip, begin + life.clip_age(self._clip, age))
            yield life.frame + age - 0.5, curve.evaluate(frame) >= 1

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
            for life in self._timings:
                modifier = obj.modifiers.new(TRACK_PREFIX + name, "PARTICLE_SYSTEM")
                settings = system["settings"].copy()
                self.leftovers += [modifier.particle_system.settings, settings]
                shift = life.frame - life.phase - (self._plan.first_frame or 0)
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


def give_size(root: Object) -> None:
    """Between lives, give a root the scale of its nearest life, for a child to be left with."""
    data, now = root.animation_data, context.scene().frame_current
    if any(root.scale[:]) or not data or not data.action:
        return
    for curve in compat.fcurves(data.action, compat.slot_handle(data)):
        keys = [point.co for point in curve.keyframe_points if point.co.y]
        if curve.data_path == "scale" and keys:
            nearest = min(keys, key=lambda key: abs(key.x - now))
            root.scale[curve.array_index] = nearest.y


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


def _key(uid: str | None) -> str:
    return f"_{PREFIX}_take_{uid}"


def keep_evaluated(uid: str, roots: Iterable[Object], scene: Scene) -> None:
    """Let exporters see the zero scale of a baked instance between its lives.

    Blender does not evaluate a hidden object unless something visible depends on it, so an exporter
    would read the transform of its last visible frame. A muted driver on the scene is such a thing.
    """
    scene[_key(uid)] = 0.0
    curve = scene.driver_add(f'["{_key(uid)}"]')
    assert curve.driver is not None
    curve.mute, curve.driver.type = True, "SUM"
    for number, root in enumerate(roots):
        variable = curve.driver.variables.new()
        variable.name, variable.type = f"root_{number}", "TRANSFORMS"
        variable.targets[0].id = root


def release(uid: str | None) -> None:
    for scene in bpy.data.scenes:
        if not scene.library and _key(uid) in scene:  # type: ignore[operator]
            scene.driver_remove(f'["{_key(uid)}"]')
            del scene[_key(uid)]
            data = scene.animation_data
            if data and not (data.action or data.drivers or data.nla_tracks):
                scene.animation_data_clear()
