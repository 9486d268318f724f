"""A mesh that shots can hit, and how it has moved since the frame before."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object
from mathutils import Matrix

from ..errors import PoolError
from . import rotations
from .rotations import dot, lengths, normalized, product, rotated
from .rows import Floats, Ints
from .surfaces import NOTHING, Surface, overlapping

GEOMETRY = "MESH", "CURVE", "SURFACE", "FONT", "META"


def has_surface(obj: Object) -> bool:
    return obj.type in GEOMETRY or obj.instance_type == "COLLECTION"


class Contacts(NamedTuple):
    """Where ways first touch a collider, as it stands at the end of the frame."""

    rows: Ints
    share: Floats
    """Of the way."""
    center: Floats
    """Of the shot, which keeps its radius from the surface."""
    normal: Floats
    """On the side of the shot."""
    triangle: Ints


@dataclass(frozen=True)
class Pose:
    """The surface holds the object's scale, so that what only moves and turns keeps its tree."""

    surface: Surface
    rotation: Floats
    location: Floats

    def to_world(self, points: Floats) -> Floats:
        return points @ self.rotation.T + self.location

    def to_surface(self, points: Floats) -> Floats:
        return (points - self.location) @ self.rotation

    def corners(self, triangles: Ints) -> Floats:
        return self.to_world(self.surface.corners(triangles))

    def box(self) -> Floats:
        low, high = self.surface.box
        middle, half = self.to_world((low + high) / 2), abs(self.rotation) @ (high - low) / 2
        return np.array([middle - half, middle + half])


class Collider:
    """It holds nothing of Blender's, so it outlasts an undo."""

    def __init__(self) -> None:
        self.before: Pose | None = None
        self.now: Pose | None = None
        self.moved = False
        self.box = np.zeros((2, 3))
        """All the room that it took during the frame."""
        self.skin = 0.0
        """The gap to keep from it, which is more than the tree's 32 bits can blur."""
        self._shape: list[Floats] = []

    def read(self, obj: Object, depsgraph: Depsgraph) -> None:
        """Go on to the frame that the graph shows."""
        evaluated, before = obj.evaluated_get(depsgraph), self.now
        matrix = evaluated.matrix_world
        if not np.isfinite(np.array(matrix)).all():
            raise PoolError('The collider "{}" has NaN in its transform. Mend it.', obj.name)
        turn = np.array(matrix.to_quaternion().to_matrix(), float)
        # Rounded to 32 bits, the rotation would not be undone by its transpose.
        turn = turn @ (3 * np.eye(3) - turn.T @ turn) / 2
        stretch = turn.T @ np.array(matrix.to_3x3())
        shape = [stretch, *(vertices for vertices, _ in _meshes(evaluated, depsgraph, faces=False))]
        surface = before.surface if before else None
        if not self._is_shape(shape):
            self._shape, surface = shape, _surface(evaluated, depsgraph, stretch)
        now = self.now = Pose(surface, turn, np.array(matrix.translation)) if surface else None
        self.before = before = before or now
        if now and before:
            if len(before.surface.triangles) != len(now.surface.triangles):
                # No triangle is known to be one of the last frame.
                self.before = before = Pose(now.surface, before.rotation, before.location)
            is_there = (before.rotation == turn).all() and (before.location == now.location).all()
            self.moved = before.surface is not now.surface or not is_there
            boxes = np.concatenate([before.box(), now.box()])
            self.box = np.array([boxes.min(axis=0), boxes.max(axis=0)])
            self.skin = 1e-4 + 2e-6 * float(abs(now.surface.box).max())

    def _is_shape(self, shape: list[Floats]) -> bool:
        if len(shape) != len(self._shape):
            return False
        # Turning an object changes the last digit of its scale.
        is_as_large = abs(shape[0] - self._shape[0]).max() <= 2e-6 * abs(shape[0]).max()
        return bool(is_as_large) and all(map(np.array_equal, shape[1:], self._shape[1:]))

    def reaching(self, starts: Floats, ends: Floats, radii: Floats) -> Ints:
        """Those of some ways that come near it during the frame."""
        if self.now is None:
            return np.zeros(0, np.intp)
        return overlapping(*_boxes(starts, ends, radii + self.skin * (0.5 + self.moved)), self.box)

    def shift(self, points: Floats) -> Floats:
        """How far the frame moves the surface that is nearest to each point."""
        before, now = self.before, self.now
        assert before and now
        inside = before.to_surface(points)
        if before.surface is now.surface:
            return now.to_world(inside) - points
        triangles, places = before.surface.nearest(inside, np.full(len(points), 1e18))
        places = before.to_world(places)
        return _carried(places, before.corners(triangles), now.corners(triangles)) - places

    def shift_at(self, points: Floats, triangles: Ints) -> Floats:
        """How far the frame has moved what is now at those points, on those triangles."""
        assert self.before and self.now
        return points - _carried(
            points, self.now.corners(triangles), self.before.corners(triangles)
        )

    def carry(self, points: Floats, triangles: Ints) -> tuple[Floats, Floats]:
        """Where the frame takes points that stick to triangles, and how it turns them."""
        assert self.before and self.now
        triangles = np.minimum(triangles, len(self.now.surface.triangles) - 1)
        before, now = self.before.corners(triangles), self.now.corners(triangles)
        return _carried(points, before, now), product(
            _facing(now), rotations.inverse(_facing(before))
        )

    def sweep(self, starts: Floats, ends: Floats, radii: Floats) -> Contacts:
        """Ways that are relative to the collider as it is now."""
        assert self.now is not None
        now, surface = self.now, self.now.surface
        starts, ends = now.to_surface(starts), now.to_surface(ends)
        rows = surface.near(*_boxes(starts, ends, radii + self.skin / 2))
        starts, ends, radii = starts[rows], ends[rows], radii[rows]
        triangles = surface.cast(starts, ends, self.skin / 2) if len(rows) else rows
        ways, normals = ends - starts, surface.normals(triangles)
        normals *= -np.copysign(1, dot(normals, ways))[:, None]
        places = surface.vertices[surface.triangles[triangles, 0]]
        if len(wide := np.flatnonzero((triangles == NOTHING) & (radii > 0))):
            triangles[wide], places[wide] = surface.nearest(ends[wide], radii[wide])
            normals[wide] = normalized(ends[wide] - places[wide])
        approach = -dot(ways, normals)
        hit = np.flatnonzero((triangles != NOTHING) & (approach > 1e-12))
        normals = normals[hit]
        gaps = dot(starts[hit] - places[hit], normals) - radii[hit] - self.skin
        shares = np.clip(gaps / approach[hit], 0, 1)
        # A shot that starts too near is put back to its distance.
        centers = starts[hit] + ways[hit] * shares[:, None] - normals * np.minimum(gaps, 0)[:, None]
        return Contacts(
            rows[hit], shares, now.to_world(centers), normals @ now.rotation.T, triangles[hit]
        )


