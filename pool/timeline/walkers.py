"""The options that make lives walk, applied to lives as they are recorded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
from bpy.types import Action
from numpy.typing import NDArray

from .. import validate
from ..blender import context, transform
from ..copies import plans, strides
from ..errors import PoolError
from ..geometry import rotations, runs
from ..geometry.rotations import product, rotated
from ..geometry.rows import Floats, Ints
from ..lifecycle import batch
from ..lifecycle.options import parse_action
from ..prefab.clips import ClipKey, Mode
from ..storage import index
from ..storage.cues import NO_PHASE, Cues
from ..storage.entries import PoolState
from ..storage.lives import Lives, joined
from . import grounding, motion, recording
from .grounding import GroundLike
from .walking import gaits, heading

MAX_GAITS = 32
_BLOCK_SAMPLES = 500_000


@dataclass(frozen=True)
class Walk:
    """The options of a walker, checked."""

    face: bool | None = None
    """None turns the lives that have gaits and no rotation."""
    gaits: tuple[ClipKey, ...] = ()
    ground: GroundLike | None = None
    tilt: float = 0

    @classmethod
    def parse(
        cls,
        face: object = None,
        gaits: object = None,
        ground: object = None,
        tilt: object = None,
        *,
        action: object = None,
    ) -> "Walk":
        """Check the options. `action` is the clip that the same lives were given, if any."""
        if gaits is not None and action is not None:
            raise PoolError("gaits came with action. Give one, and change to the other with play.")
        share = 0 if tilt is None else tilt
        if not isinstance(share, Real) or not 0 <= float(share) <= 1:
            raise validate.refusal("tilt", tilt, "Give a number from 0, upright, to 1.")
        if share and ground is None:
            raise PoolError("tilt needs a ground to lean on. Give ground, or leave tilt out.")
        return cls(
            None if face is None else validate.flag(face, "face"),
            () if gaits is None else _parse_gaits(gaits),
            None if ground is None else grounding.parse(ground),
            float(share),
        )

    def apply(
        self, lives: Lives, *, has_phase: bool = False, bearings: Floats | None = None
    ) -> Lives:
        """Return the lives on their ground, turned, tilted and with their gaits.

        :param has_phase: Whether their phases were given. Otherwise gaits start out of step.
        :param bearings: For each life, the angle from X at which it looks if it never moves.
        """
        if not len(lives) or not (self.face or self.gaits or self.ground):
            return lives
        with batch.opened():
            lives = self._placed_in_blocks(lives, bearings)
        if not self.gaits:
            return lives
        phase = lives.phase if has_phase else NO_PHASE
        own = Cues.of([self.gaits], np.arange(len(lives)), lives.frame, 0, phase, Mode.LOOP)
        return replace(lives, cues=Cues.joined([own, lives.cues]))

    def _placed_in_blocks(self, lives: Lives, bearings: Floats | None) -> Lives:
        """Place few at once, as working out a sample takes ten times the memory that it has."""
        sizes = np.bincount(runs.firsts_of(lives.sample_counts) // _BLOCK_SAMPLES)
        if len(sizes := sizes[sizes > 0]) == 1:
            return self._placed(lives, bearings)
        own = [None] * len(sizes) if bearings is None else np.split(bearings, sizes.cumsum()[:-1])
        blocks = map(self._placed, lives.split(sizes.tolist()), own)
        return replace(joined(list(blocks)), cues=lives.cues)

    def _placed(self, lives: Lives, bearings: Floats | None) -> Lives:
        fps = recording.fps_of(context.scene())
        faces = bool(self.gaits) if self.face is None else self.face
        # A straight flight keeps its one sample, unless the ground bends it.
        bends = lives.gravity.any(axis=1) | ((lives.sampled > 0) | bool(self.ground))
        if faces or self.ground:
            lives = flown(lives, bends & (lives.velocity.any(1) | lives.gravity.any(1)), fps)
        counts, location = lives.sample_counts, lives.location
        least = np.full(len(location), 1e-6, np.float32)
        for pool, rows in _by_pool(lives):
            default = plans.plan_of(pool).default_transform
            if np.isnan(location[rows, 0]).any():
                location = location.copy()
                location[rows] = motion.filled(location[rows], default["location"])
            if moving := [s.speed for s in strides.of_gaits(pool, self.gaits) if s.speed]:
                least[rows] = gaits.STOPS * min(moving) * sizes(pool, lives.scale[rows])
        normals = None
        if self.ground:
            location, normals = grounding.put(lives, location, self.ground)
            lives = replace(lives, location=location.astype(np.float32))
        if faces:
            velocity = heading.velocities(location, counts, fps)
            velocity += np.repeat(lives.velocity / fps, counts, axis=0)
            angles = heading.angles(velocity, counts, fps, least)
            if bearings is not None:
                angles = np.where(np.isnan(angles), np.repeat(bearings, counts), angles)
            if self.face is None:
                angles[~np.isnan(lives.rotation[:, 0])] = np.nan
            lives = turned(lives, angles)
        if normals is not None and self.tilt:
            turns = heading.tilted(_in_the_world(lives), normals, counts, fps, self.tilt)
            lives = _with_rotations(lives, turns)
        return lives


def _parse_gaits(given: object) -> tuple[ClipKey, ...]:
    listed = [given] if isinstance(given, str | Action) else given
    listed = listed.tolist() if isinstance(listed, np.ndarray) else listed
    if not isinstance(listed, Sequence) or not 0 < len(listed) <= MAX_GAITS or None in listed:
        fix = 'Give a list of up to {} clips, such as ["Idle", "Walk", "Run"].'
        raise validate.refusal("gaits", given, fix, MAX_GAITS)
    return tuple(dict.fromkeys(map(parse_action, listed)))


def turned(lives: Lives, angles: Floats) -> Lives:
    """Return lives turned about Z so that they look along an angle from X at each sample.

    A sample whose angle is NaN stays as it is.
    """
    if np.isnan(angles).all():
        return lives
    with batch.opened():
        turns = _in_the_world(lives)
        for pool, rows in _by_pool(lives):
            # A scale that mirrors a life can turn its nose round.
            noses = _nose(pool) * np.where(_factors(pool, lives.scale[rows]) < 0, -1, 1)
            turns[rows] = heading.turned(turns[rows], noses, angles[rows])
        found = _with_rotations(lives, turns)
    is_left = np.isnan(angles)
    found.rotation[is_left] = lives.rotation[is_left]
    return found


def sizes(pool: PoolState, scale: Floats) -> Floats:
    """Return how many times as long as a plain spawn a life of each scale is, nose to tail."""
    if np.isnan(scale).all():
        return np.ones(len(scale), np.float32)
    return np.maximum(rotations.lengths(_factors(pool, scale) * _nose(pool)), 1e-9)


def _factors(pool: PoolState, scale: Floats) -> Floats:
    """Return each scale as factors on that of a plain spawn."""
    default = np.array(plans.plan_of(pool).default_transform["scale"])
    return np.asarray(motion.filled(scale, default) / np.where(default, default, 1))


def _nose(pool: PoolState) -> Floats:
    """Return where the model looks, in the axes of its root."""
    default = plans.plan_of(pool).default_transform
    plain = transform.delta_rotation(default) @ transform.rotation_of(default)
    angle = strides.forward_angle(pool)
    return rotated(np.array(plain.inverted()), np.array([np.cos(angle), np.sin(angle), 0]))


def _by_pool(lives: Lives) -> Iterator[tuple[PoolState, Ints | slice]]:
    """Yield each pool with the rows of its samples."""
    used = np.flatnonzero(np.bincount(lives.style)).tolist()
    keys = list(dict.fromkeys(lives.styles[style].pool for style in used))
    for key in keys:
        is_own = np.array([style.pool == key for style in lives.styles])[lives.style]
        rows = np.flatnonzero(np.repeat(is_own, lives.sample_counts)) if keys[1:] else slice(None)
        yield index.current().require(key), rows


def _in_the_world(lives: Lives) -> Floats:
    """Return the quaternion of each sample, with the delta rotation of its prefab."""
    turns = np.empty((len(lives.rotation), 4))
    for pool, rows in _by_pool(lives):
        default = plans.plan_of(pool).default_transform
        turns[rows] = motion.quaternions(lives.rotation[rows], default)
        if (delta := transform.delta_rotation(default)).angle:
            turns[rows] = product(np.array(delta), turns[rows])
    return turns


def _with_rotations(lives: Lives, turns: Floats) -> Lives:
    rotation = turns.astype(np.float32)
    for pool, rows in _by_pool(lives):
        if (delta := transform.delta_rotation(plans.plan_of(pool).default_transform)).angle:
            rotation[rows] = product(np.array(delta.inverted()), turns[rows])
    return replace(lives, rotation=rotation)


def flown(lives: Lives, which: NDArray[np.bool_], fps: float) -> Lives:
    """Return lives of which those have a sample for each frame, in place of a velocity."""
    if not which.any():
        return lives
    sampled = lives.sampled | which
    counts = 1 + lives.frames.astype(np.int64) * sampled
    recording.require_few(len(lives), int(counts.sum()))
    owner, ages = np.repeat(np.arange(len(lives)), counts), runs.positions(counts)
    rows = runs.firsts_of(lives.sample_counts)[owner] + ages * lives.sampled[owner]
    location = lives.location.copy()
    for pool, own in _by_pool(lives):
        location[own] = motion.filled(
            location[own], plans.plan_of(pool).default_transform["location"]
        )
    seconds = np.minimum(ages, lives.frames[owner] - 0.5) / fps * which[owner]
    location = location[rows] + motion.travel(lives.velocity[owner], lives.gravity[owner], seconds)
    return replace(
        lives,
        sampled=sampled,
        velocity=lives.velocity * ~which[:, None],
        gravity=lives.gravity * ~which[:, None],
        location=location.astype(np.float32),
        rotation=lives.rotation[rows],
        scale=lives.scale[rows],
    )
