"""Baking an emitter to its take, and telling whether that is up to date."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from bpy.types import Modifier, Object, Scene

from ..blender import compat, context, datablocks, keyed
from ..errors import BlockedDriverError, DamagedError, Message, PoolError
from ..lifecycle import batch, handlers
from ..storage import index
from ..storage.entries import Status
from ..storage.lives import Lives
from ..storage.take_record import TakeRecord
from ..timeline import takes
from ..timeline.baking import Progress, scene_of
from ..timeline.clock import Clock
from ..timeline.takes import Take
from . import changes, copies, pipeline, scene_inputs, settings
from .settings import Emitter
from .stage import Stage

# Flights wait for their bakes until they have this many placements together.
_WAITING_SAMPLES = 1_000_000


class BakedInLibraryError(PoolError):
    """A linked emitter has brought its shots along."""


@dataclass
class Outcome:
    """What became of one emitter: its take, or the refusal."""

    name: str
    take: Take | None = None
    error: PoolError | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def is_linked(self) -> bool:
        """Whether it was refused only because its shots are there already."""
        return isinstance(self.error, BakedInLibraryError)

    def require(self) -> Take:
        """Return the take, or raise the refusal."""
        if self.error:
            raise self.error
        assert self.take is not None
        return self.take


@dataclass
class _Job:
    obj: Object
    emitter: Emitter
    outcome: Outcome
    progress: Progress
    colliders: list[Object] = field(default_factory=list)
    lives: Lives | None = None
    checksum: int = 0
    """Of what the lives were worked out from."""


def take_of(obj: Object) -> Take | None:
    """Return the take that was baked from `obj`. A duplicate of an emitter has none."""
    record = TakeRecord.of_emitter(obj)
    return Take(record.name) if record else None


def outdated(take: Take, obj: Object, emitter: Emitter) -> str | None:
    """Why a new bake would differ, if it would."""
    record = take._record()
    assert record is not None
    if settings.differs(emitter, record.settings or "{}"):
        return "Settings changed since the bake"
    if (record.baked_stretch or 1) != Clock.of(scene_of(record)).stretch:
        return "Time Stretching changed since the bake"
    if record.scenery not in (None, checksum(obj, emitter)):
        return "The emitter, a prefab or what it meets changed since the bake"
    return None


def checksum(obj: Object, emitter: Emitter) -> int:
    with context.inside(_scene_of(obj)):
        return changes.checksum(obj, emitter, colliders_of(obj, emitter), context.scene())


def colliders_of(obj: Object, emitter: Emitter) -> list[Object]:
    record = TakeRecord.of_emitter(obj) if emitter.collides or emitter.is_herd else None
    return scene_inputs.colliders_of(obj, emitter, record.uid_if_any if record else None)


def _scene_of(obj: Object) -> Scene:
    return scene_of(TakeRecord.of_emitter(obj))


def can_fire(obj: Object, key: str) -> bool:
    """Return False for an emitter in an idle instance, or in a shot that comes from that pool."""
    entry = index.current().owner(obj)
    if entry is None or entry.status is Status.LIVE:
        return True
    return entry.status is Status.BAKED and key not in _carrying_pools(obj)


def _carrying_pools(obj: Object | None) -> list[str]:
    """Return the pool of the baked instance that an emitter is on, then that of its emitter's."""
    keys: list[str] = []
    while obj and (entry := index.current().owner(obj)) and entry.status is Status.BAKED:
        if entry.pool.key in keys:
            break
        keys.append(entry.pool.key)
        obj = next((r.emitter for r in TakeRecord.all() if r.uid_if_any == entry.row.take), None)
    return keys


def bake_all(
    find: Callable[[], Mapping[Object, Emitter]], progress: Progress, *, crowd: bool = False
) -> list[Outcome]:
    """Bake the emitters that `find` gives, each after the one on whose shots it rides."""
    outcomes, done = list[Outcome](), set[int]()
    while waiting := {o: emitter for o, emitter in find().items() if o.session_uid not in done}:
        depths = {obj: len(_carrying_pools(obj)) for obj in waiting}
        least = min(depths.values())
        first = {obj: emitter for obj, emitter in waiting.items() if depths[obj] == least}
        done.update(obj.session_uid for obj in first)
        outcomes += bake(first, progress, crowd=crowd)
    return outcomes


def bake(
    emitters: Mapping[Object, Emitter], progress: Progress, *, crowd: bool = False
) -> list[Outcome]:
    """Bake each emitter. One that is refused keeps its last bake.

    :param crowd: Bake to crowds, whatever an emitter's output is.
    """
    handlers.open_file()
    done = [0.0] * len(emitters)
    total = 0.0

    def progress_of(number: int) -> Progress:
        def advance(share: float) -> None:
            nonlocal total
            total, done[number] = total + share - done[number], share
            progress(min(total / len(done), 1))

        return advance

    jobs = [_Job(o, emitters[o], Outcome(o.name), progress_of(n)) for n, o in enumerate(emitters)]
    by_scene: dict[Scene, list[_Job]] = {}
    for job in jobs:
        by_scene.setdefault(_scene_of(job.obj), []).append(job)
    with batch.opened("bake"):
        for scene, waiting in by_scene.items():
            while waiting := [job for job in waiting if datablocks.exists(job.obj)]:
                with context.inside(scene):
                    flown = _fly_some(waiting)
                waiting = _bake_flown(waiting[:flown], crowd=crowd) + waiting[flown:]
    return [job.outcome for job in jobs if job.outcome.take or job.outcome.error]