def _boxes(starts: Floats, ends: Floats, margins: Floats) -> tuple[Floats, Floats]:
    return np.minimum(starts, ends) - margins[:, None], np.maximum(starts, ends) + margins[:, None]


def _carried(points: Floats, before: Floats, after: Floats) -> Floats:
    """Points that keep their place on, and height above, triangles whose corners move."""
    (a, b, c), (d, e, f) = np.moveaxis(before, 1, 0), np.moveaxis(after, 1, 0)
    normals, offsets = np.cross(b - a, c - a), points - a
    areas = np.maximum(lengths(normals), 1e-30)[:, None]
    normals /= areas
    along_b = dot(np.cross(offsets, c - a), normals)[:, None] / areas
    along_c = dot(np.cross(b - a, offsets), normals)[:, None] / areas
    heights = dot(offsets, normals)[:, None] * normalized(np.cross(e - d, f - d))
    return np.asarray(d + (e - d) * along_b + (f - d) * along_c + heights)


def _facing(corners: Floats) -> Floats:
    """The rotation of each triangle, with Z along its normal and X along its first edge."""
    a, b, c = np.moveaxis(corners, 1, 0)
    standing = rotations.standing(np.cross(b - a, c - a))
    x, y, _z = rotated(rotations.inverse(standing), b - a).T
    return product(standing, rotations.about((0, 0, 1), np.arctan2(y, x)))


def triangles_of(obj: Object, depsgraph: Depsgraph) -> Iterator[Floats]:
    """Yield for each mesh of an object the corners of its triangles, in the world."""
    evaluated = obj.evaluated_get(depsgraph)
    matrix = np.array(evaluated.matrix_world)
    for vertices, triangles in _meshes(evaluated, depsgraph, faces=True):
        if len(triangles):
            yield (vertices @ matrix[:3, :3].T + matrix[:3, 3])[triangles]


def _meshes(obj: Object, depsgraph: Depsgraph, *, faces: bool) -> Iterator[tuple[Floats, Ints]]:
    """The vertices of an evaluated object and of the collection that it instances, in its space."""
    if obj.type in GEOMETRY and (mesh := obj.to_mesh()):
        vertices = np.empty((len(mesh.vertices), 3), np.float32)
        triangles = np.empty((len(mesh.loop_triangles) if faces else 0, 3), np.int32)
        if len(vertices):
            mesh.attributes["position"].data.foreach_get("vector", vertices.ravel())  # type: ignore[attr-defined]
        if faces:
            mesh.loop_triangles.foreach_get("vertices", triangles.ravel())
        obj.to_mesh_clear()
        yield vertices, triangles
    if obj.instance_type == "COLLECTION" and (collection := obj.instance_collection):
        for part in collection.all_objects:
            part = part.evaluated_get(depsgraph)
            matrix = np.array(Matrix.Translation(-collection.instance_offset) @ part.matrix_world)
            for points, corners in _meshes(part, depsgraph, faces=faces):
                yield points @ matrix[:3, :3].T + matrix[:3, 3], corners


def _surface(obj: Object, depsgraph: Depsgraph, stretch: Floats) -> Surface | None:
    """None for what has no faces or no size, as a baked instance between its lives."""
    all_vertices, all_triangles, count = [], [], 0
    for vertices, triangles in _meshes(obj, depsgraph, faces=True):
        all_vertices.append(vertices @ stretch.T)
        all_triangles.append(triangles + count)
        count += len(vertices)
    if not stretch.any() or not any(map(len, all_triangles)):
        return None
    return Surface(np.concatenate(all_vertices), np.concatenate(all_triangles))
