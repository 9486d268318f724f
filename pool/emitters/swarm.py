"""Where shots are on each frame. All move together, a frame at a time."""

from enum import IntEnum

import numpy as np

from ..geometry import rotations
from ..geometry.colliders import Collider
from ..geometry.rotations import dot, lengths, product, rotated
from ..geometry.rows import Floats, Ints
from ..geometry.surfaces import NOTHING
from ..timeline import recording
from . import collision
from .collision import Hits
from .firing import Muzzles
from .herd import Herd
from .pacing import Pacer
from .scene_inputs import Scenery
from .settings import LEAST_DRAG, Emitter
from .variation import Shots

# After so many hits in one frame, a shot waits at the last for the next frame.
_HITS_IN_A_FRAME = 6
# In radians a second.
_TOPPLING = 12


class State(IntEnum):
    FLYING = 0
    ON_PATH = 1
    RESTING = 2
    STUCK = 3
    DEAD = 4


class Swarm:
    """The shots at one moment, with a row for each."""

    def __init__(self, emitter: Emitter, shots: Shots, scenery: Scenery) -> None:
        count = len(shots.frames)
        self.state = np.full(count, State.ON_PATH if emitter.path else State.FLYING, np.int8)
        self.location = shots.origins.location.copy()
        self.hits: list[Muzzles] = []
        """One for each blow. Sliding makes none."""
        self.bearings = np.full(count, np.nan)
        """The angle from X at which its path runs where each starts."""
        self._emitter, self._shots, self._scenery = emitter, shots, scenery
        self._fps = recording.fps_of(scenery.scene)
        self._gravity = np.multiply(recording.gravity_of(scenery.scene), emitter.gravity)
        self._velocity, self._rotation = shots.velocity.copy(), shots.rotation.copy()
        self._spin, self._angle = shots.spin.copy(), np.zeros(count)
        self._radius = emitter.radius * abs(shots.size)
        # What each last touched.
        self._collider, self._triangle = np.full((2, count), NOTHING)
        # The normal of what each slides or rests on, until it lies flat on that.
        self._ground = np.zeros((count, 3))
        self._pacer = (Herd if emitter.is_herd else Pacer)(emitter, shots, scenery)
        upright = rotations.none(count) if emitter.path else shots.rotation
        self._from_z = rotations.from_z(upright, rotations.axis(emitter.axis))

    def rotations(self, rows: Ints) -> Floats:
        if not self._emitter.spin:
            return self._rotation[rows]
        spun = rotations.about(self._shots.spin_axis[rows], self._angle[rows])
        return product(self._rotation[rows], spun)

    def step(self, frame: int, rows: Ints) -> None:
        """Bring those shots from the frame before, or from their origins, to `frame`."""
        origins = self._shots.origins
        colliders = self._scenery.colliders_on(frame) if self._emitter.collision != "NONE" else []
        for number, collider in enumerate(colliders):
            self._disturb(number, collider, rows)
        living, rows = rows, rows[self.state[rows] <= State.ON_PATH]
        self._ground[rows] = 0
        left = np.where(origins.frame[rows] == frame, origins.lead[rows], 1)
        self._angle[rows] += self._spin[rows] * left / self._fps
        pull = np.tile(self._gravity, (len(rows), 1))
        arrived = rows[:0]
        if self._emitter.path:
            is_guided = self.state[rows] == State.ON_PATH
            pull[is_guided] = 0
            arrived = self._steer(frame, rows[is_guided], left[is_guided])
        self._move(frame, rows, left, pull, colliders)
        self.state[arrived[self.state[arrived] == State.ON_PATH]] = State.DEAD
        if self._emitter.align:
            rows = rows[self.state[rows] == State.FLYING]
            self._head(rows, self._velocity[rows])
        if len(self._shots.flat_axes):
            self._topple(living[self._ground[living].any(axis=1)])

    def _topple(self, rows: Ints) -> None:
        """Let shots fall over onto the nearest of their broad sides."""
        ground = self._ground[rows]
        axes = rotated(self.rotations(rows)[:, None], self._shots.flat_axes[rows])
        upness = dot(axes, ground[:, None])
        nearest = np.arange(len(rows)), abs(upness).argmax(axis=1)
        ups, most = axes[nearest] * np.copysign(1, upness[nearest])[:, None], _TOPPLING / self._fps
        turns, angles = rotations.towards(ups, ground, most)
        self._rotation[rows] = product(turns, self._rotation[rows])
        self._ground[rows[angles <= most]] = 0

    def _disturb(self, number: int, collider: Collider, rows: Ints) -> None:
        """Let a collider take along what sticks to it, and wake what rests near it."""
        if collider.now and not collider.moved:
            return
        held = rows[(self.state[rows] >= State.RESTING) & (self._collider[rows] == number)]
        if collider.now is None:
            self.state[held], self._velocity[held] = State.FLYING, 0
        elif self._emitter.collision == "STICK":
            self.location[held], turns = collider.carry(self.location[held], self._triangle[held])
            self._rotation[held] = product(turns, self._rotation[held])
        else:
            rows = rows[self.state[rows] == State.RESTING]
            near = collider.reaching(self.location[rows], self.location[rows], self._radius[rows])
            self.state[held] = self.state[rows[near]] = State.FLYING

    def _steer(self, frame: int, rows: Ints, left: Floats) -> Ints:
        """Give shots the velocity that keeps them on the path. Return those that reach its end."""
        pacer, new = self._pacer, rows[self._shots.origins.frame[rows] == frame]
        pacer.begin(frame, rows, new)
        if len(new):
            self.location[new], turns = self._on_path(new)
            x, y, _z = rotated(turns, rotations.axis("Z")).T
            self.bearings[new] = np.arctan2(y, x)
        pacer.advance(frame, rows, left)
        places, turns = self._on_path(rows)
        seconds = np.maximum(left, 1e-9)[:, None] / self._fps
        self._velocity[rows] = (places - self.location[rows]) / seconds
        if self._emitter.align:
            if self._emitter.ground:
                turns = rotations.standing(rotated(turns, rotations.axis("Z")) * (1, 1, 0))
            swerves = rotations.about(rotations.AXES["Y"], pacer.swerve[rows])
            self._rotation[rows] = product(product(turns, swerves), self._from_z[rows])
        return pacer.are_past(rows)

    def _on_path(self, rows: Ints) -> tuple[Floats, Floats]:
        places, turns = self._pacer.places(rows)
        # Whole paths are put on the ground afterwards, but a hit needs the height at once.
        if self._emitter.collision != "NONE" and (ground := self._scenery.ground(self._emitter)):
            places[:, 2] = ground.follow(places, np.ones(len(rows), np.intp))[0]
        return places, turns

    def _head(self, rows: Ints, directions: Floats) -> None:
        """Turn noses that way. One that does not move stays as it is."""
        moves = lengths(directions) > 1e-6
        rows, standing = rows[moves], rotations.standing(directions[moves])
        self._rotation[rows] = product(standing, self._from_z[rows])

    def _fly(self, rows: Ints, pull: Floats, frames: Floats) -> tuple[Floats, Floats]:
        """The exact way and the velocity after so long, under a steady pull and drag."""
        velocity, seconds = self._velocity[rows], frames[:, None] / self._fps
        if self._emitter.drag < LEAST_DRAG or self._emitter.path:
            after = velocity + pull * seconds
            return (velocity + after) * (seconds / 2), after
        drag = self._emitter.drag
        excess, lost = velocity - pull / drag, -np.expm1(-drag * seconds)
        return (pull * seconds + excess * lost) / drag, velocity - excess * lost

    def _move(
        self, frame: int, rows: Ints, left: Floats, pull: Floats, colliders: list[Collider]
    ) -> None:
        """`left` is the share of the frame that each still has to go."""
        starts, last = self.location[rows], None
        for _round in range(_HITS_IN_A_FRAME):
            ways, velocities = self._fly(rows, pull, left)
            ends = starts + ways
            hits = collision.first_hits(colliders, starts, ends, left, self._radius[rows], last)
            hit = np.flatnonzero(hits.collider != NOTHING)
            hits, flown = hits.chosen(hit), left[hit] * hits.share[hit]
            ends[hit], velocities[hit] = hits.center, self._fly(rows[hit], pull[hit], flown)[1]
            self.location[rows], self._velocity[rows] = ends, velocities
            if not len(hit):
                break
            rows, left = rows[hit], left[hit] - flown
            self._note(frame, rows, hits)
            if self._emitter.collision != "BOUNCE":
                self._stop(rows)
                break
            pull, goes_on = self._bounce(rows, hits, left)
            rows, left, pull = rows[goes_on], left[goes_on], pull[goes_on]
            last = hits.chosen(goes_on)
            starts = last.center - last.shift * left[:, None]

    def _note(self, frame: int, rows: Ints, hits: Hits) -> None:
        approach = -dot(self._velocity[rows] - hits.shift * self._fps, hits.normal)
        is_blow = approach > 2 * lengths(self._gravity) / self._fps + 1e-3
        blows = np.flatnonzero(is_blow | (self._collider[rows] == NOTHING))
        normals, shots = hits.normal[blows], rows[blows]
        places = hits.center[blows] - normals * self._radius[shots, None]
        self.hits.append(
            Muzzles.at(shots, np.full(len(blows), frame), places, rotations.standing(normals))
        )
        self._collider[rows], self._triangle[rows] = hits.collider, hits.triangle

    def _stop(self, rows: Ints) -> None:
        if self._emitter.align:
            self._head(rows, self._velocity[rows])
        self.state[rows] = State.STUCK if self._emitter.collision == "STICK" else State.DEAD
        self._spin[rows] = 0

    def _bounce(self, rows: Ints, hits: Hits, left: Floats) -> tuple[Floats, Ints]:
        """Return the pull on each for the rest of the frame, and those that do not come to rest."""
        emitter, normals, surface = self._emitter, hits.normal, hits.shift * self._fps
        velocity, seconds = self._velocity[rows] - surface, np.maximum(left, 1e-9) / self._fps
        weight = np.maximum(-normals @ self._gravity, 0)
        # A hop of under two frames is a slide, or shots would never come to rest.
        slides = -dot(velocity, normals) * emitter.bounce < weight / self._fps
        velocity = collision.rebound(velocity, normals, emitter.bounce * ~slides, emitter.friction)
        downhill = self._gravity + normals * weight[:, None]
        slid = collision.slowed(
            velocity + downhill * seconds[:, None], emitter.friction * weight * seconds
        )
        pull = np.where(slides[:, None], (slid - velocity) / seconds[:, None], self._gravity)
        holds = lengths(downhill) <= emitter.friction * weight + 1e-6
        stops = slides & holds & (lengths(velocity) < 1e-6)
        self._velocity[rows] = velocity + surface
        self._ground[rows[slides]] = normals[slides]
        self._spin[rows] *= ~stops / (1 + emitter.friction)
        rests = stops & ~hits.shift.any(axis=1)
        self.state[rows] = np.where(rests, State.RESTING, State.FLYING)
        return pull, np.flatnonzero(~rests)
