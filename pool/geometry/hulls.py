"""Convex rigid bodies."""

from typing import cast

import bmesh
import bpy
import numpy as np
from bpy.types import Object, Scene
from numpy.typing import NDArray

from ..blender import rigid

Points = NDArray[np.float64]

# Blender's own margin of 4 cm would round a small prop into a ball.
_MARGIN = 0.002


def new_body(name: str, points: Points, scratch: Scene) -> Object:
    """An active body around `points`, in no collection, with its origin at its centre of mass.

    Its mesh has only vertices, so that nothing renders it.
    """
    corners, centre = _hull(points)
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata((corners - centre).tolist(), [], [])
    obj = bpy.data.objects.new(name, mesh)
    obj.location = centre.tolist()
    body = rigid.add_settings(obj, scratch)
    body.collision_shape, body.use_margin = "CONVEX_HULL", True
    body.collision_margin = _MARGIN * float(np.ptp(corners, axis=0).max())
    return obj


def _hull(points: Points) -> tuple[Points, Points]:
    """The corners of the convex hull, and the centre of its volume."""
    mesh = bmesh.new()
    try:
        vertices = [mesh.verts.new(point) for point in np.unique(points, axis=0).tolist()]
        bmesh.ops.convex_hull(mesh, input=vertices)
        triangles = np.reshape([[v.co[:] for v in face.verts] for face in mesh.faces], (-1, 3, 3))
    finally:
        mesh.free()
    corners = np.unique(triangles.reshape(-1, 3) if len(triangles) else points, axis=0)
    inside = corners.mean(0)
    # Of the tetrahedron from there to each face. A flat model has none.
    volumes = np.abs(np.linalg.det(triangles - inside))
    if volumes.sum() <= 1e-6 * np.ptp(corners, axis=0).max() ** 3:
        return corners, inside
    return corners, cast(Points, np.average((triangles.sum(1) + inside) / 4, 0, volumes))
