"""Places for many spawns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Depsgraph, Object
from mathutils import Matrix, Vector

from ..blender import hierarchy, transform
from ..blender.transform import Channels
from ..errors import PoolError
from . import neighbors, paths, rotations
from .areas import NUMBERS, Area, Disc
from .paths import Line
from .rotations import product, rotated
from .rows import Floats, Ints

_UP = rotations.axis("Z")
# An area counts as full after this many tries for each place that was found.
_TRIES, _HANDFUL = 20, 128
# The share of an area that circles as wide as the spacing cover. By chance it stays below 0.55.
_LOOSE, _CROWDED = 0.2, 0.33


@dataclass(frozen=True)
class Places:
    """A row for each spawn, in the world. The rotations and scales go on top of the prefab's."""

    locations: Floats
    rotations: Floats | None = None
    scales: Floats | None = None

    def chosen(self, rows: Ints) -> "Places":
        turns, scales = (None if c is None else c[rows] for c in (self.rotations, self.scales))
        return Places(self.locations[rows], turns, scales)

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


def throw(
    area: Area, count: int, spacing: float, seed: Sequence[int], taken: Floats | None = None
) -> Floats:
    """Return the random numbers of `count` places on an area, or of fewer if no more fit.

    They keep `spacing` from each other and from what is `taken`. A higher count leaves the first
    where they are.
    """
    generator = np.random.default_rng(seed)
    if not spacing:
        return generator.random((count, NUMBERS))
    others = neighbors.Occupied(np.empty((0, 3)) if taken is None else taken)
    kept, places, tried = np.empty((0, NUMBERS)), np.empty((0, 3)), 0
    while len(kept) < count and tried < _TRIES * (len(kept) + _HANDFUL):
        # No more at once than there are already, or an area that is full would have endless pairs.
        numbers = generator.random((max(len(kept), _HANDFUL), NUMBERS))
        new, tried = area.places(numbers), tried + len(numbers)
        is_clear = others.are_clear(new, spacing)
        places = np.vstack([places, new[is_clear]])
        stays = neighbors.spaced(places, spacing, len(kept))
        kept, places = np.vstack([kept, numbers[is_clear]])[stays], places[stays]
    return kept[:count]


def no_room(found: int, spacing: float) -> PoolError:
    message = "There is room for only {} that are {} apart. Lower the count or Spacing."
    return PoolError(message, f"{found:,}", f"{spacing:.3g}")


def roomy_spacing(area: Area, count: int) -> float:
    """Return a spacing at which that many are soon found a place on an area."""
    return math.sqrt(4 * _CROWDED * area.size / (math.pi * count))


def roomy_disc(centre: Floats, count: int, spacing: float, taken: Floats) -> Disc:
    """Return the smallest disc on which that many stand loosely, among those that are there."""
    is_level = abs(taken[:, 2] - centre[2]) < spacing
    distances = np.append(np.sort(rotations.lengths(taken[is_level] - centre)), np.inf)
    radii = spacing * np.sqrt((count + np.arange(len(distances))) / (4 * _LOOSE))
    return Disc(centre, float(radii[np.argmax(distances > radii)]))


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


def leaning(normals: Floats) -> Floats:
    """Return the shortest turn from up to each normal."""
    axes = np.cross(_UP, normals)
    sines = rotations.lengths(axes)
    axes = np.where(sines[:, None] > 1e-9, rotations.normalized(axes), (1, 0, 0))
    return rotations.about(axes, np.arctan2(sines, normals[:, 2]))
