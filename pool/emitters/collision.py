"""What shots hit during one frame, and how they go on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..geometry.colliders import Collider
from ..geometry.rotations import dot, lengths
from ..geometry.rows import Floats, Ints
from ..geometry.surfaces import NOTHING


@dataclass
class Hits:
    """The first hit on each of some ways. All is as at the end of the frame."""

    collider: Ints
    """Its number, or `NOTHING`."""
    triangle: Ints
    share: Floats
    """Of the way."""
    center: Floats
    normal: Floats
    shift: Floats
    """How far the surface moves in the frame."""

    @classmethod
    def none(cls, count: int) -> "Hits":
        collider, triangle = np.full((2, count), NOTHING)
        return cls(collider, triangle, np.full(count, np.inf), *np.zeros((3, count, 3)))

    def chosen(self, rows: Ints | NDArray[np.bool_]) -> "Hits":
        return Hits(*(column[rows] for column in vars(self).values()))


def first_hits(
    colliders: list[Collider],
    starts: Floats,
    ends: Floats,
    left: Floats,
    radii: Floats,
    last: Hits | None,
) -> Hits:
    """Each way takes the share `left` of the frame, and begins at the hit `last` if there is one.

    A moving collider takes the start of a way along, so that the ray is the relative motion, and
    neither a fast shot nor a fast wall can pass through the other.
    """
    hits = Hits.none(len(starts))
    for number, collider in enumerate(colliders):
        if not len(rows := collider.reaching(starts, ends, radii)):
            continue
        relative = starts[rows]
        if collider.moved:
            relative += collider.shift(relative) * left[rows, None]
            if last:
                is_on_it = last.collider[rows] == number
                relative[is_on_it] = last.center[rows[is_on_it]]
        found = collider.sweep(relative, ends[rows], radii[rows])
        is_first = found.share < hits.share[rows[found.rows]]
        rows = rows[found.rows[is_first]]
        hits.collider[rows] = number
        for name in ("triangle", "share", "center", "normal"):
            getattr(hits, name)[rows] = getattr(found, name)[is_first]
        hits.shift[rows] = (
            collider.shift_at(hits.center[rows], hits.triangle[rows]) if collider.moved else 0
        )
    return hits


def rebound(velocity: Floats, normals: Floats, bounce: Floats, friction: float) -> Floats:
    """The velocity after a hit, relative to the surface. Friction grows with the blow."""
    approach = np.maximum(-dot(velocity, normals), 0)
    along = velocity - normals * dot(velocity, normals)[:, None]
    return (
        slowed(along, friction * (1 + bounce) * approach) + normals * (bounce * approach)[:, None]
    )


def slowed(velocity: Floats, by: Floats) -> Floats:
    """Down to a stop at most."""
    return velocity * np.maximum(1 - by / np.maximum(lengths(velocity), 1e-30), 0)[:, None]
