"""Drivers."""

from collections.abc import Collection

from bpy.types import ID, FCurve

from ...blender import compat, context
from .. import rna
from .base import Builtin, Check


class Drivers(Builtin[list[rna.Tree]]):
    name = "drivers"
    stored = False

    def __init__(self, ignored: Collection[str] = ()) -> None:
        self._ignored = ignored

    def _curves(self, obj: ID) -> list[FCurve]:
        data = compat.animation_data(obj)
        return [c for c in data.drivers[:] if c.data_path not in self._ignored] if data else []

    def capture(self, obj: ID) -> list[rna.Tree]:
        return rna.capture_list(self._curves(obj))

    def check(self, value: list[rna.Tree]) -> Check:
        if value:
            return super().check(value)
        return lambda obj: obj.animation_data is None or not self._curves(obj)

    def restore(self, obj: ID, value: list[rna.Tree]) -> None:
        wanted = {(tree["data_path"], tree["array_index"]) for tree in value}
        for curve in self._curves(obj):
            if (curve.data_path, curve.array_index) not in wanted:
                obj.animation_data_create().drivers.remove(curve)
        with context.without_refresh():
            rna.restore_list(self._curves(obj), value)
