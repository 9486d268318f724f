"""Rigid bodies, their constraints, and force fields."""

from operator import attrgetter
from typing import Any

from .. import rna
from .base import Builtin, Check

_read = attrgetter("rigid_body", "rigid_body_constraint", "field")


class Physics(Builtin):
    name = "physics"

    def capture(self, obj: Any) -> Any:
        body, constraint, field = _read(obj)
        return rna.capture_list((body, constraint, field if _is_on(field) else None))

    def check(self, value: Any) -> Check:
        slow = super().check(value)
        return slow if any(value) else lambda obj: _read(obj) == (None, None, None) or slow(obj)

    def restore(self, obj: Any, value: Any) -> None:
        body, constraint, field = _read(obj)
        rna.restore(body, value[0])
        rna.restore(constraint, value[1])
        if value[2]:
            rna.restore(field, value[2])
        elif _is_on(field):
            field.type = "NONE"


def _is_on(field: Any) -> bool:
    return field is not None and field.type != "NONE"
