"""What the camera can see of each object and instance in a render's dependency graph."""

from typing import cast

import numpy as np
from bpy.types import Depsgraph, DepsgraphObjectInstance, Mesh, Object
from numpy.typing import NDArray

# The lowest and the highest corner, in the world.
Box = list[list[float]]
Points = NDArray[np.float32]


class Measurer:
    """Measures the items of one graph, and reads each mesh once."""

    def __init__(self, graph: Depsgraph) -> None:
        assert graph.scene is not None
        self._layer = graph.view_layer
        self._engine = str(graph.scene.render.engine)
        self._meshes: dict[int, Points] = {}

    def points(self, item: DepsgraphObjectInstance) -> NDArray[np.float64]:
        """Its vertices in the world, a row for each."""
        points = self._points(cast(Object, item.object)) if self._is_seen(item) else ()
        matrix = np.array(item.matrix_world)
        placed = matrix[:3, :3] @ np.reshape(points, (-1, 3)).T + matrix[:3, 3:]
        return np.transpose(placed)

    def box(self, item: DepsgraphObjectInstance) -> Box | None:
        points = self.points(item)
        return [points.min(0).tolist(), points.max(0).tolist()] if len(points) else None

    def _is_seen(self, item: DepsgraphObjectInstance) -> bool:
        """The graph also has what only casts shadows, reflects or cuts a hole in the picture."""
        if not item.show_self or self._engine == "BLENDER_WORKBENCH":
            return item.show_self
        obj = cast(Object, item.object)
        owner = item.parent or obj
        original = cast(Object, owner.original)
        return (
            obj.visible_camera
            and owner.visible_camera
            and not original.holdout_get(view_layer=self._layer)
            and not (
                self._engine == "CYCLES" and original.indirect_only_get(view_layer=self._layer)
            )
        )

    def _points(self, obj: Object) -> Points:
        if isinstance(mesh := obj.data, Mesh):
            if (key := mesh.as_pointer()) not in self._meshes:
                self._meshes[key] = _face_vertices(mesh)
            return self._meshes[key]
        # Text, curves and metaballs come once more, as the mesh that they evaluate to.
        is_drawn = obj.type in ("CURVES", "POINTCLOUD", "VOLUME")
        return np.array(obj.bound_box if is_drawn else (), np.float32)


def _face_vertices(mesh: Mesh) -> Points:
    """Loose vertices and edges do not render."""
    points = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("co", points.ravel())
    corners = np.empty(len(mesh.loops), np.int32)
    mesh.loops.foreach_get("vertex_index", corners)
    return points[np.bincount(corners, minlength=len(points)) > 0]


def joined(first: Box | None, second: Box) -> Box:
    low, high = first or second
    return [list(map(min, low, second[0])), list(map(max, high, second[1]))]
