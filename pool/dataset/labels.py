"""The labels of an episode's manifest."""

from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, TypedDict

import bpy
import numpy as np
from bpy.types import Depsgraph, Object, bpy_struct
from numpy.typing import NDArray

from ..lifecycle.instance import Instance
from ..prefab import rna, warm

# Settings of modifiers, each with the one that a render uses in its place.
_FOR_RENDERS = {"show_viewport": "show_render", "levels": "render_levels", "steps": "render_steps"}


class Label(TypedDict):
    key: str
    id: int
    name: str
    matrix_world: list[list[float]]
    bounding_box: list[list[float]] | None


def describe(numbers: Mapping[Instance, int]) -> list[Label]:
    owners = {obj: instance for instance in numbers for obj in instance.objects}
    with _as_rendered(owners) as graph:
        extremes: dict[Instance, list[NDArray[np.floating]]] = {one: [] for one in numbers}
        for obj, points in _rendered_points(owners, graph):
            extremes[owners[obj]] += [points.min(axis=0), points.max(axis=0)]
        return [
            {
                "key": instance.key,
                "id": numbers[instance],
                "name": instance.root.name,
                "matrix_world": [
                    list(row) for row in rna.rows(instance.root.evaluated_get(graph).matrix_world)
                ],
                "bounding_box": [np.min(found, 0).tolist(), np.max(found, 0).tolist()]
                if found
                else None,
            }
            for instance, found in extremes.items()
        ]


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
    objects: Container[Object], graph: Any
) -> Iterator[tuple[Object, NDArray[np.floating]]]:
    """Each object with points, in the world, of what it renders or instances."""
    for item in graph.object_instances:
        source = (item.parent if item.is_instance else item.object).original
        obj = item.object
        if source not in objects or source.hide_render or not item.show_self:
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
