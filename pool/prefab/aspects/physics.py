"""Rigid bodies, their constraints, and force fields."""

from operator import attrgetter

from bpy.types import Object

from .. import rna
from .base import Builtin, Check

_read = attrgetter("rigid_body", "rigid_body_constraint", "field")


class Physics(Builtin[list[rna.Tree | None]]):
    name = "physics"

    def capture(self, obj: Object) -> list[rna.Tree | None]:
        return rna.capture_list(_read(obj))

    def check(self, value: list[rna.Tree | None]) -> Check:
        slow = super().check(value)
        return slow if any(value) else lambda obj: _read(obj) == (None, None, None) or slow(obj)

    def restore(self, obj: Object, value: list[rna.Tree | None]) -> None:
        # A force field that is switched off keeps its settings, and cannot be removed.
        rna.restore_list(_read(obj), value)
