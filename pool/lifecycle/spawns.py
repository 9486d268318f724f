"""The table of spawns: the arguments of many spawns, checked, with a row for each.

Instances, crowds and takes all read their arguments here. A field of `Spawns` declares an option.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache, partial
from itertools import repeat
from typing import Annotated, Any, Generic, NamedTuple, TypeVar, cast, get_args

import numpy as np
from mathutils import Euler, Quaternion
from numpy.typing import NDArray

from .. import validate
from ..blender.transform import Placement
from ..errors import PoolError
from ..geometry import rotations, rows
from ..geometry.rotations import Rotations
from ..geometry.rows import Floats, Ints
from ..prefab.clips import ClipKey, Mode
from .options import (
    MAX_PASS_INDEX,
    MAX_PHASE,
    Options,
    SpawnOptions,
    parse_action,
    parse_text,
    require_known,
)

ON_THE_TIMELINE = -1
"""In place of a `Mode`, for a spawn that does not start its animation."""

Value = TypeVar("Value")

_PLURALS = {"locations": "location", "rotations": "rotation", "scales": "scale"}


class Choices(NamedTuple, Generic[Value]):
    """A column with few distinct values."""

    values: list[Value]
    numbers: Ints
    """For each row, its position in `values`."""


def _choices(check: Callable[[object], Value], value: Any, name: str, count: int) -> Choices[Value]:
    if isinstance(value, (str, set, Mapping)) or validate.length(value) is None:
        return Choices([check(value)], np.zeros(count, np.intp))
    if len(value) != count:
        message = "{} does not have {} entries. Give one for all, or one for each."
        raise PoolError(message, name, count)
    items = value.tolist() if hasattr(value, "tolist") else value
    try:
        distinct = list(dict.fromkeys(items))
    except TypeError:
        # The check names the entry that is wrong.
        distinct = list(items)
    values = list(map(check, distinct))
    numbers = {item: number for number, item in enumerate(distinct)}
    return Choices(values, np.fromiter(map(numbers.__getitem__, items), np.intp, count))


def _up_to(high: int) -> Callable[[object, str, int], Ints]:
    return partial(rows.integers, low=0, high=high)


@dataclass(slots=True)
class Spawns:
    """Each column names its check, and is None where its argument was left out."""

    count: int
    location: Annotated[Floats | None, rows.vectors] = None
    rotation: Annotated[Rotations | None, rotations.parse] = None
    scale: Annotated[Floats | None, rows.scales] = None
    action: Annotated[Choices[ClipKey] | None, partial(_choices, parse_action)] = None
    phase: Annotated[Ints | None, _up_to(MAX_PHASE)] = None
    loop: Annotated[NDArray[np.bool_] | None, rows.flags] = None
    color: Annotated[Floats | None, rows.colors] = None
    pass_index: Annotated[Ints | None, _up_to(MAX_PASS_INDEX)] = None
    text: Annotated[Choices[str] | None, partial(_choices, parse_text)] = None
    frames: Annotated[Ints | None, _up_to(validate.MAX_FRAME)] = None
    lifetime: Annotated[Floats | None, rows.seconds] = None
    velocity: Annotated[Floats | None, rows.vectors] = None
    gravity: Annotated[Floats | None, rows.vectors] = None

    @classmethod
    def parse(cls, count: int, /, **given: object) -> "Spawns":
        """Check arguments that are each one value for all of `count` spawns, or a row for each."""
        table = cls(count)
        for name, value in given.items():
            if value is not None:
                column = _PLURALS.get(name, name)
                setattr(table, column, COLUMNS[column](value, name, count))
        return table

    @classmethod
    def at(
        cls, locations: object, require_few: Callable[[int], object], /, **given: object
    ) -> "Spawns":
        """Check a spawn for each location. `require_few` sees the count before memory is taken."""
        require_few(validate.length(locations) or 0)
        places = rows.vectors(locations, "locations", None)
        table = cls.parse(len(places), **given)
        table.location = places
        return table

    @property
    def starts_clips(self) -> bool:
        return not (self.action is None and self.phase is None and self.loop is None)

    def clips(self) -> Choices[ClipKey]:
        return self.action or Choices([None], np.zeros(self.count, np.intp))

    def phases(self) -> Ints:
        return np.zeros(self.count, np.int64) if self.phase is None else self.phase

    def modes(self) -> Ints:
        """Return the `Mode` of each spawn, or `ON_THE_TIMELINE`."""
        if self.loop is None:
            return np.full(self.count, int(Mode.ONCE) if self.starts_clips else ON_THE_TIMELINE)
        return np.where(self.loop, int(Mode.LOOP), int(Mode.ONCE))

    def placements(self) -> list[Placement]:
        """Return the placement of each spawn, as an instance takes it."""
        turns: list[Any] = [None] * self.count
        if self.rotation is not None:
            values, mode = self.rotation.values.tolist(), self.rotation.mode
            turns = [Quaternion(v) if mode == "QUATERNION" else Euler(v, mode) for v in values]
        return list(map(Placement, self.listed("location"), turns, self.listed("scale")))

    def listed(self, name: str) -> list[Any]:
        """Return a column as Python's values, with a tuple for each row of numbers."""
        column = getattr(self, name)
        if column is None:
            return [None] * self.count
        if isinstance(column, Choices):
            return [column.values[number] for number in column.numbers.tolist()]
        return list(map(tuple, column.tolist()) if column.ndim > 1 else column.tolist())


COLUMNS = {each.name: get_args(each.type)[1] for each in fields(Spawns)[1:]}


def parse_many(
    locations: object, rotations: object, scales: object, given: Mapping[str, object]
) -> list[tuple[Placement, Options]]:
    """Check the arguments of `Pool.spawn_many`, and return those of each spawn."""
    require_known(given)
    varying = {name: v for name, v in given.items() if name in COLUMNS and v is not None}
    shared = {name: value for name, value in given.items() if name not in COLUMNS}
    few = partial(validate.count, name="The number of locations")
    table = Spawns.at(locations, few, rotations=rotations, scales=scales, **varying)
    common = Options.parse(cast(SpawnOptions, shared))

    @cache
    def options(*row: object) -> Options:
        own = cast(SpawnOptions, dict(zip(varying, row, strict=True)))
        return replace(Options.parse(own), **{name: getattr(common, name) for name in shared})

    each = map(options, *map(table.listed, varying)) if varying else repeat(common)
    return list(zip(table.placements(), each, strict=False))
