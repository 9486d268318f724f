"""Building node groups that a person can read, from expressions on sockets."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partialmethod
from itertools import chain
from typing import Any

import bpy
from bpy.types import Node, NodeSocket, NodeTree

from . import datablocks

# On a shared group: its name as of when it was made, which says all that is in it.
SHARED_KEY = f"{datablocks.PREFIX}_stage"
_SIZE = f"{SHARED_KEY}_size"

# The kind of each socket by its name, as in {"Points": "Geometry"}.
Interface = Mapping[str, str]

_COLUMN, _ROW = 220, 190


@dataclass(frozen=True, eq=False)
class Socket:
    """An output of a node. An operator adds the node that works it out, and returns its output."""

    group: "Builder"
    output: Any

    def __getitem__(self, name: str) -> "Socket":
        """Return another output of the same node."""
        return Socket(self.group, _enabled(self.output.node.outputs, name))

    def named(self, label: str) -> "Socket":
        self.output.node.label = label
        return self

    def math(self, operation: str, *others: object) -> "Socket":
        is_vector = self.output.type in ("VECTOR", "RGBA")
        kind = "ShaderNodeVectorMath" if is_vector else "ShaderNodeMath"
        return self.group.node(kind, self, *others, operation=operation)

    def _compare(self, operation: str, other: object) -> "Socket":
        kind = "INT" if self.output.type == "INT" else "FLOAT"
        inputs = {"A": self, "B": other}
        return self.group.node("FunctionNodeCompare", inputs, data_type=kind, operation=operation)

    def switch(self, kind: str, if_false: object, if_true: object) -> "Socket":
        """Return one of two values. Unless this is a field, Blender works out only that one."""
        return self.group.node("GeometryNodeSwitch", self, if_false, if_true, input_type=kind)

    def __and__(self, other: "Socket") -> "Socket":
        return self.group.node("FunctionNodeBooleanMath", self, other, operation="AND")

    __add__ = partialmethod(math, "ADD")
    __sub__ = partialmethod(math, "SUBTRACT")
    __mul__ = partialmethod(math, "MULTIPLY")
    __truediv__ = partialmethod(math, "DIVIDE")
    __lt__ = partialmethod(_compare, "LESS_THAN")
    __gt__ = partialmethod(_compare, "GREATER_THAN")
    __ge__ = partialmethod(_compare, "GREATER_EQUAL")


def _enabled(sockets: Any, key: int | str) -> NodeSocket:
    # Before 5.0, many nodes have a socket of each name for each type, and enable one.
    found: list[NodeSocket] = [socket for socket in sockets if socket.enabled]
    return found[key] if isinstance(key, int) else next(s for s in found if s.name == key)


class Builder:
    """Adds nodes to a group, each in the column to the right of those that it reads."""

    def __init__(self, tree: NodeTree) -> None:
        self._tree: Any = tree
        self._columns: dict[Node, int] = {}
        self.input = self.node("NodeGroupInput")

    def node(self, kind: str, *inputs: object, **settings: object) -> Socket:
        """Add a node, and return its first output.

        An input is a `Socket` or a value, for the next socket. A dict gives them by name.
        """
        node = self._tree.nodes.new(kind)
        node.select = False
        for name, setting in settings.items():
            setattr(node, name, setting)
        self._columns[node] = 0
        for position, given in enumerate(inputs):
            for key, value in given.items() if isinstance(given, dict) else [(position, given)]:
                self._connect(value, _enabled(node.inputs, key))
        return Socket(self, _enabled(node.outputs, 0) if node.outputs else None)

    def _connect(self, value: object, socket: Any) -> None:
        if isinstance(value, Socket):
            self._tree.links.new(value.output, socket)
            column = self._columns[value.output.node] + 1
            self._columns[socket.node] = max(self._columns[socket.node], column)
        else:
            socket.default_value = value

    def subgroup(self, tree: NodeTree, inputs: Mapping[str, Socket]) -> Socket:
        return self.node("GeometryNodeGroup", dict(inputs), node_tree=tree, width=_COLUMN - 40)

    def attribute(self, name: str, data_type: str) -> Socket:
        return self.node("GeometryNodeInputNamedAttribute", name, data_type=data_type).named(name)

    def finish(self, outputs: Mapping[str, object]) -> None:
        """Add the output node, and lay the nodes out."""
        self.node("NodeGroupOutput", dict(outputs))
        self.arrange()

    def arrange(self) -> None:
        """Move each node as far right as its readers allow."""
        readers: dict[Node, list[Node]] = {}
        for link in self._tree.links:
            if link.to_node in self._columns:
                readers.setdefault(link.from_node, []).append(link.to_node)
        heights: dict[int, int] = {}
        for node in reversed(self._columns):
            columns = [self._columns[reader] - 1 for reader in readers.get(node, ())]
            column = self._columns[node] = min(columns, default=self._columns[node])
            node.location = column * _COLUMN, -heights.get(column, 0) * _ROW
            heights[column] = heights.get(column, 0) + 1


def new_group(name: str, inputs: Interface, outputs: Interface) -> NodeTree:
    groups: Any = bpy.data.node_groups
    tree: NodeTree = groups.new(name, "GeometryNodeTree")
    add_sockets(tree, "OUTPUT", outputs)
    add_sockets(tree, "INPUT", inputs)
    return tree


def add_sockets(
    tree: Any, side: str, sockets: Interface, settings: Mapping[str, Mapping[str, object]] = {}
) -> dict[str, str]:
    """Add to a group's interface, and return the identifier of each socket by its name."""
    identifiers = {}
    for name, kind in sockets.items():
        socket = tree.interface.new_socket(name, in_out=side, socket_type=f"NodeSocket{kind}")
        for setting, value in settings.get(name, {}).items():
            setattr(socket, setting, value)
        identifiers[name] = socket.identifier
    return identifiers


