"""Emitters: a take that is worked out from a few settings and an object's animated transform."""

import json
import math
import random
from dataclasses import asdict, dataclass, fields

import numpy as np
from bpy.types import Object
from mathutils import Matrix, Quaternion, Vector

from .. import validate
from ..blender import context, transform
from ..errors import PoolError
from ..lifecycle import batch, handlers, timers
from ..storage import index, lives, prefab_sync
from ..storage.lives import Lives
from ..storage.take_record import TakeRecord
from . import baking, motion, recording
from .takes import Take, all_takes

AXES = {"X": (1, 0, 0), "Y": (0, 1, 0), "Z": (0, 0, 1)}
AXES |= {f"NEG_{name}": (-x, -y, -z) for name, (x, y, z) in AXES.items()}


@dataclass(frozen=True)
class Emitter:
    """A new setting needs a default at which old bakes stay as they are."""

    pool: str
    frame_start: int
    frame_end: int
    mode: str
    rate: float
    count: int
    life: int
    axis: str
    speed: float
    spread: float
    gravity: float
    seed: int
    end_pool: str = ""
    end_life: int = 8


def take_of(obj: Object) -> Take | None:
    """The take that was baked from `obj`. A duplicate of an emitter has none."""
    records = TakeRecord.by_name()
    return next((Take(name) for name in sorted(records) if records[name].emitter == obj), None)


def is_outdated(take: Take, emitter: Emitter) -> bool:
    """A setting that the bake did not know yet counts as having had its default."""
    record = take._record()
    baked = {field.name: field.default for field in fields(Emitter)}
    baked |= json.loads((record and record.settings) or "{}")
    return any(baked[name] != value for name, value in asdict(emitter).items())


def bake(
    obj: Object, emitter: Emitter, progress: baking.Progress | None = None, *, crowd: bool = False
) -> Take:
    if not emitter.pool:
        raise PoolError('The emitter "{}" has no pool. Choose one in its Emitter panel.', obj.name)
    take = take_of(obj) or Take(_free_name(obj.name))
    handlers.open_file()
    with batch.opened():
        batch.require_object_mode("bake")
        take._bake(_lives(obj, emitter), progress, crowd=crowd, replace=True)
    record = TakeRecord.by_name()[take.name]
    record.emitter, record.settings = obj, json.dumps(asdict(emitter), sort_keys=True)
    return take


def free(take: Take) -> None:
    """Free a bake. An emitter's take goes with it, as the emitter can work it out again."""
    if TakeRecord.by_name()[take.name].settings:
        take.clear()
    else:
        take.unbake()


def _free_name(name: str) -> str:
    taken = {take.name for take in all_takes()}
    numbered = (f"{name} {number}" for number in range(2, len(taken) + 3))
    return next(candidate for candidate in (name, *numbered) if candidate not in taken)


def _frames(obj: Object, emitter: Emitter, fps: float) -> list[int]:
    if emitter.mode == "BURST":
        frames = [emitter.frame_start] * validate.count(emitter.count, "The burst")
    else:
        length = emitter.frame_end - emitter.frame_start + 1
        total = validate.count(
            max(math.ceil(length * emitter.rate / fps - 1e-6), 0), "The shot count"
        )
        frames = [emitter.frame_start + int(n * fps / emitter.rate + 1e-6) for n in range(total)]
    if not frames:
        raise PoolError(
            'The emitter "{}" spawns nothing. '
            "Put End after Start, and the rate or count above zero.",
            obj.name,
        )
    return frames


def _lives(obj: Object, emitter: Emitter) -> Lives:
    scene, known = context.scene(), index.current()
    plan = prefab_sync.plan_of(known.require(emitter.pool))
    default = transform.to_matrix(plan.default_transform).to_quaternion()
    if emitter.end_pool:
        known.require(emitter.end_pool)
    fps = recording.fps_of(scene)
    frames = _frames(obj, emitter, fps)
    validate.integer(emitter.life, "The life in frames", 1, validate.MAX_PER_CALL)

    muzzles: dict[int, Matrix] = {}
    with timers.visiting_frames(scene):
        for frame in dict.fromkeys(frames):
            scene.frame_set(frame)
            muzzles[frame] = obj.matrix_world.copy()

    generator, axis, count = random.Random(emitter.seed), Vector(AXES[emitter.axis]), len(frames)
    origins = np.array([muzzles[frame].translation for frame in frames])
    aims = [muzzles[f].decompose()[1] @ _scatter(axis, emitter.spread, generator) for f in frames]
    placement = {"location": origins, "rotation": [aim @ default for aim in aims]}
    plain = dict.fromkeys("velocity gravity text action phase loop color pass_index".split())
    flight = {
        "velocity": [aim @ axis * emitter.speed for aim in aims],
        "gravity": np.multiply(recording.gravity_of(scene), emitter.gravity),
    }
    samples = recording.samples_for_each(count, placement)
    shots = recording.record(
        scene, emitter.pool, count, frames, emitter.life, samples, plain | flight
    )
    if not emitter.end_pool:
        return shots
    ends = origins + motion.travel(shots.velocity, shots.gravity, shots.frames / fps)
    last = shots.frame + shots.frames
    hits = recording.record(
        scene, emitter.end_pool, count, last, emitter.end_life, {"location": ends}, plain
    )
    # Each shot is followed by its end, so that more shots leave the numbers of the first alone.
    return lives.joined([shots, hits]).chosen(np.arange(2 * count).reshape(2, count).T.ravel())


def _scatter(axis: Vector, spread: float, generator: random.Random) -> Quaternion:
    """A turn of `axis` to a direction that is uniform in a cone with that half angle."""
    tilt = math.acos(1 - generator.random() * (1 - math.cos(spread)))
    hinge = Quaternion(axis, generator.uniform(0, math.tau)) @ axis.orthogonal()
    return Quaternion(hinge, tilt)
