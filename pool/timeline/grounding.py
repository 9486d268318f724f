"""Reading the objects that lives stand on, and putting lives on them."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
import numpy as np
from bpy.types import Collection, Object

from .. import validate
from ..blender import context, datablocks, dependencies
from ..errors import PoolError
from ..geometry import colliders, runs
from ..geometry.ground import Ground
from ..geometry.rows import Floats, Ints
from ..geometry.surfaces import NOTHING
from ..storage import index
from ..storage.entries import Status
from ..storage.lives import Lives

GroundLike = Object | Collection

# The last ground, with the corners that it was sorted from, as a script spawns on it in a loop.
_last: tuple[list[Floats], Ground] | None = None


def parse(ground: object) -> GroundLike:
    is_good = isinstance(ground, GroundLike) and datablocks.exists(ground)
    if not isinstance(ground, GroundLike) or not is_good or ground.is_evaluated:
        raise validate.refusal("ground", ground, "Give an object or a collection of the file.")
    return ground


def objects_of(ground: GroundLike) -> list[Object]:
    """Return the objects that may have faces to stand on. What a bake has made is no ground."""
    if isinstance(ground, Object):
        parts = [ground, *(ground.children_recursive if ground.type == "EMPTY" else ())]
    else:
        parts = ground.all_objects[:]
    known = index.current()
    return [
        obj
        for obj in filter(colliders.has_surface, parts)
        if not (entry := known.owner(obj)) or entry.status is Status.LIVE
    ]


def read(ground: GroundLike) -> Ground:
    """Return the ground as the viewport evaluates it on the current frame."""
    global _last
    objects = objects_of(ground)
    with _evaluated(objects):
        graph = bpy.context.evaluated_depsgraph_get()
        meshes = [mesh for obj in objects for mesh in colliders.triangles_of(obj, graph)]
    if not meshes or not all(np.isfinite(mesh).all() for mesh in meshes):
        raise PoolError('The ground "{}" has no faces to stand on. Choose a mesh.', ground.name)
    if not _last or len(_last[0]) != len(meshes) or not all(map(np.array_equal, _last[0], meshes)):
        _last = meshes, Ground(meshes)
    return _last[1]


@contextmanager
def _evaluated(objects: list[Object]) -> Iterator[None]:
    """Have those evaluated too that are hidden, or in another scene."""
    hidden = [(obj, "dimensions[0]") for obj in objects if not obj.visible_get()]
    key, scene = f"_{datablocks.PREFIX}_ground", context.scene()
    try:
        if hidden:
            dependencies.add(scene, key, hidden)
        with context.unobserved():
            yield
    finally:
        dependencies.remove(scene, key)


def put(lives: Lives, location: Floats, ground: GroundLike) -> tuple[Floats, Floats]:
    """Return each sample's place on the ground and the normal there, or refuse a path."""
    surfaces, counts = read(ground), lives.sample_counts
    heights, triangles = surfaces.follow(location, counts)
    # The sample after a life's last frame only gives the motion blur its way.
    lasts = (runs.firsts_of(counts) + counts - 1)[counts > 1]
    beyond = lasts[triangles[lasts] == NOTHING]
    heights[beyond], triangles[beyond] = heights[beyond - 1], triangles[beyond - 1]
    if len(off := np.flatnonzero(triangles == NOTHING)):
        raise _left(lives, counts, int(off[0]), location[off[0]], ground)
    return np.column_stack([location[:, :2], heights]), surfaces.normals(triangles)


def _left(lives: Lives, counts: Ints, row: int, place: Floats, ground: GroundLike) -> PoolError:
    life = int(np.searchsorted(np.cumsum(counts), row, "right"))
    frame = lives.frame[life] + row - runs.firsts_of(counts)[life]
    return PoolError(
        'A path leaves the ground "{}" on frame {}, at X {}, Y {}. '
        "Make the ground larger, or keep the path and its width over it.",
        *(ground.name, frame, f"{place[0]:.2f}", f"{place[1]:.2f}"),
    )
