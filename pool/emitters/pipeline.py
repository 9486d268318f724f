"""The stages of an emitter in their order, and the lives that they give."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..blender import transform
from ..copies import measuring, plans, strides
from ..geometry import rotations
from ..geometry.rows import Floats
from ..geometry.runs import firsts_of
from ..lifecycle import batch
from ..storage import index, lives
from ..storage.entries import PoolState
from ..storage.lives import Lives
from ..timeline import recording
from ..timeline.baking import Progress
from ..timeline.walkers import Walk
from . import firing, flights, variation
from .firing import Muzzles
from .flights import Flights
from .scene_inputs import Scenery
from .settings import Emitter, Event
from .variation import RandomStreams


def of(emitter: Emitter, scenery: Scenery, progress: Progress) -> Lives:
    for spawner in (emitter, *emitter.all_events):
        index.current().require(spawner.pool)
    when = firing.times(emitter, scenery)
    # How often the shots hit is known only after their flight.
    causes = {"START": len(when.frame), "END": len(when.frame), "HIT": 0}
    _require_few(emitter, len(when.frame), causes)
    origins = firing.origins(emitter, scenery, when)
    dice = RandomStreams(emitter.seed, len(origins))
    hues = dice.roll("color")
    fired, flown = _fire(emitter, origins, scenery, dice, hues, progress)
    pieces, shots = [fired], [origins.shot[flown.frames > 0]]
    _require_few(emitter, len(fired), causes | {"HIT": len(flown.hits)}, len(fired.location))
    for event in emitter.all_events:
        own, origins = spawns(emitter, event, flown)
        if len(origins):
            dice = RandomStreams(emitter.seed, len(origins), event.stream)
            own_hues = dice.roll("color")
            if event.inherit_color and emitter.color_random:
                own, own_hues = replace(own, color_random=emitter.color_random), hues[origins.shot]
            pieces.append(_fire(own, origins, scenery, dice, own_hues, lambda _share: None)[0])
            shots.append(origins.shot)
    recording.require_few(sum(map(len, pieces)), sum(len(piece.location) for piece in pieces))
    if len(pieces) == 1:
        return fired
    # Each shot is followed by its events, so that more shots leave the numbers of the first alone.
    return lives.joined(pieces).chosen(np.argsort(np.concatenate(shots), kind="stable"))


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


def _fire(
    emitter: Emitter,
    origins: firing.Muzzles,
    scenery: Scenery,
    dice: RandomStreams,
    hues: Floats,
    progress: Progress,
) -> tuple[Lives, Flights]:
    pool = index.current().require(emitter.pool)
    extent = _extent(pool) if emitter.topples else None
    plan = plans.plan_with_clocks(pool)
    known_clips = plans.clip_names(pool, plan)
    options = variation.looks(emitter, plan, known_clips, dice)
    gaits = variation.gaits(emitter, pool, known_clips)
    walk = Walk.parse(None, gaits, emitter.ground, emitter.tilt if emitter.ground else 0)
    # Before the flights, which take a while.
    strides.of_gaits(pool, walk.gaits)
    if emitter.color_random:
        options["color"] = variation.colors(plan, hues, emitter.color_random)
    shots = variation.shots(emitter, origins, dice, extent)
    flown = flights.fly(emitter, shots, scenery, progress)

    is_sampled, default = flown.velocity is None, plan.default_transform
    counts = 1 + flown.frames * is_sampled
    samples: dict[str, ArrayLike] = {"location": flown.location}
    # A walker stands upright and faces its way, however the emitter is turned.
    if not gaits:
        # As one matrix, which is many times as fast as the product of quaternions.
        turn = rotations.product(np.eye(4), np.array(transform.rotation_of(default)))
        samples["rotation"] = flown.rotation @ turn.astype("f4")
    if (shots.size != 1).any():
        samples["scale"] = np.repeat(np.outer(shots.size, default["scale"]), counts, axis=0)
    options |= {"velocity": flown.velocity, "gravity": flown.gravity}
    is_seen = flown.frames > 0
    samples["sampled"] = is_sampled & is_seen
    frames = np.maximum(flown.frames, 1)
    found = recording.record(
        scenery.scene, pool.key, len(origins), origins.frame, frames, samples, options
    )
    found = found if is_seen.all() else found.chosen(np.flatnonzero(is_seen))
    if emitter.ground:
        scenery.visit(emitter.frame_start)
    found = walk.apply(found)
    return found, _grounded(flown, found, is_seen) if emitter.ground else flown


def _grounded(flown: Flights, found: Lives, is_seen: NDArray[np.bool_]) -> Flights:
    """Return flights that start and end at the heights of their lives, for the events there."""
    firsts, starts, ends = firsts_of(found.sample_counts), flown.starts, flown.ends
    first, last = starts.location.copy(), ends.location.copy()
    first[is_seen, 2] = found.location[firsts, 2]
    last[is_seen, 2] = found.location[firsts + found.sample_counts - 1, 2]
    return replace(flown, starts=replace(starts, location=first), ends=replace(ends, location=last))


def _extent(pool: PoolState) -> Floats | None:
    with batch.editing(pool, "bake"):
        corners = measuring.bounds(pool)
    return np.array(corners[1] - corners[0]) if corners else None


def spawns(emitter: Emitter, event: Event, flights: Flights) -> tuple[Emitter, Muzzles]:
    """The event as an emitter of its own, and where that fires."""
    causes = {"START": flights.starts, "HIT": flights.hits, "END": flights.ends}[event.on]
    # By shot, so that more shots leave the random numbers of the first alone.
    origins = causes.chosen(np.repeat(np.argsort(causes.shot, kind="stable"), event.count))
    own = emitter.for_event(event)
    if event.upright:
        return own, replace(origins, rotation=rotations.none(len(origins)))
    return replace(own, axis=emitter.axis) if event.on == "START" else own, origins
