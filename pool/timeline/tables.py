"""Reading a CSV table of trajectories."""

import csv
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from .. import validate
from ..errors import Message, PoolError
from ..geometry.rows import Floats, Ints
from ..prefab.clips import Mode
from ..storage.lives import LifeVariant, Lives, firsts_of, spans
from . import recording

REQUIRED = ("frame", "id", "x", "y")
NUMBERS = ("frame", "x", "y", "z", "heading", "scale")
COLUMNS = (*NUMBERS, "id", "pool", "action")

_SEPARATORS = ",;\t|"
_TITLE_LINES = 100
_UNIT = re.compile(r"\s*[(\[].*[)\]]$")
# As spreadsheets and NumPy write whole numbers: 7.0, 7,00 and 7.000e+00.
_WHOLE = re.compile(r"0|-?[1-9][0-9]*|-?[0-9]+[.,][0-9]+(e[+][0-9][0-9])?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class Table(NamedTuple):
    path: Path
    separator: str
    cells: dict[str, list[str]]
    """The columns that it has, by their names in lower case."""
    lines: list[int]

    def error(self, row: int, cause: str, *values: object) -> PoolError:
        return _error(self.path, self.lines[row], cause, *values)


def _error(path: Path, line: int, cause: str, *values: object) -> PoolError:
    return PoolError('"{}", line {}: {}', path.name, line, Message(cause, *values))


def read(path: Path) -> Table:
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            return _read(path, file)
    except OSError as error:
        message = '"{}" cannot be read ({}). Check the path.'
        raise PoolError(message, path, error.strerror) from error


def _read(path: Path, file: TextIO) -> Table:
    offset, separator, names = _header(path, file)
    if repeated := [name for name in COLUMNS if names.count(name) > 1]:
        raise _error(path, offset, 'there are two columns "{}". Remove one.', repeated[0])
    table = Table(path, separator, {name: [] for name in COLUMNS if name in names}, [])
    places = [(names.index(name), column.append) for name, column in table.cells.items()]
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if not "".join(row).strip():
                continue
            if len(row) != len(names) and "".join(row[len(names) :]).strip():
                cause = "it has {} values under {} names. Check its separators."
                raise _error(path, offset + reader.line_num, cause, len(row), len(names))
            row += [""] * (len(names) - len(row))
            table.lines.append(offset + reader.line_num)
            for position, append in places:
                append(row[position].strip())
    except csv.Error as error:
        raise _error(path, offset + reader.line_num, "{}. Check its quotes.", error) from error
    if not table.lines:
        raise _error(path, offset, "no rows follow the names of the columns. Add some.")
    return table


def _header(path: Path, file: TextIO) -> tuple[int, str, list[str]]:
    """The first line that names the columns, which also shows the separator."""
    nearest: tuple[int, list[str]] = 1, list(REQUIRED)
    for number, line in zip(
        range(1, _TITLE_LINES), iter(lambda: file.readline(10_000), ""), strict=False
    ):
        for separator in _SEPARATORS:
            (row,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
            names = [_UNIT.sub("", name.strip().lstrip("# ").lower()) for name in row]
            missing = [name for name in REQUIRED if name not in names]
            if not missing and re.search(r"heading\W*rad", line, re.IGNORECASE):
                raise _error(path, number, "heading is in radians. Give it in degrees.")
            if not missing:
                return number, separator, names
            nearest = min(nearest, (number, missing), key=lambda pair: len(pair[1]))
    cause = "the columns {} are missing. Name them there, and save the file as CSV in UTF-8."
    raise _error(path, nearest[0], cause, ", ".join(nearest[1]))


def _find(cells: Iterable[str], test: Callable[[str], object]) -> int | None:
    return next((row for row, cell in enumerate(cells) if test(cell)), None)


def _numbers(table: Table) -> dict[str, Floats]:
    columns = {name: table.cells[name] for name in NUMBERS if name in table.cells}
    marks = {mark: [n for n in columns if mark in "".join(columns[n])] for mark in ",."}
    if marks[","]:
        name = marks[","][0]
        row = _find(columns[name], lambda cell: "," in cell) or 0
        with_comma = (cell for other in marks[","] for cell in columns[other] if "," in cell)
        if marks["."] or (table.separator != ";" and all(map(_THOUSANDS.fullmatch, with_comma))):
            cause = (
                'the comma in {} "{}" may mark decimals or thousands. Use points, and no commas.'
            )
            raise table.error(row, cause, name, columns[name][row])
        columns |= {n: [cell.replace(",", ".") for cell in columns[n]] for n in marks[","]}
    found = {}
    for name, cells in columns.items():
        try:
            found[name] = np.fromiter(map(float, cells), float, len(cells))
            wrong = np.flatnonzero(~(abs(found[name]) < validate.MAX_FLOAT)).tolist()
        except ValueError:
            wrong = [_find(cells, _is_no_number) or 0]
        if wrong:
            cause = '{} is "{}". Give a finite number.'
            raise table.error(wrong[0], cause, name, table.cells[name][wrong[0]])
    frames, limit = found["frame"], validate.MAX_FRAME // 2
    for row in np.flatnonzero((frames % 1 != 0) | (abs(frames) > limit))[:1].tolist():
        cause = 'frame is "{}". Give a whole number, of at most {}.'
        raise table.error(row, cause, table.cells["frame"][row], f"{limit:,}")
    return found


def _is_no_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return True
    return False


def _ids(table: Table, frames: Floats) -> tuple[list[int | str], Ints]:
    """The ids by their first frames, so that the order of the rows is no matter, and each row's."""
    cells = table.cells["id"]
    numbers = {cell: number for number, cell in enumerate(dict.fromkeys(cells))}
    if "" in numbers:
        raise table.error(cells.index(""), "it has no id. Give one.")
    values = [Decimal(cell.replace(",", ".")) for cell in numbers if _WHOLE.fullmatch(cell)]
    whole = [int(value) for value in values if value == int(value)]
    ids: list[int | str] = [*whole] if len(set(whole)) == len(numbers) else [*numbers]
    found = np.fromiter(map(numbers.__getitem__, cells), np.intp, len(cells))
    firsts = np.full(len(ids), np.inf)
    np.minimum.at(firsts, found, frames)
    order = sorted(range(len(ids)), key=lambda number: (firsts[number], ids[number]))
    return [ids[number] for number in order], np.argsort(order)[found]


def _one_for_each(table: Table, name: str, life_of: Ints, count: int) -> list[tuple[str, int]]:
    """For each life, the value in a column of words and a row that has it. Blanks agree."""
    found = [("", 0)] * count
    for row, (life, cell) in enumerate(
        zip(life_of.tolist(), table.cells.get(name, ()), strict=False)
    ):
        if not found[life][0]:
            found[life] = cell, row
        elif cell and cell != found[life][0] and cell.casefold() != found[life][0].casefold():
            cause = 'the {} of id {} changes from "{}" to "{}". Give it a new id from there on.'
            raise table.error(row, cause, name, table.cells["id"][row], found[life][0], cell)
    return found


def lives_of(
    table: Table, style_for: Callable[[str, str], LifeVariant], *, loop: bool
) -> tuple[list[int | str], Lives]:
    """`style_for` takes the pool and the action that an id has, each of which may be blank."""
    numbers = _numbers(table)
    ids, life_of = _ids(table, numbers["frame"])
    words = [_one_for_each(table, name, life_of, len(ids)) for name in ("pool", "action")]
    styles: dict[tuple[str, str], LifeVariant] = {}
    for (pool, pool_row), (action, action_row) in zip(*words, strict=True):
        if (pool, action) not in styles:
            try:
                styles[pool, action] = style_for(pool, action)
            except PoolError as error:
                raise table.error(max(pool_row, action_row), "{}", error.message) from error
    distinct = {style: number for number, style in enumerate(dict.fromkeys(styles.values()))}
    style_of = [
        distinct[styles[pool, action]] for (pool, _), (action, _) in zip(*words, strict=True)
    ]

    rows = _in_order(table, numbers, life_of)
    life_of, frame = life_of[rows], numbers["frame"][rows].astype(np.int64)
    counts = np.bincount(life_of)
    first = frame[firsts_of(counts)]
    frames = frame[np.cumsum(counts) - 1] - first + 1
    if frames.max() > validate.MAX_PER_CALL:
        last = int(rows[np.cumsum(counts)[frames.argmax()] - 1])
        cause = "id {} would live {} frames, above the limit of {}. Check its frames."
        raise table.error(
            last, cause, table.cells["id"][last], f"{frames.max():,}", f"{validate.MAX_PER_CALL:,}"
        )
    recording.require_few(len(ids), int(frames.sum()) + len(ids))
    starts = firsts_of(frames + 1)
    along = _Along(starts[life_of] + frame - first[life_of], starts, frames)
    values = {name: column[rows] for name, column in numbers.items()}
    x, y = along(values["x"]), along(values["y"])
    blank = np.full(len(x), np.nan)
    samples = {"location": np.column_stack([x, y, along(values["z"]) if "z" in values else 0 * x])}
    if "heading" in values:
        heading = np.unwrap(values["heading"], period=360)
        turns = (heading - values["heading"])[firsts_of(counts)]
        samples["rotation"] = np.column_stack(
            [0 * x, 0 * x, np.radians(along(heading - turns[life_of])), blank]
        )
    if "scale" in values:
        samples["scale"] = along(values["scale"])[:, None]
    columns = {"frame": first, "frames": frames, "style": style_of, "sampled": 1}
    mode = Mode.LOOP if loop else Mode.SHIFTED
    return ids, Lives.of(len(ids), list(distinct), mode=mode, **columns, **samples)  # type: ignore[arg-type]


def _in_order(table: Table, numbers: dict[str, Floats], life_of: Ints) -> Ints:
    """The rows by life and frame, without those that repeat another."""
    rows = np.lexsort((numbers["frame"], life_of))
    is_repeat = (np.diff(life_of[rows]) == 0) & (np.diff(numbers["frame"][rows]) == 0)
    differs = np.any([np.diff(column[rows]) != 0 for column in numbers.values()], axis=0)
    for position in np.flatnonzero(is_repeat & differs)[:1].tolist():
        earlier, row = rows[position : position + 2].tolist()
        cause = "id {} has other values for this frame on line {}. Remove one of the two."
        raise table.error(row, cause, table.cells["id"][row], table.lines[earlier])
    return np.asarray(rows[np.concatenate([[True], ~is_repeat])])


class _Along(NamedTuple):
    """Gives a value for each sample, in straight lines between the rows."""

    sample_of_row: Ints
    starts: Ints
    frames: Ints

    def __call__(self, values: Floats) -> Floats:
        ends = self.starts + self.frames
        found = np.empty(int(ends[-1]) + 1)
        whole = spans(self.starts, self.frames)
        found[whole] = np.interp(whole, self.sample_of_row, values)
        last, before = found[ends - 1], found[np.maximum(ends - 2, self.starts)]
        found[ends] = last + (last - before) / 2
        return found
