"""How the frames of a scene become seconds, and the times of keys."""

from typing import NamedTuple

import numpy as np
from bpy.types import Scene

from .. import validate
from ..errors import PoolError
from ..geometry.rows import Ints
from ..storage.lives import Lives
from . import recording

# Blender joins keys that are a hundredth of a frame apart, and a bake's are a quarter apart.
_LEAST_STRETCH = 1 / 20


class Clock(NamedTuple):
    fps: float
    stretch: float
    """The time at which keys play on frame 1. It is 1 without Time Stretching."""

    @classmethod
    def of(cls, scene: Scene) -> "Clock":
        render = scene.render
        return cls(recording.fps_of(scene), render.frame_map_old / render.frame_map_new)

    def require_room(self, lives: Lives) -> None:
        """Refuse a Time Stretching under which keys cannot hold the lives."""
        farthest = max(-int(lives.frame.min()), int((lives.frame + lives.frames).max()))
        if self.stretch < _LEAST_STRETCH or farthest * self.stretch > validate.MAX_FRAME:
            raise PoolError(
                "Time Stretching is too strong for this bake. Reduce it, and bake again."
            )


def clip_starts(lives: Lives, stretch: float) -> Ints:
    """Return when the clip of each life begins, in the time of keys. A model needs it whole."""
    return np.asarray(np.rint(lives.frame * stretch) - lives.phase, np.int32)
