"""What the camera can see of each object and instance in a render's dependency graph."""

from typing import cast

import numpy as np
from bpy.types import Depsgraph, DepsgraphObjectInstance, Mesh, Object
from numpy.typing import ArrayLike, NDArray

# The lowest and the highest corner, in the world.
Box = list[list[float]]
Points = NDArray[np.float32]

# The faces between the corners of `Object.bound_box`.
_BOX_FACES = [(0, 1, 2, 3), (4, 5, 6, 7), (0, 1, 5, 4), (3, 2, 6, 7), (0, 3, 7, 4), (1, 2, 6, 5)]
_BOX_TRIANGLES = np.array(_BOX_FACES)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


class Measurer:
    """Measures the items of one graph, and reads each mesh once."""

    def __init__(self, graph: Depsgraph) -> None:
        assert graph.scene is not None
        self._layer = graph.view_layer
        self._engine = str(graph.scene.render.engine)
        self._meshes: dict[int, Points] = {}

    def points(self, item: DepsgraphObjectInstance) -> NDArray[np.float64]:
        """Its vertices in the world, a row for each."""
        return _placed(item, self._points(cast(Object, item.object)) if self._is_seen(item) else ())

    def triangles(self, item: DepsgraphObjectInstance) -> NDArray[np.float64]:
        """Return the corners of its triangles in the world, or those of its bounds."""
        obj = cast(Object, item.object)
        if isinstance(mesh := obj.data, Mesh):
            corners = np.empty(len(mesh.loop_triangles) * 3, np.int32)
            mesh.loop_triangles.foreach_get("vertices", corners)
            return _placed(item, _vertices(mesh)[corners]).reshape(-1, 3, 3)
        return np.asarray(_placed(item, self._points(obj))[_BOX_TRIANGLES])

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


def _placed(item: DepsgraphObjectInstance, points: ArrayLike) -> NDArray[np.float64]:
    matrix = np.array(item.matrix_world)
    return np.transpose(matrix[:3, :3] @ np.reshape(points, (-1, 3)).T + matrix[:3, 3:])


def _vertices(mesh: Mesh) -> Points:
    points = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("co", points.ravel())
    return points


def _face_vertices(mesh: Mesh) -> Points:
    """Loose vertices and edges do not render."""
    points = _vertices(mesh)
    corners = np.empty(len(mesh.loops), np.int32)
    mesh.loops.foreach_get("vertex_index", corners)
    return points[np.bincount(corners, minlength=len(points)) > 0]


def joined(first: Box | None, second: Box) -> Box:
    low, high = first or second
    return [list(map(min, low, second[0])), list(map(max, high, second[1]))]
