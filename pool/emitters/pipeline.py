"""The stages of an emitter in their order, and the lives that they give."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..blender import transform
from ..copies import measuring, plans, strides
from ..errors import PoolError
from ..geometry import rotations, runs
from ..geometry.rows import Floats, Ints
from ..lifecycle import batch
from ..storage import index, lives
from ..storage.lives import Lives
from ..timeline import motion, posing, recording
from ..timeline.baking import Progress
from ..timeline.walkers import Walk
from . import aiming, firing, flights, looks, sources, variation
from .flights import Flights
from .looks import Group
from .scene_inputs import Scenery
from .settings import Emitter, Event
from .streams import RandomStreams
from .variation import Shots

# Working out a path takes about 600 bytes beside its placements.
MAX_PATHS = 2_000_000


class Result(NamedTuple):
    lives: Lives
    shots: int
    missed: int
    """How many of the shots cannot reach the target."""


class _Piece(NamedTuple):
    lives: Lives
    rows: Ints
    """For each life, its row among the shots that flew together."""


def of(emitter: Emitter, scenery: Scenery, progress: Progress) -> Result:
    """Return the lives of an emitter's shots, each followed by those of its events."""
    for key in emitter.keys:
        index.current().require(key)
    when = firing.times(emitter, scenery)
    # How often the shots hit is known only after their flight.
    causes = {"START": len(when.frame), "END": len(when.frame), "HIT": 0}
    _require_few(emitter, len(when.frame), causes)
    dice = RandomStreams(emitter.seed, len(when.frame))
    hues = dice.roll("color")
    groups = looks.groups(emitter, dice, hues)
    shots, missed = launched(emitter, scenery, when)
    pieces, flown = _fly(emitter, groups, shots, scenery, progress)
    seen, samples = (sum(len(getattr(p.lives, n)) for p in pieces) for n in ("frame", "location"))
    _require_few(emitter, seen, causes | {"HIT": len(flown.hits)}, samples)
    for event in emitter.all_events:
        pieces += _set_off(emitter, event, flown, shots.size, hues, scenery)
    recording.require_few(
        sum(len(piece.lives) for piece in pieces), sum(len(p.lives.location) for p in pieces)
    )
    found = pieces[0].lives
    if pieces[1:]:
        # By shot, so that more shots leave the numbers of the first alone.
        order = np.argsort(np.concatenate([piece.rows for piece in pieces]), kind="stable")
        found = lives.joined([piece.lives for piece in pieces]).chosen(order)
    return Result(found, dice.count, missed)


def launched(emitter: Emitter, scenery: Scenery, when: firing.Times) -> tuple[Shots, int]:
    """Return shots as they leave at those times, and how many cannot reach the target."""
    dice, missed = RandomStreams(emitter.seed, len(when.frame)), 0
    origins = firing.origins(emitter, scenery, when)
    if emitter.has_source:
        origins = sources.placed(emitter, scenery, origins, dice)
    if emitter.aims:
        origins, missed = aiming.aimed(emitter, scenery, variation.shots(emitter, origins, dice))
    return variation.shots(emitter, origins, dice), missed


def _require_few(
    emitter: Emitter, shots: int, causes: dict[str, int], samples: int | None = None
) -> None:
    """Refuse shots that would pass the limits of a take with all their events.

    :param samples: Those of the shots, once they have flown.
    """
    spawned = [(emitter.for_event(e), causes[e.on] * e.count) for e in emitter.all_events]
    samples = flights.samples_of(emitter, shots) if samples is None else samples
    recording.require_few(
        shots + sum(count for _own, count in spawned),
        samples + sum(flights.samples_of(own, count) for own, count in spawned),
    )
    for own, count in [(emitter, shots), *spawned]:
        if count > MAX_PATHS and flights.samples_of(own, count) > count:
            raise PoolError(
                "That is {} shots with drag, spin, a path or collisions, above the limit of {}. "
                "Split them among several emitters.",
                *(f"{count:,}", f"{MAX_PATHS:,}"),
            )


def _set_off(
    emitter: Emitter, event: Event, flown: Flights, sizes: Floats, hues: Floats, scenery: Scenery
) -> list[_Piece]:
    """Return the lives of an event, with the rows of the shots that cause them."""
    causes = {"START": flown.starts, "HIT": flown.hits, "END": flown.ends}[event.on]
    # By shot, so that more shots leave the random numbers of the first alone.
    origins = causes.chosen(np.repeat(np.argsort(causes.shot, kind="stable"), event.count))
    if not len(origins):
        return []
    own = emitter.for_event(event)
    dice = RandomStreams(emitter.seed, len(origins), event.stream)
    own_hues = dice.roll("color")
    if event.inherit_color and emitter.color_random:
        own, own_hues = replace(own, color_random=emitter.color_random), hues[origins.shot]
    if event.upright:
        origins = replace(origins, rotation=rotations.none(len(origins)))
    elif event.on == "START":
        own = replace(own, axis=emitter.axis)
    shots = variation.shots(own, origins, dice)
    if event.on == "END" and event.inherit_transform:
        turns = shots.rotation if event.upright else flown.headings[origins.shot]
        shots = replace(shots, size=shots.size * sizes[origins.shot], rotation=turns)
    pieces = _fly(own, looks.groups(own, dice, own_hues), shots, scenery, lambda _share: None)[0]
    return [piece._replace(rows=origins.shot[piece.rows]) for piece in pieces]


