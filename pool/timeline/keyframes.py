"""Writing the lives of one instance as plain keys, NLA strips and particle systems."""

from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import ID, Action, FCurve, Object
from numpy.typing import ArrayLike

from ..blender import compat, context, datablocks
from ..copies import baked_tracks, posed_tracks, prototype_copies
from ..copies.baked_tracks import CONSTANT, LINEAR, TRACK_PREFIX
from ..geometry.rows import Floats
from ..prefab import clips, rna, warm
from ..prefab.aspects import animation
from ..prefab.aspects.modifiers import emitters
from ..prefab.aspects.objects import HIDE_FLAGS
from ..prefab.restore_plan import Binding
from ..storage.lives import NO_INDEX, Lives, firsts_of, spans
from ..storage.pose_table import PoseTable
from . import motion, strips
from .clock import Clock
from .strips import Timing

PLACEMENT = ("location", "rotation_euler", "rotation_quaternion", "scale")
_OF_ANY_PART = (*HIDE_FLAGS, "color", "pass_index")


class _Keys(NamedTuple):
    path: str
    component: int
    times: Floats
    values: Floats
    modes: ArrayLike


class Keyer:
    """Keys one instance, over its last bake if any. `actions` and `leftovers` are what it made."""

    def __init__(
        self, binding: Binding, lives: Lives, clock: Clock, poses: PoseTable | None
    ) -> None:
        """The lives are of one style, and in the order of time. `poses` replace their clip."""
        self.actions: dict[Object, Action] = {}
        self.leftovers: list[ID] = []
        self.systems: list[tuple[Object, str]] = []
        self._binding, self._plan, self._lives, self._clock = binding, binding.plan, lives, clock
        self._clip = clips.of(self._plan, lives.styles[lives.style[0]].clip)
        self._timing, self._poses = Timing.of(lives, clock.stretch), poses
        self._keys: dict[Object, list[_Keys]] = {}
        self._values: list[tuple[Object, str, object]] = []

    def prepare(self) -> None:
        """Add the strips and particle systems, and work out the keys."""
        members = self._binding.blocks
        for position, member in enumerate(members):
            state = {aspect.name: value for aspect, value in self._plan.states[position]}
            value, begin = self._clip.values.get(position, (None, 0))
            if position < len(self._plan.objects):
                self._key_visibility(position, state, animation.playing(value), begin)
                self._key_look(member, state["appearance"])
                self._add_bursts(member, state.get("particles", ()))
            if value and not self._poses:
                own = (state.get("animation") or value)["tracks"]
                strips.add(member, own, animation.playing(value), begin, self._clip, self._timing)
        if self._poses:
            self.leftovers += posed_tracks.play(self._binding, self._poses)
        if self._plan.prototypes and (self._lives.pass_index != NO_INDEX).any():
            copies, made = prototype_copies.give(members[: len(self._plan.objects)])
            self.leftovers += made
            for copy in copies:
                self._key_look(copy, {"color": copy.color[:], "pass_index": copy.pass_index})
        self._key_motion(members[0])

    def write(self, spare: Container[Action] = ()) -> None:
        """Put the keys into actions, beside the user's own. Only a `spare` action is written to."""
        for obj, name, value in self._values:
            setattr(obj, name, value)
        for obj, curves in self._keys.items():
            data: Any = obj.animation_data_create()
            _clear_baked_keys(obj, spare, is_root=obj == self._binding.blocks[0])
            self.actions[obj] = data.action
            for path, component, *keys in curves:
                curve = compat.new_fcurve(data.action, obj, path, component)
                baked_tracks.write_keys(curve, *keys)
        self._keys = {}

    def _curve(
        self, obj: Object, path: str, index: int, times: Floats, values: ArrayLike, modes: ArrayLike
    ) -> None:
        keys = _Keys(path, index, times, np.array(values, np.float32), modes)
        self._keys.setdefault(obj, []).append(keys)

    def _switch(
        self, obj: Object, path: str, times: Floats, values: ArrayLike, ends: Floats, off: bool
    ) -> None:
        """Key a flag that has `values` from `times` on, and is `off` at first and from `ends`."""
        times = np.concatenate([times, ends, [times[0] - self._clock.stretch]])
        values = np.concatenate([values, np.full(len(ends) + 1, off)])
        order = np.argsort(times)
        self._curve(obj, path, 0, times[order], values[order], CONSTANT)

    def _key_look(self, obj: Object, default: rna.Tree) -> None:
        numbers = self._lives.pass_index[:, None]
        looks = {"color": self._lives.color, "pass_index": numbers}
        for path, is_plain in (("color", np.isnan(looks["color"])), ("pass_index", numbers < 0)):
            if not is_plain.all():
                values = np.where(is_plain, default[path], looks[path])
                self._values.append((obj, path, values[0].squeeze().tolist()))
                for index, column in enumerate(values.T) if np.ptp(values, axis=0).any() else ():
                    self._curve(obj, path, index, self._timing.start, column, CONSTANT)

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
        frames, modes = ages + lives.frame[owner], np.full(len(owner), LINEAR, np.int8)
        modes[lasts] = CONSTANT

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
                    lives.velocity[owner], lives.gravity[owner], ages / self._clock.fps
                )
            self._values.append((root, path, values[0].tolist()))
            if path == "scale":
                # No size between lives, for the formats that have no visibility.
                gaps = np.array([0, *(lasts + 1)])
                frames = np.insert(frames, gaps, [frames[0] - 0.25, *(frames[lasts] + 0.25)])
                values = np.insert(values, gaps, 0, axis=0)
                modes = np.insert(modes, gaps, CONSTANT)
            times = (frames * self._clock.stretch).astype(np.float32)
            for index, column in enumerate(values.T) if np.ptp(values, axis=0).any() else ():
                self._curve(root, path, index, times, column, modes)

    def _key_visibility(
        self, position: int, state: rna.Tree, tracks: list[rna.Tree], begin: float
    ) -> None:
        obj = self._binding.blocks[position]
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
            times, values = self._timing.start, np.full(len(self._lives), hidden)
            if poses := self._poses:
                values = posed_tracks.flags(self._plan, poses, position, path, hidden)
                is_new = np.diff(values, prepend=False) | np.isin(poses.frame, self._lives.frame)
                times, values = (poses.frame[is_new] - 0.5) * self._clock.stretch, values[is_new]
            elif own:
                times, values = self._own_flags(begin, *own[-1])
            self._switch(obj, path, times, values, self._timing.end, off=True)

    def _own_flags(self, begin: float, strip: rna.Tree, curve: FCurve) -> tuple[Floats, Floats]:
        """Return the prefab's keyed visibility, which the baked keys would otherwise cover."""
        lives, stretch = self._lives, self._clock.stretch
        times = spans(lives.frame, lives.frames) * stretch
        owner = np.repeat(np.arange(len(lives)), lives.frames)
        ages = self._timing.clip_ages(self._clip, owner, times).tolist()
        flags = [curve.evaluate(clips.action_frame(strip, begin + age)) >= 1 for age in ages]
        return times - stretch / 2, np.array(flags)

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
            for start, end, first, _mode in zip(*self._timing, strict=True):
                modifier = obj.modifiers.new(TRACK_PREFIX + name, "PARTICLE_SYSTEM")
                settings = system["settings"].copy()
                self.leftovers += [modifier.particle_system.settings, settings]
                shift = start - first - (self._plan.first_frame or 0)
                for side in ("frame_end", "frame_start", "frame_end"):
                    setattr(settings, side, tree[side] + shift)
                twin = modifier.particle_system
                rna.restore(twin, system | {"settings": settings, "name": twin.name})
                self.systems.append((obj, twin.name))
                for flag in ("show_viewport", "show_render"):
                    path, shown = modifier.path_from_id(flag), getattr(obj.modifiers[name], flag)
                    self._switch(obj, path, np.array([start]), [shown], np.array([end]), off=False)
                obj.modifiers.move(len(obj.modifiers) - 1, obj.modifiers.find(name))
            obj.modifiers[name].show_viewport = obj.modifiers[name].show_render = False


