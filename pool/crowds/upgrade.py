"""Crowds that release 1 saved, whose node group has flat nodes in place of stages.

All of its own nodes have labels, which tells them from those that the user has added.
"""

from typing import Any

from ..blender.nodes import Builder, Socket

_INSTANCER, _MOVER = "A model on each member", "Where each life is now"


def replace_flat_nodes(tree: Any, group: Builder, members: Socket) -> None:
    """Put the stages that end in `members` in their place, and keep the user's nodes connected."""
    group.arrange()
    labelled = {node.label: node for node in tree.nodes}
    if (instancer := labelled.get(_INSTANCER)) is None:
        return
    instance = members.output.node
    place = instance.inputs["Points"].links[0].from_node
    names = "Points", "Selection", "Rotation", "Scale"
    pairs = [(instancer.inputs[name], instance.inputs[name]) for name in names]
    if mover := labelled.get(_MOVER):
        pairs.append((mover.inputs["Geometry"], place.inputs["Points"]))
    for old, new in pairs:
        for link in old.links:
            if not link.from_node.label:
                tree.links.new(link.from_socket, new)
    for socket in [link.to_socket for link in instancer.outputs[0].links]:
        tree.links.new(members.output, socket)
    _remove_if_unread(tree, instancer)


def _remove_if_unread(tree: Any, last: Any) -> None:
    """Remove a node, and the labelled ones that only it needed."""
    queue = {last}
    while queue:
        node = queue.pop()
        if node.label and not any(link.from_node == node for link in tree.links):
            queue |= {link.from_node for link in tree.links if link.to_node == node}
            tree.nodes.remove(node)
