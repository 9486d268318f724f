"""The pose of one instance on each of some frames, and its stored form."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from bpy.types import Action

from .. import validate
from ..geometry.rows import Floats, Ints
from ..prefab import encoding
from ..prefab.clips import ClipKey, Mode
from . import records

FADING, NEW = 0, 1
_WIDTH = 9


class ClipUse(NamedTuple):
    """One way in which a clip is played."""

    key: ClipKey
    mode: Mode
    in_place: bool = False
    """Whether its root motion is taken out."""


class PoseTable(NamedTuple):
    """A row for each frame, in their order. `clip`, `time` and `rate` have `FADING` and `NEW`."""

    uses: Sequence[ClipUse]
    stretch: float
    """The time at which keys play on frame 1."""
    frame: Ints
    clip: Ints
    """A position in `uses`."""
    time: Floats
    rate: Floats
    weight: Floats
    weight_rate: Floats

    def strongest(self) -> tuple[Ints, Floats]:
        """Return the clip that each frame mostly shows, and the time in it."""
        chosen = np.arange(len(self.frame)), np.where(self.weight < 0.5, FADING, NEW)
        return self.clip[chosen], self.time[chosen]


def encode(table: PoseTable | None) -> dict[str, object] | None:
    if table is None:
        return None
    uses = (use._asdict() | {"mode": int(use.mode)} for use in table.uses)
    rows = np.column_stack(table[2:]).astype(np.float32).ravel()
    return {"uses": encoding.numbered(uses), "stretch": table.stretch, "rows": rows}


def decode(value: object) -> PoseTable | None:
    """Return a stored table, or raise `PoolError` for a damaged one."""
    if value is None:
        return None
    stored, uses = records.group(value), []
    for use in map(records.group, records.group(stored.get("uses")).values()):
        records.require(isinstance(use.get("key"), str | Action | None))
        mode = Mode(validate.integer(use.get("mode"), "", high=Mode.LOOP))
        uses.append(ClipUse(use.get("key"), mode, bool(use.get("in_place"))))
    numbers, stretch = stored.get("rows"), stored.get("stretch")
    records.require(hasattr(numbers, "typecode") and len(numbers) and not len(numbers) % _WIDTH)
    rows = np.array(numbers).reshape(-1, _WIDTH)
    records.require(isinstance(stretch, float) and np.isfinite(rows).all())
    frame, clip = rows[:, 0].astype(int), rows[:, 1:3].astype(int)
    records.require(clip.min() >= 0 and clip.max() < len(uses))
    return PoseTable(uses, stretch, frame, clip, rows[:, 3:5], rows[:, 5:7], rows[:, 7], rows[:, 8])