class Curves(NamedTuple):
    baked: list[FCurve]
    """Those of the properties that a bake keys."""
    added: list[FCurve]
    """The others, which are the user's."""


def curves_of(obj: Object, *, is_root: bool) -> Curves:
    """Return the curves in the action of a baked object."""
    found, data = Curves([], []), obj.animation_data
    paths = (*_OF_ANY_PART, *PLACEMENT * is_root)
    if data and data.action:
        for curve in compat.fcurves(data.action, compat.slot_handle(data)):
            path = curve.data_path
            is_baked = path in paths or path.startswith(f'modifiers["{TRACK_PREFIX}')
            (found.baked if is_baked else found.added).append(curve)
    return found


def _clear_baked_keys(obj: Object, spare: Container[Action], *, is_root: bool) -> None:
    """Leave an object with an action to write to, which has only the keys that the user added."""
    data: Any = obj.animation_data
    handle = compat.slot_handle(data)
    if curves_of(obj, is_root=is_root).added:
        if data.action not in spare:
            compat.assign_action(data, datablocks.plain_copy(data.action), handle)
        for curve in curves_of(obj, is_root=is_root).baked:
            compat.fcurve_list(data.action, handle).remove(curve)
    elif data.action in spare:
        # Blender takes longer to make, name and delete an action with each that is there.
        compat.fcurve_list(data.action, handle).clear()
    else:
        data.action = bpy.data.actions.new(action_name(obj))


def action_name(obj: Object) -> str:
    return f"{TRACK_PREFIX}{obj.name}"


def give_size(root: Object) -> None:
    """Between lives, give a root the scale of its nearest life, for a child to be left with."""
    data, now = root.animation_data, context.scene().frame_current_final
    if any(root.scale[:]) or not data or not data.action:
        return
    for curve in compat.fcurves(data.action, compat.slot_handle(data)):
        keys = [point.co for point in curve.keyframe_points if point.co.y]
        if curve.data_path == "scale" and keys:
            nearest = min(keys, key=lambda key: abs(key.x - now))
            root.scale[curve.array_index] = nearest.y
