"""The stored form of a take."""

import uuid

from bpy.types import Object

from .. import validate
from ..blender.datablocks import PREFIX
from ..errors import DamagedError
from . import records
from .records import Field, Record


class TakeRecord(Record):
    ROLE = f"{PREFIX}_take"
    FORMAT = 1

    uid = Field(validate.key)
    count = records.integer()
    lives = Field(records.group)
    emitter = records.optional(Object)
    settings = records.optional(str)
    """The emitter's settings at the last bake, as JSON."""

    @classmethod
    def new(cls, name: str) -> "TakeRecord":
        return cls.create(name, key=name, uid=uuid.uuid4().hex, count=0, lives={})

    @classmethod
    def by_name(cls) -> dict[str, "TakeRecord"]:
        named = [(record.group.get("key"), record) for record in reversed(cls.all())]
        return {name: record for name, record in named if isinstance(name, str) and name.strip()}

    @property
    def uid_if_any(self) -> str:
        """Also for a record that cannot be read."""
        return str(self.group.get("uid"))

    def damaged(self, cause: str) -> DamagedError:
        name = self.group.get("key")
        return DamagedError(
            'The take "{}" is damaged: {}. Clear it, and record it again.', name, cause
        )
