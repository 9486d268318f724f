"""Find what the user has changed on baked instances, and keep what a bake would lose of it."""

import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Action, Collection, FCurve, Mesh, Object

from ..blender import compat, datablocks, keyed
from ..blender.datablocks import PART_KEY
from ..copies import baked_tracks, plans, prototype_copies
from ..copies.baked_tracks import TRACK_PREFIX
from ..errors import KeptEditsWarning, Message, PoolError
from ..prefab import idprops, values, warm
from ..prefab.aspects import ANIMATION, KINDS
from ..prefab.aspects.base import Builtin
from ..prefab.aspects.content import Content, DataSettings
from ..prefab.aspects.fields import Fields
from ..prefab.aspects.objects import APPEARANCE, HIDE_FLAGS, LIGHT_LINKING, PARENTING, TRANSFORM
from ..prefab.aspects.owned import Particles
from ..prefab.aspects.pose import Pose
from ..prefab.restore_plan import Step
from ..storage import origins, points
from ..storage.crowd_record import CrowdRecord
from ..storage.entries import Entry, PoolState
from ..storage.origins import Baseline, Given
from ..storage.points import Points
from .change import Change
from .keyframes import PLACEMENT, curves_of

_COLLECTION = "Edited Bakes"
_NAMED = 3


def _curves_sum(curves: Iterable[FCurve], result: int) -> int:
    for curve in curves:
        points = curve.keyframe_points
        settings = curve.data_path, curve.mute, curve.extrapolation, len(curve.modifiers)
        modes = [0] * len(points)
        points.foreach_get("interpolation", modes)
        result = zlib.crc32(repr((settings, modes)).encode(), result)
        numbers = np.empty(len(points) * 2, np.float32)
        for name in ("co", "handle_left", "handle_right"):
            points.foreach_get(name, numbers)
            result = zlib.crc32(numbers.tobytes(), result)
    return result


def _keyed(owner: ID) -> Iterable[FCurve]:
    data = compat.animation_data(owner)
    return compat.fcurves(data.action, compat.slot_handle(data)) if data and data.action else ()


def action_sum(entry: Entry, obj: Object, action: Action) -> int:
    """Return a number that changes when the user edits the baked keys of an instance's object."""
    curves = curves_of(obj, is_root=obj == entry.objects[0]).baked
    return _curves_sum(curves, zlib.crc32(action.name.encode())) >> 1


def values_sum(entry: Entry) -> int:
    """Return the same for all else that a bake has set: its strips, and values without keys."""
    found, names = 0, _given_names(entry)
    for obj in entry.present():
        channels = {(curve.data_path, curve.array_index) for curve in _keyed(obj)}
        for name in [*names, *PLACEMENT * (obj == entry.objects[0])]:
            value = np.ravel(getattr(obj.data if name == "body" else obj, name, ())).tolist()
            still = [item for index, item in enumerate(value) if (name, index) not in channels]
            found = zlib.crc32(repr(still).encode(), found)
        for track in baked_tracks.of(obj):
            found = zlib.crc32(bytes([track.mute]), found)
            for strip in track.strips:
                numbers = strip.frame_start, strip.frame_end, strip.blend_type, strip.mute
                found = _curves_sum(strip.fcurves, zlib.crc32(repr(numbers).encode(), found))
    return found >> 1


def points_sum(mesh: Mesh) -> int:
    """Return the same for the points of a baked crowd."""
    found, rows = zlib.crc32(repr((len(mesh.edges), bool(mesh.shape_keys))).encode()), Points(mesh)
    attributes: Any = mesh.attributes
    for column in sorted(points.Column(each.name, each.data_type) for each in attributes):
        # The others hold the selection, and Edit Mode adds them.
        if not column.name.startswith("."):
            found = zlib.crc32(column.name.encode(), found)
            found = zlib.crc32(
                rows.read(column).data if column.type in points.LAYOUTS else b"", found
            )
    return found >> 1


def _given_names(entry: Entry) -> list[str]:
    """Return the properties that the lives of a baked instance give values to."""
    given = {"color": Given.COLOR, "pass_index": Given.PASS_INDEX, "body": Given.BAKED_TEXT}
    is_known = entry.given & Given.BAKED
    return [name for name, flag in given.items() if entry.given & flag or not is_known]


