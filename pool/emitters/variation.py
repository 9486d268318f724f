"""With what speed, direction, size and spin each shot starts."""

import random
from dataclasses import dataclass

import numpy as np
from mathutils import Vector

from ..geometry import rotations
from ..geometry.rotations import product, rotated
from ..geometry.rows import Floats, Ints
from .firing import Muzzles
from .settings import Emitter
from .streams import RandomStreams


@dataclass(frozen=True)
class Shots:
    """All that a flight depends on, with a row for each."""

    origins: Muzzles
    frames: Ints
    size: Floats
    speed: Floats
    velocity: Floats
    rotation: Floats
    spin: Floats
    spin_axis: Floats
    """In the space of the shot."""
    spline: Floats
    """This and the next two are from 0 to 1: its spline of a path, its side, and its start."""
    side: Floats
    along: Floats
    flat_axes: Floats
    """Three axes across which its prefab is thinnest. Empty unless shots come to lie on a side."""


def shots(emitter: Emitter, origins: Muzzles, dice: RandomStreams) -> Shots:
    axis = rotations.axis(emitter.axis)
    aims = product(origins.rotation, _scatter(emitter, dice))
    speed = emitter.speed * dice.less("speed", emitter.speed_random)
    frames = np.rint(emitter.life * dice.less("life", emitter.life_random)).astype(np.int64)
    spin_axis = np.broadcast_to(axis, (dice.count, 3))
    if emitter.tumble:
        tilt, turn = np.arccos(1 - 2 * dice.roll("tilt")), 2 * np.pi * dice.roll("turn")
        spin_axis = rotated(_tilted(emitter, tilt, turn), axis)
    # Zeros that nothing writes to take no memory.
    on_path = dice.roll if emitter.path else lambda _stream: np.zeros(dice.count)
    return Shots(
        origins,
        frames=np.maximum(frames, 1),
        size=emitter.size * dice.less("size", emitter.size_random),
        speed=speed,
        velocity=origins.velocity + rotated(aims, axis) * speed[:, None],
        # What a hit spawns stands on the surface, whichever way it flies.
        rotation=origins.rotation if dice.event or emitter.path else aims,
        spin=emitter.spin * dice.less("spin", emitter.spin_random),
        spin_axis=spin_axis,
        spline=on_path("spline"),
        side=on_path("side"),
        along=on_path("along"),
        flat_axes=np.empty((0, 3, 3)),
    )


def flat_axes(emitter: Emitter, extent: Floats) -> Floats:
    """Return the axes across which a prefab of that extent is thinnest, repeated to make three."""
    # Where there is a choice, a shot does not stand on its nose.
    extent = extent * (1 + 0.2 * emitter.align * abs(rotations.axis(emitter.axis)))
    return np.resize(np.eye(3)[extent <= 1.1 * extent.min()], (3, 3))


def _scatter(emitter: Emitter, dice: RandomStreams) -> Floats:
    """Turns of the axis to directions that are uniform in the cone of the spread."""
    if dice.event:
        height, turn = dice.roll("spread"), dice.roll("around")
    else:
        # Saved shots were scattered by this generator.
        draw = random.Random(dice.seed).random
        height, turn = np.reshape([draw() for _ in range(2 * dice.count)], (-1, 2)).T
    tilt = np.arccos(1 - height * (1 - np.cos(emitter.spread)))
    return _tilted(emitter, tilt, 2 * np.pi * turn)


def _tilted(emitter: Emitter, tilt: Floats, turn: Floats) -> Floats:
    axis = rotations.AXES[emitter.axis]
    hinge = rotated(rotations.about(axis, turn), np.array(Vector(axis).orthogonal().normalized()))
    return rotations.about(hinge, tilt)
