"""The settings of an emitter, on each object."""

import math
from dataclasses import fields
from typing import Any

import bpy
from bpy.props import EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import PropertyGroup

from ..pool import validate
from ..pool.timeline.emitters import Emitter
from .properties import search_keys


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


classes = (PREFAB_POOL_PG_emitter,)


def register() -> None:
    setattr(bpy.types.Object, "prefab_pool_emitter", PointerProperty(type=PREFAB_POOL_PG_emitter))  # noqa: B010


def unregister() -> None:
    delattr(bpy.types.Object, "prefab_pool_emitter")