def _fly(
    emitter: Emitter, groups: list[Group], shots: Shots, scenery: Scenery, progress: Progress
) -> tuple[list[_Piece], Flights]:
    """Fly the shots of all pools together, and return the lives of each pool."""
    tilt = emitter.tilt if emitter.ground else 0
    walks = [Walk.parse(None, group.gaits, emitter.ground, tilt) for group in groups]
    for group, walk in zip(groups, walks, strict=True):
        # Before the flights, which take a while.
        strides.of_gaits(group.pool, walk.gaits)
    if emitter.gaits:
        posing.require_few(int(shots.frames.sum()))
    if emitter.topples:
        shots = replace(shots, flat_axes=_flat_axes(emitter, groups))
    flown = flights.fly(emitter, shots, scenery, progress)
    if emitter.ground:
        scenery.visit(emitter.frame_start)
    pieces = []
    for group, walk in zip(groups, walks, strict=True):
        found, rows = _recorded(group, shots, flown, scenery)
        bearings = None if flown.bearings is None else flown.bearings[rows]
        pieces.append(piece := _Piece(walk.apply(found, bearings=bearings), rows))
        if len(rows) and (emitter.ground or emitter.gaits):
            flown = _as_walked(flown, group, piece)
    return pieces, flown


def _recorded(group: Group, shots: Shots, flown: Flights, scenery: Scenery) -> _Piece:
    """Return the lives of those shots of a pool that are seen."""
    rows, default = group.rows, plans.plan_with_clocks(group.pool).default_transform
    is_sampled, is_all = flown.velocity is None, len(rows) == len(flown.frames)
    # A slice copies nothing.
    each = slice(None) if is_all else rows
    frames, counts = flown.frames[each], 1 + flown.frames * is_sampled
    own = slice(None) if is_all else runs.spans(runs.firsts_of(counts)[rows], counts[rows])
    samples: dict[str, ArrayLike] = {"location": flown.location[own]}
    # A walker stands upright and faces its way, however the emitter is turned.
    if not group.gaits:
        # As one matrix, which is many times as fast as the product of quaternions.
        turn = rotations.product(np.eye(4), np.array(transform.rotation_of(default)))
        samples["rotation"] = (flown.rotation[own] @ turn.astype("f4")).astype("f4", copy=False)
    if (shots.size != 1).any():
        scales = np.outer(shots.size[rows], default["scale"]).astype(np.float32)
        samples["scale"] = np.repeat(scales, counts[rows], axis=0)
    samples["sampled"] = is_sampled & (frames > 0)
    velocity = None if flown.velocity is None else flown.velocity[own]
    found = recording.record(
        scenery.scene,
        group.pool.key,
        len(rows),
        shots.origins.frame[each],
        np.maximum(frames, 1),
        samples,
        group.options | {"velocity": velocity, "gravity": flown.gravity},
    )
    seen = np.flatnonzero(frames)
    return _Piece(found if frames.all() else found.chosen(seen), rows[seen])


def _as_walked(flown: Flights, group: Group, piece: _Piece) -> Flights:
    """Return flights that have the heights and last headings of their lives, for the events."""
    (found, rows), starts, ends = piece, flown.starts, flown.ends
    default = plans.plan_with_clocks(group.pool).default_transform
    firsts = runs.firsts_of(found.sample_counts)
    lasts = firsts + found.sample_counts - 1
    first, last, headings = starts.location.copy(), ends.location.copy(), flown.headings.copy()
    first[rows, 2] = found.location[firsts, 2]
    last[rows, 2] = found.location[lasts, 2]
    plain = np.array(transform.rotation_of(default).inverted())
    headings[rows] = rotations.product(motion.quaternions(found.rotation[lasts], default), plain)
    starts, ends = replace(starts, location=first), replace(ends, location=last)
    return replace(flown, starts=starts, ends=ends, headings=headings)


def _flat_axes(emitter: Emitter, groups: list[Group]) -> Floats:
    found = np.empty((sum(len(group.rows) for group in groups), 3, 3))
    for group in groups:
        with batch.editing(group.pool, "bake"):
            corners = measuring.bounds(group.pool)
        extent = np.array(corners[1] - corners[0]) if corners else np.ones(3)
        found[group.rows] = variation.flat_axes(emitter, extent)
    return found
