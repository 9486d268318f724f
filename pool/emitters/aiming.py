"""Aiming shots at a target, allowing for gravity, drag and the target's motion.

After some time a shot is at its drift, which gravity and the emitter's velocity give it, plus its
own velocity times its reach. So it can be anywhere on a sphere that grows. It is aimed at where
that sphere first touches the target, which gives the lower of two arcs.
"""

from dataclasses import replace

import numpy as np

from ..geometry import rotations
from ..geometry.rotations import lengths, product
from ..geometry.rows import Floats, Ints
from ..timeline import recording
from . import firing
from .firing import Muzzles
from .scene_inputs import Scenery
from .settings import LEAST_DRAG, Emitter
from .variation import Shots

_HALVINGS = 20


def aimed(emitter: Emitter, scenery: Scenery, shots: Shots) -> tuple[Muzzles, int]:
    """Return the shots' muzzles turned to hit, and how many shots can only come near."""
    origins, fps = shots.origins, recording.fps_of(scenery.scene)
    gravity = np.multiply(recording.gravity_of(scenery.scene), emitter.gravity)

    def way_to(places: Floats, rows: Ints, frames: Floats | int) -> tuple[Floats, Floats]:
        """Return the way that shots' own velocity must take them, and how far it falls short."""
        ages = np.maximum(frames - origins.frame[rows] + origins.lead[rows], 0)
        reach, fall = _reach_and_fall(ages[:, None] / fps, emitter.drag)
        ways = places - origins.location[rows] - origins.velocity[rows] * reach - gravity * fall
        return ways, lengths(ways) - abs(shots.speed[rows]) * reach[:, 0]

    ways, gaps = np.zeros((len(origins), 3)), np.full(len(origins), np.inf)
    # For those that arrive: on which frame, and where the target is before that and then.
    frames, (before, after) = shots.frames.copy(), np.zeros((2, len(origins), 3))
    last = None
    for frame, rows in firing.living(origins.frame, frames, lambda _share: None):
        place = scenery.target_on(frame)
        found, short = way_to(place, rows, frame)
        is_nearer = short < gaps[rows]
        ways[rows[is_nearer]], gaps[rows[is_nearer]] = found[is_nearer], short[is_nearer]
        arrived = rows[short <= 0]
        frames[arrived] = frame - origins.frame[arrived]
        before[arrived], after[arrived] = last[1] if last and last[0] == frame - 1 else place, place
        last = frame, place

    # Within that frame the target moves in a straight line, as it does for a collision.
    rows = np.flatnonzero(gaps <= 0)
    ends, steps = origins.frame[rows] + frames[rows], (after - before)[rows]
    early = np.zeros(len(rows))
    for halving in range(1, _HALVINGS + 1):
        tried = early + 0.5**halving
        ways[rows], short = way_to(after[rows] - steps * tried[:, None], rows, ends - tried)
        early = np.where(short <= 0, tried, early)

    from_z = rotations.from_z(origins.rotation, rotations.axis(emitter.axis))
    turns = product(rotations.standing(ways * np.copysign(1, emitter.speed)), from_z)
    return replace(origins, rotation=turns), len(origins) - len(rows)


def _reach_and_fall(seconds: Floats, drag: float) -> tuple[Floats, Floats]:
    """Return how far a velocity of 1 and a pull of 1 take a shot in that time."""
    if drag < LEAST_DRAG:
        return seconds, seconds**2 / 2
    reach = -np.expm1(-drag * seconds) / drag
    return reach, (seconds - reach) / drag
