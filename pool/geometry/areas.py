"""Areas to scatter on: a disc, or the faces of objects. Each turns random numbers into places."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
from bpy.types import Depsgraph, Mesh, Object
from numpy.typing import NDArray

from ..errors import PoolError
from . import colliders, rotations
from .rows import Floats, Ints
from .surfaces import Surface

NUMBERS = 4
"""How many random numbers make one place."""


@dataclass(frozen=True)
class Disc:
    centre: Floats
    radius: float

    @property
    def size(self) -> float:
        return math.pi * self.radius**2

    @property
    def box(self) -> Floats:
        return self.centre + np.outer((-1, 1), (self.radius, self.radius, 0))

    def places(self, numbers: Floats) -> Floats:
        angles, reach = numbers[:, 0] * math.tau, np.sqrt(numbers[:, 1:2]) * self.radius
        ways = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        return np.asarray(self.centre + ways * reach)


class Spots(NamedTuple):
    """Places on faces, which stay on them when those move."""

    triangles: Ints
    shares: Floats
    """How much of each of the triangle's three corners."""


@dataclass(frozen=True)
class Faces:
    corners: Floats
    """Of each triangle, in the world."""
    weights: Floats
    """The density at each of those corners."""
    is_mirrored: Floats
    """For each triangle 1 if its corners go round the other way, and else 0."""

    @classmethod
    def joined(cls, pieces: list["Faces"]) -> "Faces":
        columns = zip(*((p.corners, p.weights, p.is_mirrored) for p in pieces), strict=True)
        return cls(*map(np.concatenate, columns))

    @property
    def size(self) -> float:
        """The area, of which a part of half the highest density counts half."""
        return float(self._summed[-1] / self.weights.max()) if self.weights.any() else 0

    @property
    def box(self) -> Floats:
        used = self.corners[self.weights.any(axis=1)]
        return np.array([used.min(axis=(0, 1)), used.max(axis=(0, 1))])

    def places(self, numbers: Floats) -> Floats:
        return self.at(self.spots(numbers))

    def spots(self, numbers: Floats) -> Spots:
        """Return spots whose density is exactly that of the weights, blended over each face."""
        drawn = np.searchsorted(self._summed, numbers[:, 0] * self._summed[-1], "right")
        triangles, corners = np.divmod(drawn, 3)
        two = numbers[:, 1:3]
        two = np.where(two[:, :1] + two[:, 1:] > 1, 1 - two, two)
        even = np.column_stack([1 - two[:, 0] - two[:, 1], two])
        # Pulled towards a corner like this, even spots thin out in a straight line away from it.
        kept = np.cbrt(numbers[:, 3:4])
        return Spots(triangles, even * kept + np.eye(3)[corners] * (1 - kept))

    def at(self, spots: Spots) -> Floats:
        return np.asarray(np.einsum("ij,ijk->ik", spots.shares, self.corners[spots.triangles]))

    def normals(self, spots: Spots) -> Floats:
        signs = 1 - 2 * self.is_mirrored[spots.triangles, None]
        return rotations.normalized(_crossed(self.corners[spots.triangles])) * signs

    @cached_property
    def _summed(self) -> Floats:
        """The running sum over all corners of their third of the area, times their weight."""
        return np.cumsum(rotations.lengths(_crossed(self.corners))[:, None] / 6 * self.weights)


Area = Disc | Faces


def _crossed(corners: Floats) -> Floats:
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def faces_of(obj: Object, graph: Depsgraph, density: str = "", *, selected: bool = False) -> Faces:
    """Return the faces that the viewport shows of an object.

    :param density: The name of a vertex group that weights them.
    :param selected: Only those that are selected, if any is.
    """
    evaluated = obj.evaluated_get(graph)
    corners = np.concatenate([np.empty((0, 3, 3)), *colliders.triangles_of(obj, graph)])
    require_finite(obj, corners)
    weights: Floats = np.ones((len(corners), 3))
    if density and density not in obj.vertex_groups:
        message = '"{}" has no vertex group "{}". Choose another as Density, or none.'
        raise PoolError(message, obj.name, density)
    if obj.type == "MESH" and obj.instance_type != "COLLECTION" and len(corners):
        mesh = evaluated.to_mesh(preserve_all_data_layers=bool(density), depsgraph=graph)
        if density:
            weights = _weights(mesh, obj.vertex_groups[density].index)
        if selected:
            weights *= _selection(mesh, cast(Mesh, obj.data))[:, None]
        evaluated.to_mesh_clear()
    return Faces(corners, weights, np.full(len(corners), float(evaluated.matrix_world.is_negative)))


def vertices_of(obj: Object, graph: Depsgraph) -> tuple[Floats, Floats]:
    """Return the vertices that the viewport shows of an object and their normals, in the world."""
    evaluated = obj.evaluated_get(graph)
    mesh = evaluated.to_mesh() if obj.type in colliders.GEOMETRY else None
    places, normals = np.empty((2, len(mesh.vertices) if mesh else 0, 3), np.float32)
    if mesh:
        mesh.vertices.foreach_get("co", places.ravel())
        mesh.vertex_normals.foreach_get("vector", normals.ravel())
        if not mesh.polygons:
            normals[:] = 0, 0, 1
        evaluated.to_mesh_clear()
    matrix, inverse = np.array(evaluated.matrix_world), evaluated.matrix_world.inverted_safe()
    require_finite(obj, places := places @ matrix[:3, :3].T + matrix[:3, 3])
    return places, rotations.normalized(normals @ np.array(inverse)[:3, :3])


def require_finite(obj: Object, numbers: Floats) -> None:
    if not np.isfinite(numbers).all():
        raise PoolError('"{}" has NaN or infinity in its transform or its mesh. Mend it.', obj.name)


def _weights(mesh: Mesh, group: int) -> Floats:
    """Return the weight at each corner of each triangle. Blender has no array of weights."""
    weights = [sum(g.weight for g in v.groups if g.group == group) for v in mesh.vertices]
    return np.array(weights, float)[_triangles(mesh)]


def _selection(shown: Mesh, own: Mesh) -> NDArray[np.bool_]:
    """Return which triangles of the mesh that modifiers make of `own` count as selected."""
    is_selected = _are_selected(own)
    if is_selected.all() or not is_selected.any():
        return np.ones(len(shown.loop_triangles), bool)
    if (passed_on := _are_selected(shown)).any():
        return passed_on
    # Bevel, Triangulate and Remesh drop the selection, so the nearest face decides.
    middles = _vertices(shown)[_triangles(shown)].mean(axis=1)
    surface = Surface(_vertices(own), _triangles(own))
    return is_selected[surface.nearest(middles, np.full(len(middles), 1e18))[0]]


def _are_selected(mesh: Mesh) -> NDArray[np.bool_]:
    faces, is_on = np.empty(len(mesh.loop_triangles), np.int32), np.empty(len(mesh.polygons), bool)
    mesh.loop_triangles.foreach_get("polygon_index", faces)
    mesh.polygons.foreach_get("select", is_on)
    return is_on[faces]


def _vertices(mesh: Mesh) -> Floats:
    found = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("co", found.ravel())
    return found


def _triangles(mesh: Mesh) -> Ints:
    found = np.empty((len(mesh.loop_triangles), 3), np.int32)
    mesh.loop_triangles.foreach_get("vertices", found.ravel())
    return found
