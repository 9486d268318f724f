"""What a scene shows, in the viewport and in a render, by Blender's own account."""

import bpy
import numpy as np
from helpers import add, assert_same
from mathutils import Euler, Matrix

PLACEMENT = {"location": (40, -7, 3), "rotation": (0.3, -0.5, 2.0), "scale": 1.5}
PLACED = Matrix.LocRotScale(PLACEMENT["location"], Euler(PLACEMENT["rotation"]), (1.5,) * 3)


def _drawn(graph):
    found = []
    for item in graph.object_instances:
        if item.object.type == "MESH" and item.show_self:
            mesh, matrix = item.object.data, np.array(item.matrix_world)
            points = np.zeros((len(mesh.vertices), 3), np.float32)
            mesh.vertices.foreach_get("co", points.ravel())
            source = item.parent or item.object
            found.append((source.original, points @ matrix[:3, :3].T + matrix[:3, 3]))
    return found


def in_viewport():
    """Each mesh that is drawn: its object or instancer, and its vertices in the world."""
    drawn = _drawn(bpy.context.evaluated_depsgraph_get())
    return [(source, points) for source, points in drawn if source.visible_get()]


def in_render():
    found = []

    class Witness(bpy.types.RenderEngine):
        bl_idname = bl_label = "WITNESS"

        def render(self, graph):
            found.extend(_drawn(graph))

    scene = bpy.context.scene
    before = scene.camera, scene.render.engine
    scene.camera = add("Witness", bpy.data.cameras.new("Witness"))
    bpy.utils.register_class(Witness)
    scene.render.engine, scene.render.use_compositing = "WITNESS", False
    bpy.ops.render.render()
    bpy.data.batch_remove([scene.camera.data, scene.camera])
    scene.camera, scene.render.engine = before
    bpy.utils.unregister_class(Witness)
    return found


def look(objects=None):
    """The vertices that those objects draw, or all: in the viewport, and in a render."""
    views = in_viewport(), in_render()
    chosen = ([p for source, p in view if objects is None or source in objects] for view in views)
    return [np.concatenate([np.zeros((0, 3)), *pieces]) for pieces in chosen]


def assert_placed(spawned, original, origin=(0, 0, 0), tolerance=1e-3):
    """The first look is the second, moved from `origin` to `PLACEMENT`."""
    matrix = np.array(PLACED @ Matrix.Translation(origin).inverted())
    for got, points in zip(spawned, original, strict=True):
        wanted = points @ matrix[:3, :3].T + matrix[:3, 3]
        assert_same(np.sort(got, axis=0), np.sort(wanted, axis=0), tolerance)
