"""JuPedSim's SQLite files."""

import math
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ...errors import PoolError
from .columns import Naming
from .source import MAX_LINE, Place, Row, Source, in_blocks

_USUAL = {"x": ("pos_x",), "y": ("pos_y",), "yaw": ("ori",)}


@contextmanager
def opened(place: Place, path: Path, naming: Naming) -> Iterator[Source]:
    try:
        # An empty authority keeps the two slashes of a network path in the path.
        address = "file://" + path.as_uri().removeprefix("file:").replace("///", "/", 1)
        with closing(sqlite3.connect(f"{address}?mode=ro", uri=True)) as database:
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_LINE)
            yield _read(place, database, naming)
    except sqlite3.Error as error:
        message = '"{}" is not a whole file of JuPedSim ({}). Write the file again.'
        raise PoolError(message, place.name, error) from error


def _read(place: Place, database: sqlite3.Connection, naming: Naming) -> Source:
    cursor = database.execute("SELECT * FROM trajectory_data")
    names = [column[0] for column in cursor.description]
    rows: Iterator[Row] = enumerate(cursor, 1)
    if {"ori_x", "ori_y"} <= set(names):
        x, y = names.index("ori_x"), names.index("ori_y")
        rows = ((number, (*row, _angle(row[x], row[y]))) for number, row in rows)
        names.append("ori (rad)")
    found = place.match(1, names, naming, _USUAL)
    query = "SELECT CAST(value AS REAL) FROM metadata WHERE key = 'fps' AND CAST(value AS REAL) > 0"
    (fps,) = database.execute(query).fetchone() or (None,)
    return Source(place, "JuPedSim", found, in_blocks(rows, found), fps)


def _angle(x: object, y: object) -> float:
    """Return NaN for an orientation of 0, 0, which an agent has before it moves."""
    is_known = isinstance(x, float | int) and isinstance(y, float | int) and (x or y)
    return math.atan2(y, x) if is_known else math.nan  # type: ignore[arg-type]
