"""Where the members of a crowd stand on a frame, be it plain, baked or a duplicate."""

from typing import NamedTuple

import numpy as np
from bpy.types import Mesh, Object

from ..blender import transform
from ..errors import PoolError
from ..geometry import rotations, runs
from ..geometry.rows import Floats
from ..storage import index, points
from ..storage.crowd_record import CrowdRecord
from ..storage.entries import PoolState
from ..storage.points import Points
from ..storage.take_record import TakeRecord
from ..timeline import motion, recording
from .scene_inputs import UNMOVED, Scenery


class Members(NamedTuple):
    """The members of a crowd, the oldest first, in the space of its object."""

    locations: Floats
    rotations: Floats
    """On top of the prefab's own."""


def rows_of(obj: Object) -> Points | None:
    """Return the rows of the crowd that an object draws, if it draws one."""
    rows = Points(obj.data) if isinstance(obj.data, Mesh) else None
    return rows if rows is not None and rows.has(points.MODEL) else None


def record_of(obj: Object) -> tuple[PoolState, CrowdRecord] | tuple[None, None]:
    """Return the pool and the record of a crowd. One that Shift+D made has neither."""
    for pool in index.current().pools().values():
        for crowd in pool.record.crowds():
            if crowd.mesh == obj.data:
                return pool, crowd
    return None, None


class Crowd:
    """Reads a crowd once, and tells of any frame. What the viewport leaves out counts too."""

    def __init__(self, rows: Points, scenery: Scenery) -> None:
        pool, crowd = record_of(scenery.source)
        self._default = scenery.default_transform(pool) if pool else UNMOVED
        self._fps, self._lives = recording.fps_of(scenery.scene), None
        for take in TakeRecord.all():
            if pool and crowd and crowd.take == take.uid_if_any:
                lives = take.lives()
                is_own = np.array([style.pool == pool.key for style in lives.styles])[lives.style]
                self._lives = lives.chosen(np.flatnonzero(is_own))
        if self._lives is None and rows.has(points.FIRST):
            message = '"{}" is a copy of a baked crowd, without its take. Choose the original.'
            raise PoolError(message, scenery.source.name)
        order = np.lexsort([rows.read(points.ID), rows.read(points.LIFE)])
        order = order[rows.read(points.MODEL)[order] >= 0]
        self._ends = rows.read(points.END)[order]
        self._rows = rows.read(points.LOCATION)[order], rows.read(points.ROTATION)[order]

    def on(self, frame: int, ahead: int) -> Members:
        """Return the members of a frame, as they stand on it or, with `ahead` 1, on the next."""
        default, delta = self._default, transform.delta_rotation(self._default)
        if (lives := self._lives) is None:
            locations, turns = (column[frame < self._ends] for column in self._rows)
        else:
            ages = frame - lives.frame
            alive = np.flatnonzero((ages >= 0) & (ages < lives.frames))
            ages += ahead
            rows = (runs.firsts_of(lives.sample_counts) + ages * lives.sampled)[alive]
            seconds = ages[alive] / self._fps
            locations = motion.filled(lives.location[rows], default["location"])
            locations += motion.travel(lives.velocity[alive], lives.gravity[alive], seconds)
            locations += default["delta_location"]
            turns = motion.quaternions(lives.rotation[rows], default)
            turns = rotations.product(np.array(delta), turns)
        plain = delta @ transform.rotation_of(default)
        return Members(locations, rotations.product(turns, np.array(plain.inverted())))
