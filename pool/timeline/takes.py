"""Takes: spawns on the timeline, stored in the file."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np
from bpy.types import Action, Collection, Object
from numpy.typing import ArrayLike, NDArray

from .. import validate
from ..blender import context, datablocks
from ..blender.transform import Array, MatrixLike, RotationLike, ScaleLike, VectorLike
from ..errors import Message, PoolError
from ..lifecycle import batch, handlers
from ..pools import Pool
from ..storage.lives import Lives
from ..storage.take_record import TakeRecord
from . import baking, manifests, players, plays, recording
from .recording import key_of
from .tables import casting, options, replay
from .walkers import Walk

Value = TypeVar("Value")
# A value, one for each frame, or a function that gives it for an age in seconds.
ByAge: TypeAlias = Value | Sequence[Value] | Array | Callable[[float], Value] | None


@dataclass(frozen=True)
class Take:
    """The spawns recorded under `name`. The same name gives the same take, also after reopening."""

    name: str

    def __post_init__(self) -> None:
        validate.key(self.name, "The take name")

    @property
    def lives(self) -> int:
        """How many spawns it has."""
        record = self._record()
        return record.count if record else 0

    @property
    def frame_range(self) -> tuple[int, int]:
        """The first and the last frame on which a life is seen."""
        lives = self._lives()
        return int(lives.frame.min()), int((lives.frame + lives.frames).max()) - 1

    @property
    def baked(self) -> bool:
        """Whether instances or crowds play it."""
        record = self._record()
        return bool(record and baking.is_baked(record.uid))

    def spawn(
        self,
        pool: Pool | str,
        frame: int,
        frames: int,
        *,
        location: ByAge[VectorLike] = None,
        rotation: ByAge[RotationLike] = None,
        scale: ByAge[ScaleLike] = None,
        matrix: ByAge[MatrixLike] = None,
        velocity: VectorLike | None = None,
        gravity: VectorLike | bool | None = None,
        text: str | None = None,
        action: Action | str | None = None,
        phase: int | None = None,
        loop: bool | None = None,
        color: VectorLike | None = None,
        pass_index: int | None = None,
        face: bool | None = None,
        gaits: Sequence[Action | str] | None = None,
        ground: Object | Collection | None = None,
        tilt: float = 0,
    ) -> int:
        """Record a life of `frames` frames from `frame` on, and return its number.

        The next `bake` shows it. What is not explained here is as for `Pool.spawn`.

        :param pool: A pool, or its key.
        :param location: This, `rotation`, `scale` and `matrix` may each also have a row for each
            frame, or be a function of the age in seconds.
        :param velocity: Units a second.
        :param gravity: Units a second squared, or True for the scene's.
        :param text: The body of the first text object of a UI prefab.
        :param face: Turn about Z so that the model looks where it goes.
        :param gaits: Clips, of which it plays the one nearest to its speed, with planted feet.
            This implies `face`, unless a rotation is given.
        :param ground: What each placement is put on, as it is on the current frame.
        :param tilt: From 0, upright, to 1, along the slope of the ground.
        """
        key, scene = key_of(pool), context.scene()
        walk = Walk.parse(face, gaits, ground, tilt, action=action)
        frames = validate.integer(frames, "The life in frames", 1, validate.MAX_PER_CALL)
        placement = {"location": location, "rotation": rotation, "scale": scale, "matrix": matrix}
        samples = recording.samples_of_one(placement, frames, recording.fps_of(scene))
        given: dict[str, object] = {"velocity": velocity, "gravity": gravity, "text": text}
        given |= {"action": action, "phase": phase, "loop": loop}
        given |= {"color": color, "pass_index": pass_index}
        lives = recording.record(scene, key, 1, frame, frames, samples, given)
        return int(self._append(walk.apply(lives, has_phase=phase is not None))[0])

    def spawn_many(
        self,
        pool: Pool | str,
        frame: ArrayLike,
        frames: ArrayLike,
        *,
        location: ArrayLike | None = None,
        rotation: ArrayLike | None = None,
        scale: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
        gravity: ArrayLike | None = None,
        text: str | Sequence[str] | None = None,
        action: Action | str | Sequence[Action | str | None] | NDArray[np.str_] | None = None,
        phase: ArrayLike | None = None,
        loop: ArrayLike | None = None,
        color: ArrayLike | None = None,
        pass_index: ArrayLike | None = None,
        face: bool | None = None,
        gaits: Sequence[Action | str] | None = None,
        ground: Object | Collection | None = None,
        tilt: float = 0,
    ) -> NDArray[np.int64]:
        """Record many lives at once, and return their numbers.

        Each argument but `pool` is that of `spawn`: one value for all, or a row for each life.
        There is a life for each row of `frame`, or if that is one number, of `location`.
        `face`, `gaits`, `ground` and `tilt` are for all.
        """
        key, count = key_of(pool), validate.length(frame)
        if count is None and (count := validate.length(location)) is None:
            raise PoolError("Neither frame nor location has a row for each life. Give either so.")
        recording.require_few(count, count)
        walk = Walk.parse(face, gaits, ground, tilt, action=action)
        placement = {"location": location, "rotation": rotation, "scale": scale}
        samples = recording.samples_for_each(count, placement)
        given = {"velocity": velocity, "gravity": gravity, "text": text, "action": action}
        given |= {"phase": phase, "loop": loop, "color": color, "pass_index": pass_index}
        lives = recording.record(context.scene(), key, count, frame, frames, samples, given)
        return self._append(walk.apply(lives, has_phase=phase is not None))

    def play(
        self,
        life: ArrayLike,
        frame: ArrayLike,
        action: Action | str | Sequence[Action | str | None] | NDArray[np.str_] | None = None,
        *,
        phase: ArrayLike | None = None,
        loop: ArrayLike | None = None,
        gaits: Sequence[Action | str] | None = None,
    ) -> None:
        """Have a life, or each of many, blend into a clip from `frame` on. Its path stays.

        The next `bake` shows it. The arguments are as for `spawn_many`.

        :param gaits: In place of `action`, to go on walking.
        """
        record = self._filled_record()
        plays.add(record, life, frame, gaits, action=action, phase=phase, loop=loop)

    def add_table(
        self,
        path: replay.TableLike,
        pool: Pool | str | None = None,
        *,
        columns: Mapping[str, str | None] | Sequence[str | None] | None = None,
        fps: float | None = None,
        start: int | None = None,
        window: Sequence[float] | None = None,
        unit: str | None = None,
        origin: Sequence[float] | None = None,
        types: Mapping[str, Pool | str] | Mapping[int, Pool | str] | None = None,
        action: Action | str | None = None,
        loop: bool = True,
        face: bool | None = None,
        gaits: Sequence[Action | str] | None = None,
        ground: Object | Collection | None = None,
        tilt: float = 0,
    ) -> dict[int | str, int]:
        """Record a table of trajectories, and return the first life of each id.

        The ids are numbers if all are whole numbers, and else text. An id that is absent for a
        while has a life for each stay.

        :param path: A file, also a compressed one, or a dict, record array or DataFrame.
        :param pool: For the rows that name none.
        :param columns: Our name for each of theirs, or without a header ours in their order.
        :param fps: The rate of the frames, unless the file states it. Else they are the scene's.
        :param start: The frame on which the first time plays. With a rate, the scene's first.
        :param window: The first and last time to read, in seconds, or without a rate in frames.
        :param unit: "m", "cm", "mm" or "ft", unless the file states it.
        :param origin: What is taken off each position, in the file's unit.
        :param types: A pool for each value of the column type.
        :param action: For the rows that name none.
        :param loop: Whether the clips repeat.
        :param gaits: This, `face`, `ground` and `tilt` are as for `spawn`. Of several pools, one
            that has none of these clips only faces its way.
        """
        how = options.Options({} if columns is None else columns, fps, start, window, unit, origin)
        walk = Walk.parse(face, gaits, ground, tilt, action=action)
        cast = casting.Cast.parse(pool, types, action, loop, walk)
        found = replay.of(path, baking.scene_of(self._record()), how, cast)
        # First, as a warning may be set to raise.
        for note in found.notes:
            warnings.warn(note, stacklevel=2)
        numbers, firsts = self._append(found.lives, found.ids).tolist(), dict[int | str, int]()
        for name, life in zip(found.ids, numbers, strict=True):
            firsts.setdefault(name, life)
        return firsts

    def bake(self, *, crowd: bool = False, progress: baking.Progress | None = None) -> int:
        """Make the lives play without the add-on, in place of the last bake.

        :param crowd: One crowd for each pool, in place of keyed objects.
        :param progress: Called with the share of the work that is done, from 0 to 1.
        :return: How many instances that takes, which for crowds are the models.
        """
        used = self._bake(self._lives(), progress, crowd=validate.flag(crowd, "crowd"))
        for caution in cautions(self):
            warnings.warn(caution, stacklevel=2)
        return used

    def objects(self, life: int) -> list[Object]:
        """The objects that play a life, the root first. In a crowd that is the crowd's object."""
        record = self._record()
        life = validate.integer(life, "life", high=max(record.count - 1, 0) if record else 0)
        if record and (found := players.objects_of(record, life)) is not None:
            return found
        raise PoolError('Nothing plays life {} of the take "{}". Bake it again.', life, self.name)

    def manifest(self) -> list[manifests.LifeLabel]:
        """Return a label for each life that is seen on the current frame, the earliest first."""
        return manifests.of(self.name, self._record())

    def unbake(self) -> None:
        """Return the baked instances to their pools. The recorded lives stay."""
        if record := self._record():
            with batch.opened("free a bake"):
                baking.unbake(record.uid, record)

    def clear(self) -> None:
        """Free the bake, and remove the take from the file."""
        handlers.open_file()
        if record := TakeRecord.named(self.name):
            with batch.opened("clear a take"):
                baking.unbake(record.uid_if_any, record)
                datablocks.delete([record.text])

    def _lives(self) -> Lives:
        return self._filled_record().lives()

    def _filled_record(self) -> TakeRecord:
        record = self._record()
        if not record or not record.count:
            raise PoolError('The take "{}" is empty. Record a spawn first.', self.name)
        return record

    def _bake(
        self,
        lives: Lives,
        progress: baking.Progress | None,
        *,
        crowd: bool,
        store: Callable[[TakeRecord], None] = lambda _record: None,
        renumbered: Mapping[int, int] | None = None,
    ) -> int:
        """Bake `lives`, as `baking.bake` does."""
        if progress is not None:
            validate.function(progress, "progress")
        record = self._record()
        with batch.opened("bake"):
            return baking.bake(
                self.name,
                record,
                lives,
                store,
                progress or _ignore,
                crowd=crowd,
                renumbered=renumbered,
            )

    def _append(self, lives: Lives, ids: Sequence[int | str] = ()) -> NDArray[np.int64]:
        record = self._record()
        before, samples = (record.count, record.samples) if record else (0, 0)
        recording.require_few(before + len(lives), samples + len(lives.location))
        if len(lives):
            cued = lives.cues.life
            poses = plays.count_poses(record, before + cued, lives.frames[cued])
            record = record or TakeRecord.new(self.name)
            record.append(lives)
            record.is_scripted, record.most_poses = 1, poses
            if ids:
                earlier = record.ids
                record.ids = [*earlier, *[None] * (before - len(earlier)), *ids]
        return np.arange(before, before + len(lives), dtype=np.int64)

    def _record(self) -> TakeRecord | None:
        handlers.open_file()
        if record := TakeRecord.named(self.name):
            record.check(Message('The take "{}"', self.name))
        return record

    def __repr__(self) -> str:
        return f'<Take "{self.name}">'


def _ignore(_share: float) -> None:
    pass


def rebake(take: Take, progress: baking.Progress | None, *, crowd: bool) -> None:
    """As `Take.bake`, for callers that show the cautions themselves."""
    take._bake(take._lives(), progress, crowd=crowd)


def cautions(take: Take) -> list[str]:
    return list(baking.cautions(baking.scene_of(take._record())))


def all_takes() -> list[Take]:
    """The takes of the open file, sorted by name."""
    return [Take(name) for name in sorted(TakeRecord.by_name())]
