"""What lives play from a frame on, in place of their own clip."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Action
from numpy.typing import ArrayLike

from ..geometry import runs
from ..geometry.rows import Ints
from ..prefab import encoding
from ..prefab.clips import ClipKey, Mode
from . import records

# A clip, or gaits among which the life's speed chooses.
Played = ClipKey | tuple[ClipKey, ...]

NO_PHASE = -1
"""For gaits that start wherever keeps lives out of step."""
COLUMNS = ("life", "frame", "clip", "phase", "mode")


@dataclass(frozen=True)
class Cues:
    """A row for each cue. Of two for one life and frame, the later row counts."""

    clips: Sequence[Played]
    life: Ints
    frame: Ints
    clip: Ints
    """A position in `clips`."""
    phase: Ints
    mode: Ints

    @classmethod
    def of(
        cls,
        clips: Sequence[Played] = (),
        life: ArrayLike = (),
        frame: ArrayLike = 0,
        clip: ArrayLike = 0,
        phase: ArrayLike = 0,
        mode: ArrayLike = Mode.LOOP,
    ) -> "Cues":
        """Return a cue for each of `life`. One value may stand for all."""
        columns = np.broadcast_arrays(life, frame, clip, phase, mode)
        return cls(clips, *(np.array(column, np.int32, ndmin=1) for column in columns))

    @classmethod
    def joined(cls, pieces: Sequence["Cues"]) -> "Cues":
        numbers: dict[Played, int] = {}
        pieces = [
            replace(
                p, clip=np.array([numbers.setdefault(c, len(numbers)) for c in p.clips])[p.clip]
            )
            for p in pieces
            if len(p)
        ]
        columns = (np.concatenate([getattr(p, name) for p in pieces]) for name in COLUMNS)
        return cls.of(list(numbers), *columns) if pieces else cls.of()

    def __len__(self) -> int:
        return len(self.life)

    def rows(self, rows: Ints) -> "Cues":
        return Cues(self.clips, *(getattr(self, name)[rows] for name in COLUMNS))

    def after(self, lives: int) -> "Cues":
        """Return them for lives that come after that many others."""
        return replace(self, life=self.life + lives) if len(self) else self

    def of_lives(self, numbers: Ints) -> "Cues":
        """Return those of some lives, which are numbered anew in that order."""
        if not len(self):
            return self
        order = np.argsort(self.life, kind="stable")
        firsts = np.searchsorted(self.life[order], numbers)
        counts = np.searchsorted(self.life[order], numbers, "right") - firsts
        own = self.rows(order[runs.spans(firsts, counts)])
        return replace(own, life=np.repeat(np.arange(len(numbers), dtype=np.int32), counts))


def keys_of(played: Played) -> tuple[ClipKey, ...]:
    return played if isinstance(played, tuple) else (played,)


def encode(cues: Cues) -> dict[str, object]:
    clips = (
        {"gaits": encoding.numbered(played)} if isinstance(played, tuple) else {"clip": played}
        for played in cues.clips
    )
    return {"clips": encoding.numbered(clips)} | {name: getattr(cues, name) for name in COLUMNS}


def decode(value: object, lives: int) -> Cues:
    """Return the stored cues of a take with that many lives, or raise `PoolError` if damaged."""
    stored = records.group(value)
    clips: list[Played] = [
        tuple(records.group(played["gaits"]).values()) if "gaits" in played else played.get("clip")
        for played in map(records.group, records.group(stored.get("clips")).values())
    ]
    for keys in map(keys_of, clips):
        records.require(keys and all(isinstance(key, str | Action | None) for key in keys))
    columns = [stored.get(name) for name in COLUMNS]
    records.require(all(hasattr(c, "typecode") and len(c) == len(columns[0]) for c in columns))
    found = Cues.of(clips, *map(np.array, columns))
    for column, limit in ((found.life, lives), (found.clip, len(clips)), (found.mode, Mode.PADDED)):
        records.require(((column >= 0) & (column < limit)).all())
    return found
