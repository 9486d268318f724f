"""Materials that read the object's colour.

Blender gives every instance the colour of its instancer, so Object Info would show all members in
that of the crowd's object. Models then get copies of those materials that read the right one.
"""

from collections.abc import Iterator
from typing import Any

from bpy.types import ID, Material, Node, Object

from ..blender import datablocks
from ..prefab import prototypes
from ..prefab.aspects import materials
from ..prefab.restore_plan import RestorePlan
from ..storage import points
from ..storage.crowd_record import Coloring

_DRAWN = ("MESH", "CURVE", "CURVES", "POINTCLOUD", "META", "VOLUME")


def _readers(tree: Any, coloring: Coloring) -> Iterator[Node]:
    """The nodes of a tree and its groups that would give another colour than `coloring` wants."""
    for node in tree.nodes if tree else ():
        is_reader = node.type == "OBJECT_INFO" or (
            coloring is Coloring.OF_PARTS
            and getattr(node, "attribute_type", "") == "INSTANCER"
            and node.attribute_name == points.COLOR.name
        )
        if is_reader and (node.outputs["Color"].is_linked or node.outputs["Alpha"].is_linked):
            yield node
        yield from _readers(getattr(node, "node_tree", None), coloring)


def reads_color(material: Material) -> bool:
    return any(_readers(material.node_tree, Coloring.OF_PARTS))


def part_colors(plan: RestorePlan) -> list[tuple[float, ...]]:
    """Those of the parts that are drawn, or else of the first."""
    parts = plan.snapshot.parts
    drawn = [part for part in parts if getattr(part.state["data"], "id_type", "") in _DRAWN]
    return [tuple(part.state["appearance"]["color"]) for part in drawn or parts[:1]]


def needed(plan: RestorePlan, *, is_given: bool) -> Coloring:
    """What the models must do for members that are given a colour, or for those that are not."""
    if not is_given and len(set(part_colors(plan))) == 1:
        return Coloring.AS_IT_IS
    coloring = Coloring.OF_MEMBER if is_given else Coloring.OF_PARTS
    objects = [*datablocks.existing(plan.objects), *prototypes.objects_in(plan.prototypes)]
    slots = (slot for obj in objects for slot in obj.material_slots)
    used = {slot.material for slot in slots if slot.material}
    reads = any(any(_readers(material.node_tree, coloring)) for material in used)
    return coloring if reads else Coloring.AS_IT_IS


def apply(obj: Object, coloring: Coloring) -> list[ID]:
    """Give a part of a model copies of the materials that need it. Return what was made."""
    made: list[ID] = []
    for slot in obj.material_slots if coloring is not Coloring.AS_IT_IS else ():
        if slot.material and any(_readers(slot.material.node_tree, coloring)):
            made.append(copy := slot.material.copy())
            materials.override(slot, copy)
            _rewire(copy.node_tree, obj, coloring, made)
    return made


def _rewire(tree: Any, obj: Object, coloring: Coloring, made: list[ID]) -> None:
    for node in tree.nodes:
        if any(_readers(getattr(node, "node_tree", None), coloring)):
            made.append(inner := node.node_tree.copy())
            node.node_tree = inner
            _rewire(inner, obj, coloring, made)
    for reader in list(_readers(tree, coloring)):
        if coloring is Coloring.OF_MEMBER:
            node = tree.nodes.new("ShaderNodeAttribute")
            node.attribute_type, node.attribute_name = "INSTANCER", points.COLOR.name
            sources = node.outputs["Color"], node.outputs["Alpha"]
        else:
            sources = tuple(
                tree.nodes.new(f"ShaderNode{kind}").outputs[0] for kind in ("RGB", "Value")
            )
            sources[0].default_value, sources[1].default_value = obj.color, obj.color[3]
        for name, source in zip(("Color", "Alpha"), sources, strict=True):
            source.node.location = reader.location
            for link in reader.outputs[name].links:
                tree.links.new(source, link.to_socket)
