"""The values in a table's cells: numbers as people write them, and words."""

import math
import re
from collections.abc import Hashable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from numbers import Real

import numpy as np

from ...geometry.rows import Floats, Ints
from .source import Cells, Place, Scoped

_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "nat", "-"}
# As spreadsheets and NumPy write whole numbers: 7.0, 7,00 and 7.000e+00.
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,99}|-?[0-9]{1,99}[.,][0-9]+([eE][+][0-9][0-9])?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d):(\d\d(?:\.\d+)?)")
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{FULLWIDTH HYPHEN-MINUS}\N{FULLWIDTH FULL STOP}", "--.")
_HASH_BITS = 18
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_HEX = re.compile(r"#?((?:[0-9a-f]{2}){3,4})")
_COLORS = {"red": "ff0000", "green": "00ff00", "blue": "0000ff", "yellow": "ffff00"}
_COLORS |= {"cyan": "00ffff", "magenta": "ff00ff", "orange": "ff8000", "white": "ffffff"}
_COLORS |= {"black": "000000", "gray": "808080", "grey": "808080"}


class Numbers:
    """Reads the numbers of one table, whose commas must all be decimal marks."""

    def __init__(self, place: Place, separator: str) -> None:
        self._place = place
        self._comma: tuple[int, str, str] | None = None
        self._has_point = False
        # Spreadsheets that write semicolons write decimal commas.
        self._may_be_thousands = separator != ";"

    def read(self, name: str, cells: Cells, lines: Ints) -> Floats:
        """Return NaN for a blank cell, and infinity for one that is no number."""
        found = None
        with suppress(TypeError, ValueError, OverflowError):
            found = np.asarray(cells, float)
        if found is None or found.ndim != 1:
            pairs = zip(cells, lines.tolist(), strict=True)
            return np.array([self._read(name, cell, line) for cell, line in pairs])
        self._has_point = self._has_point or bool((abs(found - np.rint(found)) > 0).any())
        return found

    def _read(self, name: str, cell: object, line: int) -> float:
        text = text_of(cell).translate(_SIGNS)
        if text.casefold() in _BLANKS:
            return math.nan
        self._has_point |= "." in text
        if "," in text:
            self._comma = self._comma or (line, name, text)
            self._may_be_thousands &= bool(_THOUSANDS.fullmatch(text))
            self.check(is_whole=False)
        try:
            return float(text.replace(",", "."))
        except ValueError:
            return _seconds(cell, text.replace(",", ".")) if name == "time" else math.inf

    def check(self, *, is_whole: bool) -> None:
        """Refuse commas that may mark thousands. `is_whole` says that all rows were read."""
        if self._comma and (self._has_point or (is_whole and self._may_be_thousands)):
            line, name, text = self._comma
            cause = (
                'the comma in {} "{}" may mark decimals or thousands. Use points, and no commas.'
            )
            raise self._place.error(line, cause, name, text)


def _seconds(cell: object, text: str) -> float:
    """Read a duration, a time such as 01:30:00 with or without days, or an ISO date and time."""
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if match := _CLOCK.fullmatch(text):
        return float(np.dot([float(part or 0) for part in match.groups()], (86400, 3600, 60, 1)))
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return math.inf


def text_of(cell: object) -> str:
    """Return a cell as a file would have it."""
    if isinstance(cell, str):
        return cell.replace("\N{NO-BREAK SPACE}", " ").rstrip("\0").strip()
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace").strip()
    if isinstance(cell, Iterable):
        return " ".join(map(text_of, cell))
    if isinstance(cell, Real) and float(cell).is_integer():
        return str(math.trunc(float(cell) if isinstance(cell, np.floating) else int(cell)))  # type: ignore[call-overload]
    return "" if str(cell).casefold() in _BLANKS else str(cell)


def whole(text: str) -> int | None:
    """Return the whole number that a word is, unless it has leading zeros."""
    if not _WHOLE.fullmatch(text):
        return None
    value = int(text) if text.isdigit() else Decimal(text.replace(",", "."))
    return int(value) if value == int(value) else None


def in_any_case(word: str, known: Iterable[str]) -> str:
    """Return a word as it is spelled among `known`, if only one of those is like it."""
    alike = [name for name in known if name.casefold() == word.casefold()]
    return alike[0] if len(alike) == 1 else word


def color(text: str) -> tuple[float, ...] | None:
    """Read a name or `#rrggbb` as sRGB, or three or four numbers from 0 to 1 as a spawn's color."""
    text = text.casefold()
    if match := _HEX.fullmatch(_COLORS.get(text, text) if not text.isdigit() else ""):
        *shown, alpha = (byte / 255 for byte in bytes.fromhex(match[1].ljust(8, "f")))
        return *(v / 12.92 if v <= 0.04045 else ((v + 0.055) / 1.055) ** 2.4 for v in shown), alpha
    with suppress(ValueError):
        numbers = [float(part) for part in re.split(r"[\s,;]+", text.strip("()[] "))]
        if len(numbers) in (3, 4) and all(0 <= number <= 1 for number in numbers):
            return tuple([*numbers, 1.0][:4])
    return None


class Words(dict[Hashable, int]):
    """Numbers the different words of a column. The blank is 0."""

    def __init__(self) -> None:
        self._numbers: dict[str | Scoped, int] = {"": 0}
        self.characters = 0
        # The cell that was last seen with each hash, and its number.
        self._recent = np.zeros(2**_HASH_BITS, np.uint64), np.full(2**_HASH_BITS, -1, np.int32)

    def __missing__(self, cell: Hashable) -> int:
        word = cell if isinstance(cell, Scoped) else text_of(cell)
        number = self._numbers.setdefault(word, len(self._numbers))
        # NaN equals nothing, so each would be kept.
        if word or isinstance(cell, str | bytes):
            self[cell] = number
            self.characters += len(cell if isinstance(cell, str) else str(word))
        return number

    def read(self, cells: Cells) -> Ints:
        """Return the number of each cell's word."""
        if not isinstance(cells, np.ndarray) or cells.dtype not in ("S8", "i8") or cells.ndim > 1:
            return self._look_up(cells)
        # Cells of eight bytes are mostly known from the rows before, without making objects.
        keys, (seen, numbers) = cells.view(np.uint64), self._recent
        hashes = (keys * _GOLDEN_RATIO >> np.uint64(64 - _HASH_BITS)).view(np.int64)
        found = numbers.take(hashes)
        new = np.flatnonzero((seen.take(hashes) != keys) | (found < 0))
        found[new] = self._look_up(cells[new])
        seen[hashes[new]], numbers[hashes[new]] = keys[new], found[new]
        return np.asarray(found)

    def _look_up(self, cells: Cells) -> Ints:
        items = cells.tolist() if isinstance(cells, np.ndarray) else cells
        if items and not isinstance(items[0], str | bytes):
            # A color may be a list, which is no key.
            items = [item if isinstance(item, Hashable) else text_of(item) for item in items]
        return np.fromiter(map(self.__getitem__, items), np.int32, len(items))

    def texts(self) -> list[str]:
        """Return the words by their numbers. An id has its kind only where it needs that."""
        return [
            word if isinstance(word, str) else " ".join(word[word.name not in self._numbers :])
            for word in self._numbers
        ]
