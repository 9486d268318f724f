"""Plain objects that are exported in place of one that draws instances, such as a crowd."""

from collections.abc import Collection
from typing import Any

import bpy
from bpy.types import Material, Mesh, NodeTree, Object

from ..blender import nodes
from .staging import Stage


def for_still(stage: Stage, owners: Collection[Object]) -> None:
    """Add an object for each instance of the current frame. They share their meshes."""
    items: Any = bpy.context.evaluated_depsgraph_get().object_instances if owners else ()
    meshes, found = dict[object, Mesh](), []
    for item in items:
        owner, part = item.parent if item.is_instance else item.object, item.object
        if owner.original in owners and isinstance(part.data, Mesh) and part.data.vertices:
            materials = [slot.material and slot.material.original for slot in part.material_slots]
            if (look := (part.data, *materials)) not in meshes:
                mesh = meshes[look] = stage.own(part.data.copy())
                for position, material in enumerate(materials[: len(mesh.materials)]):
                    mesh.materials[position] = material
            local = owner.matrix_world.inverted_safe() @ item.matrix_world
            found.append((owner.original, meshes[look], local))
    for owner in owners:
        stage.collection.objects.unlink(owner)
    holders = {owner: _follower(stage, owner, f"{owner.name} Instances", None) for owner in owners}
    for number, (owner, mesh, local) in enumerate(found):
        obj = stage.add(f"{owner.name} {number}", mesh)
        obj.parent, obj.matrix_parent_inverse = holders[owner], local


def for_changing(stage: Stage, owner: Object, materials: Collection[Material | None]) -> None:
    """Add a mesh for each material, with the faces that have it on each frame.

    USD and Alembic would go on showing an instance that has ended, and they assign materials to
    the faces of the first frame only.
    """
    stage.collection.objects.unlink(owner)
    for material in materials:
        name = f"{owner.name} {material.name}" if material else owner.name
        # One face without a size. It gives the result its name, and fills a frame that is empty.
        dot = stage.own(bpy.data.meshes.new(name))
        dot.from_pydata([(0, 0, 0)] * 3, [], [(0, 1, 2)])
        dot.materials.append(material)
        sockets = {"Geometry": "Geometry"}
        tree = stage.own(nodes.new_group(name, sockets, sockets))
        _gather(tree, owner, material, [other for other in materials if other != material])
        obj = _follower(stage, owner, name, dot)
        obj.modifiers.new(name, "NODES").node_group = tree  # type: ignore[attr-defined]


def _follower(stage: Stage, owner: Object, name: str, mesh: Mesh | None) -> Object:
    """Add an object that moves with another. As the child of a curve it would follow its path."""
    obj = stage.add(name, mesh)
    obj.constraints.new("COPY_TRANSFORMS").target = owner  # type: ignore[attr-defined]
    return obj


def _gather(
    tree: NodeTree, owner: Object, material: Material | None, others: list[Material | None]
) -> None:
    group = nodes.Builder(tree)
    drawn = group.node("GeometryNodeObjectInfo", owner, True)["Geometry"]
    both = group.node("GeometryNodeJoinGeometry", group.input, {"Geometry": drawn})
    mesh = group.node("GeometryNodeRealizeInstances", both)
    mesh = group.node("GeometryNodeSeparateComponents", mesh)
    for other in others:
        has_other = group.node("GeometryNodeMaterialSelection", other)
        mesh = group.node("GeometryNodeDeleteGeometry", mesh, has_other, domain="FACE")
        mesh = group.node("GeometryNodeReplaceMaterial", mesh, other, material)
    faces = group.node("GeometryNodeAttributeDomainSize", mesh)["Face Count"]
    is_spare_dot = (group.node("GeometryNodeInputIndex") < 1) & (faces > 1)
    mesh = group.node("GeometryNodeDeleteGeometry", mesh, is_spare_dot, domain="FACE")
    group.finish({"Geometry": mesh})
