"""The columns that a table may have, and the names and units under which files have them."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from ...errors import Message, PoolError

# Our name for each of theirs, or ours in the order of the file. None leaves a column out.
Naming: TypeAlias = Mapping[str, str | None] | Sequence[str | None]

AXES = ("x", "y", "z")
ANGLES = ("heading", "yaw", "bearing")
NUMBERS = ("frame", "time", *AXES, *ANGLES, "scale", "pass_index")
WORDS = ("id", "pool", "type", "action", "color")
NAMES = (*NUMBERS, *WORDS)

METRES = {"m": 1, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "km": 1000, "in": 0.0254, "yd": 0.9144}
_SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60, "h": 3600}
_RADIANS = {"deg": math.pi / 180, "rad": 1}
_SPELLINGS = {
    "m": "met(er|re)s?",
    "cm": "centimet(er|re)s?",
    "mm": "millimet(er|re)s?",
    "km": "kilomet(er|re)s?",
    "ft": "feet|foot",
    "in": "inch(es)?",
    "yd": "yards?",
    "s": "sec(ond)?s?",
    "ms": "msecs?|milli(s|seconds?)",
    "us": "\N{GREEK SMALL LETTER MU}s|microseconds?",
    "ns": "nanoseconds?",
    "min": "minutes?",
    "h": "hours?",
    "deg": "degrees?|\N{DEGREE SIGN}",
    "rad": "radians?",
}
_UNIT_IN_BRACKETS = re.compile(r"([^(\[]*)[(\[](.*)[)\]]")
_UNIT_AT_END = re.compile(r"(.+)[/_ -](\w+)")
# Data sets mean different angles by these two, so they count only where `columns` names them.
_USUAL = {name: [name] for name in NAMES if name not in ("yaw", "bearing")} | {
    "time": ["time", "t"]
}


class Column(NamedTuple):
    position: int
    name: str
    """As the file has it."""
    unit: str
    """As the file states it, or blank."""


Columns: TypeAlias = dict[str, Column]


def unit_named(word: str) -> str:
    """Return the symbol of a unit, or a blank for a word that is none."""
    word = word.strip().casefold()
    return next((u for u, long in _SPELLINGS.items() if re.fullmatch(f"{u}|{long}", word)), "")


def split(name: str) -> tuple[str, str]:
    """Return a name in lower case, and the unit of one such as `x (cm)`, `x/cm` or `x_cm`."""
    name = name.strip().lstrip("# ").casefold()
    if match := _UNIT_IN_BRACKETS.fullmatch(name):
        return match[1].strip(), unit_named(match[2]) or match[2]
    if (match := _UNIT_AT_END.fullmatch(name)) and (unit := unit_named(match[2])):
        return match[1].strip(), unit
    return name, ""


def factor(ours: str, unit: str) -> float | None:
    """Return what turns a column into metres, seconds or radians, or None for a wrong unit."""
    if ours in ANGLES:
        return _RADIANS.get(unit or "deg")
    if ours == "time":
        return _SECONDS.get(unit or "s")
    # A unit of the table's own, such as pixels, counts as Blender's. Longitudes are no lengths.
    return None if unit in _RADIANS else METRES.get(unit, 1)


def match(
    names: Sequence[str], naming: Naming, usual: Mapping[str, Sequence[str]] | None = None
) -> Columns:
    """Find our columns among `names`. `usual` has what a format calls them."""
    if not isinstance(naming, Mapping):
        listed = [(n, *split(name)) for n, name in enumerate(naming[: len(names)]) if name]
        return {ours: Column(n, ours, unit or split(names[n])[1]) for n, ours, unit in listed}
    found: Columns = {}
    given = {split(ours)[0]: (theirs, split(ours)[1]) for ours, theirs in naming.items()}
    for ours, (theirs, unit) in given.items():
        if theirs and (column := _find(names, [theirs])):
            found[ours] = column._replace(unit=unit or column.unit)
    taken = {column.position for column in found.values()}
    for ours, spellings in {**_USUAL, **(usual or {})}.items():
        rivals = next((g for g in (("frame", "time"), ANGLES) if ours in g), ())
        if ours in given or not found.keys().isdisjoint(rivals):
            continue
        if (column := _find(names, spellings)) and column.position not in taken:
            found[ours] = column
    return found


def _find(names: Sequence[str], spellings: Sequence[str]) -> Column | None:
    """Prefer a name as it is spelled to one with a unit."""
    for spelling in (spelling.strip().casefold() for spelling in spellings):
        near = [n for n, name in enumerate(names) if spelling in name.casefold()]
        hits = [n for n in near if names[n].strip().lstrip("# ").casefold() == spelling]
        hits = hits or [n for n in near if split(names[n])[0] == spelling]
        if len(hits) > 1:
            raise PoolError('there are two columns "{}". Remove one.', spelling)
        if hits:
            return Column(hits[0], names[hits[0]].strip("# "), split(names[hits[0]])[1])
    return None


def missing(found: Columns, naming: Naming) -> list[str]:
    """Return the columns that are required or were asked for, and are not there."""
    given = {split(k)[0]: v for k, v in naming.items()} if isinstance(naming, Mapping) else {}
    has_time = "time" in found or given.get("time")
    wanted = [*([] if has_time else ["frame"]), "id", "x", "y", *filter(given.get, given)]
    return [given.get(ours) or ours for ours in dict.fromkeys(wanted) if ours not in found]


def lack(absent: Sequence[str], names: Sequence[str]) -> Message:
    """Say which columns are missing, beside those that are there."""
    there = "".join(filter(str.isprintable, ", ".join(names)[:200]))
    cause = 'the columns {} are missing from "{}". Say which they are with the option columns.'
    return Message(cause, ", ".join(absent), there)
