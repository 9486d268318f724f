"""Where the members of a crowd stand on a frame, be it plain or baked."""

from typing import NamedTuple

import numpy as np
from bpy.types import Object

from ..blender import transform
from ..geometry import rotations, runs
from ..geometry.rows import Floats
from ..storage import index, points
from ..storage.crowd_record import CrowdRecord
from ..storage.entries import PoolState
from ..storage.take_record import TakeRecord
from ..timeline import motion, recording
from .scene_inputs import Scenery


class Members(NamedTuple):
    """The members of a crowd, the oldest first, in the space of its object."""

    locations: Floats
    rotations: Floats
    """On top of the prefab's own."""


def crowd_of(obj: Object) -> tuple[PoolState, CrowdRecord] | None:
    """Return the crowd that an object draws, with its pool."""
    for pool in index.current().pools().values() if obj.type == "MESH" else ():
        for crowd in pool.record.crowds():
            if crowd.mesh == obj.data:
                return pool, crowd
    return None


class Crowd:
    """Reads a crowd once, and tells of any frame. What the viewport leaves out counts too."""

    def __init__(self, pool: PoolState, crowd: CrowdRecord, scenery: Scenery) -> None:
        self._default = default = scenery.default_transform(pool)
        self._plain = np.array(transform.rotation_of(default).inverted())
        self._delta = np.array(transform.delta_rotation(default))
        self._fps, self._lives = recording.fps_of(scenery.scene), None
        if take := next((t for t in TakeRecord.all() if crowd.take == t.uid_if_any), None):
            lives = take.lives()
            is_own = np.array([style.pool == pool.key for style in lives.styles])[lives.style]
            self._lives = lives.chosen(np.flatnonzero(is_own))
        rows = crowd.points()
        order = np.lexsort([rows.read(points.ID), rows.read(points.LIFE)])
        order = order[rows.read(points.MODEL)[order] >= 0]
        self._ends = rows.read(points.END)[order]
        self._rows = rows.read(points.LOCATION)[order], rows.read(points.ROTATION)[order]

    def on(self, frame: int) -> Members:
        if (lives := self._lives) is None:
            locations, turns = (column[frame < self._ends] for column in self._rows)
        else:
            ages = frame - lives.frame
            alive = np.flatnonzero((ages >= 0) & (ages < lives.frames))
            rows = (runs.firsts_of(lives.sample_counts) + ages * lives.sampled)[alive]
            locations = motion.filled(lives.location[rows], self._default["location"])
            seconds = ages[alive] / self._fps
            locations += motion.travel(lives.velocity[alive], lives.gravity[alive], seconds)
            locations += self._default["delta_location"]
            turns = motion.quaternions(lives.rotation[rows], self._default)
            turns = rotations.product(self._delta, turns)
        plain = rotations.product(self._plain, rotations.inverse(self._delta))
        return Members(locations, rotations.product(turns, plain))
