"""Shots that start on the vertices or the faces of an object, or at the members of a crowd."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from bpy.types import Object

from ..errors import PoolError
from ..geometry import areas, neighbors, scatter
from ..geometry.areas import Faces
from ..geometry.rotations import product, rotated
from ..geometry.rows import Floats, Ints
from ..timeline import recording
from . import standing
from .firing import Muzzles
from .scene_inputs import Scenery
from .settings import Emitter
from .stage import is_still
from .streams import RandomStreams

# A shot that starts exactly on a collider would hit that.
_CLEARANCE = 1e-3

Starts = Callable[[int, Ints], tuple[Floats, Floats, Floats]]
"""For a frame and the numbers of some shots: their places, their turns with Z along the normal,
and where those places are a frame later, if shots inherit that motion."""


def placed(emitter: Emitter, scenery: Scenery, origins: Muzzles, dice: RandomStreams) -> Muzzles:
    """Return the muzzles moved from the emitter to its source, as that is when each fires."""
    source = scenery.source
    if emitter.emit_from == "FACES":
        starts = _on_faces(emitter, scenery, source, origins.frame, dice)
    else:
        starts = _at_points(emitter, scenery, source)
    count, is_fixed = len(origins), is_still(source)
    (location, later), turns = np.empty((2, count, 3)), np.empty((count, 4))
    order = np.argsort(origins.frame, kind="stable")
    firsts = np.flatnonzero(np.diff(origins.frame[order])) + 1
    for rows in [order] if is_fixed else np.split(order, firsts):
        location[rows], turns[rows], later[rows] = starts(int(origins.frame[rows[0]]), rows)
    velocity = (later - location) * recording.fps_of(scenery.scene) * emitter.inherit
    offset = np.add(emitter.offset, (0, 0, _CLEARANCE * (emitter.collision != "NONE")))
    return replace(
        origins,
        location=location + rotated(turns, offset),
        rotation=turns if emitter.use_normal else origins.rotation,
        velocity=velocity,
    )


def _at_points(emitter: Emitter, scenery: Scenery, source: Object) -> Starts:
    rows = standing.rows_of(source)
    crowd = None if rows is None else standing.Crowd(rows, scenery)

    def read(frame: int, ahead: int) -> tuple[Floats, Floats]:
        if crowd is None:
            places, normals = areas.vertices_of(source, scenery.visit(frame + ahead))
            return places, scatter.leaning(normals)
        members, space = crowd.on(frame, ahead), scenery.source_on(frame + ahead)
        matrix, turns = np.array(space), product(np.array(space.to_quaternion()), members.rotations)
        return members.locations @ matrix[:3, :3].T + matrix[:3, 3], turns

    def starts(frame: int, shots: Ints) -> tuple[Floats, Floats, Floats]:
        places, turns = read(frame, 0)
        if not len(places):
            message = '"{}" has no vertices or members on frame {}. Choose another Source.'
            raise PoolError(message, source.name, frame)
        spacing = emitter.spacing
        usable = neighbors.thinned(places, spacing) if spacing else np.arange(len(places))
        chosen = usable[shots % len(usable)]
        later = read(frame, 1)[0] if emitter.inherit else places
        return (
            places[chosen],
            turns[chosen],
            (later if len(later) == len(places) else places)[chosen],
        )

    return starts


def _on_faces(
    emitter: Emitter, scenery: Scenery, source: Object, frames: Ints, dice: RandomStreams
) -> Starts:
    def read(frame: int, density: str = "") -> Faces:
        faces = areas.faces_of(source, scenery.visit(frame), density)
        if not faces.size:
            message = '"{}" has no faces to start on. Choose another Source, or paint its Density.'
            raise PoolError(message, source.name)
        return faces

    # The spots are chosen once, and then go along with their faces.
    first = read(int(frames[0]), emitter.density)
    numbers = scatter.throw(first, len(frames), emitter.spacing, dice.entropy("place"))
    # Once the faces are full, later shots take the places of those whose lives are over.
    turn = np.arange(len(frames)) % len(numbers)
    order = np.lexsort([frames, turn])
    if ((np.diff(turn[order]) == 0) & (np.diff(frames[order]) < emitter.life)).any():
        raise scatter.no_room(len(numbers), emitter.spacing)

    def starts(frame: int, shots: Ints) -> tuple[Floats, Floats, Floats]:
        faces = chooser = first
        if not is_still(source):
            faces = read(frame)
        if len(faces.corners) != len(first.corners):
            faces = chooser = read(frame, emitter.density)
        spots = chooser.spots(numbers[turn[shots]])
        later = areas.faces_of(source, scenery.visit(frame + 1)) if emitter.inherit else faces
        later = later if len(later.corners) == len(faces.corners) else faces
        return faces.at(spots), scatter.leaning(faces.normals(spots)), later.at(spots)

    return starts
