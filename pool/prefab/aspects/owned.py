"""The data that the UI and Effect kinds give to each instance: text, lights and particles."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from bpy.types import ID

from .. import rna
from .base import ALWAYS, Builtin, Check, Timed


class ObjectData(Builtin):
    """Every setting of the data of one type of object."""

    def __init__(self, name: str, object_type: str) -> None:
        self.name = name
        self._type = object_type

    def capture(self, obj: Any) -> Any:
        return rna.capture(obj.data) if obj.type == self._type else None

    def check(self, value: Any) -> Check:
        return super().check(value) if value else ALWAYS

    def restore(self, obj: Any, value: Any) -> None:
        data = obj.data
        # A light is of another struct type for each of its types.
        if self._type == "LIGHT" and data.type != value["type"]:
            data.type = value["type"]
        rna.restore(data.type_recast() if self._type == "LIGHT" else data, value)

    def adapt(self, stored: Any, current: Any) -> Any:
        value = rna.adapt(stored, current)
        # The formats go with the characters of the stored text, however many the prefab has now.
        if value and stored and "body_format" in value and value["body"] != current["body"]:
            return value | {"body_format": stored.get("body_format", [])}
        return value

    def owns(self, obj: Any) -> Iterable[ID]:
        return (obj.data,) if obj.type == self._type else ()


class Particles(Timed):
    name = "particles"

    def capture(self, obj: Any) -> Any:
        return rna.capture_list(self.owns(obj))

    def check(self, value: Any) -> Check:
        return super().check(value) if value else ALWAYS

    def restore(self, obj: Any, value: Any) -> None:
        rna.restore_list(self.owns(obj), value)

    def owns(self, obj: Any) -> list[ID]:
        return [system.settings for system in obj.particle_systems]

    def first_frames(self, value: Any) -> Iterable[float]:
        return [tree["frame_start"] for tree in value if tree["type"] == "EMITTER"]

    def shifted(self, value: Any, frames: float) -> Any:
        ends = ("frame_start", "frame_end")
        return [
            tree | {end: float(np.float32(tree[end] + frames)) for end in ends}
            if tree["type"] == "EMITTER"
            else tree
            for tree in value
        ]
