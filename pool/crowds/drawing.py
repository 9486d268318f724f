"""The object of a crowd, and the node group that draws a model on each of its points."""

import bpy
from bpy.types import Collection, NodesModifier, NodeSocket
from numpy.typing import ArrayLike

from ..blender import datablocks, nodes
from ..blender.nodes import Builder
from ..storage import points
from ..storage.crowd_record import CrowdRecord
from ..storage.entries import PoolState
from ..storage.points import Column


def create(pool: PoolState, name: str, collection: Collection) -> CrowdRecord:
    crowd = pool.record.add_crowd(name)
    crowd.mesh = mesh = bpy.data.meshes.new(name)
    crowd.nodes = tree = nodes.new_group(name)
    crowd.collection = datablocks.private_collection(f"{name} Models")
    crowd.stored_object = obj = bpy.data.objects.new(name, mesh)
    modifier = obj.modifiers.new("Crowd", "NODES")
    assert isinstance(modifier, NodesModifier)
    modifier.node_group = tree
    build(crowd)
    collection.objects.link(obj)
    return crowd


def build(crowd: CrowdRecord) -> None:
    """Make the nodes for the columns that the crowd has.

    They read the time only if they must, because that has them evaluated on every frame.
    """
    assert crowd.nodes is not None
    group, rows = Builder(crowd.nodes), crowd.points()
    model = read(group, points.MODEL)
    shown = group.math("Is in use", "GREATER_THAN", model, points.FREE)
    if rows.has(points.END) or rows.has(points.AFTER):
        frame = whole_frame(group)[1]
        if rows.has(points.END):
            lasts = group.math("Has not ended", "LESS_THAN", frame, read(group, points.END))
            shown = group.math("Is shown", "MULTIPLY", shown, lasts)
        if rows.has(points.AFTER):
            model = holding(group, model, frame)
    turn, scale = read(group, points.ROTATION), read(group, points.SCALE)
    group.finish(instances(group, crowd, group.input, shown, model, turn, scale))


def colored(
    crowd: CrowdRecord, default: tuple[float, ...], colors: ArrayLike | None
) -> dict[Column, ArrayLike]:
    """The colour column for new members, if the crowd needs one."""
    obj, rows = crowd.stored_object, crowd.points()
    # A material that reads the instancer's colour falls back on that of the crowd's object.
    if obj and obj.color[:] != default:
        obj.color = default
    if colors is None and not rows.has(points.COLOR):
        return {}
    return {points.COLOR._replace(default=default): default if colors is None else colors}


def read(group: Builder, column: Column) -> NodeSocket:
    return group.attribute(column.name, column.type)


def whole_frame(group: Builder) -> tuple[NodeSocket, NodeSocket]:
    """The frame, and the nearest whole one. All steps of motion blur must show the same members."""
    clock = group.node("GeometryNodeInputSceneTime", "Time").node
    assert clock is not None
    return clock.outputs["Frame"], group.math("Nearest frame", "ROUND", clock.outputs["Frame"])


def holding(group: Builder, model: NodeSocket, frame: NodeSocket) -> NodeSocket:
    """The model to show, where clips hold their first and last frames."""
    for label, test, limit, offset in (
        ("Before its clip", "LESS_THAN", points.CLIP_START, points.BEFORE),
        ("After its clip", "GREATER_THAN", points.CLIP_END, points.AFTER),
    ):
        holds = group.math(label, test, frame, read(group, limit))
        model = group.math("Model that holds", "MULTIPLY_ADD", holds, read(group, offset), model)
    return model


def instances(
    group: Builder,
    crowd: CrowdRecord,
    geometry: NodeSocket,
    shown: nodes.Input,
    model: NodeSocket,
    rotation: NodeSocket,
    scale: NodeSocket,
) -> NodeSocket:
    source = {"Collection": crowd.collection, "Separate Children": True}
    models = group.node("GeometryNodeCollectionInfo", "Models", source)
    picking: dict[str, nodes.Input] = {"Instance": models}
    # Picking takes longer than all the rest.
    if len(crowd.models()) > 1:
        picking |= {"Pick Instance": True, "Instance Index": model}
    placing = {"Points": geometry, "Selection": shown, "Rotation": rotation, "Scale": scale}
    return group.node("GeometryNodeInstanceOnPoints", "A model on each member", placing | picking)
