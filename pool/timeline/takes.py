"""Takes: spawns on the timeline, stored in the file."""

import uuid
from typing import Any

from bpy.types import Text

from .. import validate
from ..blender import context
from ..errors import DamagedError, Message, PoolError
from ..lifecycle.batch import block
from ..lifecycle.lookout import require_object_mode
from ..pools import Pool
from ..prefab import encoding
from ..storage import index, records
from . import baking, lives
from .lives import Life


class Take:
    """The spawns recorded under `name`. The same name gives the same take, also after reopening."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = validate.key(name, "take name")

    @property
    def name(self) -> str:
        return self._name

    @property
    def lives(self) -> int:
        """How many spawns it has."""
        fields = self._fields()
        return fields["count"] if fields else 0

    @property
    def baked(self) -> bool:
        fields = self._fields()
        return bool(fields and baking.entries_of(fields["uid"]))

    def spawn(
        self,
        pool: Pool | str,
        frame: int,
        frames: int,
        *,
        location: Any = None,
        rotation: Any = None,
        scale: Any = None,
        matrix: Any = None,
        velocity: Any = None,
        gravity: Any = None,
        text: str | None = None,
    ) -> None:
        """Record a life of `frames` frames from `frame` on. The next `bake` shows it.

        Each of the placement arguments may be a function of the age in seconds.
        """
        state = pool._state if isinstance(pool, Pool) else index.current().require(pool)
        frame, frames = lives.check_frames(frame, frames)
        given = {"location": location, "rotation": rotation, "scale": scale, "matrix": matrix}
        places = lives.sample(given, frames, baking.scene_fps())
        if isinstance(gravity, bool):
            gravity = context.scene().gravity if gravity else None
        self._append([lives.checked(state.key, frame, frames, places, velocity, gravity, text)])

    def bake(self) -> int:
        """Write the lives as keyframes, in place of the last bake. Return the instances used."""
        fields = self._fields()
        if not fields or not fields["count"]:
            raise PoolError('The take "{}" is empty. Record a spawn before baking it.', self._name)
        try:
            stored = [Life.from_json(row) for _number, row in records.rows(fields["lives"])]
        except (AttributeError, LookupError, TypeError, ValueError, PoolError) as error:
            raise self._damaged(error) from error
        return self._bake(stored)

    def unbake(self) -> None:
        """Return the baked instances to their pools. The recorded lives stay."""
        if fields := self._fields():
            require_object_mode("free a bake")
            with block:
                baking.unbake(fields["uid"])

    def clear(self) -> None:
        """Free the bake, and remove the take from the file."""
        text = self._text()
        if text is not None:
            require_object_mode("clear a take")
            with block:
                baking.unbake(text[records.TAKE].get("uid", ""))
                block.collect_garbage([text])

    def _bake(
        self, chosen: list[Life], progress: baking.Progress | None = None, *, replace: bool = False
    ) -> int:
        """Bake `chosen`. With `replace` they become the take's lives, unless they are refused."""
        require_object_mode("bake")
        fields = self._fields()
        with block:
            uid = fields["uid"] if fields else ""
            lanes = baking.assign(uid, chosen)
            baking.prewarm(uid, lanes)
            if replace:
                if fields:
                    fields.update({"lives": {}, "count": 0})
                self._append(chosen)
            baking.bake(self._fields()["uid"], lanes, progress)
        return len(lanes)

    def _append(self, added: list[Life]) -> None:
        fields = self._fields()
        if fields is None:
            empty = {"key": self._name, "uid": uuid.uuid4().hex, "count": 0, "lives": {}}
            fields = records.create(records.TAKE, self._name, empty)[records.TAKE]
        for life in added:
            records.add_row(fields["lives"], fields["count"], life.to_json())
            fields["count"] += 1

    def _text(self) -> Any:
        return next((text for text, name in _names() if name == self._name), None)

    def _fields(self) -> Any:
        text = self._text()
        if text is None:
            return None
        fields = text[records.TAKE]
        try:
            encoding.check_format(fields, Message('The take "{}"', self._name))
            if (type(fields["count"]), type(fields["uid"])) != (int, str):
                raise ValueError("a field is of the wrong type")
            fields["lives"].keys()
        except (AttributeError, LookupError, ValueError) as error:
            raise self._damaged(error) from error
        return fields

    def _damaged(self, error: Exception) -> PoolError:
        return DamagedError(
            'The take "{}" is damaged: {}. Clear it, and record it again.', self._name, error
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Take) and self._name == other._name

    def __hash__(self) -> int:
        return hash(self._name)

    def __repr__(self) -> str:
        return f'<Take "{self._name}">'


def _names() -> list[tuple[Text, str]]:
    groups: list[tuple[Text, Any]] = [(t, t[records.TAKE]) for t in records.find(records.TAKE)]
    names = [(text, group.get("key")) for text, group in groups if hasattr(group, "to_dict")]
    return [(text, name) for text, name in names if isinstance(name, str) and name.strip()]


def all_takes() -> list[Take]:
    """The takes of the open file, sorted by name."""
    return [Take(name) for name in sorted({name for _text, name in _names()})]
