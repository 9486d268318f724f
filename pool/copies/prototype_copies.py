"""Copies of the prototypes that an instance draws, for a life that gives them values of its own.

Blender takes the pass index and the materials of what is instanced from the prototype, which all
instances share. A restore points the parts back at that, and the copies go as leftovers.
"""

from collections.abc import Callable, Iterable
from typing import Any

from bpy.types import ID, Collection, NodesModifier, NodeTree, Object, ParticleSettings

from ..blender import datablocks
from ..blender.datablocks import PART_KEY, PRIVATE
from ..prefab import prototypes, rna, values
from ..prefab.aspects import ANIMATION, animation
from ..prefab.encoding import OFFLINE

_ORIGINAL = "stands_for"


def give(parts: list[Object]) -> tuple[list[Object], list[ID]]:
    """Have the parts draw copies. Return the objects among those, and the leftovers."""
    maker = _Maker()
    for obj in parts:
        maker.redirect(obj)
    objects = [copy for copy in maker.copies.values() if isinstance(copy, Object)]
    for copy in objects:
        if copy.parent in maker.copies:
            inverse = copy.matrix_parent_inverse.copy()
            tie = copy.parent_type, copy.parent_bone
            copy.parent = maker.copies[copy.parent]
            copy.parent_type, copy.parent_bone = tie
            copy.matrix_parent_inverse = inverse
    leftovers = [copy for copy in maker.copies.values() if not isinstance(copy, Object)]
    # A leftover object would be taken for an extra child.
    if loose := set(objects) - set(held_by(leftovers)):
        leftovers.append(holder := datablocks.private_collection("Prototypes"))
        for obj in loose:
            holder.objects.link(obj)
    return objects, leftovers


def take_back(parts: list[Object]) -> None:
    for obj in parts:
        _point(obj, original_or_itself)


def held_by(blocks: Iterable[ID | None]) -> list[Object]:
    """The copies in the collections among `blocks`, which go with those."""
    collections = [item for item in datablocks.existing(blocks) if isinstance(item, Collection)]
    return [obj for item in collections for obj in item.objects if _is_stand_in(obj)]


def _is_stand_in(block: ID) -> bool:
    return _ORIGINAL in datablocks.get(block, PART_KEY, ())


def original_or_itself(block: Any) -> Any:
    """Return the prototype that a copy stands for. Anything else is returned as it is."""
    is_copy = isinstance(block, ID) and _is_stand_in(block)
    return (is_copy and block[PART_KEY][_ORIGINAL]) or block


class _Maker:
    def __init__(self) -> None:
        self.copies: dict[ID, Any] = {}
        self._drawn: set[Object | Collection] = set()

    def redirect(self, obj: Object) -> None:
        if drawn := prototypes.of([obj]):
            self._drawn |= drawn
            _point(obj, lambda block: self._copy(block, obj) if self._leads(block) else block)

    def _leads(self, block: Any) -> bool:
        """Whether it is a prototype, or draws one."""
        if isinstance(block, NodeTree):
            nodes = prototypes.nodes_within(block)
            return any(self._drawn.intersection(_collections(node)) for node in nodes)
        if isinstance(block, ParticleSettings):
            return not self._drawn.isdisjoint((block.instance_collection, block.instance_object))
        return block in self._drawn

    def _copy(self, block: Any, instancer: Object) -> Any:
        if block in self.copies:
            return self.copies[block]
        copy = self.copies[block] = datablocks.plain_copy(block)
        copy.pop(OFFLINE, None)
        copy[PART_KEY] = {_ORIGINAL: block}

        def own(item: Any) -> Any:
            return self._copy(item, instancer) if self._leads(item) else item

        if isinstance(copy, Collection):
            copy[PRIVATE] = True
            for contents in (copy.objects, copy.children):
                _replace(contents, lambda item: self._copy(item, instancer))
        elif isinstance(copy, Object):
            # Blender puts a copy into the rigid-body worlds of its original.
            for world in copy.users_collection if copy.rigid_body else ():
                world.objects.unlink(copy)
            # A bake keys it, and needs the place of the active action.
            ANIMATION.restore(copy, animation.for_instance(ANIMATION.capture(copy)))
            copy.color = instancer.color
            self.redirect(copy)
        elif isinstance(copy, ParticleSettings):
            _rewrite(copy, own)
        else:
            for node in copy.nodes:
                if (inner := getattr(node, "node_tree", None)) and self._leads(inner):
                    node.node_tree = own(inner)
                for socket in node.inputs:
                    if socket.type == "COLLECTION":
                        socket.default_value = own(socket.default_value)
        return copy


def _collections(node: Any) -> list[Collection]:
    return [socket.default_value for socket in node.inputs if socket.type == "COLLECTION"]


def _replace(contents: Any, other: Callable[[Any], Any]) -> None:
    """All of them, as their order counts."""
    for item in list(contents):
        contents.unlink(item)
        contents.link(other(item))


def _point(obj: Object, other: Callable[[Any], Any]) -> None:
    if (collection := other(obj.instance_collection)) != obj.instance_collection:
        obj.instance_collection = collection
    for system in obj.particle_systems:
        if (settings := other(system.settings)) != system.settings:
            system.settings = settings
    for modifier in obj.modifiers:
        if isinstance(modifier, NodesModifier):
            _rewrite(modifier, lambda item: item if isinstance(item, Object) else other(item))


def _rewrite(struct: Any, other: Callable[[Any], Any]) -> None:
    tree = rna.capture(struct)
    if (wanted := values.substitute(tree, other)) != tree:
        rna.restore(struct, wanted)
