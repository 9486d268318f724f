"""The stages that draw a crowd: visible, pick model, viewport, place, instance.

Each is a node group that all crowds share and that is never changed. A stage has a variant for each
set of features, all with the same sockets, so that a crowd pays only for the columns that it has.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bpy.types import NodeTree

from ..blender import nodes
from ..blender.nodes import Builder, Interface, Socket
from ..storage import points
from ..storage.crowd_record import PROXY, VIEWPORT_AMOUNT
from ..storage.points import Column

# Raise it with any change of a released stage. Add new inputs last: links go by their order.
VERSION = 1

Outputs = Mapping[str, object]


@dataclass(frozen=True, eq=False)
class Stage:
    name: str
    inputs: Interface
    outputs: Interface
    build: Callable[..., Outputs]
    """Takes the builder, and each feature by keyword."""

    def tree(self, **features: bool) -> NodeTree:
        words = ", ".join(name for name, is_on in features.items() if is_on)
        name = f"Crowd {self.name} v{VERSION}" + (f" ({words})" if words else "")
        return nodes.shared_group(
            name, self.inputs, self.outputs, lambda group: self.build(group, **features)
        )

    def has_variant(self, tree: NodeTree | None) -> bool:
        return nodes.shared_name(tree).startswith(f"Crowd {self.name} v")


def _read(group: Builder, column: Column) -> Socket:
    return group.attribute(column.name, column.type)


def _time(group: Builder) -> Socket:
    """Return the time that keys and strips play by, which Time Stretching scales."""
    return group.node("GeometryNodeInputSceneTime")["Frame"]


def _recorded_time(group: Builder) -> Socket:
    """Return the time that the lives of a take were recorded in."""
    return (_time(group) * (_read(group, points.HASTE) + 1)).named("Time of the take")


def _nearest(frame: Socket) -> Socket:
    # All steps of motion blur must show the same members.
    return frame.math("ROUND").named("Nearest frame")


def _visible(group: Builder, *, baked: bool = False, ends: bool = False) -> Outputs:
    if baked:
        frame = _nearest(_recorded_time(group))
        first, end = _read(group, points.FIRST), _read(group, points.END)
        return {"Selection": (frame >= first) & (frame < end)}
    shown = (_read(group, points.MODEL) > points.FREE).named("Is in use")
    if ends:
        frame = _nearest(_time(group) / group.input["Time Stretch"])
        shown &= (frame < _read(group, points.END)).named("Has not ended")
    return {"Selection": shown}


def _place(
    group: Builder,
    *,
    baked: bool = False,
    paths: bool = False,
    quaternions: bool = False,
    one_size: bool = False,
    velocity: bool = False,
    gravity: bool = False,
) -> Outputs:
    if not baked:
        turn, scale = _read(group, points.ROTATION), _read(group, points.SCALE)
        return {"Points": group.input["Points"], "Rotation": turn, "Scale": scale}
    moves = paths or velocity or gravity
    if moves:
        first = _read(group, points.FIRST)
        age = (_recorded_time(group) - first).named("Age")
    if paths:
        samples = group.node("GeometryNodeObjectInfo", group.input["Paths"])["Geometry"]
        cursor = group.subgroup(_CURSOR.tree(), {"Age": age})

    def value(column: Column) -> Socket:
        return _between_samples(samples, column, cursor) if paths else _read(group, column)

    turn, placed = value(points.TURN), group.input["Points"]
    if quaternions:
        xyz = group.node("ShaderNodeSeparateXYZ", turn)
        numbers = value(points.TURN_W), xyz["X"], xyz["Y"], xyz["Z"]
        turn = group.node("FunctionNodeQuaternionToRotation", *numbers)
    if moves:
        place = value(points.LOCATION)
        if velocity:
            place = (place + _read(group, points.VELOCITY) * age).named("Flight")
        if gravity:
            frames = (_read(group, points.END) - first).named("Frames")
            fall = group.subgroup(_FALL.tree(), {"Age": age, "Frames": frames})
            place = (place + _read(group, points.GRAVITY) * fall).named("Fall")
        placed = group.node("GeometryNodeSetPosition", placed, group.input["Selection"], place)
    scale = _read(group, points.SCALE) if one_size else value(points.SCALE)
    return {"Points": placed, "Rotation": turn, "Scale": scale}


def _cursor(group: Builder) -> Outputs:
    """Find the even and the odd sample around a life's age. See `points.odd`."""
    age, first = group.input["Age"], _read(group, points.SAMPLE)
    whole = (age.math("FLOOR") + 1) * _read(group, points.STRIDE)
    half, fraction = whole.named("Samples into the path") / 2, age.math("FRACT")
    share = (whole.math("MODULO", 2).named("Is odd") - fraction).math("ABSOLUTE")
    return {"Even": first + half.math("CEIL"), "Odd": first + half.math("FLOOR"), "Share": share}


def _between_samples(samples: Socket, column: Column, cursor: Socket) -> Socket:
    group = samples.group
    even, odd = (
        group.node(
            "GeometryNodeSampleIndex",
            {"Geometry": samples, "Value": _read(group, source), "Index": cursor[side]},
            data_type=column.type,
        )
        for side, source in (("Even", column), ("Odd", points.odd(column)))
    )
    return (odd - even).math("MULTIPLY_ADD", cursor["Share"], even).named(column.name)


