"""What parts draw in their own space, as an empty does the collection that it instances.

The part carries the placement to it, so a spawn draws the prefab's own. A placed copy would be
moved twice.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from bpy.types import ID, BooleanModifier, Collection, NodesModifier, Object

from ..blender import datablocks
from . import rna, values
from .values import PartRef


def of(parts: Iterable[Object]) -> set[Object | Collection]:
    found: set[Object | Collection | None] = set()
    for obj in parts:
        if obj.instance_type == "COLLECTION":
            found.add(obj.instance_collection)
        for system in obj.particle_systems:
            settings = system.settings
            if settings.render_type == "COLLECTION":
                found.add(settings.instance_collection)
            elif settings.render_type == "OBJECT" and settings.type == "HAIR":
                found.add(settings.instance_object)
        for modifier in obj.modifiers:
            if isinstance(modifier, NodesModifier):
                found.update(_of_nodes(modifier))
    return set(filter(None, found))


def unplaced(parts: list[Object], drawn: set[Object | Collection]) -> set[ID]:
    """The collections among `drawn` of which no part needs a placed copy as well."""
    modifiers = (modifier for obj in parts for modifier in obj.modifiers) if drawn else ()
    operands = {m.collection for m in modifiers if isinstance(m, BooleanModifier)}
    return {item for item in drawn - operands if isinstance(item, Collection)}


def objects_in(drawn: Iterable[Object | Collection]) -> list[Object]:
    """The objects of those prototypes, and of the prototypes that these draw."""
    found: list[Object] = []
    queue = datablocks.existing(drawn)
    for item in queue:
        objects = [item] if isinstance(item, Object) else list(item.all_objects)
        found += objects
        queue += of(objects).difference(queue)
    return found


def nodes_within(tree: Any) -> Iterator[Any]:
    trees = [tree] if tree else []
    for each in trees:
        for node in each.nodes:
            if (inner := getattr(node, "node_tree", None)) and inner not in trees:
                trees.append(inner)
            yield node


def _of_nodes(modifier: NodesModifier) -> Iterator[Collection]:
    nodes = list(nodes_within(modifier.node_group))
    readers = [node for node in nodes if node.type == "COLLECTION_INFO"]
    fed = [node for node in readers if node.inputs[0].is_linked]
    yield from (n.inputs[0].default_value for n in readers if n not in fed and _is_local(n))
    if fed and all(map(_is_local, fed)):
        others = [node for node in nodes if node.type != "COLLECTION_INFO"]
        given = [*values.blocks(rna.capture(modifier)), *(b for n in others for b in rna.blocks(n))]
        yield from (block for block in given if isinstance(block, Collection))


def _is_local(reader: Any) -> bool:
    is_reset = reader.inputs[1].default_value and reader.inputs[2].default_value
    return bool(reader.transform_space == "ORIGINAL" or is_reset)


def kept(linked: Any, captured: Any, objects: list[Object | None]) -> Any:
    """A value whose references lead to an instance's members, with its prototypes put back."""
    if isinstance(linked, list):
        return [kept(*pair, objects) for pair in zip(linked, captured, strict=True)]
    if not isinstance(linked, dict) or "instance_collection" not in linked:
        return linked
    names = ["instance_collection", *["instance_object"] * (linked.get("type") == "HAIR")]
    found = {name: captured[name] for name in names}
    found = {name: objects[v.index] if isinstance(v, PartRef) else v for name, v in found.items()}
    return linked | {name: value for name, value in found.items() if isinstance(value, ID)}
