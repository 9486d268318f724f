"""The labels of an episode's manifest."""

import json
import math
from collections.abc import Mapping
from typing import TypedDict, cast

import numpy as np
from bpy.types import Depsgraph, DepsgraphObjectInstance, Object
from mathutils import Matrix
from numpy.typing import NDArray

from ..blender import context, datablocks, hierarchy, render_bounds, render_graph
from ..copies.copying import part_name
from ..crowds.crowd import Crowd
from ..crowds.members import Ids, life_of, row_numbers
from ..lifecycle.instance import Instance
from ..prefab import sizing

_NO_ID = 2**31 - 1


class Part(TypedDict):
    name: str
    matrix_world: list[list[float]]
    bounding_box: render_bounds.Box | None
    pass_index: int


class Label(Part):
    key: str
    id: int
    data: object
    parts: dict[str, Part]


# Members of one crowd: their ids, and their numbers in the episode.
Members = tuple[Crowd, Ids, NDArray[np.intp]]


def describe(
    numbers: Mapping[Instance, int], groups: list[Members], data: Mapping[int, str | None]
) -> list[Label]:
    """`data` has the JSON of each life."""
    # The pools are asked first, because asking them puts their handlers back.
    manifest = _Manifest(data)
    for instance, number in numbers.items():
        manifest.add_instance(instance, number)
    for members in groups:
        manifest.add_members(*members)
    # Inside a batch, this is what takes the recycled instances out.
    context.view_layer().update()
    return render_graph.read(manifest.measure)


class _Manifest:
    def __init__(self, data: Mapping[int, str | None]) -> None:
        self._data = data
        self._labels: list[Label] = []
        self._instances: list[tuple[Label, list[Object]]] = []
        self._parts: dict[Object, tuple[Label, Part]] = {}
        # By the object of a crowd, and the row.
        self._members: dict[tuple[Object, int], Label] = {}
        self._model_parts: dict[Object, str] = {}

    def add_instance(self, instance: Instance, number: int) -> None:
        objects = instance.objects
        label = self._add(instance.key, number, instance._life, _part(instance.root.name, [], 0))
        self._instances.append((label, objects))
        self._parts |= {obj: (label, _part(obj.name, [], obj.pass_index)) for obj in objects}
        parts = instance.parts.items()
        label["parts"] = {name: self._parts[obj][1] for name, obj in parts if obj in self._parts}

    def add_members(self, crowd: Crowd, ids: Ids, numbers: NDArray[np.intp]) -> None:
        record = crowd._record()
        assert record and record.object and record.collection
        self._model_parts |= {part: part_name(part) for part in record.collection.all_objects}
        rows, matrices = row_numbers(ids).tolist(), crowd.matrices(ids).tolist()
        life = life_of(ids[0])
        for row, number, matrix in zip(rows, numbers.tolist(), matrices, strict=True):
            whole = _part(f"{crowd.name} {number}", matrix, 0)
            self._members[record.object, row] = self._add(crowd.key, number, life, whole)

    def _add(self, key: str, number: int, life: int, whole: Part) -> Label:
        data = (text := self._data[life]) and json.loads(text)
        self._labels.append({"key": key, "id": number, **whole, "data": data, "parts": {}})
        return self._labels[-1]

    def measure(self, graph: Depsgraph) -> list[Label]:
        for obj, (_label, part) in self._parts.items():
            part["matrix_world"] = _rows(_world_matrix(obj.evaluated_get(graph)))
        for label, objects in self._instances:
            evaluated = [obj.evaluated_get(graph) for obj in objects]
            label["matrix_world"] = _rows(_pose(evaluated))
            label["pass_index"] = evaluated[0].pass_index
        measurer = render_bounds.Measurer(graph)
        for item in graph.object_instances:
            if (labels := self._labels_of(item)) and (box := measurer.box(item)):
                for each in labels:
                    if each["bounding_box"] is None:
                        each["pass_index"] = cast(Object, item.object).pass_index
                    each["bounding_box"] = render_bounds.joined(each["bounding_box"], box)
        return sorted(self._labels, key=lambda label: label["id"])

    def _labels_of(self, item: DepsgraphObjectInstance) -> tuple[Part, ...]:
        """The label that an item of the graph counts for, and its part there."""
        obj = cast(Object, cast(Object, item.object).original)
        owner = cast(Object, item.parent.original) if item.parent else obj
        if owner in self._parts or not item.is_instance:
            return self._parts.get(owner, ())
        # The outermost of an instance's ids comes last, and for a member it is the row.
        row = [number for number in item.persistent_id if number != _NO_ID][-1]
        if (label := self._members.get((owner, row))) is None:
            return ()
        if not (name := self._model_parts.get(obj)):
            return (label,)
        # A part comes before what it instances.
        if name not in label["parts"]:
            label["parts"][name] = _part(name, _rows(item.matrix_world), obj.pass_index)
        return label, label["parts"][name]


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