def _fall(group: Builder) -> Outputs:
    """Work out half the square of the age, in straight pieces between frames, as keys give it."""
    age = group.input["Age"]
    whole = age.math("FLOOR")
    low = whole.math("MAXIMUM", -0.5).named("Key before")
    high = (whole + 1).math("MINIMUM", group.input["Frames"] - 0.5).named("Key after")
    return {"Half Square": ((low + high) * age - low * high) * 0.5}


def _pick_model(
    group: Builder, *, several: bool = False, holds: bool = False, poses: bool = False
) -> Outputs:
    source = {"Collection": group.input["Models"], "Separate Children": True}
    models = group.node("GeometryNodeCollectionInfo", source)
    # Blender lists the children by name, which the user may change. See `crowd_record._OFFSET`.
    number = group.node("ShaderNodeSeparateXYZ", group.node("GeometryNodeInputPosition"))
    number.named("Number of the model")
    is_anchor = (number < 0).named("Is no model")
    models = group.node("GeometryNodeDeleteGeometry", models, is_anchor, domain="INSTANCE")
    # Picking takes longer than all the rest.
    if not several:
        return {"Models": models}
    order = {"Sort Weight": number}
    models = group.node("GeometryNodeSortElements", models, order, domain="INSTANCE")
    model = _read(group, points.MODEL)
    if holds:
        frame = _nearest(_time(group))
        before = (frame < _read(group, points.CLIP_START)).named("Before its clip")
        after = (frame > _read(group, points.CLIP_END)).named("After its clip")
        model += before * _read(group, points.BEFORE) + after * _read(group, points.AFTER)
    if poses:
        samples = group.node("GeometryNodeObjectInfo", group.input["Paths"])["Geometry"]
        age = (_nearest(_recorded_time(group)) - _read(group, points.FIRST)).named("Age")
        model += _between_samples(
            samples, points.POSE, group.subgroup(_CURSOR.tree(), {"Age": age})
        )
    return {"Models": models, "Pick": True, "Index": model}


def _viewport(group: Builder) -> Outputs:
    """Thin the members out, or draw one box for each. A render takes neither branch."""
    given, is_viewport = group.input, group.node("GeometryNodeIsViewport")
    # By `id`, so that a lower amount only takes members away.
    lot = group.node("FunctionNodeRandomValue", data_type="FLOAT").named("Lot of the member")
    thinned = given["Selection"] & (lot < given[VIEWPORT_AMOUNT])
    thins = (is_viewport & (given[VIEWPORT_AMOUNT] < 1)).named("Draws a share")
    # Boxes first, so that only those become real.
    boxes = group.node("GeometryNodeBoundBox", given["Models"])
    box = group.node("GeometryNodeBoundBox", group.node("GeometryNodeRealizeInstances", boxes))
    boxed = (is_viewport & given[PROXY]).named("Draws boxes")
    return {
        "Selection": thins.switch("BOOLEAN", given["Selection"], thinned),
        "Models": boxed.switch("GEOMETRY", given["Models"], box.named("Round all models")),
        "Pick": boxed.switch("BOOLEAN", given["Pick"], False),
    }


def _instance(group: Builder) -> Outputs:
    names = {"Models": "Instance", "Pick": "Pick Instance", "Index": "Instance Index"}
    inputs = {names.get(name, name): group.input[name] for name in INSTANCE.inputs}
    return {"Members": group.node("GeometryNodeInstanceOnPoints", inputs)}


_PLACED = {"Points": "Geometry", "Rotation": "Rotation", "Scale": "Vector"}
_PICKED = {"Models": "Geometry", "Pick": "Bool", "Index": "Int"}
_SHOWN = {"Selection": "Bool"}
_DRAWN = {**_SHOWN, "Models": "Geometry", "Pick": "Bool"}
VIEWPORT_INPUTS = {VIEWPORT_AMOUNT: "Float", PROXY: "Bool"}

VISIBLE = Stage("Visible", {"Time Stretch": "Float"}, _SHOWN, _visible)
PLACE = Stage("Place", {"Points": "Geometry", **_SHOWN, "Paths": "Object"}, _PLACED, _place)
PICK_MODEL = Stage("Pick Model", {"Models": "Collection", "Paths": "Object"}, _PICKED, _pick_model)
VIEWPORT = Stage("Viewport", _DRAWN | VIEWPORT_INPUTS, _DRAWN, _viewport)
INSTANCE = Stage("Instance", _PLACED | _SHOWN | _PICKED, {"Members": "Geometry"}, _instance)
ALL = VISIBLE, PICK_MODEL, VIEWPORT, PLACE, INSTANCE

_CURSOR = Stage(
    "Path Cursor", {"Age": "Float"}, {"Even": "Int", "Odd": "Int", "Share": "Float"}, _cursor
)
_FALL = Stage("Fall", {"Age": "Float", "Frames": "Float"}, {"Half Square": "Float"}, _fall)
