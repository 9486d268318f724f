"""Drivers."""

from collections.abc import Collection
from typing import Any

from .. import rna
from .base import Builtin, Check


class Drivers(Builtin):
    name = "drivers"
    stored = False

    def __init__(self, ignored: Collection[str] = ()) -> None:
        self._ignored = ignored

    def _curves(self, obj: Any) -> list[Any]:
        data = obj.animation_data
        return (
            [c for c in data.drivers.values() if c.data_path not in self._ignored] if data else []
        )

    def capture(self, obj: Any) -> Any:
        return rna.capture_list(self._curves(obj))

    def check(self, value: Any) -> Check:
        if value:
            return super().check(value)
        return lambda obj: obj.animation_data is None or not self._curves(obj)

    def restore(self, obj: Any, value: Any) -> None:
        wanted = {(tree["data_path"], tree["array_index"]) for tree in value}
        for curve in self._curves(obj):
            if (curve.data_path, curve.array_index) not in wanted:
                obj.animation_data.drivers.remove(curve)
        rna.restore_list(self._curves(obj), value)