def outline(tree: Any) -> int:
    """Return a number that changes when a group's nodes, links or sockets are edited."""
    links = [
        (k.from_socket.path_from_id(), k.to_socket.path_from_id(), k.is_muted) for k in tree.links
    ]
    parts = [(node.name, node.mute) for node in tree.nodes]
    sockets = [
        (item.name, getattr(item, "default_value", None)) for item in tree.interface.items_tree
    ]
    return (
        zlib.crc32(repr((sorted(links), parts, sockets, bool(tree.animation_data))).encode()) >> 1
    )


def shared_name(tree: NodeTree | None) -> str:
    """Return the name that `shared_group` made a group or its original under, or ""."""
    return str(datablocks.get(tree, SHARED_KEY, "")) if tree else ""


def shared_groups() -> list[NodeTree]:
    """Return those that `shared_group` has made, and the user's copies of them."""
    return list(filter(shared_name, bpy.data.node_groups))


def _find_shared(name: str) -> NodeTree | None:
    groups: Any = bpy.data.node_groups
    # The user may have renamed it, or added nodes to it, which makes it theirs.
    found = (t for t in chain([groups.get(name)], groups) if shared_name(t) == name)
    return next(filter(_is_as_built, found), None)


def _is_as_built(tree: Any) -> bool:
    inner = (node.node_tree for node in tree.nodes if node.type == "GROUP")
    return datablocks.is_local(tree) and tree.get(_SIZE) == len(tree.nodes) and all(inner)


def is_shared(tree: NodeTree | None) -> bool:
    """Say whether a group is one of `shared_group`, and no copy or edit of the user's."""
    return bool(name := shared_name(tree)) and tree == _find_shared(name)


def shared_group(
    name: str,
    inputs: Interface,
    outputs: Interface,
    build: Callable[[Builder], Mapping[str, object]],
) -> NodeTree:
    """Return the file's group that was made under `name`. Only a missing one is built."""
    if found := _find_shared(name):
        return found
    tree = new_group(name, inputs, outputs)
    group = Builder(tree)
    group.finish(build(group))
    # Last, so that a group that Ctrl+C left half built is never used.
    tree[_SIZE], tree[SHARED_KEY] = len(tree.nodes), name
    return tree


def subgroups(tree: Any) -> set[NodeTree]:
    """Return the shared groups that a group uses, directly or not, and the user's copies."""
    used: list[Any] = [getattr(node, "node_tree", None) for node in tree.nodes] if tree else []
    return {found for inner in filter(shared_name, used) for found in (inner, *subgroups(inner))}
