"""Labels: what a render shows of each instance and member, for episodes and takes."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Generic, NamedTuple, TypedDict, TypeVar, cast

import numpy as np
from bpy.types import Collection, Depsgraph, DepsgraphObjectInstance, Object
from mathutils import Matrix

from .blender import context, datablocks, hierarchy, projection, render_bounds, render_graph
from .copies.copying import part_name
from .prefab import sizing

_NO_ID = 2**31 - 1


class Part(TypedDict):
    name: str
    matrix_world: list[list[float]]
    bounding_box: render_bounds.Box | None
    pass_index: int


class Label(Part):
    key: str
    id: int | str | None
    box_2d: projection.Rectangle | None
    data: object
    parts: dict[str, Part]


Kind = TypeVar("Kind", bound=Label)


def blank(key: str, number: int | str | None, name: str, data: object = None) -> Label:
    """Return a label for `Manifest` to fill in."""
    whole = _part(name, [], 0)
    return {"key": key, "id": number, **whole, "box_2d": None, "data": data, "parts": {}}


class _Members(NamedTuple, Generic[Kind]):
    label_of: Callable[[int], Kind | None]
    part_names: dict[Object, str]


class Manifest(Generic[Kind]):
    """Fills in labels from the graph that a render of the current frame would have."""

    def __init__(self) -> None:
        self._instances: list[tuple[Kind, list[Object]]] = []
        self._parts: dict[Object, tuple[Kind, Part]] = {}
        self._crowds: dict[Object, _Members[Kind]] = {}

    def add_instance(self, label: Kind, objects: list[Object], parts: Mapping[str, Object]) -> None:
        """`objects` are all of an instance's, the root first, and `parts` those that have names."""
        self._instances.append((label, objects))
        self._parts |= {obj: (label, _part(obj.name, [], obj.pass_index)) for obj in objects}
        label["parts"] = {n: self._parts[obj][1] for n, obj in parts.items() if obj in self._parts}

    def add_crowd(
        self, obj: Object, models: Collection, label_of: Callable[[int], Kind | None]
    ) -> None:
        """`label_of` gives the same label for a row each time, or None to leave it out."""
        self._crowds[obj] = _Members(label_of, {p: part_name(p) for p in models.all_objects})

    def measure(self) -> list[Kind]:
        """Fill in the labels, and return those of which the render has some object."""
        # Inside a batch, this is what takes the recycled instances out.
        context.view_layer().update()
        return render_graph.read(self._measure)

    def _measure(self, graph: Depsgraph) -> list[Kind]:
        for obj, (_label, part) in self._parts.items():
            part["matrix_world"] = _rows(_world_matrix(obj.evaluated_get(graph)))
        for label, objects in self._instances:
            evaluated = [obj.evaluated_get(graph) for obj in objects]
            label["matrix_world"] = _rows(_pose(evaluated))
            label["pass_index"] = evaluated[0].pass_index
        measurer, picture = render_bounds.Measurer(graph), projection.Picture.of(graph)
        shown: dict[int, Kind] = {}
        for item in graph.object_instances:
            if not (found := self._label_of(item, graph)):
                continue
            label = shown[id(found[0])] = found[0]
            if not len(points := measurer.points(item)):
                continue
            box = [points.min(0).tolist(), points.max(0).tolist()]
            for each in filter(None, list[Part | None](found)):
                if each["bounding_box"] is None:
                    each["pass_index"] = cast(Object, item.object).pass_index
                each["bounding_box"] = render_bounds.joined(each["bounding_box"], box)
            if picture:
                around = picture.around(points, partial(measurer.triangles, item))
                label["box_2d"] = projection.joined(label["box_2d"], around)
        return list(shown.values())

    def _label_of(
        self, item: DepsgraphObjectInstance, graph: Depsgraph
    ) -> tuple[Kind, Part | None] | None:
        """Return the label that an item of the graph counts for, and its part there."""
        obj = cast(Object, cast(Object, item.object).original)
        owner = cast(Object, item.parent.original) if item.parent else obj
        if owner in self._parts or not item.is_instance or owner not in self._crowds:
            return self._parts.get(owner)
        label_of, names = self._crowds[owner]
        # The outermost of an instance's ids comes last, and for a member it is the row.
        row = [number for number in item.persistent_id if number != _NO_ID][-1]
        if (label := label_of(row)) is None:
            return None
        # A part comes before what it instances.
        if obj in names and not label["matrix_world"]:
            label["matrix_world"] = _rows(_root_matrix(item, obj, graph))
        if (name := names.get(obj, "")) and name not in label["parts"]:
            label["parts"][name] = _part(name, _rows(item.matrix_world), obj.pass_index)
        return label, label["parts"].get(name)


def _root_matrix(item: DepsgraphObjectInstance, part: Object, graph: Depsgraph) -> Matrix:
    """Return where a member's root is, which may itself be hidden, from any of its parts."""
    root = part
    while root.parent:
        root = root.parent
    to_member = item.matrix_world @ part.evaluated_get(graph).matrix_world.inverted_safe()
    return to_member @ root.evaluated_get(graph).matrix_world


def _part(name: str, matrix: list[list[float]], pass_index: int) -> Part:
    return {"name": name, "matrix_world": matrix, "bounding_box": None, "pass_index": pass_index}


def _rows(matrix: Matrix) -> list[list[float]]:
    return cast(list[list[float]], np.array(matrix).tolist())


def _world_matrix(obj: Object) -> Matrix:
    """What is excluded from the view layer is in no graph."""
    return obj.matrix_world if obj.is_evaluated else hierarchy.world_matrix(obj)


def _pose(objects: list[Object]) -> Matrix:
    """Where the root would be if the instance's main body had carried it along."""
    root = objects[0]
    body = max(objects, key=_weight)
    if root.rigid_body or not body.rigid_body:
        return _world_matrix(root)
    if centre := datablocks.get(body.original, sizing.CENTRE):
        # This also holds once a script has written the settled pose into the body's channels.
        return _world_matrix(body) @ Matrix.Translation(centre).inverted()
    # The simulation leaves the channels alone, so they still tell where the body started.
    start = (hierarchy.parent_space(body) if body.parent else Matrix()) @ body.matrix_basis
    return _world_matrix(body) @ start.inverted_safe() @ _world_matrix(root)


def _weight(obj: Object) -> float:
    """A passive body holds an instance in place, as a cabinet does whose door swings."""
    body = obj.rigid_body
    if (
        body is None
        or getattr(obj.parent and obj.parent.rigid_body, "collision_shape", "") == "COMPOUND"
    ):
        return 0
    return body.mass if body.type == "ACTIVE" else math.inf
