"""Takes: spawns on the timeline, stored in the file."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from .. import validate
from ..blender import context, datablocks
from ..blender.transform import MatrixLike, RotationLike, ScaleLike, VectorLike
from ..errors import Message, PoolError
from ..lifecycle import batch, handlers
from ..pools import Pool
from ..storage import records
from ..storage.take_record import TakeRecord
from . import baking, lives
from .lives import Life

Value = TypeVar("Value")
# A value, or a function that gives it for an age in seconds.
ByAge: TypeAlias = Value | Callable[[float], Value] | None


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
        """Whether instances play it."""
        record = self._record()
        return bool(record and baking.entries_of(record.uid))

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
    ) -> None:
        """Record a life of `frames` frames from `frame` on. The next `bake` shows it.

        :param pool: A pool, or its key.
        :param location: This, `rotation`, `scale` and `matrix` are as for `Pool.spawn`, or each a
            function of the age in seconds.
        :param velocity: Units a second.
        :param gravity: Units a second squared, or True for the scene's.
        :param text: The body of the first text object of a UI prefab.
        """
        state = pool._state if isinstance(pool, Pool) else handlers.open_file().require(pool)
        frame, frames = lives.check_frames(frame, frames)
        given = {"location": location, "rotation": rotation, "scale": scale, "matrix": matrix}
        places = lives.sample(given, frames, baking.scene_fps())
        if isinstance(gravity, bool):
            gravity = context.scene().gravity if gravity else None
        self._append([lives.checked(state.key, frame, frames, places, velocity, gravity, text)])

    def bake(self) -> int:
        """Write the lives as keyframes, in place of the last bake. Return the instances used."""
        record = self._record()
        if not record or not record.count:
            raise PoolError('The take "{}" is empty. Record a spawn before baking it.', self.name)
        rows = [str(row) for _number, row in record.rows(record.lives)]
        try:
            stored = list(map(Life.from_json, rows))
        except (LookupError, TypeError, ValueError, PoolError) as error:
            raise record.damaged(str(error)) from error
        return self._bake(stored)

    def unbake(self) -> None:
        """Return the baked instances to their pools. The recorded lives stay."""
        if record := self._record():
            with batch.opened():
                batch.require_object_mode("free a bake")
                baking.unbake(record.uid)

    def clear(self) -> None:
        """Free the bake, and remove the take from the file."""
        handlers.open_file()
        if record := TakeRecord.by_name().get(self.name):
            with batch.opened():
                batch.require_object_mode("clear a take")
                baking.unbake(record.uid_if_any)
                datablocks.delete([record.text])

    def _bake(
        self, chosen: list[Life], progress: baking.Progress | None = None, *, replace: bool = False
    ) -> int:
        """Bake `chosen`. With `replace` they become the take's lives, unless they are refused."""
        record = self._record()
        with batch.opened():
            batch.require_object_mode("bake")
            uid = record.uid if record else ""
            lanes = baking.assign(uid, chosen)
            baking.prewarm(uid, lanes)
            if replace and record:
                record.lives, record.count = {}, 0
            baking.bake(self._append(chosen if replace else []).uid, lanes, progress)
        return len(lanes)

    def _append(self, added: list[Life]) -> TakeRecord:
        record = self._record() or TakeRecord.new(self.name)
        for life in added:
            records.add_row(record.lives, record.count, life.to_json())
            record.count += 1
        return record

    def _record(self) -> TakeRecord | None:
        handlers.open_file()
        if record := TakeRecord.by_name().get(self.name):
            record.check(Message('The take "{}"', self.name))
        return record

    def __repr__(self) -> str:
        return f'<Take "{self.name}">'


def all_takes() -> list[Take]:
    """The takes of the open file, sorted by name."""
    return [Take(name) for name in sorted(TakeRecord.by_name())]
