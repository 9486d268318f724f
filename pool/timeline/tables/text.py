"""Tables with a line for each row: CSV with any usual separator, or columns between spaces."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple, TextIO

import numpy as np

from ...errors import PoolError
from . import columns, pathfinder, petrack, sumo
from .columns import Columns, Naming
from .source import MAX_LINE, Block, Place, Row, Source, in_blocks

_SPACES = " "
_SEPARATORS = (";", "\t", "|", ",", _SPACES)
_TITLE_LINES = 100
_BLOCK_CHARACTERS = 2**18
_NUMBER = re.compile(r"\s*[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?\s*", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#([A-Z/0]+[!?]|N/A)")
_LOOSE_UNIT = re.compile(r" +(?=[(\[])")


class _Lines:
    """The lines of a file, singly or many at once, with a limit to the length of each."""

    def __init__(self, place: Place, file: TextIO) -> None:
        self.number = 0
        """That of the last line that was taken."""
        self._place, self._file, self._ahead = place, file, ""

    def __iter__(self) -> Iterator[str]:
        while line := self._rest_of(self._ahead):
            self.number += 1
            yield line

    def put_back(self, line: str) -> None:
        self._ahead, self.number = line, self.number - 1

    def many(self) -> tuple[str, list[str]]:
        """Take the next lines, and return them in one piece and singly."""
        text = self._rest_of(self._ahead + self._file.read(_BLOCK_CHARACTERS))
        lines = text.split("\n")
        if not lines[-1]:
            lines.pop()
        self.number += len(lines)
        return text, lines

    def _rest_of(self, text: str) -> str:
        self._ahead = ""
        rest = "" if text.endswith("\n") else self._file.readline(MAX_LINE)
        if len(rest) == MAX_LINE:
            raise self._place.too_long(self.number + text.count("\n") + 1)
        return text + rest


class _Layout(NamedTuple):
    place: Place
    separator: str
    width: int
    columns: Columns
    notes: petrack.Notes


def read(place: Place, file: TextIO, naming: Naming) -> Source:
    lines, notes = _Lines(place, file), petrack.Notes()
    header, separator, names = _header(place, lines, naming, notes)
    number, is_named = lines.number, isinstance(naming, Mapping)
    if is_named and sumo.is_header(names):
        rows = _rows(_Layout(place, separator, len(names), {}, notes), lines, number)
        return sumo.from_rows(place, names, rows, naming)
    first = _next_row(place, lines, notes) if is_named else header
    is_petrack = is_named and petrack.is_header(names, notes)
    kind = "PeTrack" if is_petrack else "CSV"
    found = place.match(number, names, naming, petrack.USUAL if is_petrack else None)
    found = petrack.with_unit(found, notes)

    if stated := pathfinder.with_units(found, _split(first, separator)):
        kind, found = "Pathfinder", stated
    elif first:
        lines.put_back(first)
        if is_named and separator.isspace():
            separator = _separator_below(len(names), first, is_petrack=is_petrack)
    blocks = _blocks(_Layout(place, separator, len(names), found, notes), lines)
    return Source(place, kind, found, blocks, notes.fps, number, separator)


def _next_row(place: Place, lines: _Lines, notes: petrack.Notes) -> str:
    """Take the first line below the header that is not blank, and note the comments before it."""
    for line in lines:
        if not _is_blank(line):
            return line
        notes.add(place, lines.number, line)
    return ""


def _separator_below(width: int, row: str, *, is_petrack: bool) -> str:
    """Return the separator of the rows under a header with spaces or tabs, which may be another."""
    words = len(_split(row, _SPACES))
    # PeTrack's files mix tabs and spaces.
    if is_petrack and words == width:
        return _SPACES
    fitting = (mark for mark in _SEPARATORS if len(_split(row, mark)) == width)
    return next(fitting, "\t" if "\t" in row and words < width else _SPACES)


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#") and not _SPREADSHEET_ERROR.match(line)


def _is_blank(line: str) -> bool:
    return not line.strip(' \t\n,;|"') or line.startswith("# ")


def _reader(lines: Iterable[str], separator: str, *, strict: bool) -> Iterator[list[str]]:
    if separator == _SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _split(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return next(_reader([line], separator, strict=False))
    return []


def _header(
    place: Place, lines: _Lines, naming: Naming, notes: petrack.Notes
) -> tuple[str, str, list[str]]:
    """Find the line that names the columns, or with a list of names the first row.

    Return it with its separator and its cells.
    """
    # How near each line comes to a header: what it lacks, then earlier, then whether it splits.
    nearest: tuple[tuple[int, int, bool], list[str]] = (len(columns.NAMES), 1, True), []
    titles, is_binary = 0, False
    for line in lines:
        is_binary |= "\0" in line
        if _is_comment(line):
            notes.add(place, lines.number, line)
        elif (titles := titles + 1) > _TITLE_LINES:
            break
        if not isinstance(naming, Mapping):
            if not _is_comment(line) and (separator := _separator_of_row(line, naming)):
                return line, separator, _split(line, separator)
            continue
        for separator in _SEPARATORS:
            text = _LOOSE_UNIT.sub("", line) if separator == _SPACES else line
            names = _split(text.lstrip("# "), separator)
            if not (absent := _missing(names, naming)):
                return line, separator, names
            if (distance := (len(absent), lines.number, len(names) < 2)) < nearest[0]:
                nearest = distance, names
    if not lines.number:
        raise place.error(1, "the file is empty. Write it again.")
    if is_binary:
        raise place.error(1, "it is not text in UTF-8. Save the table as CSV in UTF-8.")
    if not isinstance(naming, Mapping):
        cause = "no row has {} values, with numbers for its place. Check the option columns."
        raise place.error(1, cause, len(naming))
    (_count, number, _is_whole), names = nearest
    raise place.error(number, columns.lack(_missing(names, naming), names))


def _missing(names: list[str], naming: Naming) -> list[str]:
    if sumo.is_header(names):
        return []
    try:
        found = columns.match(names, naming, petrack.USUAL if petrack.has_order(names) else None)
    except PoolError:
        # A header with a column twice is refused later, with its line. A title may repeat a word.
        return [name for name in "xy" if name not in (columns.split(n)[0] for n in names)]
    return columns.missing(found, naming)


def _separator_of_row(line: str, naming: Sequence[str | None]) -> str | None:
    """Return the separator under which most of the listed numbers are numbers, if any are."""
    listed = columns.match([""] * len(naming), naming)
    positions = [listed[name].position for name in columns.NUMBERS if name in listed]

    def numbers(separator: str) -> int:
        cells = _split(line, separator)
        is_wide = len(cells) >= len(naming)
        return sum(bool(_NUMBER.fullmatch(cells[n])) for n in positions) if is_wide else 0

    return best if numbers(best := max(_SEPARATORS, key=numbers)) else None


def _blocks(layout: _Layout, lines: _Lines) -> Iterator[Block]:
    long: set[str] = set()
    while True:
        before = lines.number
        text, some = lines.many()
        if not some:
            return
        if block := _at_once(layout, text, some, before, long):
            yield block
        else:
            # A quoted value may go on in the lines after these.
            rows = _rows(layout, chain((line + "\n" for line in some), lines), before, len(some))
            yield from in_blocks(rows, layout.columns)


def _at_once(
    layout: _Layout, text: str, lines: list[str], before: int, long: set[str]
) -> Block | None:
    """Have NumPy read lines in which nothing is irregular, which is several times as fast.

    Words come as eight bytes each. `long` gathers the columns whose words need more.
    """
    has_odd_quotes = '"' in text and (text.count('"') % 2 or ' "' in text)
    if has_odd_quotes or ("#" in text and "\n#" in "\n" + text) or text.isspace():
        return None
    kinds = ["U0"] * layout.width
    for ours, column in sorted(layout.columns.items(), key=lambda pair: pair[0] in columns.WORDS):
        word = "S8" if text.isascii() and ours not in long else "O"
        kinds[column.position] = word if ours in columns.WORDS else "f8"
    separator = None if layout.separator == _SPACES else layout.separator
    try:
        table = np.loadtxt(lines, ",".join(kinds), None, separator, quotechar='"', ndmin=1)
    except ValueError:
        return None
    if len(table) != len(lines):
        return None
    cells = {ours: table[f"f{column.position}"].copy() for ours, column in layout.columns.items()}
    short = {ours: found for ours, found in cells.items() if found.dtype == "S8"}
    if filled := [ours for ours, found in short.items() if found.view(np.uint8)[7::8].any()]:
        long.update(filled)
        return _at_once(layout, text, lines, before, long)
    return Block(np.arange(before + 1, before + 1 + len(lines), dtype=np.uint32), dict(cells))


def _rows(
    layout: _Layout, lines: Iterable[str], before: int, count: int | None = None
) -> Iterator[Row]:
    """Read the rows that begin in the first `count` lines, each as wide as the header."""
    place, separator, width, _columns, notes = layout
    taken = begun = 0

    def counted() -> Iterator[str]:
        nonlocal taken
        for line in lines:
            taken += 1
            if taken == begun + 1 and _is_comment(line) and _is_remark(line, layout):
                notes.require_same(place, before + taken, line)
                yield ""
            else:
                yield line

    try:
        for row in _reader(counted(), separator, strict=True):
            begun = taken
            if "".join(row).strip():
                if len(row) != width and not _fits(row, layout):
                    cause = "it has {} values under {} names. Check its separators."
                    raise place.error(before + taken, cause, len(row), width)
                yield before + taken, row + [""] * (width - len(row))
            if count is not None and taken >= count:
                return
    except csv.Error as error:
        raise place.error(before + begun + 1, "{}. Check its quotes.", error) from error


def _is_remark(line: str, layout: _Layout) -> bool:
    """Tell a comment from a row whose first value begins as one does, such as the id #7."""
    first = next((ours for ours, column in layout.columns.items() if not column.position), "")
    cells = _split(line, layout.separator)
    x = layout.columns["x"].position if layout.columns else len(cells)
    has_place = any(map(_NUMBER.fullmatch, islice(cells, x, x + 1)))
    return first in columns.NUMBERS or cells[0] == "#" or not has_place


def _fits(row: list[str], layout: _Layout) -> bool:
    """Allow blanks at the end to be left off or added."""
    if len(row) > layout.width:
        return not "".join(row[layout.width :]).strip()
    # Between spaces nothing shows which value is missing, unless the row ends before its place.
    return layout.separator != _SPACES or len(row) <= layout.columns["x"].position
