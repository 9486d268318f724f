"""State of a struct that is not a plain writable property, and how to read and write it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from bpy.types import Curve, HookModifier, Mesh, bpy_struct

from ..blender import compat
from . import idprops


class Extra(NamedTuple):
    read: Callable[[Any], object]
    write: Callable[[Any, Any], object]


def _addon_properties(bone: bpy_struct) -> idprops.Captured:
    group = compat.addon_properties(bone)
    return idprops.capture(group) if group else {}


def _set_addon_properties(bone: bpy_struct, wanted: idprops.Captured) -> None:
    if (group := compat.addon_properties(bone)) is not None:
        idprops.restore(group, wanted)


def _sibling(pointer: str, siblings: str) -> Extra:
    """A pointer to another item of the list `siblings`, which is kept as that item's name."""

    def write(item: bpy_struct, name: str) -> None:
        setattr(item, pointer, item.id_data.path_resolve(siblings).get(name))

    return Extra(lambda item: getattr(getattr(item, pointer), "name", ""), write)


def _texture_space(data: Mesh | Curve) -> tuple[float, ...]:
    # An automatic one is a result of evaluation.
    return () if data.use_auto_texspace else (*data.texspace_location[:], *data.texspace_size[:])


def _set_texture_space(data: Mesh | Curve, numbers: tuple[float, ...]) -> None:
    if numbers:
        data.texspace_location, data.texspace_size = numbers[:3], numbers[3:]


def _set_hook_indices(hook: HookModifier, indices: tuple[int, ...]) -> None:
    hook.vertex_indices_set(indices)


_OF_BONES = {
    "[custom]": Extra(idprops.capture, idprops.restore),
    "[custom settings]": Extra(idprops.capture_settings, idprops.restore_settings),
    "[add-on]": Extra(_addon_properties, _set_addon_properties),
}

# By the type of struct, and then by the key in its captured tree.
EXTRAS: dict[str, dict[str, Extra]] = {
    "Bone": _OF_BONES
    | {
        f"[{end} handle]": _sibling(f"bbone_custom_handle_{end}", "bones")
        for end in ("start", "end")
    },
    "PoseBone": _OF_BONES | {"[shape bone]": _sibling("custom_shape_transform", "pose.bones")},
    # New settings have 0, which cannot be assigned, and which Blender turns into 1.
    "ParticleSettings": {
        "[trails]": Extra(
            lambda settings: max(settings.trail_count, 1),
            lambda settings, count: setattr(settings, "trail_count", count),
        )
    },
    "HookModifier": {"[indices]": Extra(lambda hook: hook.vertex_indices[:], _set_hook_indices)},
    **{
        name: {"[texture space]": Extra(_texture_space, _set_texture_space)}
        for name in ("Mesh", "Curve", "SurfaceCurve", "TextCurve", "MetaBall")
    },
}
