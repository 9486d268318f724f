"""Which materials an object overrides."""

from bpy.types import Material, MaterialSlot, Object

from .base import Builtin, Check

Overrides = dict[str, Material | None]


class Materials(Builtin[Overrides]):
    """The slots that are linked to the object. The others belong to its data."""

    name = "materials"

    def capture(self, obj: Object) -> Overrides:
        return {
            str(slot.slot_index): slot.material
            for slot in obj.material_slots
            if slot.link == "OBJECT"
        }

    def check(self, value: Overrides) -> Check:
        if value:
            return super().check(value)
        return lambda obj: "OBJECT" not in [slot.link for slot in obj.material_slots[:]]

    def adapt(self, stored: Overrides, current: Overrides) -> Overrides:
        return stored if isinstance(stored, dict) else current

    def restore(self, obj: Object, value: Overrides) -> None:
        for slot in obj.material_slots:
            key = str(slot.slot_index)
            if key in value:
                override(slot, value[key])
            elif slot.link == "OBJECT":
                # The override would otherwise lie in wait behind the data's material.
                slot.material = None
                slot.link = "DATA"


def override(slot: MaterialSlot, material: Material | None) -> None:
    """Give a slot a material without writing to the data, which the prefab shares."""
    if slot.link != "OBJECT":
        slot.link = "OBJECT"
    if slot.material != material:
        slot.material = material
