"""The settings of an emitter, on each object."""

import math
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import ID, Collection, Context, Object, PropertyGroup, Scene, UILayout

from ..pool import validate
from ..pool.editor import overview
from ..pool.emitters import baking
from ..pool.emitters.firing import MAX_FRAMES
from ..pool.emitters.settings import Emitter, Event, Share
from .emitter_upgrade import upgrade
from .messages import CONTEXT
from .properties import search_keys


def _fixed(kind: Any, name: str, description: str, **options: object) -> Any:
    """A property that cannot be animated."""
    return kind(
        name=name, description=description, options=set(), translation_context=CONTEXT, **options
    )


def clips_to_offer(keys: Iterable[str], text: str) -> list[str]:
    """Return what a search for clips offers. After a comma, what is typed before it stays."""
    head, comma, _tail = text.rpartition(",")
    names = dict.fromkeys(name for key in keys for name in overview.clips(key))
    return [f"{head}, {name}" if comma else name for name in names]


def _search_clips(self: "Spawner", _context: Context, text: str) -> list[str]:
    return clips_to_offer([self.pool, *(entry.pool for entry in getattr(self, "mix", ()))], text)


def _search_groups(self: "PREFAB_POOL_PG_emitter", _context: Context, _text: str) -> list[str]:
    return [group.name for group in (self.source or self.id_data).vertex_groups]


def _take_aim(self: "PREFAB_POOL_PG_emitter", _context: Context) -> None:
    """Take away the spread that an emitter starts with, by which most shots would miss."""
    if self.target and not self.is_property_set("spread"):
        self.spread = 0


def _is_curve(_self: object, obj: Object) -> bool:
    return obj.type == "CURVE"


def _is_ground(_self: object, block: ID) -> bool:
    return isinstance(block, Collection) or getattr(block, "type", "") in ("MESH", "EMPTY")


