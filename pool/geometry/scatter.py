"""Places for many spawns."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Depsgraph, Object
from mathutils import Matrix, Vector
from numpy.typing import NDArray

from ..blender import hierarchy, transform
from ..blender.transform import Channels
from ..errors import PoolError
from . import paths, rotations
from .colliders import Collider, has_surface
from .paths import Line
from .rotations import product, rotated
from .rows import Floats

_UP = rotations.axis("Z")


@dataclass(frozen=True)
class Places:
    """A row for each spawn, in the world. The rotations and scales go on top of the prefab's."""

    locations: Floats
    rotations: Floats | None = None
    scales: Floats | None = None

    def rows(
        self, chosen: NDArray[np.bool_] | None = None
    ) -> tuple[Floats, Floats | None, Floats | None]:
        """The three columns, of all spawns or of the chosen."""
        rows = slice(None) if chosen is None else chosen
        turns, scales = (None if c is None else c[rows] for c in (self.rotations, self.scales))
        return self.locations[rows], turns, scales

    def varied(self, turn: float, turn_random: float, size_random: float, seed: int) -> "Places":
        """Each turned about its own up, and resized by up to that share either way."""
        count, result = len(self.locations), self
        turns, sizes = np.random.default_rng([seed, 1]).uniform(-1, 1, (count, 2)).T
        if turn or turn_random:
            own = rotations.about(_UP, turn + turns * turn_random)
            turned = own if self.rotations is None else product(self.rotations, own)
            result = replace(result, rotations=turned)
        if size_random:
            scales = np.ones(3) if self.scales is None else self.scales
            result = replace(result, scales=scales * (1 + sizes[:, None] * size_random))
        return result

    def within(self, space: Matrix) -> "Places":
        """As seen from an object that has this matrix."""
        inverse = space.inverted_safe()
        matrix, (_, turn, scale) = np.array(inverse), inverse.decompose()
        return Places(
            self.locations @ matrix[:3, :3].T + matrix[:3, 3],
            None if self.rotations is None else product(np.array(turn[:]), self.rotations),
            None if self.scales is None else self.scales * scale[:],
        )

    def on_top_of(self, default: Channels) -> "Places":
        """The channels for a root whose own are `default`."""
        own = transform.rotation_of(default)
        delta = transform.delta_rotation(default)
        result, whole = self, delta @ own
        if self.rotations is not None:
            turned = product(self.rotations, np.array(whole[:]))
            result = replace(result, rotations=product(np.array(delta.inverted()[:]), turned))
        if self.scales is not None:
            # A model that lies on its side has its height along another of its own axes.
            factors = np.sqrt(self.scales**2 @ np.array(whole.to_matrix()) ** 2)
            signs = np.sign(self.scales.prod(axis=1, keepdims=True))
            result = replace(result, scales=factors * signs * default["scale"])
        return result


def on_disc(centre: Vector, radius: float, count: int, seed: int) -> Places:
    generator = random.Random(seed)
    turns, areas = np.array([generator.random() for _ in range(2 * count)]).reshape(-1, 2).T
    angles, reach = turns * math.tau, np.sqrt(areas) * radius
    offsets = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]) * reach[:, None]
    return Places(offsets + centre[:])


def in_a_row(start: Vector, count: int, step: float, taken: Sequence[Vector]) -> Places:
    """From `start` along X, past the places where something stands already."""
    offsets = (np.reshape([place[:] for place in taken], (-1, 3)) - start[:]) / step
    slots = np.rint(offsets[:, 0])
    is_on_slot = rotations.lengths(offsets - np.outer(slots, (1, 0, 0))) < 0.2
    free = np.setdiff1d(np.arange(count + len(offsets)), slots[is_on_slot])[:count]
    return Places(np.outer(free * step, (1, 0, 0)) + start[:])


def at_markers(markers: list[Object], count: int, *, align: bool, scale: bool) -> Places:
    found = [hierarchy.world_matrix(marker).decompose() for marker in markers]
    locations, turns, scales = (
        np.tile([row[column][:] for row in found], (count, 1)) for column in range(3)
    )
    return Places(locations, turns if align else None, scales if scale else None)


def lines_of(objects: list[Object], graph: Depsgraph) -> list[Line]:
    splines = (t for obj in objects if obj.type == "CURVE" for t in paths.tracks(obj, graph))
    lines = [line for line in map(Line, splines) if line.length > 0]
    if not lines:
        raise PoolError("No curve with a length is selected. Select the curve to spawn along.")
    return lines


def along(lines: list[Line], count: int, offset: float, *, align: bool) -> Places:
    """At even distances on each. An aligned one stays upright, and has its X along the line."""
    found = []
    for line in lines:
        shares = np.linspace(0, 1, count, endpoint=not line.is_closed)
        if count == 1 and not line.is_closed:
            shares += 0.5
        distances = shares * line.length
        # The direction is taken close by, so that the ends of a wide row do not turn inwards.
        places, turns = line.beside(distances, np.zeros(count))
        ahead = rotated(turns, rotations.axis("Z"))
        found.append((places + rotations.normalized(np.cross(ahead, _UP)) * offset, ahead))
    locations, ahead = map(np.concatenate, zip(*found, strict=True))
    turns = rotations.about(_UP, np.arctan2(ahead[:, 1], ahead[:, 0]))
    return Places(locations, turns if align else None)


def on_surfaces(
    objects: list[Object], graph: Depsgraph, count: int, seed: int, *, align: bool
) -> Places:
    """At random, as densely on small faces as on large. An aligned one stands on the normal."""
    corners = np.concatenate([np.empty((0, 3, 3)), *(_triangles(obj, graph) for obj in objects)])
    sides = corners[:, 1:] - corners[:, :1]
    normals = np.cross(sides[:, 0], sides[:, 1])
    areas = rotations.lengths(normals)
    if not areas.sum() > 0:
        raise PoolError("Nothing selected has faces. Select the surface to spawn on.")
    # One row of numbers for each, so that a higher count leaves the first where they are.
    numbers = np.random.default_rng(seed).random((count, 3))
    summed = np.cumsum(areas)
    chosen, shares = np.searchsorted(summed, numbers[:, 0] * summed[-1]), numbers[:, 1:]
    shares = np.where(shares.sum(axis=1, keepdims=True) > 1, 1 - shares, shares)
    locations = corners[chosen, 0] + np.einsum("ij,ijk->ik", shares, sides[chosen])
    return Places(locations, _leaning(rotations.normalized(normals[chosen])) if align else None)


def _triangles(obj: Object, graph: Depsgraph) -> Floats:
    shape = Collider()
    if has_surface(obj):
        shape.read(obj, graph)
    if shape.now is None:
        return np.empty((0, 3, 3))
    corners = shape.now.corners(np.arange(len(shape.now.surface.triangles)))
    return corners[:, ::-1] if obj.matrix_world.is_negative else corners


def _leaning(normals: Floats) -> Floats:
    """The shortest turn from up to each normal."""
    axes = np.cross(_UP, normals)
    sines = rotations.lengths(axes)
    axes = np.where(sines[:, None] > 1e-9, rotations.normalized(axes), (1, 0, 0))
    return rotations.about(axes, np.arctan2(sines, normals[:, 2]))
