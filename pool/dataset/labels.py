"""The labels of an episode's manifest."""

from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, TypedDict

import bpy
import numpy as np
from bpy.types import Depsgraph, Object, bpy_struct
from numpy.typing import NDArray

from ..crowds.crowd import Crowd
from ..crowds.members import Ids, row_numbers
from ..lifecycle.instance import Instance
from ..prefab import rna, warm

# Settings of modifiers, each with the one that a render uses in its place.
_FOR_RENDERS = {"show_viewport": "show_render", "levels": "render_levels", "steps": "render_steps"}
_NO_ID = 2**31 - 1


class Label(TypedDict):
    key: str
    id: int
    name: str
    matrix_world: list[list[float]]
    bounding_box: list[list[float]] | None


# Members of one crowd: their ids, and their numbers in the episode.
Members = tuple[Crowd, Ids, NDArray[np.intp]]
# An object of an instance, or the object of a crowd and the row of a member.
Source = Object | tuple[Object, int]


def describe(numbers: Mapping[Instance, int], groups: list[Members]) -> list[Label]:
    sources: dict[Source, int] = {o: n for one, n in numbers.items() for o in one.objects}
    drawn = [obj for obj in sources if isinstance(obj, Object)]
    labels = {}
    for crowd, ids, own in groups:
        record = crowd._record()
        assert record and record.object and record.collection
        drawn += [record.object, *record.collection.all_objects]
        rows, matrices = row_numbers(ids).tolist(), crowd.matrices(ids).tolist()
        for row, number, matrix in zip(rows, own.tolist(), matrices, strict=True):
            sources[record.object, row] = number
            labels[number] = _label(crowd.key, number, f"{crowd.name} {number}", matrix)
    with _as_rendered(drawn) as graph:
        for instance, number in numbers.items():
            matrix = [
                list(row) for row in rna.rows(instance.root.evaluated_get(graph).matrix_world)
            ]
            labels[number] = _label(instance.key, number, instance.root.name, matrix)
        for source, points in _rendered_points(sources, graph):
            label = labels[sources[source]]
            points = np.vstack([points, *(label["bounding_box"] or ())])
            label["bounding_box"] = [points.min(0).tolist(), points.max(0).tolist()]
    return [labels[number] for number in sorted(labels)]


def _label(key: str, number: int, name: str, matrix: list[list[float]]) -> Label:
    return {"key": key, "id": number, "name": name, "matrix_world": matrix, "bounding_box": None}


@contextmanager
def _as_rendered(objects: Iterable[Object]) -> Iterator[Depsgraph]:
    """The viewport's graph, which is the only one Python can get, with the render's settings."""
    bpy.context.evaluated_depsgraph_get()
    with ExitStack() as undo:

        def override(owner: bpy_struct, name: str, value: object) -> None:
            if getattr(owner, name) != value:
                undo.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, value)

        for obj in objects:
            if obj.hide_render:
                continue
            if obj.hide_get():
                undo.callback(obj.hide_set, True)
                obj.hide_set(False)
            if obj.hide_viewport and warm.has_drivers(obj):
                undo.callback(warm.switch, obj, tuple(obj[warm.SWITCH]))
                warm.switch(obj, (0, 0))
            override(obj, "hide_viewport", False)
            for modifier in obj.modifiers:
                for name, rendered in _FOR_RENDERS.items():
                    if hasattr(modifier, rendered):
                        override(modifier, name, getattr(modifier, rendered))
        yield bpy.context.evaluated_depsgraph_get()


def _rendered_points(
    sources: Container[Source], graph: Any
) -> Iterator[tuple[Source, NDArray[np.floating]]]:
    """Each object with points, in the world, of what it renders or instances."""
    for item in graph.object_instances:
        source = owner = (item.parent if item.is_instance else item.object).original
        obj = item.object
        if item.is_instance and source not in sources:
            # The outermost of an instance's ids comes last, and for a member it is the row.
            source = owner, [number for number in item.persistent_id if number != _NO_ID][-1]
        if (
            source not in sources
            or owner.hide_render
            or obj.original.hide_render
            or not item.show_self
        ):
            continue
        if obj.type == "MESH":
            points = np.empty((len(obj.data.vertices), 3), np.float32)
            obj.data.vertices.foreach_get("co", points.ravel())
        elif obj.type in ("CURVES", "POINTCLOUD", "VOLUME"):
            points = np.array(obj.bound_box, np.float32)
        else:
            # Text, curves and metaballs come once more, as the mesh that they evaluate to.
            continue
        if len(points):
            matrix = np.array(item.matrix_world)
            yield source, points @ matrix[:3, :3].T + matrix[:3, 3]
