"""Rigid bodies, their constraints, and force fields."""

from operator import attrgetter

from bpy.types import FieldSettings, Object

from .. import rna
from .base import Builtin, Check

_read = attrgetter("rigid_body", "rigid_body_constraint", "field")


class Physics(Builtin[list[rna.Tree | None]]):
    name = "physics"

    def capture(self, obj: Object) -> list[rna.Tree | None]:
        body, constraint, field = _read(obj)
        return rna.capture_list((body, constraint, field if _is_on(field) else None))

    def check(self, value: list[rna.Tree | None]) -> Check:
        slow = super().check(value)
        return slow if any(value) else lambda obj: _read(obj) == (None, None, None) or slow(obj)

    def restore(self, obj: Object, value: list[rna.Tree | None]) -> None:
        body, constraint, field = _read(obj)
        rna.restore(body, value[0])
        rna.restore(constraint, value[1])
        if value[2]:
            rna.restore(field, value[2])
        elif _is_on(field):
            field.type = "NONE"


def _is_on(field: FieldSettings | None) -> bool:
    return field is not None and field.type != "NONE"
