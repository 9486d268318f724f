"""Building a node group that a person can read."""

from collections.abc import Mapping
from typing import Any

import bpy
from bpy.types import Node, NodeSocket, NodeTree

# A socket to link from, or a value to set.
Input = object

_COLUMN, _ROW = 220, 190


class Builder:
    """Makes labelled nodes, each in the column to the right of those that it reads."""

    def __init__(self, tree: NodeTree, input_label: str = "Points") -> None:
        self._tree: Any = tree
        self._columns: dict[Node, int] = {}
        self._tree.nodes.clear()
        self.input = self.node("NodeGroupInput", input_label)

    def node(
        self,
        kind: str,
        label: str,
        inputs: Mapping[Any, Input] | None = None,
        **settings: object,
    ) -> NodeSocket:
        """Add a node, and return its first output."""
        node = self._tree.nodes.new(kind)
        node.label, node.select = label, False
        for name, setting in settings.items():
            setattr(node, name, setting)
        # Before 5.0, many nodes have a socket of each name for each type, and enable one.
        sockets = [socket for socket in node.inputs if socket.enabled]
        column = 0
        for key, value in (inputs or {}).items():
            socket = (
                sockets[key] if isinstance(key, int) else next(s for s in sockets if s.name == key)
            )
            if isinstance(value, NodeSocket):
                self._tree.links.new(value, socket)
                column = max(column, self._columns[value.node] + 1)  # type: ignore[index]
            else:
                socket.default_value = value
        self._columns[node] = column
        return next((socket for socket in node.outputs if socket.enabled), None)  # type: ignore[return-value]

    def math(self, label: str, operation: str, *operands: Input) -> NodeSocket:
        return self.node("ShaderNodeMath", label, dict(enumerate(operands)), operation=operation)

    def vector(self, label: str, operation: str, *operands: Input) -> NodeSocket:
        return self.node(
            "ShaderNodeVectorMath", label, dict(enumerate(operands)), operation=operation
        )

    def attribute(self, name: str, data_type: str) -> NodeSocket:
        return self.node("GeometryNodeInputNamedAttribute", name, {0: name}, data_type=data_type)

    def finish(self, result: NodeSocket) -> None:
        """Add the output, and move each node as far right as its readers allow."""
        self.node("NodeGroupOutput", "", {0: result})
        heights: dict[int, int] = {}
        for node in reversed(self._columns):
            readers = [link.to_node for link in self._tree.links if link.from_node == node]
            column = min(
                (self._columns[reader] - 1 for reader in readers), default=self._columns[node]
            )
            self._columns[node] = column
            node.location = column * _COLUMN, -heights.get(column, 0) * _ROW
            heights[column] = heights.get(column, 0) + 1


def new_group(name: str) -> NodeTree:
    groups: Any = bpy.data.node_groups
    tree = groups.new(name, "GeometryNodeTree")
    tree.is_modifier = True
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    return tree  # type: ignore[no-any-return]
