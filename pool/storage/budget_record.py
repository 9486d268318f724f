"""The stored form of the limits that hold across a file's pools."""

from .. import validate
from ..blender.datablocks import PREFIX
from ..errors import DamagedError
from .records import Field, Record


def _read_limit(value: object) -> int | None:
    return None if value is None else validate.integer(value, "")


class BudgetRecord(Record):
    ROLE = f"{PREFIX}_budget"
    FORMAT = 1

    files = Field(_read_limit)
    idle = Field(_read_limit)

    def damaged(self, cause: str) -> DamagedError:
        return DamagedError("The budget cannot be used: {}. Run Check with Repair.", cause)
