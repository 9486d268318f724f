"""The lives of a take, as columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..geometry.rows import Floats, Ints
from ..geometry.runs import firsts_of as firsts_of
from ..geometry.runs import spans as spans
from ..prefab.clips import ClipKey, Mode
from .cues import Cues

NO_INDEX = -1
_NO_CUES = Cues.of()


class LifeVariant(NamedTuple):
    """What keys cannot change, so that only lives of one style can share an instance."""

    pool: str
    clip: ClipKey = None
    text: str | None = None


# For each column: its type, the numbers in a row, and its default. NaN leaves it to the prefab.
LIFE_COLUMNS: dict[str, tuple[type[np.number], int, float]] = {
    "frame": (np.int32, 1, 0),
    "frames": (np.int32, 1, 1),
    "style": (np.int32, 1, 0),
    "phase": (np.int32, 1, 0),
    "mode": (np.int32, 1, Mode.SHIFTED),
    "pass_index": (np.int32, 1, NO_INDEX),
    "sampled": (np.int32, 1, 0),
    "color": (np.float32, 4, np.nan),
    "velocity": (np.float32, 3, 0),
    "gravity": (np.float32, 3, 0),
}
SAMPLE_COLUMNS: dict[str, tuple[type[np.number], int, float]] = {
    "location": (np.float32, 3, np.nan),
    "rotation": (np.float32, 4, np.nan),
    "scale": (np.float32, 3, np.nan),
}


@dataclass(frozen=True)
class Lives:
    styles: list[LifeVariant]
    frame: Ints
    frames: Ints
    style: Ints
    phase: Ints
    mode: Ints
    pass_index: Ints
    sampled: Ints
    """1 if it has a sample for each frame and a last for half a frame later, and 0 if only one."""
    color: Floats
    velocity: Floats
    gravity: Floats

    location: Floats
    """This and the next two have a row for each sample, in the order of the lives."""
    rotation: Floats
    """A quaternion, or XYZ angles and then NaN."""
    scale: Floats

    cues: Cues = _NO_CUES

    @classmethod
    def of(cls, count: int, styles: list[LifeVariant], **given: ArrayLike | None) -> "Lives":
        """Columns that are left out have their defaults, and one value may stand for all.

        A column of samples that is left out takes no memory, and cannot be written to.
        """

        def column(name: str, rows: int) -> NDArray[Any]:
            dtype, width, default = (LIFE_COLUMNS | SAMPLE_COLUMNS)[name]
            if (value := given.get(name)) is None and name in SAMPLE_COLUMNS:
                return np.broadcast_to(np.array(default, dtype), (rows, width))
            values = np.empty((rows, width) if width > 1 else rows, dtype)
            values[:] = default if value is None else value
            return values

        own: dict[str, Any] = {name: column(name, count) for name in LIFE_COLUMNS}
        samples = count + int(own["frames"][own["sampled"] > 0].sum(dtype=np.int64))
        own |= {name: column(name, samples) for name in SAMPLE_COLUMNS}
        return cls(styles, **own)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def sample_counts(self) -> Ints:
        return 1 + self.frames.astype(np.int64) * self.sampled

    def chosen(self, numbers: Ints) -> "Lives":
        counts = self.sample_counts
        samples = spans(firsts_of(counts)[numbers], counts[numbers])
        own: dict[str, Any] = {name: getattr(self, name)[numbers] for name in LIFE_COLUMNS}
        own["cues"] = self.cues.of_lives(numbers)
        return replace(self, **own, **{n: getattr(self, n)[samples] for n in SAMPLE_COLUMNS})

    def split(self, sizes: list[int]) -> Iterator["Lives"]:
        """Yield runs of that many lives each, without their cues."""
        ends = np.cumsum([0, *sizes])
        sample_ends = np.concatenate([[0], np.cumsum(self.sample_counts)])[ends]
        for (a, b), (c, d) in zip(pairwise(ends), pairwise(sample_ends), strict=True):
            own: dict[str, Any] = {name: getattr(self, name)[a:b] for name in LIFE_COLUMNS}
            own["cues"] = _NO_CUES
            yield replace(self, **own, **{n: getattr(self, n)[c:d] for n in SAMPLE_COLUMNS})


def joined(pieces: list[Lives]) -> Lives:
    if len(pieces) == 1:
        return pieces[0]
    numbers: dict[LifeVariant, int] = {}
    renumbered = [
        replace(p, style=np.array([numbers.setdefault(s, len(numbers)) for s in p.styles])[p.style])
        for p in pieces
    ]
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(p, name) for p in renumbered])
        for name in LIFE_COLUMNS | SAMPLE_COLUMNS
    }
    firsts = firsts_of(np.array([len(piece) for piece in pieces])).tolist()
    cues = Cues.joined([p.cues.after(first) for p, first in zip(pieces, firsts, strict=True)])
    return Lives(list(numbers), **columns, cues=cues)
