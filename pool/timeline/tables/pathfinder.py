"""Pathfinder's CSV, which has the units in a second row."""

from collections.abc import Sequence

from . import columns
from .columns import Columns


def with_units(found: Columns, row: Sequence[str]) -> Columns | None:
    """Return the columns with the units of this row, or None if it is no row of units."""
    cells = {
        ours: row[column.position].strip(" ()[]") if column.position < len(row) else ""
        for ours, column in found.items()
    }
    if not columns.unit_named(cells["x"]):
        return None
    return {
        ours: column._replace(unit=columns.unit_named(cells[ours]) or cells[ours] or column.unit)
        for ours, column in found.items()
    }
