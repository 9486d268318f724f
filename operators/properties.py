"""The properties that the interface edits: the active pool and its settings."""

import logging
import sys
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Context, PropertyGroup

from .. import PoolError, Settings, find_instance, get_pool
from ..pool.editor import actions, overview, sizes
from ..pool.settings import CHILD_RULES, FORWARD_AXES, OVERFLOW_RULES
from .messages import CONTEXT

_log = logging.getLogger(__name__)
# The bpy 4.2 module never frees the callbacks below, and crashes at exit while they lead to bpy.
# Python empties the add-on's modules at exit only if something still refers to them.
_modules: list[object] = []


def search_keys(_self: object, _context: Context, _text: str) -> list[str]:
    return list(overview.pools())


def panel_state(context: Context) -> "PREFAB_POOL_PG_list":
    return context.window_manager.prefab_pool  # type: ignore[no-any-return]


def active_pool(context: Context) -> overview.PoolSummary | None:
    """The one that is chosen in the list, or else the first."""
    known = overview.pools()
    return known.get(panel_state(context).key) or next(iter(known.values()), None)


def active_key(context: Context) -> str:
    return getattr(active_pool(context), "key", "")


def _get_row(_self: object) -> int:
    pool = active_pool(bpy.context)
    return bpy.data.texts.find(pool.record.name) if pool else -1


def _set_row(self: "PREFAB_POOL_PG_list", row: int) -> None:
    for pool in overview.pools().values():
        if bpy.data.texts.find(pool.record.name) == row:
            self.key = pool.key


class PREFAB_POOL_PG_list(PropertyGroup):
    key: StringProperty(name="Pool", description="Key of the pool that the panel shows")
    delay: FloatProperty(
        name="Delay",
        description="Seconds to wait. Zero to recycle at once",
        min=0,
        subtype="TIME_ABSOLUTE",
    )
    # The list shows the pools' records among the file's texts, so it needs no copy of them.
    row: IntProperty(
        name="Pool", description="The pool that the buttons act on", get=_get_row, set=_set_row
    )


def _setting(name: str, options: tuple[str | None, ...] = ()) -> dict[str, Any]:
    """The arguments for a property that reads and writes a setting of the active pool."""

    def read(_self: object) -> int:
        pool = active_pool(bpy.context)
        value = getattr(pool.settings if pool else Settings(), name)
        return options.index(value) if options else int(value or 0)

    def write(_self: object, value: Any) -> None:
        if options:
            value = options[value]
        elif name == "max_size":
            value = value or None
        try:
            with actions.in_a_field():
                get_pool(active_key(bpy.context), **{name: value})
        except PoolError:
            # A property has no way to report.
            _log.exception("The setting was not changed")

    return {"get": read, "set": write, "options": set(), "translation_context": CONTEXT}


def _get_size(_self: object) -> float:
    return sizes.of(key) if (key := active_key(bpy.context)) else 0


def _set_size(_self: object, size: float) -> None:
    try:
        with actions.in_a_field():
            sizes.change(active_key(bpy.context), size)
    except PoolError:
        _log.exception("The size was not changed")


def _get_color(_self: object) -> tuple[float, ...]:
    obj = bpy.context.view_layer.objects.active
    return obj.color[:] if obj else (1, 1, 1, 1)


def _set_color(_self: object, color: tuple[float, ...]) -> None:
    if shot := find_instance(bpy.context.view_layer.objects.active):
        actions.recolor(shot, color)


class PREFAB_POOL_PG_settings(PropertyGroup):
    color: FloatVectorProperty(
        name="Color",
        description="The object color of every part of the active instance",
        size=4,
        subtype="COLOR",
        min=0,
        soft_max=1,
        get=_get_color,
        set=_set_color,
        options=set(),
    )
    size: FloatProperty(
        name="Size",
        description="The length of a spawn's longest side. Live instances and members follow, "
        "and takes at their next bake. Zero for the prefab's own",
        min=0,
        subtype="DISTANCE",
        get=_get_size,
        set=_set_size,
        options=set(),
        translation_context=CONTEXT,
    )
    max_size: IntProperty(
        name="Max Size",
        description="How many instances the pool keeps. Zero for no limit",
        min=0,
        **_setting("max_size"),
    )
    overflow: EnumProperty(
        name="When Full",
        description="What a spawn does when Max Size instances are live",
        items=(
            ("GROW", "Grow", "Make another, and destroy the surplus when it is recycled"),
            ("RECYCLE_OLDEST", "Recycle Oldest", "Recycle the instance that was spawned first"),
            ("ERROR", "Refuse", "Report an error and spawn nothing"),
        ),
        **_setting("overflow", OVERFLOW_RULES),
    )
    extra_children: EnumProperty(
        name="Extra Children",
        description="What happens to objects that were parented to an instance while it was live",
        items=(
            ("DELETE", "Delete", "Hide them with the instance, and delete them when it is reused"),
            ("DETACH", "Detach", "Unparent them and leave them in their place"),
        ),
        **_setting("extra_children", CHILD_RULES),
    )
    forward: EnumProperty(
        name="Forward",
        description="Where the model looks, which walkers turn along their way",
        items=(
            ("MEASURED", "Measured", "The way that its clips walk, or else -Y"),
            *((axis, axis, "The model looks along the axis") for axis in FORWARD_AXES),
        ),
        **_setting("forward", (None, *FORWARD_AXES)),
    )
    copy_data: BoolProperty(
        name="Copy Data",
        description="Give each instance its own meshes and other object data",
        **_setting("copy_data"),
    )
    warm: BoolProperty(
        name="Keep Warm",
        description="Hide idle instances in the scene. "
        "This makes a loop of spawns and recycles fast",
        **_setting("warm"),
    )
    persistent: BoolProperty(
        name="Persistent",
        description="Spare this pool when scripts clear the others between scenes",
        **_setting("persistent"),
    )


classes = (PREFAB_POOL_PG_list, PREFAB_POOL_PG_settings)

# The settings hang on the scene, because only there does an edit make an undo step.
_POINTERS = (
    (bpy.types.WindowManager, "prefab_pool", PREFAB_POOL_PG_list),
    (bpy.types.Scene, "prefab_pool_settings", PREFAB_POOL_PG_settings),
)


def register() -> None:
    package = __name__.rsplit(".", 2)[0]
    _modules[:] = [
        module for name, module in sys.modules.copy().items() if name.startswith(package)
    ]
    for owner, name, group in _POINTERS:
        setattr(owner, name, PointerProperty(type=group))


def unregister() -> None:
    for owner, name, _group in _POINTERS:
        delattr(owner, name)
