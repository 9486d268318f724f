"""The options that say how a table is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real

from ... import validate
from . import columns
from .columns import Naming


@dataclass(frozen=True)
class Options:
    """Those of `Take.add_table`, checked."""

    columns: Naming = field(default_factory=dict)
    fps: float | None = None
    start: int | None = None
    window: Sequence[float] | None = None
    unit: str | None = None
    origin: Sequence[float] | None = None
    finds_origin: bool = False
    """Whether coordinates that are too large get an origin, instead of being refused."""

    def __post_init__(self) -> None:
        _check_naming(self.columns)
        fps, limit = self.fps, validate.MAX_FRAME // 2
        if fps is not None and (
            isinstance(fps, bool) or not isinstance(fps, Real) or not 1e-6 <= fps <= 1e9
        ):
            raise validate.refusal("fps", fps, "Give the table's frames a second, above zero.")
        if self.start is not None:
            validate.integer(self.start, "start", -limit, limit)
        if self.window is not None and not _is_window(self.window):
            fix = "Give the first and the last time to read, in that order."
            raise validate.refusal("window", self.window, fix)
        if self.unit is not None:
            validate.choice(self.unit, "unit", columns.METRES)
        if self.origin is not None:
            validate.floats(self.origin, "origin", 3 if validate.length(self.origin) == 3 else 2)


def _is_window(window: Sequence[float]) -> bool:
    is_pair = validate.length(window) == 2 and not isinstance(window, set | Mapping)
    return is_pair and all(isinstance(end, Real) for end in window) and window[0] <= window[1]


def _check_naming(naming: Naming) -> None:
    is_dict = isinstance(naming, Mapping)
    given = [*naming, *naming.values()] if isinstance(naming, Mapping) else naming
    if not isinstance(given, list | tuple) or not all(isinstance(n, str | None) for n in given):
        fix = "Give a dict of our names for theirs, or a list of ours in the order of the file."
        raise validate.refusal("columns", naming, fix)
    ours = [columns.split(name or "")[0] for name in naming if name or is_dict]
    for name in ours:
        validate.choice(name, "A name in columns", columns.NAMES)
    if isinstance(naming, Mapping):
        ours = [name for name, theirs in zip(ours, naming.values(), strict=True) if theirs]
    elif absent := columns.missing(columns.match([""] * len(naming), naming), naming):
        raise validate.refusal("columns", naming, "Add {}.", ", ".join(absent))
    for rivals in (("frame", "time"), columns.ANGLES, *((name,) for name in ours)):
        if sum(name in rivals for name in ours) > 1:
            raise validate.refusal("columns", naming, "Name only one {}.", "/".join(rivals))
