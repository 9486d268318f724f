"""Takes: spawns on the timeline, stored in the file."""

import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np
from bpy.types import Action, Object
from numpy.typing import ArrayLike, NDArray

from .. import validate
from ..blender import context, datablocks
from ..blender.transform import Array, MatrixLike, RotationLike, ScaleLike, VectorLike
from ..copies import plans
from ..errors import Message, PoolError
from ..files import loading
from ..lifecycle import batch, handlers, options
from ..pools import Pool
from ..storage.lives import LifeVariant, Lives
from ..storage.take_record import TakeRecord
from . import baking, crowd_bake, object_bake, recording, tables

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
    ) -> int:
        """Record a life of `frames` frames from `frame` on, and return its number.

        The next `bake` shows it. What is not explained here is as for `Pool.spawn`.

        :param pool: A pool, or its key.
        :param location: This, `rotation`, `scale` and `matrix` may each also have a row for each
            frame, or be a function of the age in seconds.
        :param velocity: Units a second.
        :param gravity: Units a second squared, or True for the scene's.
        :param text: The body of the first text object of a UI prefab.
        """
        key, scene = _key_of(pool), context.scene()
        frames = validate.integer(frames, "The life in frames", 1, validate.MAX_PER_CALL)
        placement = {"location": location, "rotation": rotation, "scale": scale, "matrix": matrix}
        samples = recording.samples_of_one(placement, frames, recording.fps_of(scene))
        given: dict[str, object] = {"velocity": velocity, "gravity": gravity, "text": text}
        given |= {"action": action, "phase": phase, "loop": loop}
        given |= {"color": color, "pass_index": pass_index}
        return int(self._append(recording.record(scene, key, 1, frame, frames, samples, given))[0])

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
    ) -> NDArray[np.int64]:
        """Record many lives at once, and return their numbers.

        Each argument but `pool` is that of `spawn`: one value for all, or a row for each life.
        There is a life for each row of `frame`, or if that is one number, of `location`.
        """
        key, count = _key_of(pool), validate.length(frame)
        if count is None and (count := validate.length(location)) is None:
            raise PoolError("Neither frame nor location has a row for each life. Give either so.")
        recording.require_few(count, count)
        placement = {"location": location, "rotation": rotation, "scale": scale}
        samples = recording.samples_for_each(count, placement)
        given = {"velocity": velocity, "gravity": gravity, "text": text, "action": action}
        given |= {"phase": phase, "loop": loop, "color": color, "pass_index": pass_index}
        scene = context.scene()
        return self._append(recording.record(scene, key, count, frame, frames, samples, given))

    def add_table(
        self,
        path: loading.FilePath,
        pool: Pool | str | None = None,
        *,
        action: Action | str | None = None,
        loop: bool = True,
    ) -> dict[int | str, int]:
        """Record a life for each id in a CSV table of trajectories. Return the life of each id.

        :param path: The table, with the columns frame, id, x and y, and if wanted z, heading,
            scale, pool and action. The ids are numbers if all are whole numbers, and else text.
        :param pool: For the rows that name none.
        :param action: For the rows that name none.
        :param loop: Whether the clips repeat.
        """
        ids, lives = _read_table(path, pool, action, loop=loop)
        return dict(zip(ids, self._append(lives).tolist(), strict=True))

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
        life = validate.integer(life, "life", high=max(self.lives - 1, 0))
        for entry in object_bake.entries_of(record.uid) if record else ():
            if life in entry.row.lives:
                return entry.present()
        if record and (crowds := crowd_bake.crowds_of(record.uid)) and life < record.baked_count:
            if len(crowds) > 1:
                lives = record.lives()
                crowds = [
                    (p, c) for p, c in crowds if p.key == lives.styles[lives.style[life]].pool
                ]
            return datablocks.existing(crowd.object for _pool, crowd in crowds)
        raise PoolError('Nothing plays life {} of the take "{}". Bake it again.', life, self.name)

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
        record = self._record()
        if not record or not record.count:
            raise PoolError('The take "{}" is empty. Record a spawn before baking it.', self.name)
        return record.lives()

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

    def _append(self, lives: Lives) -> NDArray[np.int64]:
        record = self._record()
        before, samples = (record.count, record.samples) if record else (0, 0)
        recording.require_few(before + len(lives), samples + len(lives.location))
        if len(lives):
            record = record or TakeRecord.new(self.name)
            record.append(lives)
            del record.ids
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


def _key_of(pool: Pool | str) -> str:
    return (pool._state if isinstance(pool, Pool) else handlers.open_file().require(pool)).key


def _in_any_case(word: str, known: Iterable[str]) -> str:
    alike = [name for name in known if name.casefold() == word.casefold()]
    return alike[0] if len(alike) == 1 else word


def _read_table(
    path: loading.FilePath, pool: Pool | str | None, action: object, *, loop: bool
) -> tuple[list[int | str], Lives]:
    if not isinstance(path, str | bytes | os.PathLike):
        raise validate.refusal("path", path, "Give the path of a CSV file.")
    default_key, default_clip = pool and _key_of(pool), options.parse_action(action)
    known = handlers.open_file()

    def style_for(key: str, name: str) -> LifeVariant:
        if not key and not default_key:
            raise PoolError("it names no pool. Add a column pool, or choose one for the table.")
        state = known.require(_in_any_case(key, known.pools()) or str(default_key))
        names = plans.clip_names(state, plans.plan_with_clocks(state)) if name else []
        style = LifeVariant(state.key, _in_any_case(name, names) or default_clip)
        recording.require_clips([style])
        return style

    table = tables.read(loading.resolve(path))
    with batch.opened():
        return tables.lives_of(table, style_for, loop=validate.flag(loop, "loop"))


def import_table(
    path: str, name: str, pool: str | None, progress: baking.Progress | None, *, crowd: bool
) -> Take:
    """Make a table the whole of a take, and bake it. If either is refused, nothing changes.

    A take without a name is called as the file is. It replaces only one that was imported, and
    each id then stays on its object.
    """
    ids, lives = _read_table(path, pool, None, loop=True)
    take = Take(name or loading.resolve(path).stem)
    if (record := take._record()) and record.ids is None:
        message = 'The take "{}" has lives that were not imported. Choose another name.'
        raise PoolError(message, take.name)
    numbers = {str(id_): life for life, id_ in enumerate(ids)}
    earlier = json.loads((record and record.ids) or "[]")
    renumbered = {life: numbers[id_] for life, id_ in enumerate(earlier) if id_ in numbers}

    def store(record: TakeRecord) -> None:
        record.replace(lives)
        record.ids = json.dumps(list(numbers))

    take._bake(lives, progress, crowd=crowd, store=store, renumbered=renumbered)
    return take


def rebake(take: Take, progress: baking.Progress | None, *, crowd: bool) -> None:
    """As `Take.bake`, for callers that show the cautions themselves."""
    take._bake(take._lives(), progress, crowd=crowd)


def cautions(take: Take) -> list[str]:
    return list(baking.cautions(baking.scene_of(take._record())))


def all_takes() -> list[Take]:
    """The takes of the open file, sorted by name."""
    return [Take(name) for name in sorted(TakeRecord.by_name())]
