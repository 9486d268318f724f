"""The properties that the interface edits: the active pool, its settings, and emitters."""

import logging
import math
from dataclasses import fields
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Context, PropertyGroup

from .. import PoolError, Settings, get_pool
from ..pool import validate
from ..pool.editor import overview
from ..pool.settings import CHILD_RULES, OVERFLOW_RULES
from ..pool.timeline.emitters import Emitter
from .messages import CONTEXT

_log = logging.getLogger(__name__)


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
    findings: StringProperty(name="Findings", description="What the last check left unrepaired")
    # The list shows the pools' records among the file's texts, so it needs no copy of them.
    row: IntProperty(
        name="Pool", description="The pool that the buttons act on", get=_get_row, set=_set_row
    )


def _setting(name: str, options: tuple[str, ...] = ()) -> dict[str, Any]:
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
            get_pool(active_key(bpy.context), **{name: value})
        except PoolError:
            # A property has no way to report.
            _log.exception("The setting was not changed")

    return {"get": read, "set": write, "options": set(), "translation_context": CONTEXT}


class PREFAB_POOL_PG_settings(PropertyGroup):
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
    copy_data: BoolProperty(
        name="Copy Data",
        description="Give each instance its own meshes and other object data",
        **_setting("copy_data"),
    )
    warm: BoolProperty(
        name="Keep Warm",
        description="Hide idle instances in the scene, which is faster. "
        "They appear in glTF and FBX exports until they are parked",
        **_setting("warm"),
    )
    persistent: BoolProperty(
        name="Persistent",
        description="Spare this pool when scripts clear the others between scenes",
        **_setting("persistent"),
    )


def _fixed(kind: Any, name: str, description: str, **options: object) -> Any:
    """A property that cannot be animated."""
    return kind(name=name, description=description, options=set(), **options)


_FRAMES = {"min": -validate.MAX_FRAME // 2, "max": validate.MAX_FRAME // 2}
_MODES = (
    ("RATE", "Rate", "Spawn steadily from Start to End"),
    ("BURST", "Burst", "Spawn all at once on the Start frame"),
)
_AXES = [(axis, axis, "Along the axis") for axis in "XYZ"]
_AXES += [(f"NEG_{axis}", f"-{axis}", "Against the axis") for axis in "XYZ"]


class PREFAB_POOL_PG_emitter(PropertyGroup):
    pool: _fixed(StringProperty, "Pool", "The pool to spawn from", search=search_keys)
    frame_start: _fixed(IntProperty, "Start", "First frame with a spawn", default=1, **_FRAMES)
    frame_end: _fixed(IntProperty, "End", "Last frame with a spawn", default=100, **_FRAMES)
    mode: _fixed(EnumProperty, "Mode", "How the spawns are spread over time", items=_MODES)
    rate: _fixed(FloatProperty, "Per Second", "Spawns each second", default=6, min=0)
    count: _fixed(IntProperty, "Count", "Spawns in the burst", default=10, min=0)
    life: _fixed(IntProperty, "Life", "Frames that each spawn is seen", default=24, min=0)
    axis: _fixed(
        EnumProperty,
        "Axis",
        "The axis of this object along which spawns fly",
        items=_AXES,
        default="Z",
    )
    speed: _fixed(
        FloatProperty, "Speed", "Speed at the start of a life", default=10, unit="VELOCITY"
    )
    spread: _fixed(
        FloatProperty,
        "Spread",
        "Largest angle between the axis and a spawn's direction",
        default=math.radians(10),
        min=0,
        max=math.pi,
        subtype="ANGLE",
    )
    gravity: _fixed(
        FloatProperty,
        "Gravity",
        "How much of the scene's gravity acts on the spawns",
        default=1,
        soft_min=0,
        soft_max=1,
    )
    seed: _fixed(IntProperty, "Seed", "Another number gives another scatter", min=0)
    end_pool: _fixed(
        StringProperty, "At End", "A second pool, spawned where each life ends", search=search_keys
    )
    end_life: _fixed(
        IntProperty,
        "Its Life",
        "Frames that each spawn of the second pool is seen",
        default=8,
        min=0,
    )


def emitter_of(obj: Any) -> Emitter:
    group = obj.prefab_pool_emitter
    return Emitter(**{field.name: getattr(group, field.name) for field in fields(Emitter)})


classes = (PREFAB_POOL_PG_list, PREFAB_POOL_PG_settings, PREFAB_POOL_PG_emitter)

# The settings hang on the scene, because only there does an edit make an undo step.
_POINTERS = (
    (bpy.types.WindowManager, "prefab_pool", PREFAB_POOL_PG_list),
    (bpy.types.Scene, "prefab_pool_settings", PREFAB_POOL_PG_settings),
    (bpy.types.Object, "prefab_pool_emitter", PREFAB_POOL_PG_emitter),
)


def register() -> None:
    for owner, name, group in _POINTERS:
        setattr(owner, name, PointerProperty(type=group))


def unregister() -> None:
    for owner, name, _group in _POINTERS:
        delattr(owner, name)
