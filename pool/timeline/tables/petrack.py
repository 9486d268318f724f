"""PeTrack's and older JuPedSim's text: comments with the rate and the unit, then plain rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from . import columns
from .columns import Columns
from .source import Place

# Its z is the height of a head, and JuPedSim's COLOR is a speed.
USUAL = {"id": ("id", "persid"), "frame": ("frame", "fr"), "z": (), "color": ()}

_RATE = re.compile(r"#\W*(frame[ _]?rate\b|fps(?=\W+\d))[^\w.-]*(.*)", re.IGNORECASE)
_RATE_VALUE = re.compile(r"(?:\D*\W)?(?<![-.])(\d+(?:[.,]\d+)?)(?: ?/ ?([1-9]\d*))?")
# As in "#X,Y,Z: the agents coordinates (in metres)", or in the header "# id frame x/cm y/cm".
_UNIT = re.compile(r"#(?:\W*x\W+y\b.*\bin |\W*\w+\W+\w+\W+x/(?=\w+\W+y/))(\w+)", re.IGNORECASE)


@dataclass
class Notes:
    """What the comments above a table state."""

    fps: float | None = None
    unit: str = ""
    has_own_rate: bool = False
    """Whether the rate is worded as these programs word it."""

    def add(self, place: Place, line: int, comment: str) -> None:
        if match := _RATE.match(comment.strip()):
            value = _RATE_VALUE.match(match[2])
            self.fps = float(value[1].replace(",", ".")) / int(value[2] or 1) if value else None
            if value and not self.fps:
                raise place.error(line, 'the frame rate is "{}". Give one above zero.', match[2])
            self.has_own_rate = bool(self.fps) and match[1].casefold() != "fps"
        elif match := _UNIT.match(comment.strip()):
            self.unit = columns.unit_named(match[1])

    def require_same(self, place: Place, line: int, comment: str) -> None:
        """Refuse a comment among the rows that states another rate or unit, as in joined files."""
        (later := Notes()).add(place, line, comment)
        if later.fps not in (None, self.fps) or later.unit not in ("", self.unit):
            cause = (
                '"{}" states another rate or unit than the top of the file. '
                "Move it there, or give the rows below it a file of their own."
            )
            raise place.error(line, cause, comment.strip()[:80])


def has_order(names: Sequence[str]) -> bool:
    """Tell whether the names begin with id, frame, x and y, in any of their spellings."""
    bare = [columns.split(name)[0] for name in names[:4]]
    return bare[2:] == ["x", "y"] and bare[0] in USUAL["id"] and bare[1] in USUAL["frame"]


def is_header(names: Sequence[str], notes: Notes) -> bool:
    """Tell PeTrack's header from that of a table which only has the same order."""
    if not has_order(names):
        return False
    is_plain = [columns.split(name)[0] for name in names[:2]] == ["id", "frame"]
    return notes.has_own_rate or not is_plain or "/" in names[2]


def with_unit(found: Columns, notes: Notes) -> Columns:
    """Give the positions the unit of the comments, unless the header has one."""
    return found | {
        axis: found[axis]._replace(unit=found[axis].unit or notes.unit)
        for axis in columns.AXES
        if axis in found
    }