def _fly_some(jobs: list[_Job]) -> int:
    """Work out the lives of the first jobs, and return how many jobs that were."""
    for job in jobs:
        job.colliders = colliders_of(job.obj, job.emitter)
    colliders = (collider for job in jobs for collider in job.colliders)
    stage = Stage({job.obj: job.emitter for job in jobs}, colliders)
    samples = flown = 0
    with stage.playing():
        while flown < len(jobs) and samples < _WAITING_SAMPLES:
            job, flown = jobs[flown], flown + 1
            try:
                job.lives, job.outcome.error = _fly(job, stage), None
                samples += len(job.lives.location)
            except PoolError as error:
                job.outcome.error = error
    blocked = _blocked()
    for job in jobs[:flown]:
        job.checksum = checksum(job.obj, job.emitter)
        job.outcome.error = blocked or job.outcome.error
    return flown


def _fly(job: _Job, stage: Stage) -> Lives:
    obj, emitter = job.obj, job.emitter
    settings.check(obj, emitter)
    if not all(can_fire(obj, key) for key in emitter.shares):
        message = 'The emitter "{}" is part of an idle instance, or of a shot of its own pool.'
        raise PoolError(message, obj.name)
    if not all(map(datablocks.is_local, copies.of(obj, stage.scene))):
        message = 'The shots of "{}" are linked with it. Bake it in its own file.'
        raise BakedInLibraryError(message, obj.name)
    scene_inputs.require_whole(obj, emitter, job.colliders)
    scenery = scene_inputs.Playing(stage, obj, emitter, job.colliders)
    found, shots, missed = pipeline.of(emitter, scenery, lambda share: job.progress(share / 2))
    if not len(found):
        message = 'Every shot of "{}" dies before it is seen. Move the emitter off its colliders.'
        raise PoolError(message, obj.name)
    message = '{} of the {} shots of "{}" cannot reach the target. Raise Speed or Life.'
    job.outcome.warnings = [Message(message, missed, shots, obj.name)] * bool(missed)
    return found


def _bake_flown(jobs: list[_Job], *, crowd: bool) -> list[_Job]:
    """Bake the jobs, and return those that must fly again, as they meet an earlier one's bake."""
    again = []
    for job in jobs:
        obj, lives, job.lives = job.obj, job.lives, None
        if not datablocks.exists(obj):
            continue
        if job is not jobs[0] and checksum(obj, job.emitter) != job.checksum:
            again.append(job)
        elif lives and not job.outcome.error:
            try:
                _bake_lives(job, lives, crowd=crowd or job.emitter.output == "CROWD")
            except PoolError as error:
                job.outcome.error = error
    return again


def _bake_lives(job: _Job, lives: Lives, *, crowd: bool) -> None:
    obj, emitter, outcome = job.obj, job.emitter, job.outcome
    take = take_of(obj) or Take(_free_name(obj.name))
    scene = _scene_of(obj)
    copied = copies.of(obj, scene)

    def store(record: TakeRecord) -> None:
        record.replace(lives)
        record.emitter, record.settings = obj, settings.to_json(emitter)
        record.scenery = checksum(obj, emitter)
        record.mark_collection()
        while copied:
            outcome.warnings.append(copies.set_aside(copied.pop(), obj, scene))

    take._bake(lives, lambda share: job.progress((1 + share) / 2), crowd=crowd, store=store)
    outcome.take = take
    outcome.warnings += cautions(obj, emitter)


def free(take: Take) -> None:
    """Free a bake. An emitter's take goes with it, as the emitter can work it out again."""
    if TakeRecord.by_name()[take.name].settings:
        take.clear()
    else:
        take.unbake()


def mark_collections() -> None:
    """Give the bakes of an earlier release what tells their copies apart."""
    for record in TakeRecord.all():
        with suppress(DamagedError):
            record.mark_collection()


def _free_name(name: str) -> str:
    numbered = (f"{name} {number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if not TakeRecord.named(each))


def cautions(obj: Object, emitter: Emitter) -> Iterator[str]:
    if take := take_of(obj):
        yield from takes.cautions(take)
    if emitter.mode == "KEYS" and (frame := _missed_key(obj, emitter)) is not None:
        yield Message(
            '"{}" has Fire keyed on at frame {}, which is after its End. Move End to fire there.',
            *(obj.name, frame),
        )
    if emitter.collision == "NONE" and any(event.on == "HIT" for event in emitter.all_events):
        yield Message('"{}" has an event on Hit, but hits nothing. Choose On Hit.', obj.name)
    for collider in colliders_of(obj, emitter):
        if modifier := next(filter(_is_for_render_only, collider.modifiers), None):
            yield Message(
                'Shots hit "{}" without its modifier "{}". Turn that on in the viewport too.',
                *(collider.name, modifier.name),
            )


def _missed_key(obj: Object, emitter: Emitter) -> int | None:
    data = obj.animation_data
    curves = compat.fcurves(data.action, compat.slot_handle(data)) if data and data.action else ()
    keys = (
        k.co for c in curves if c.data_path == "prefab_pool_emitter.fire" for k in c.keyframe_points
    )
    return next((round(key.x) for key in keys if key.y and key.x > emitter.frame_end), None)


def _is_for_render_only(modifier: Modifier) -> bool:
    is_coarse = getattr(modifier, "render_levels", 0) > getattr(modifier, "levels", 0) == 0
    return modifier.show_render and (is_coarse or not modifier.show_viewport)


def _blocked() -> BlockedDriverError | None:
    """Return the refusal of an evaluation in which a driven value stood still."""
    if block := keyed.with_blocked_driver():
        return BlockedDriverError(
            'Blender has blocked a Python driver of "{}", so the bake would be wrong. '
            "If you trust the file, open it with Trusted Source, "
            "or give the command --enable-autoexec.",
            block.name,
        )
    return None
