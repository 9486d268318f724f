"""With what each shot starts. Each varied value has a random stream of its own."""

import random
import zlib
from dataclasses import dataclass

import numpy as np
from mathutils import Vector

from ..copies import strides
from ..crowds import coloring
from ..errors import PoolError
from ..geometry import rotations
from ..geometry.rotations import product, rotated
from ..geometry.rows import Floats, Ints
from ..prefab import clips
from ..prefab.restore_plan import RestorePlan
from ..storage import index
from ..storage.entries import PoolState
from .firing import Muzzles
from .settings import Emitter


@dataclass(frozen=True)
class RandomStreams:
    """A number for each of `count` shots. More shots leave those of the first alone."""

    seed: int
    count: int
    event: int = 0
    """Its number from 1, or 0 for the emitter's own shots."""

    def roll(self, stream: str) -> Floats:
        """From 0 to 1."""
        entropy = self.seed, self.event, zlib.crc32(stream.encode())
        return np.random.default_rng(entropy).random(self.count)

    def less(self, stream: str, amount: float) -> Floats:
        """Factors from 1 down to `1 - amount`, as Blender's particles have."""
        return 1 - amount * self.roll(stream)

    def below(self, stream: str, limit: int) -> Ints:
        return (self.roll(stream) * limit).astype(np.int64)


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
    """The axes across which the prefab is thinnest, if shots come to lie on their side."""


def shots(
    emitter: Emitter, origins: Muzzles, dice: RandomStreams, extent: Floats | None = None
) -> Shots:
    """`extent` is that of the prefab along each axis."""
    axis = rotations.axis(emitter.axis)
    aims = product(origins.rotation, _scatter(emitter, dice))
    speed = emitter.speed * dice.less("speed", emitter.speed_random)
    frames = np.rint(emitter.life * dice.less("life", emitter.life_random)).astype(np.int64)
    spin_axis = np.tile(axis, (dice.count, 1))
    if emitter.tumble:
        tilt, turn = np.arccos(1 - 2 * dice.roll("tilt")), 2 * np.pi * dice.roll("turn")
        spin_axis = rotated(_tilted(emitter, tilt, turn), axis)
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
        spline=dice.roll("spline"),
        side=dice.roll("side"),
        along=dice.roll("along"),
        flat_axes=np.empty((0, 3)) if extent is None else _flat_axes(emitter, extent),
    )


def _flat_axes(emitter: Emitter, extent: Floats) -> Floats:
    """Where there is a choice, a shot does not stand on its nose."""
    extent = extent * (1 + 0.2 * emitter.align * abs(rotations.axis(emitter.axis)))
    return np.asarray(np.eye(3)[extent <= 1.1 * extent.min()])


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


def looks(
    emitter: Emitter, plan: RestorePlan, known_clips: list[str], dice: RandomStreams
) -> dict[str, object]:
    """The options of a take's lives that have no part in the flight."""
    found: dict[str, object] = dict.fromkeys(("action", "phase", "loop", "color", "pass_index"))
    names = _clip_names(emitter.action, known_clips)
    chosen = dice.below("clip", len(names))
    if emitter.gaits:
        return {"text": _texts(emitter, dice)}
    if emitter.action.strip():
        found["action"] = [names[number] for number in chosen.tolist()]
    if emitter.loop:
        lengths = np.array([clips.of(plan, name).length for name in names])[chosen]
        found["phase"] = (dice.roll("phase") * emitter.phase_random * lengths).astype(int)
        found["loop"] = True
    return found | {"text": _texts(emitter, dice)}


def gaits(emitter: Emitter, pool: PoolState, known_clips: list[str]) -> list[str | None] | None:
    """Return the emitter's gaits: its Clips, or without those the likely ones of its pool."""
    if not emitter.gaits:
        return None
    if emitter.action.strip():
        return _clip_names(emitter.action, known_clips)
    if not (likely := strides.likely_gaits(pool)):
        message = 'No clip of "{}" is known to walk. Name the gaits in Clips, or turn Gaits off.'
        raise PoolError(message, pool.key)
    return list(likely)


def colors(plan: RestorePlan, hues: Floats, amount: float) -> Floats:
    """The prefab's color, taken that far towards each hue from 0 to 1."""
    own = np.array(coloring.part_colors(plan)[0])
    vivid = np.clip(abs((6 * hues[:, None] + (0, 4, 2)) % 6 - 3) - 1, 0, 1)
    return np.asarray(own + (np.column_stack([vivid, np.full(len(hues), own[3])]) - own) * amount)


def _clip_names(listed: str, known: list[str]) -> list[str | None]:
    if listed in known:
        return [listed]
    spelled = {name.casefold(): name for name in known}
    return [spelled.get(name.casefold(), name) for name in _entries(listed, ",")] or [None]


def _entries(text: str, separator: str) -> list[str]:
    return [entry.strip() for entry in text.split(separator) if entry.strip()]


def has_text(key: str) -> bool:
    """Whether the pool's prefab has one to vary."""
    pool = index.current().pools().get(key)
    return any(
        getattr(part, "type", "") == "FONT" for part in (pool.record.members if pool else ())
    )


def _texts(emitter: Emitter, dice: RandomStreams) -> list[str] | None:
    if emitter.text == "NUMBER":
        low, high = sorted((emitter.number_min, emitter.number_max))
        return list(map(str, (low + dice.below("text", high - low + 1)).tolist()))
    if emitter.text == "LINES":
        if not (lines := _entries(emitter.lines, ";")):
            message = 'The text of "{}" has no lines to choose from. Give some, as in "Pow; Bam".'
            raise PoolError(message, emitter.pool)
        return [lines[number] for number in dice.below("text", len(lines)).tolist()]
    return None
