"""The whole flight of each shot."""

from dataclasses import dataclass

import numpy as np

from ..geometry import rotations
from ..geometry.rows import Floats, Ints
from ..geometry.runs import firsts_of, spans
from ..timeline import baking, motion, recording
from . import firing
from .firing import Muzzles
from .scene_inputs import Scenery
from .settings import Emitter
from .swarm import State, Swarm
from .variation import Shots


@dataclass(frozen=True)
class Flights:
    frames: Ints
    """How long each shot is seen. That is 0 for one that dies before its first frame."""
    location: Floats
    """This and the next have a row for each sample, as a take's lives do."""
    rotation: Floats
    velocity: Floats | None
    """This and the next are for flights that are parabolas, which have one sample each."""
    gravity: Floats | None
    starts: Muzzles
    hits: Muzzles
    ends: Muzzles
    headings: Floats
    """How each is turned on its last frame, or how the hit is that ends it."""
    bearings: Floats | None = None
    """For shots on a path, the angle from X at which that runs where each starts."""


def _is_stepped(emitter: Emitter) -> bool:
    is_steered = emitter.drag or emitter.spin or emitter.align or emitter.path
    return bool(is_steered) or emitter.collision != "NONE"


def samples_of(emitter: Emitter, count: int) -> int:
    """Return about how many placements that many flights have, if none ends early."""
    return count + int(count * emitter.life * (1 - emitter.life_random / 2)) * _is_stepped(emitter)


def fly(emitter: Emitter, shots: Shots, scenery: Scenery, progress: baking.Progress) -> Flights:
    if _is_stepped(emitter):
        return stepped(emitter, shots, scenery, progress)
    gravity = np.multiply(recording.gravity_of(scenery.scene), emitter.gravity)
    return _parabolas(shots, gravity, recording.fps_of(scenery.scene))


def _parabolas(shots: Shots, gravity: Floats, fps: float) -> Flights:
    origins, lead = shots.origins, shots.origins.lead / fps
    location = origins.location + motion.travel(shots.velocity, gravity, lead)
    velocity = shots.velocity + gravity * lead[:, None]
    last = location + motion.travel(velocity, gravity, shots.frames / fps)
    starts = Muzzles.at(origins.shot, origins.frame, origins.location, shots.rotation)
    upright = np.broadcast_to(rotations.none(1), (len(last), 4))
    ends = Muzzles.at(origins.shot, origins.frame + shots.frames, last, upright)
    hits, turns = Muzzles.joined([]), shots.rotation
    return Flights(shots.frames, location, turns, velocity, gravity, starts, hits, ends, turns)


def stepped(emitter: Emitter, shots: Shots, scenery: Scenery, progress: baking.Progress) -> Flights:
    origins, frames = shots.origins, shots.frames.copy()
    recording.require_few(len(frames), int((frames + 1).sum()))
    swarm, firsts = Swarm(emitter, shots, scenery), firsts_of(frames + 1)
    location = np.empty((int((frames + 1).sum()), 3), np.float32)
    rotation = np.repeat(shots.rotation.astype(np.float32), frames + 1, axis=0)
    turns = emitter.spin or emitter.align or emitter.collision == "STICK"
    for frame, rows in firing.living(origins.frame, frames, progress):
        swarm.step(frame, rows)
        ages = frame - origins.frame[rows]
        location[firsts[rows] + ages] = swarm.location[rows]
        if turns:
            rotation[firsts[rows] + ages] = swarm.rotations(rows)
        died = swarm.state[rows] == State.DEAD
        frames[rows[died]] = ages[died]
    # A shot on a path starts there, and not at the emitter.
    muzzles = (
        (location[firsts], rotation[firsts]) if emitter.path else (origins.location, shots.rotation)
    )
    starts = Muzzles.at(origins.shot, origins.frame, *muzzles)
    if (frames != shots.frames).any():
        kept = spans(firsts, frames + 1)
        location, rotation = location[kept], rotation[kept]
    # The last sample of a life is half a frame after its last frame.
    lasts = (firsts_of(frames + 1) + frames)[frames > 0]
    location[lasts] = (location[lasts - 1] + location[lasts]) / 2
    rotation[lasts] = rotations.between(
        rotation[lasts - 1], rotation[lasts], np.full(len(lasts), 0.5)
    )

    hits = Muzzles.joined(swarm.hits)
    ends = Muzzles.at(
        origins.shot, origins.frame + frames, swarm.location, rotations.none(len(frames))
    )
    headings = rotation[firsts_of(frames + 1) + np.maximum(frames - 1, 0)].astype(float)
    if emitter.collision == "DIE":
        headings[hits.shot] = hits.rotation
        ends.location[hits.shot], ends.rotation[hits.shot] = hits.location, hits.rotation
    return Flights(
        frames, location, rotation, None, None, starts, hits, ends, headings, swarm.bearings
    )