class Keeper:
    """Keeps the user's edits, as part of a change, and then says where."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self._actions: dict[Action, str] = {}
        """With the name of the object that each was baked for."""
        self._copies: list[ID] = []
        self._names: list[str] = []
        self._collection: Collection | None = None
        self._baselines: dict[tuple[PoolState, int], Baseline] = {}
        change.undo_with(lambda: datablocks.delete([*self._copies, self._collection]))
        change.finish_with(self._keep_actions)

    def before_new_keys(self, entry: Entry) -> None:
        """Keep what is lost when only the last bake's keys and values are replaced."""
        self._find_actions(entry, with_added_keys=False)
        if self._has_other_values(entry):
            self._copy(entry.present(), entry.data())

    def is_spare(self, action: Action) -> bool:
        """Return whether new keys may go into an action of the last bake."""
        # Its object and the pool's record count one each.
        is_own = action.users <= 2 and not datablocks.is_kept_by_user(action)
        return is_own and action not in self._actions

    def before_restore(self, entry: Entry) -> None:
        """Keep all edits."""
        self._find_actions(entry, with_added_keys=True)
        edited = entry.present() if self._has_other_values(entry) else self._edited(entry)
        self._copy(edited, entry.data())

    def before_new_points(self, crowd: CrowdRecord) -> None:
        """Keep a crowd whose points the user has edited."""
        obj, mesh = crowd.object, crowd.mesh
        if obj and mesh and (obj.vertex_groups or crowd.baked_sum not in (None, points_sum(mesh))):
            self._copy([obj], [mesh])

    def before_deleting(self, crowd: CrowdRecord) -> None:
        """Keep that too, and one whose object the user has moved, set up or added to."""
        obj = crowd.object
        if obj and (_has_additions(obj) or _has_settings(obj)):
            self._copy([obj], [crowd.mesh])
        else:
            self.before_new_points(crowd)

    def warn(self) -> None:
        """Say what was kept."""
        if self._actions:
            message = "The bake no longer plays the keys that you edited. They are kept in: {}."
            names = _listed([action.name for action in self._actions])
            warnings.warn(KeptEditsWarning(message, names), stacklevel=2)
        if self._collection:
            message = (
                "The bake has reset objects that you edited: {}. "
                'Copies with your edits are kept in the collection "{}", which is in no scene.'
            )
            found = KeptEditsWarning(message, _listed(self._names), self._collection.name)
            warnings.warn(found, stacklevel=2)

    def _has_other_values(self, entry: Entry) -> bool:
        is_whole = bool(entry.given & Given.BAKED) and all(map(datablocks.exists, entry.objects))
        return is_whole and values_sum(entry) not in entry.row.checksums

    def _find_actions(self, entry: Entry, *, with_added_keys: bool) -> None:
        sums = set(entry.row.checksums)
        for obj in entry.present():
            action = obj.animation_data.action if obj.animation_data else None
            has_added = with_added_keys and curves_of(obj, is_root=obj == entry.objects[0]).added
            if action and (has_added or action_sum(entry, obj, action) not in sums):
                self._actions[action] = obj.name

    def _keep_actions(self) -> None:
        for action in filter(datablocks.is_local, self._actions):
            action.use_fake_user = True
            if _is_ours(action.name):
                action.name = f"Edited {self._actions[action]}"

    def _copy(self, objects: list[Object], owned: list[ID | None]) -> None:
        for obj in objects:
            if self._collection is None:
                self._collection = bpy.data.collections.new(_COLLECTION)
                self._collection.use_fake_user = True
            self._copies.append(copy := datablocks.plain_copy(obj))
            # Or it would count as a child of the instance, and as a user of its data.
            copy.parent, copy.name = None, f"Edited {obj.name}"
            if obj.data and obj.data in owned:
                self._copies.append(data := datablocks.plain_copy(obj.data))
                copy.data = data
            copy.pop(PART_KEY, None)
            self._collection.objects.link(copy)
            self._names.append(obj.name)

    def _edited(self, entry: Entry) -> list[Object]:
        """Return the objects that differ from what they were baked from, or whose data does."""
        members = self._steps(entry)
        failed = [(m, s) for m, steps in members.items() for s in steps if _is_changed(m, s)]
        own = {keyed.split(path)[1] for path in _animated_paths(members if failed else ())}
        own |= {*_given_names(entry), *HIDE_FLAGS, "rotation_mode", "body_format", "rna_type"}
        edited = {m for m, step in failed if not own.issuperset(_differences(m, step))}
        root = entry.objects[0]
        edited |= {m for m, step in failed if _is_moved(m, step, is_root=m == root)}
        return [
            obj
            for obj in entry.present()
            if not edited.isdisjoint([obj, *_data_of(obj)]) or (obj == root and obj.parent)
        ]

    def _steps(self, entry: Entry) -> dict[ID, list[Step]]:
        """Return the checks of each member, as of the prefab that the instance was baked from."""
        pool, key = entry.pool, (entry.pool, entry.origin)
        binding = entry.binding
        if binding and pool.origin == (binding.plan, entry.origin) and not entry.data_users:
            pairs = zip(binding.blocks, binding.steps, strict=True)
            return {block: steps for block, steps in pairs if datablocks.exists(block)}
        if key not in self._baselines:
            with suppress(PoolError):
                self._baselines[key] = _baseline(entry)
        if (baseline := self._baselines.get(key)) is None:
            return {}
        members = baseline.members_of(entry)
        weights = any(obj.vertex_groups for obj in entry.present())
        aspects: list[Builtin] = [*KINDS[baseline.kind], DataSettings(), Content(weights=weights)]
        return {
            member: [
                Step(aspect.check(state[aspect.name]), aspect, state[aspect.name])
                for aspect in aspects
                if aspect.name in state
            ]
            for name, state in baseline.bound(members).items()
            if (member := members.get(name)) is not None
        }


