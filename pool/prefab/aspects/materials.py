"""Which materials an object overrides."""

from typing import Any

from .base import Builtin, Check


class Materials(Builtin):
    """The slots that are linked to the object. The others belong to its data."""

    name = "materials"

    def capture(self, obj: Any) -> Any:
        return {
            str(slot.slot_index): slot.material
            for slot in obj.material_slots
            if slot.link == "OBJECT"
        }

    def check(self, value: Any) -> Check:
        if value:
            return super().check(value)
        return lambda obj: "OBJECT" not in [slot.link for slot in obj.material_slots.values()]

    def adapt(self, stored: Any, current: Any) -> Any:
        return stored if isinstance(stored, dict) else current

    def restore(self, obj: Any, value: Any) -> None:
        for slot in obj.material_slots:
            key = str(slot.slot_index)
            if key in value:
                override(slot, value[key])
            elif slot.link == "OBJECT":
                # The override would otherwise lie in wait behind the data's material.
                slot.material = None
                slot.link = "DATA"


def override(slot: Any, material: Any) -> None:
    """Give a slot a material without writing to the data, which the prefab shares."""
    if slot.link != "OBJECT":
        slot.link = "OBJECT"
    if slot.material != material:
        slot.material = material
