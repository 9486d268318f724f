"""The data that the UI and Effect kinds give to each instance: text, lights and particles."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from bpy.types import ID, Object

from .. import rna
from .base import ALWAYS, Builtin, Check, Timed


class ObjectData(Builtin[rna.Tree | None]):
    """Every setting of the data of one type of object."""

    def __init__(self, name: str, object_type: str) -> None:
        self.name = name
        self._type = object_type

    def capture(self, obj: Object) -> rna.Tree | None:
        return rna.capture(obj.data) if obj.data and obj.type == self._type else None

    def check(self, value: rna.Tree | None) -> Check:
        return super().check(value) if value else ALWAYS

    def restore(self, obj: Object, value: rna.Tree | None) -> None:
        data: Any = obj.data
        # A light is of another struct type for each of its types.
        if value and self._type == "LIGHT" and data.type != value["type"]:
            data.type = value["type"]
        rna.restore(data.type_recast() if self._type == "LIGHT" else data, value)

    def adapt(self, stored: rna.Tree | None, current: rna.Tree | None) -> rna.Tree | None:
        value = super().adapt(stored, current)
        # The formats go with the characters of the stored text, however many the prefab has now.
        if value and stored and current and value.get("body") != current.get("body"):
            return value | {"body_format": stored.get("body_format", [])}
        return value

    def owns(self, obj: Object) -> Iterable[ID]:
        return (obj.data,) if obj.data and obj.type == self._type else ()


class VertexGroups(Builtin[rna.Tree]):
    """They belong to the data, so a plan leaves them out where that is shared."""

    name = "vertex_groups"
    stored = False

    def capture(self, obj: Object) -> rna.Tree:
        groups = obj.vertex_groups
        return {"active": groups.active_index, "groups": rna.capture_list(groups)}

    def restore(self, obj: Object, value: rna.Tree) -> None:
        rna.restore_list(obj.vertex_groups, value["groups"])
        if obj.vertex_groups.active_index != value["active"]:
            obj.vertex_groups.active_index = value["active"]


class Particles(Timed[list[rna.Tree]]):
    name = "particles"

    def capture(self, obj: Object) -> list[rna.Tree]:
        return rna.capture_list(self.owns(obj))

    def check(self, value: list[rna.Tree]) -> Check:
        return super().check(value) if value else ALWAYS

    def restore(self, obj: Object, value: list[rna.Tree]) -> None:
        rna.restore_list(self.owns(obj), value)

    def owns(self, obj: Object) -> list[ID]:
        return [system.settings for system in obj.particle_systems]

    def first_frames(self, value: list[rna.Tree]) -> Iterable[float]:
        return [tree["frame_start"] for tree in value if tree["type"] == "EMITTER"]

    def shifted(self, value: list[rna.Tree], frames: float) -> list[rna.Tree]:
        ends = ("frame_start", "frame_end")
        return [
            tree | {end: float(np.float32(tree[end] + frames)) for end in ends}
            if tree["type"] == "EMITTER"
            else tree
            for tree in value
        ]
