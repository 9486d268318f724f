"""Making a prefab's materials show the object colour, which is what an emitter varies."""

from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import Material, NodeTree, Object, ShaderNodeBsdfTransparent

from ..blender import datablocks
from ..blender.nodes import Builder
from ..copies import plans, shared_materials
from ..crowds import coloring
from ..errors import PoolError
from ..lifecycle import batch, handlers
from ..storage import index, points

_GROUP = "Object Color"


def is_shown(key: str) -> bool:
    """Whether any material of the pool's prefab reads it. This changes nothing."""
    pool = index.current().pools().get(key)
    return pool is not None and any(map(coloring.reads_color, _materials(pool.record.members)))


def show(key: str) -> int:
    """Return how many materials show it now. Parts that have no material get one."""
    pool = handlers.open_file().require(key)
    with batch.opened():
        parts = datablocks.existing(plans.plan_of(pool).objects)
    shapes = {part.data for part in parts if hasattr(part.data, "materials")}
    bare = [shape for shape in shapes if not shape.materials]
    plain = [material for material in _materials(parts) if not coloring.reads_color(material)]
    if not shapes:
        raise PoolError('The prefab of "{}" has no mesh or text that could show a color.', key)
    if linked := next((block for block in (*plain, *bare) if block.library), None):
        raise PoolError('"{}" is linked and cannot be changed. Make it local first.', linked.name)
    if bare:
        plain.append(bpy.data.materials.new(key))
    for shape in bare:
        shape.materials.append(plain[-1])
    for sharing in handlers.open_file().pools().values():
        shared_materials.accept_for(sharing, bare)
    for material in plain:
        _tint(material)
    return sum(map(coloring.reads_color, _materials(parts)))


def _materials(members: list[Any]) -> list[Material]:
    slots = (slot for obj in members if isinstance(obj, Object) for slot in obj.material_slots)
    return list(dict.fromkeys(slot.material for slot in slots if slot.material))


def _tint(material: Material) -> None:
    if was_plain := bpy.app.version < (5, 0) and not material.use_nodes:
        material.use_nodes = True
    tree: Any = material.node_tree
    # By its type, as its name is in the user's language.
    for shader in (node for node in tree.nodes if was_plain and node.type == "BSDF_PRINCIPLED"):
        shader.inputs["Base Color"].default_value = material.diffuse_color
    for row, socket in enumerate(list(_colors(tree))):
        node = tree.nodes.new("ShaderNodeGroup")
        node.node_tree, node.parent, node.select = _group(), socket.node.parent, False
        node.location = socket.node.location.x - 180, socket.node.location.y + 130 * (row + 1)
        node.inputs[0].default_value = socket.default_value
        if socket.is_linked:
            tree.links.new(socket.links[0].from_socket, node.inputs[0])
        tree.links.new(node.outputs[0], socket)


def _colors(tree: NodeTree) -> Iterator[Any]:
    """The inputs that decide which colour a surface has."""
    for node in tree.nodes:
        is_shader = any(output.type == "SHADER" for output in node.outputs)
        if not is_shader or isinstance(node, ShaderNodeBsdfTransparent):
            continue
        inputs: Any = node.inputs
        main = inputs.get("Base Color") or inputs.get("Color")
        yield from [main] if main and main.type == "RGBA" else []
        color, strength = inputs.get("Emission Color"), inputs.get("Emission Strength")
        if color and strength and _glows(color, strength):
            yield color


def _glows(color: Any, strength: Any) -> bool:
    """All over. A texture may be black but for a lamp, and would light up as a whole."""
    return (
        not color.is_linked
        and any(color.default_value[:3])
        and (strength.is_linked or strength.default_value > 0)
    )


def _group() -> NodeTree:
    """The white in the object colour stands for the material's own, so white changes nothing."""
    groups: Any = bpy.data.node_groups
    for known in groups:
        if known.get("prefab_pool_color") and not known.library:
            return known  # type: ignore[no-any-return]
    tree = groups.new(_GROUP, "ShaderNodeTree")
    tree["prefab_pool_color"] = True
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Color", in_out=side, socket_type="NodeSocketColor")
    group = Builder(tree)
    # Unlike Object Info, this reaches the members of a crowd too.
    settings = {"attribute_type": "INSTANCER", "attribute_name": points.COLOR.name}
    color = group.node("ShaderNodeAttribute", **settings).named("Object color")
    red = group.node("ShaderNodeSeparateColor", color)
    white = red.math("MINIMUM", red["Green"].math("MINIMUM", red["Blue"])).named("White in it")
    own = (group.input.named("The material's own color") - (1, 1, 1)).named("Own color less white")
    group.finish({"Color": own.math("MULTIPLY_ADD", white, color).named("Own color for the white")})
    return tree  # type: ignore[no-any-return]