_FRAMES = {"min": -validate.MAX_FRAME // 2, "max": validate.MAX_FRAME // 2}
_SHARE = {"min": 0, "max": 1, "subtype": "FACTOR"}
_CONE = {"min": 0, "max": math.pi, "subtype": "ANGLE"}
_SPEED = {"unit": "VELOCITY", "precision": 3}
_WEIGHT = {"soft_min": 0, "soft_max": 1}
_MODES = (
    ("RATE", "Rate", "Spawn steadily from Start to End"),
    ("BURST", "Burst", "Spawn all at once on the Start frame"),
    ("MARKERS", "Markers", "Spawn a burst at each timeline marker of a name"),
    ("KEYS", "Keys", "Spawn steadily while the Fire switch is on"),
)
_AXES = [(axis, axis, "Along the axis") for axis in "XYZ"]
_AXES += [(f"NEG_{axis}", f"-{axis}", "Against the axis") for axis in "XYZ"]
_TEXTS = (
    ("NONE", "Unchanged", "Show the text of the prefab"),
    ("NUMBER", "Number", "Show a random whole number from a range"),
    ("LINES", "Line", "Show a random line from a list"),
)
_COLLISIONS = (
    ("NONE", "None", "Fly through everything"),
    ("DIE", "Die", "End the life at the first hit"),
    ("BOUNCE", "Bounce", "Bounce and slide until at rest"),
    ("STICK", "Stick", "Stay on what is hit, and move with it"),
)
_CAUSES = (
    ("START", "Start", "Where and when each shot is fired"),
    ("HIT", "Hit", "Where and when a shot hits a collider"),
    ("END", "End", "Where and when each life ends, also by a hit"),
)
_STARTS = (
    ("ORIGIN", "Origin", "At the emitter, or at the start of its path"),
    ("POINTS", "Points", "At each vertex of the source in turn, or each member of a crowd"),
    ("FACES", "Faces", "At random places on the faces of the source"),
    ("PATH", "Whole Path", "At random places all along the path"),
)
_ENDS = (
    ("DIE", "Die", "End the life at the end of the path"),
    ("STOP", "Stop", "Slow down and stay, beside those that are there"),
)
_OUTPUTS = (
    ("OBJECTS", "Objects", "Keyed instances, which can be edited and exported"),
    ("CROWD", "Crowd", "One crowd for each pool, which stays light at any number of shots"),
)


class Spawner:
    """What an emitter and its events have alike, also in the default."""

    # Or a script's write to a name that is no setting would pass in silence.
    __slots__ = ()

    pool: _fixed(StringProperty, "Pool", "The pool to spawn from", search=search_keys)
    size: _fixed(FloatProperty, "Size", "Factor on the prefab's scale", default=1, min=0)
    text: _fixed(EnumProperty, "Text", "What the text of each spawn says", items=_TEXTS)
    number_min: _fixed(IntProperty, "Lowest", "The lowest number that is shown", default=1)
    number_max: _fixed(IntProperty, "Highest", "The highest number that is shown", default=99)
    lines: _fixed(StringProperty, "Lines", "The lines to choose from, separated by semicolons")
    color_random: _fixed(
        FloatProperty,
        "Random Color",
        "How far the object color of a spawn goes towards a random hue",
        **_SHARE,
    )
    action: _fixed(
        StringProperty,
        "Clips",
        "A clip, or several to choose from with commas between. Empty for what the prefab plays",
        search=_search_clips,
    )
    loop: _fixed(BoolProperty, "Loop", "Repeat the clip for the whole life")


class PREFAB_POOL_PG_share(PropertyGroup):
    __slots__ = ()

    pool: _fixed(StringProperty, "Pool", "A further pool to spawn from", search=search_keys)
    share: _fixed(
        FloatProperty,
        "Share",
        "How many come from this pool for each one from the first",
        default=1,
        min=0,
        soft_max=10,
    )


class PREFAB_POOL_PG_event(Spawner, PropertyGroup):
    __slots__ = ()

    on: _fixed(EnumProperty, "On", "What sets the event off", items=_CAUSES, default="HIT")
    count: _fixed(IntProperty, "Count", "Spawns each time that the event happens", default=1, min=0)
    life: _fixed(IntProperty, "Life", "Frames that each spawn is seen", default=8, min=1)
    speed: _fixed(FloatProperty, "Speed", "Speed at the start of a life", **_SPEED)
    spread: _fixed(
        FloatProperty,
        "Spread",
        "Largest angle between the axis and a spawn's direction",
        default=math.radians(45),
        **_CONE,
    )
    gravity: _fixed(
        FloatProperty, "Gravity", "How much of the scene's gravity acts on the spawns", **_WEIGHT
    )
    random: _fixed(
        FloatProperty,
        "Random",
        "How much smaller, slower and shorter-lived a spawn can be",
        **_SHARE,
    )
    upright: _fixed(
        BoolProperty,
        "Upright",
        "Stand as the prefab does and fly upwards, rather than away from what is hit",
    )
    bounce: _fixed(BoolProperty, "Bounce", "Bounce off the emitter's colliders")
    inherit_color: _fixed(BoolProperty, "Shot's Color", "Take the random color of the shot")
    inherit_transform: _fixed(
        BoolProperty,
        "Match Shot",
        "Be turned as the shot was at its end, and take its size as a factor",
        default=True,
    )
    stream: IntProperty(
        name="Seed", description="Another number gives another scatter", min=0, options={"HIDDEN"}
    )


class PREFAB_POOL_PG_emitter(Spawner, PropertyGroup):
    __slots__ = ()

    mode: _fixed(EnumProperty, "Mode", "How the spawns are spread over time", items=_MODES)
    frame_start: _fixed(IntProperty, "Start", "First frame with a spawn", default=1, **_FRAMES)
    frame_end: _fixed(IntProperty, "End", "Last frame with a spawn", default=100, **_FRAMES)
    rate: _fixed(FloatProperty, "Per Second", "Spawns each second", default=6, min=0)
    count: _fixed(IntProperty, "Count", "Spawns in the burst", default=10, min=0)
    marker: _fixed(
        StringProperty,
        "Marker",
        "Timeline markers whose names start with this fire a burst",
        default="Fire",
    )
    fire: BoolProperty(
        name="Fire",
        description="Key this switch to start and stop the stream",
        translation_context=CONTEXT,
    )
    life: _fixed(IntProperty, "Life", "Frames that each spawn is seen", default=24, min=0)
    delay: _fixed(
        IntProperty,
        "Random Delay",
        "Each spawn leaves up to this many frames late",
        min=0,
        max=MAX_FRAMES,
        soft_max=100,
    )
    seed: _fixed(IntProperty, "Seed", "Another number gives another scatter", min=0)
    output: _fixed(EnumProperty, "Output", "What the bake is made of", items=_OUTPUTS)

    axis: _fixed(
        EnumProperty,
        "Axis",
        "The axis of this object along which spawns fly",
        items=_AXES,
        default="Z",
    )
    speed: _fixed(FloatProperty, "Speed", "Speed at the start of a life", default=10, **_SPEED)
    spread: _fixed(
        FloatProperty,
        "Spread",
        "Largest angle between the axis and a spawn's direction",
        default=math.radians(10),
        **_CONE,
    )
    gravity: _fixed(
        FloatProperty,
        "Gravity",
        "How much of the scene's gravity acts on the spawns",
        default=1,
        **_WEIGHT,
    )
    drag: _fixed(
        FloatProperty,
        "Drag",
        "How fast the air slows a spawn. At 1 it loses 63% of its speed each second",
        min=0,
        soft_max=10,
    )
    inherit: _fixed(
        FloatProperty,
        "Inherit Velocity",
        "How much of the emitter's own velocity a spawn takes along",
        **_WEIGHT,
    )
    align: _fixed(
        BoolProperty, "Follow Flight", "Keep the Axis of each spawn pointing where it goes"
    )
    spin: _fixed(
        FloatProperty,
        "Spin",
        "How far a spawn turns about its Axis each second",
        subtype="ANGLE",
        step=1000,
    )
    tumble: _fixed(BoolProperty, "Tumble", "Spin each spawn about a random axis")
    path: _fixed(
        PointerProperty,
        "Path",
        "A curve that the spawns follow at their speed, until it ends",
        type=Object,
        poll=_is_curve,
    )
    path_width: _fixed(
        FloatProperty,
        "Width",
        "How widely spawns are spread to the sides of the path",
        min=0,
        unit="LENGTH",
    )
    emit_from: _fixed(EnumProperty, "Emit From", "Where the spawns start", items=_STARTS)
    source: _fixed(
        PointerProperty,
        "Source",
        "The mesh or crowd that the spawns start on. Empty for this object",
        type=Object,
    )
    density: _fixed(
        StringProperty,
        "Density",
        "A vertex group. More stand where its weight is higher, and none where it is zero",
        search=_search_groups,
    )
    use_normal: _fixed(
        BoolProperty,
        "Turn with Source",
        "Turn each spawn with Z along the normal, or as its member stands, and not as this object",
    )
    offset: _fixed(
        FloatVectorProperty,
        "Offset",
        "How far from its point each spawn starts. Z is along the normal, or up a member",
        subtype="TRANSLATION",
    )
    target: _fixed(
        PointerProperty,
        "Target",
        "An object to hit, allowing for gravity, drag and its motion",
        type=Object,
        update=_take_aim,
    )
    spacing: _fixed(
        FloatProperty,
        "Spacing",
        "The least distance between spawns at their start. "
        "On a path they keep it as they go, and go round the colliders",
        min=0,
        unit="LENGTH",
    )
    at_end: _fixed(EnumProperty, "At End", "What a spawn does where its path ends", items=_ENDS)

    gaits: _fixed(
        BoolProperty,
        "Gaits",
        "Face the way, and play whichever of the Clips suits the speed, with planted feet",
    )
    ground: _fixed(
        PointerProperty,
        "Ground",
        "An object or a collection that the spawns stand on",
        type=ID,
        poll=_is_ground,
    )
    tilt: _fixed(
        FloatProperty, "Tilt", "How far a spawn leans with the slope of the ground", **_SHARE
    )

    phase_random: _fixed(
        FloatProperty, "Random Phase", "How far into the clip a spawn can start", **_SHARE
    )

    size_random: _fixed(FloatProperty, "Random Size", "How much smaller a spawn can be", **_SHARE)
    speed_random: _fixed(FloatProperty, "Random Speed", "How much slower a spawn can be", **_SHARE)
    life_random: _fixed(FloatProperty, "Random Life", "How much shorter a life can be", **_SHARE)
    spin_random: _fixed(FloatProperty, "Random Spin", "How much slower a spawn can spin", **_SHARE)

    collision: _fixed(
        EnumProperty, "On Hit", "What a shot does when it hits a collider", items=_COLLISIONS
    )
    colliders: _fixed(
        PointerProperty,
        "Colliders",
        "The objects that shots hit. Empty for all that have Collision physics",
        type=Collection,
    )
    radius: _fixed(
        FloatProperty,
        "Radius",
        "How far the origin of a shot stays from a surface",
        min=0,
        unit="LENGTH",
    )
    bounce: _fixed(
        FloatProperty,
        "Bounciness",
        "The share of its speed towards a surface that a shot rebounds with",
        default=0.5,
        **_SHARE,
    )
    friction: _fixed(
        FloatProperty,
        "Friction",
        "How much a surface slows a shot along it",
        default=0.5,
        min=0,
        soft_max=1,
    )

    mix: CollectionProperty(
        name="Mix",
        description="Further pools that some of the spawns come from",
        type=PREFAB_POOL_PG_share,
        translation_context=CONTEXT,
    )
    events: CollectionProperty(
        name="Events",
        description="What is spawned where shots start, hit or end",
        type=PREFAB_POOL_PG_event,
    )


def settings_of(obj: Object) -> PREFAB_POOL_PG_emitter:
    return obj.prefab_pool_emitter  # type: ignore[attr-defined, no-any-return]


def emitter_of(obj: Object) -> Emitter:
    def values(group: Spawner, kind: type) -> dict[str, Any]:
        return {field.name: getattr(group, field.name) for field in fields(kind)}

    # An object may have been appended or linked since the file was opened.
    upgrade(group := settings_of(obj))
    events = tuple(Event(**values(event, Event)) for event in group.events)
    lists = {"events": events, "mix": shares_of(group.mix), "offset": group.offset[:]}
    return Emitter(**values(group, Emitter) | lists)


def draw_share(layout: UILayout, entry: PREFAB_POOL_PG_share) -> UILayout:
    """Draw a pool of a mix with its share, and return the row of the pool."""
    split = layout.split(factor=0.4)
    split.use_property_split = False
    left, right = split.row(), split.row(align=True)
    if entry.pool:
        left.prop(entry, "share")
    else:
        left.alignment = "RIGHT"
        left.label(text="Mix With")
    right.prop(entry, "pool", text="")
    return right


def shares_of(mix: Iterable[PREFAB_POOL_PG_share]) -> tuple[Share, ...]:
    return tuple(Share(pool=entry.pool, share=entry.share) for entry in mix if entry.pool)


def emitters_in(scene: Scene) -> dict[Object, Emitter]:
    """Return the emitters of a scene that can fire, with their settings."""
    keys = ((obj, settings_of(obj).pool) for obj in scene.objects)
    return {obj: emitter_of(obj) for obj, key in keys if key and baking.can_fire(obj, key)}


classes = (PREFAB_POOL_PG_share, PREFAB_POOL_PG_event, PREFAB_POOL_PG_emitter)


def _upgrade_file(*_args: object) -> None:
    # While Blender enables an add-on, the file is out of reach.
    if hasattr(bpy.data, "objects"):
        for obj in bpy.data.objects:
            if obj.is_property_set("prefab_pool_emitter"):
                upgrade(settings_of(obj))
        baking.mark_collections()


def register() -> None:
    setattr(bpy.types.Object, "prefab_pool_emitter", PointerProperty(type=PREFAB_POOL_PG_emitter))  # noqa: B010
    bpy.app.handlers.load_post.append(bpy.app.handlers.persistent(_upgrade_file))
    _upgrade_file()


def unregister() -> None:
    if _upgrade_file in bpy.app.handlers.load_post:
        bpy.app.handlers.load_post.remove(_upgrade_file)
    delattr(bpy.types.Object, "prefab_pool_emitter")
