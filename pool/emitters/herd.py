"""Shots on a path that keep their distance: they overtake, queue, go round colliders and stop.

Each is known by how far along and beside the path it is. Distances are measured in the world.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import PoolError
from ..geometry import neighbors, rotations
from ..geometry.rotations import dot, lengths, rotated
from ..geometry.rows import Floats, Ints
from . import parking
from .obstacles import Obstacles
from .pacing import BRAKING_SECONDS, Pacer
from .scene_inputs import Scenery
from .settings import Emitter
from .variation import Shots

# In spacings: how far a shot sees others, and at what distance it passes them.
_SIGHT, _BERTH = 2.5, 1.1
# In seconds: how far it looks ahead, how soon it takes up a new course, and returns to its lane.
_FORESIGHT, _REACTION, _RETURN = 1.5, 0.25, 4
# The largest share of its speed with which it goes aside, but to find a place to stop.
_SWERVE = 0.6
# The most that others push it aside for each unit forward.
_ASKEW = 0.8
# The share of its own top speed by which they can hurry it.
_SHOVE = 0.2
_DARTS, _SHUFFLES = 30, 200

Pairs = tuple[Ints, Ints]


class _Axes(NamedTuple):
    """Where some shots are in the world, and how their two coordinates lie there."""

    place: Floats
    ahead: Floats
    right: Floats
    stretch: Floats
    """The units in the world for one along the path, which is more outside a bend."""

    def turned(self, share: Floats) -> Floats:
        """Return the directions of which that share is to the right."""
        return np.asarray(self.ahead * np.sqrt(1 - share**2)[:, None] + self.right * share[:, None])


class Herd(Pacer):
    def __init__(self, emitter: Emitter, shots: Shots, scenery: Scenery) -> None:
        super().__init__(emitter, shots, scenery)
        spacing, count = emitter.spacing, len(shots.frames)
        # Even a single file has room to overtake.
        self._half_width = max(emitter.path_width / 2, _BERTH * spacing)
        self._lane = self.offset.copy()
        # All speeds are in units a frame.
        self._wanted = abs(shots.speed) / self._fps
        self._speed, self._share = self._wanted.copy(), np.zeros(count)
        """The share of its speed with which each goes to the right."""
        in_sight = self._wanted / (2 * (_SIGHT - 1) * spacing)
        self._braking = self._wanted * np.maximum(1 / (BRAKING_SECONDS * self._fps), in_sight)
        self._has_stopped = np.zeros(count, bool)
        self._stretch, self._stretched_at = np.ones(count), np.full(count, np.nan)
        self._asked: object = None
        self._answer: tuple[Floats, Floats] = np.zeros((0, 3)), np.zeros((0, 4))
        self._obstacles: list[Obstacles] = []
        self._random = np.random.default_rng(emitter.seed)

    def begin(self, frame: int, rows: Ints, new: Ints) -> None:
        super().begin(frame, rows, new)
        self._look_for_obstacles(frame)
        if len(new):
            self._make_room(frame, np.setdiff1d(rows, new, assume_unique=True), new)

    def advance(self, frame: int, rows: Ints, left: Floats) -> None:
        if not len(rows):
            return
        axes = self._axes(rows)
        near = neighbors.pairs(axes.place, _SIGHT * self._emitter.spacing)
        if self._emitter.ground:
            axes.place[:, 2] = 0
        aside = self._ask(Obstacles.aside, rows, self.travelled[rows], self.offset[rows])
        to_park = self._parking(rows)
        self._steer(rows, self._dodges(rows, axes, near), aside, to_park)
        self._set_speed(frame, rows, axes, near, to_park)
        share, speed = self._share[rows], self._speed[rows]
        shift = axes.turned(share) * (speed * left)[:, None]
        # One that must go round a collider has the right of way, or a narrow place would clog.
        gives = np.where(aside, 0.1, 1) * ~self._has_stopped[rows]
        for _round in range(3):
            shift += neighbors.apart(axes.place + shift, near, self._emitter.spacing, gives)
        fastest = (speed + _SHOVE * self._wanted[rows]) * left
        shift *= np.minimum(fastest / np.maximum(lengths(shift), 1e-30), 1)[:, None]
        # Nobody is pushed backwards or straight aside, which would turn a walker that way.
        along = np.maximum(dot(shift, axes.ahead), 0)
        most = np.maximum(_ASKEW * along, abs(share) * speed * ~np.isnan(to_park))
        across = np.clip(dot(shift, axes.right), -most, most)
        widest = np.where(aside, np.inf, np.maximum(abs(self.offset[rows]), self._half_width))
        self._move(rows, along / axes.stretch, across, widest)
        moves = np.flatnonzero(speed > 0)
        self.swerve[rows[moves]] = -np.arcsin(share[moves]) * np.copysign(1, self._emitter.speed)

    def places(self, rows: Ints) -> tuple[Floats, Floats]:
        """Return them as any pacer does, but only once for the end of a frame and the next."""
        if not len(rows):
            return super().places(rows)
        state = np.concatenate([rows, self.travelled[rows], self.offset[rows]])
        asked = self._lines, state.tobytes()
        if asked != self._asked:
            self._asked, self._answer = asked, super().places(rows)
        return self._answer[0].copy(), self._answer[1]

    def _axes(self, rows: Ints) -> _Axes:
        place, turns = self.places(rows)
        ahead = rotated(turns, rotations.axis("Z"))
        right = rotated(turns, rotations.axis("X" if self._emitter.speed < 0 else "NEG_X"))
        if self._emitter.ground:
            ahead, right = (rotations.normalized(axis * (1, 1, 0)) for axis in (ahead, right))
        step = self._emitter.spacing / 2
        stale = np.flatnonzero(~(abs(self.travelled[rows] - self._stretched_at[rows]) < step))
        # Ahead of it, for as far as it goes until it is measured again.
        own = rows[stale]
        travelled = self._stretched_at[own] = self.travelled[own]
        steps = np.where(travelled + step > self._ends(own), -step, step)
        ways = self._at(own, travelled + steps, self.offset[own])[0] - place[stale]
        self._stretch[own] = np.clip(dot(ways, ahead[stale]) / steps, 0.25, 4)
        return _Axes(place, ahead, right, self._stretch[rows])

    def _dodges(self, rows: Ints, axes: _Axes, near: Pairs) -> Floats:
        """Return the drift that takes each past where it would soon be nearest to another."""
        (first, second), berth = near, _BERTH * self._emitter.spacing
        # At the speed that it wants, so that one that is held up goes on trying to pass.
        wanted = self._wanted[rows] * ~self._has_stopped[rows]
        velocity = (
            axes.ahead * wanted[:, None] + axes.right * (self._share * self._speed)[rows, None]
        )
        ways, closing = axes.place[second] - axes.place[first], velocity[first] - velocity[second]
        frames = np.clip(
            dot(ways, closing) / (dot(closing, closing) + 1e-12), 0, _FORESIGHT * self._fps
        )
        misses = ways - closing * frames[:, None]
        urge = np.maximum(berth - lengths(misses), 0) / np.maximum(frames, _REACTION * self._fps)
        away = (
            neighbors.summed(own, np.copysign(urge, sign * dot(ways, axes.right[own])), len(rows))
            for own, sign in ((first, -1), (second, 1))
        )
        return np.asarray(sum(away))

    def _steer(self, rows: Ints, dodges: Floats, aside: Floats, to_park: Floats) -> None:
        """Turn each towards its lane, or past others, a collider, or those that have stopped."""
        offset = self.offset[rows]
        speed = np.maximum(self._speed[rows], self._wanted[rows] / 4) + 1e-30
        homing = (self._lane[rows] - offset) / (_RETURN * self._fps) / speed
        wanted = dodges / speed + np.clip(homing, -_SWERVE / 3, _SWERVE / 3)
        wanted = np.where(np.isnan(to_park), np.clip(wanted, -_SWERVE, _SWERVE), np.sin(to_park))
        beside = offset + np.copysign(self._emitter.spacing / 2, wanted)
        wanted[self._ask(Obstacles.aside, rows, self.travelled[rows], beside) != 0] = 0
        wanted = np.where(aside, np.copysign(_SWERVE, aside), wanted)
        self._share[rows] += (wanted - self._share[rows]) * min(1 / (_REACTION * self._fps), 1)

    def _parking(self, rows: Ints) -> Floats:
        """Return the angle to a better place to stop for each that has one, or else NaN."""
        found, has_stopped = np.full(len(rows), np.nan), self._has_stopped[rows]
        if has_stopped.any():
            moving, stopped = (
                parking.Places(self._line[own], self.travelled[own], self.offset[own])
                for own in (rows[~has_stopped], rows[has_stopped])
            )
            ends = np.array([line.length for line in self._lines])
            sizes = self._half_width, self._emitter.spacing
            found[~has_stopped] = parking.angles(moving, stopped, ends, *sizes)
            seeks = rows[~np.isnan(found)]
            self._lane[seeks] = self.offset[seeks]
        return found

    def _set_speed(self, frame: int, rows: Ints, axes: _Axes, near: Pairs, to_park: Floats) -> None:
        """Go no faster than lets each brake in time for one ahead, a wall, or the end."""
        spacing, speed, braking = self._emitter.spacing, self._speed[rows], self._braking[rows]
        seeks = ~np.isnan(to_park)
        course = axes.turned(self._share[rows] * seeks)
        own, other = np.concatenate(near), np.concatenate(near[::-1])
        ways = axes.place[other] - axes.place[own]
        along = dot(ways, course[own])
        beside = dot(ways, ways) - along**2
        # One that only grazes another slips past it, unless it has come to stop there.
        has_stopped = self._has_stopped[rows[other]]
        reach = spacing**2 * np.where(has_stopped & ~seeks[own], 0.9, 0.6)
        ahead = np.flatnonzero((along > 0) & (beside < reach))
        own, other, has_stopped = own[ahead], other[ahead], has_stopped[ahead]
        gaps = np.maximum(along[ahead] - np.sqrt(spacing**2 - beside[ahead]), 0)
        final = np.full(len(rows), np.inf)
        if self._emitter.at_end == "STOP":
            final = np.maximum(self._ends(rows) - self.travelled[rows], 0) * axes.stretch
            np.minimum.at(final, own[has_stopped], gaps[has_stopped])
        room = final.copy()
        if self._obstacles:
            room = np.minimum(room, self._ask(Obstacles.room, rows, self.travelled[rows]))
        limit = np.minimum(np.sqrt(2 * np.maximum(braking, 1e-30) * room), room)
        theirs = np.maximum(dot(course[other], course[own]), 0) * speed[other]
        np.minimum.at(limit, own, np.sqrt(theirs**2 + 2 * braking[own] * gaps))
        limit = np.minimum(limit, self._wanted[rows])
        if self._obstacles:
            # One that others keep from going round a collider slows down, and edges along it.
            way = self._ask(Obstacles.clear_way, rows, self.travelled[rows], self.offset[rows])
            limit = np.minimum(limit, np.sqrt((limit / 4) ** 2 + 2 * (braking + 1e-30) * way))
        is_new = self._shots.origins.frame[rows] == frame
        speed = np.where(is_new, limit, np.clip(limit, speed - 3 * braking, speed + braking))
        is_turning = abs(np.sin(to_park) - self._share[rows]) > 0.05
        self._has_stopped[rows] |= (final <= 0.01 * spacing) & (speed <= 2 * braking) & ~is_turning
        self._speed[rows] = speed * ~self._has_stopped[rows]

    def _move(self, rows: Ints, along: Floats, across: Floats, widest: Floats | float) -> None:
        """Move shots that far, or as much of it as does not take them into a collider."""
        before, beside = self.travelled[rows], self.offset[rows]
        travelled, offset = before + along, np.clip(beside + across, -widest, widest)
        if self._emitter.at_end == "STOP":
            travelled = np.minimum(travelled, self._ends(rows))
        if self._obstacles:
            was_free = self._ask(Obstacles.are_blocked, rows, before, beside) == 0
            # Nor towards one, where it would have to stop dead.
            is_held = self._ask(Obstacles.aside, rows, before, offset) * (offset - beside) < 0
            is_held |= was_free & (self._ask(Obstacles.are_blocked, rows, before, offset) > 0)
            offset[is_held] = beside[is_held]
            is_held = was_free & (self._ask(Obstacles.are_blocked, rows, travelled, offset) > 0)
            travelled[is_held] = before[is_held]
        self.travelled[rows], self.offset[rows] = travelled, offset

    def _look_for_obstacles(self, frame: int) -> None:
        if not (colliders := self._scenery.colliders_on(frame)):
            return
        emitter = self._emitter
        if is_new := [field.line for field in self._obstacles] != self._lines:
            sizes = self._half_width, max(emitter.spacing / 2, emitter.radius)
            self._obstacles = [Obstacles(line, *sizes, emitter.speed < 0) for line in self._lines]
        if is_new or any(c.moved or not (c.before and c.now) for c in colliders):
            for field in self._obstacles:
                field.read(colliders, self._scenery.ground(emitter))

    def _ask(self, question: Callable[..., NDArray[np.generic]], rows: Ints, *at: Floats) -> Floats:
        """Return for each shot the answer of its spline's obstacles, or 0 if there are none."""
        found = np.zeros(len(rows))
        for number, field in enumerate(self._obstacles):
            own = self._line[rows] == number
            found[own] = question(field, *(column[own] for column in at))
        return found

    def _make_room(self, frame: int, old: Ints, new: Ints) -> None:
        """Draw other starts for the new shots that are too near to another, or to a collider."""
        emitter, placed, waiting = self._emitter, old, new
        taken, half = self._level(self.places(old)[0]), emitter.path_width / 2
        for attempt in range(1, _DARTS + 1):
            aside = self._ask(
                Obstacles.aside, waiting, self.travelled[waiting], self.offset[waiting]
            )
            free = waiting[aside == 0]
            places = np.vstack([taken, self._level(self.places(free)[0])])
            stays = neighbors.spaced(places, emitter.spacing, len(taken))
            taken, placed = places[stays], np.append(placed, free)[stays]
            if not len(waiting := np.setdiff1d(waiting, placed)):
                break
            stretch = np.array([line.length for line in self._lines])[self._line[waiting]]
            if emitter.emit_from != "PATH":
                # As near to the start of the path as there is room.
                stretch = np.minimum(stretch, emitter.spacing * (1.4**attempt - 1.4))
            self.travelled[waiting] = self._random.random(len(waiting)) * stretch
            self.offset[waiting] = self._random.uniform(-half, half, len(waiting))
        else:
            self._shuffle(frame, old, new)
        self._lane[new] = self.offset[new]

    def _shuffle(self, frame: int, old: Ints, new: Ints) -> None:
        """Push the new shots apart, which packs them more densely than chance does."""
        rows, spacing = np.append(old, new), self._emitter.spacing
        lengths_ = np.array([line.length for line in self._lines])
        width = self._emitter.path_width + spacing
        fits = len(rows) * spacing**2 <= 1.16 * width * (lengths_ + spacing).sum()
        gives = np.repeat([0.0, 1], [len(old), len(new)])
        for _round in range(_SHUFFLES * fits):
            axes = self._axes(rows)
            places = self._level(axes.place)
            first, second = near = neighbors.pairs(places, 1.05 * spacing)
            is_close = lengths(places[first] - places[second]) < spacing
            aside = (
                self._ask(Obstacles.aside, rows, self.travelled[rows], self.offset[rows]) * gives
            )
            if not (is_close * (gives[first] + gives[second])).any() and not aside.any():
                return
            shift = neighbors.apart(places, near, 1.05 * spacing, gives)
            travelled = self.travelled[rows] + dot(shift, axes.ahead) / axes.stretch
            self.travelled[rows] = np.clip(travelled, 0, self._ends(rows))
            half = np.maximum(self._emitter.path_width / 2, abs(self.offset[rows]))
            self.offset[rows] = np.clip(self.offset[rows] + dot(shift, axes.right), -half, half)
            self.offset[rows] += aside
        raise PoolError(
            'The path of "{}" has no room for {} shots that are {} apart, on frame {}. '
            "Make it wider or longer, or lower the count or Spacing.",
            *(self._scenery.obj.name, f"{len(rows):,}", f"{spacing:g}", frame),
        )

    def _level(self, places: Floats) -> Floats:
        """Return places without their heights, if the ground will give them others."""
        return places * (1, 1, 0) if self._emitter.ground else places