def _baseline(entry: Entry) -> Baseline:
    if entry.origin:
        # An earlier release may have left the number of another life, which is gone.
        with suppress(PoolError):
            return origins.read(entry.pool, entry.origin)
    return origins.of_plan(entry.pool, plans.plan_of(entry.pool))


def _is_ours(name: str) -> bool:
    return name.startswith(TRACK_PREFIX)


def _is_changed(member: Any, step: Step) -> bool:
    if step.aspect is ANIMATION:
        data, known = compat.animation_data(member), step.value["tracks"] if step.value else []
        return sum(not _is_ours(t.name) for t in data.nla_tracks) > len(known) if data else False
    return not isinstance(step.aspect, warm.Switch) and not step.check(member)


def _differences(member: Any, step: Step) -> Iterator[str]:
    now = values.substitute(step.aspect.capture(member), prototype_copies.original_or_itself)
    if isinstance(step.aspect, Particles):
        now = now[: len(step.value)]
    elif step.aspect.name == "modifiers":
        now = [tree for tree in now if not ("particle_system" in tree and _is_ours(tree["name"]))]
    if step.aspect is ANIMATION:
        return iter([ANIMATION.name])
    return values.differences(step.value, now)


def _is_moved(obj: Any, step: Step, *, is_root: bool) -> bool:
    """Return whether a part, or one of its bones, has another placement that nothing animates."""
    if isinstance(step.aspect, Pose) and obj.pose:
        pairs = list(zip(obj.pose.bones, step.value or (), strict=False))
    elif isinstance(step.aspect, Fields) and "location" in (step.value or ()) and not is_root:
        pairs = [(obj, step.value)]
    else:
        return False
    paths = _animated_paths([obj])
    return any(
        getattr(owner, name)[:] != tuple(then[name]) and owner.path_from_id(name) not in paths
        for owner, then in pairs
        for name in PLACEMENT
    )


def _has_additions(obj: Object) -> bool:
    return bool(obj.modifiers[1:] or obj.constraints or obj.animation_data or idprops.capture(obj))


def _has_settings(obj: Object) -> bool:
    """Return whether a crowd's object stands or shows otherwise than a new one."""
    data: Any = bpy.data
    with data.temp_data() as scratch:
        new = scratch.objects.new("", scratch.meshes.new(""))
        new.color = obj.color
        aspects = TRANSFORM, PARENTING, APPEARANCE, LIGHT_LINKING
        return any(aspect.capture(obj) != aspect.capture(new) for aspect in aspects)


def _animated_paths(members: Iterable[ID]) -> set[str]:
    """Return each data path that keys or drivers write to."""
    curves: list[FCurve] = []
    for member in members:
        if data := compat.animation_data(member):
            curves += [*_keyed(member), *data.drivers]
            for strip in (strip for track in data.nla_tracks for strip in track.strips):
                handle = compat.slot_handle(strip)
                curves += compat.fcurves(strip.action, handle) if strip.action else ()
    return {curve.data_path for curve in curves}


def _data_of(obj: Object) -> list[ID]:
    inner = datablocks.inner_blocks(obj.data) if obj.data else ()
    return datablocks.existing([obj.data, *(block for _name, block in inner)])


def _listed(names: list[str]) -> str:
    shown = ", ".join(f'"{name}"' for name in names[:_NAMED])
    return Message("{} and {} more", shown, len(names) - _NAMED) if names[_NAMED:] else shown
