"""The pose of an armature."""

from operator import attrgetter
from typing import Any

import numpy as np
from bpy.types import ID, EnumProperty, Object, PoseBone

from ...blender import compat
from .. import idprops, rna, values
from .base import ALWAYS, Builtin, Check

_BONE = rna.Schema(rna.describe(PoseBone))
_DTYPES = {"FLOAT": np.float32, "BOOLEAN": np.bool_, "ENUM": np.int32}
_KNOWN = rna.describe(PoseBone).properties
# `foreach_get` reads one of these from every bone in a single call.
_NUMBERS = [name for name in _BONE.scalars + _BONE.arrays if _KNOWN[name].type in _DTYPES]
_OTHERS = [name for name in _BONE.scalars if name not in _NUMBERS]
_CHANNELS = "location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale"
_EXTRAS = ("[shape bone]", "[custom]", "[custom settings]", "[add-on]")
_KEYS = {*_NUMBERS, *_OTHERS, *_EXTRAS, "color", "constraints", "rna_type"}

_read_others = attrgetter(*_OTHERS)
_COLORS = ("normal", "select", "active", "show_colored_constraints")
_read_colors = attrgetter(*_COLORS)


class Pose(Builtin[list[rna.Tree] | None]):
    """The channels, colours, constraints and custom properties of each bone."""

    name = "pose"

    def capture(self, obj: Object) -> list[rna.Tree] | None:
        return rna.capture_list(obj.pose.bones) if obj.pose else None

    def check(self, value: list[rna.Tree] | None) -> Check:
        if value is None:
            return ALWAYS
        # An older snapshot, or a newer Blender, can have other settings than the bulk check reads.
        return _bulk_check(value) if value and value[0].keys() == _KEYS else super().check(value)

    def restore(self, obj: Object, value: list[rna.Tree] | None) -> None:
        names = [tree["name"] for tree in value or () if tree.keys() == _KEYS]
        if value and obj.pose and len(names) == len(value) and obj.pose.bones.keys() == names:
            # A clip leaves only these changed, and bone by bone takes several times as long.
            for name in _CHANNELS:
                obj.pose.bones.foreach_set(name, _column(name, value))
            obj.update_tag(refresh={"DATA"})
            if _bulk_check(value)(obj):
                return
        rna.restore_list(obj.pose.bones if obj.pose else (), value or [])

    def blocks_used(self, obj: Object) -> list[ID]:
        return values.blocks(list(map(_read_rest, obj.pose.bones[:]))) if obj.pose else []


class PoseSettings(Builtin[rna.Tree | None]):
    """What a pose has besides its bones, such as the IK solver."""

    name = "pose_settings"

    def capture(self, obj: Object) -> rna.Tree | None:
        return rna.capture(obj.pose) if obj.pose else None

    def check(self, value: rna.Tree | None) -> Check:
        return ALWAYS if value is None else super().check(value)

    def restore(self, obj: Object, value: rna.Tree | None) -> None:
        rna.restore(obj.pose, value)


def _bulk_check(trees: list[rna.Tree]) -> Check:
    columns = [_column(name, trees) for name in _NUMBERS]
    wanted = np.concatenate(columns)
    buffers = [np.empty_like(column) for column in columns]
    reads = list(zip(_NUMBERS, buffers, strict=True))
    rests = list(map(_rest_of, trees))

    def check(obj: Object) -> bool:
        bones = obj.pose.bones if obj.pose else None
        if bones is None or [*map(_read_rest, bones[:])] != rests:
            return False
        read = bones.foreach_get
        for name, buffer in reads:
            read(name, buffer)
        return bool((np.concatenate(buffers) == wanted).all())

    return check


def _column(name: str, trees: list[rna.Tree]) -> np.ndarray:
    prop, column = _KNOWN[name], [tree[name] for tree in trees]
    if isinstance(prop, EnumProperty):
        column = [prop.enum_items[identifier].value for identifier in column]
    return np.array(column, _DTYPES[prop.type]).ravel()


def _read_rest(bone: Any) -> tuple[object, ...]:
    """All of a bone that `foreach_get` cannot read. Most of it is usually empty."""
    color, constraints, shape_bone = bone.color, bone.constraints, bone.custom_shape_transform
    normal, select, active, colored = _read_colors(color.custom)
    custom = idprops.capture(bone) if idprops.keys(bone) else {}
    group = compat.addon_properties(bone)
    return (
        _read_others(bone),
        (color.palette, normal[:], select[:], active[:], colored),
        rna.capture_list(constraints) if constraints else [],
        shape_bone.name if shape_bone else "",
        custom,
        idprops.capture_settings(bone) if custom else {},
        idprops.capture(group) if group else {},
    )


def _rest_of(tree: rna.Tree) -> tuple[object, ...]:
    """What `_read_rest` gives for a bone that matches `tree`."""
    color = tree["color"]
    return (
        tuple(tree[name] for name in _OTHERS),
        (color["palette"], *(color["custom"][name] for name in _COLORS)),
        tree["constraints"],
        *(tree[name] for name in _EXTRAS),
    )
