"""The options of an import as a user types them, in the file browser or on the command line."""

import csv
from dataclasses import dataclass, replace

import bpy
from bpy.types import Collection, Object

from ... import validate
from ...errors import PoolError
from ..walkers import Walk
from .casting import Cast
from .columns import Naming
from .options import Options


@dataclass(frozen=True)
class Form:
    """Blank text and None leave an option out. Lists have commas, and `-` stands for None."""

    pool: str = ""
    take: str = ""
    crowd: bool = False
    set_range: bool = True
    columns: str = ""
    fps: float | None = None
    start: int | None = None
    window: str = ""
    unit: str | None = None
    origin: str = ""
    finds_origin: bool = False
    types: str = ""
    action: str = ""
    loop: bool = True
    face: bool | None = None
    use_gaits: bool = True
    gaits: str = ""
    """Blank for those that each model seems to have."""
    ground: str = ""
    tilt: float = 0

    def options(self) -> Options:
        """Return how the table is read, or refuse what was typed."""
        window, origin = _numbers(self.window, "window"), _numbers(self.origin, "origin")
        naming = _naming(self.columns)
        return Options(naming, self.fps, self.start, window, self.unit, origin, self.finds_origin)

    def cast(self) -> Cast:
        """Return who plays the table, or refuse what was typed."""
        gaits = _items(self.gaits) if self.use_gaits else []
        action = self.action or None
        walk = Walk.parse(self.face, gaits or None, _ground(self.ground), self.tilt, action=action)
        types = _pairs(self.types, "types", "truck=trucks")
        cast = Cast.parse(self.pool, types, action, self.loop, walk)
        return replace(cast, finds_face=True, finds_gaits=self.use_gaits and not gaits)


def _items(text: str) -> list[str]:
    items = next(csv.reader([" ".join(text.splitlines()).rstrip(" ,")], skipinitialspace=True))
    return [item.strip() for item in items]


def _pairs(text: str, name: str, example: str) -> dict[str, str]:
    pairs = [[side.strip() for side in item.partition("=")[::2]] for item in _items(text)]
    if not all(map(all, pairs)) or len(dict(pairs)) < len(pairs):
        fix = "Give each name once, in pairs such as {}, with commas between them."
        raise validate.refusal(name, text, fix, example)
    return dict(pairs)


def _naming(text: str) -> Naming:
    if "=" in text or not text.strip():
        pairs = _pairs(text, "columns", "x=east")
        return {ours: None if theirs == "-" else theirs for ours, theirs in pairs.items()}
    return [None if name in ("", "-") else name for name in _items(text)]


def _numbers(text: str, name: str) -> list[float] | None:
    try:
        # With brackets, as messages give an origin.
        return [float(word) for word in text.strip("()[] ").replace(",", " ").split()] or None
    except ValueError as error:
        raise validate.refusal(name, text, "Give numbers, with commas between them.") from error


def _ground(name: str) -> Object | Collection | None:
    found = bpy.data.objects.get(name) or bpy.data.collections.get(name)
    if name and found is None:
        raise PoolError('There is no object or collection "{}" for the ground. Check it.', name)
    return found
