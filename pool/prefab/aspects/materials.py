"""Which materials an object overrides."""

from bpy.types import Material, MaterialSlot, Object

from .base import Builtin, Check

Overrides = dict[str, Material | None]

# What `foreach_set` takes for each link.
_DATA, _OBJECT = 0, 1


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
        return lambda obj: not (slots := obj.material_slots) or _OBJECT not in _links(slots[:])

    def adapt(self, stored: Overrides, current: Overrides) -> Overrides:
        return stored if isinstance(stored, dict) else current

    def restore(self, obj: Object, value: Overrides) -> None:
        for slot in obj.material_slots:
            key = str(slot.slot_index)
            if key in value:
                override(slot, value[key])
            elif slot.link == "OBJECT":
                # The override would otherwise stay behind the data's material.
                slot.material = None
                slot.link = "DATA"


class HiddenMaterials(Builtin[list[int]]):
    """The slots that are linked to the data, and keep a material of the object behind that.

    It is for instances only, which have none: looking is a write, and a prefab is only read.
    """

    name = "hidden_materials"

    def capture(self, obj: Object) -> list[int]:
        slots = obj.material_slots
        items = slots[:]
        links = _links(items)
        if _DATA not in links:
            return []
        # Unlike an assignment, `foreach_set` makes Blender rebuild nothing.
        try:
            slots.foreach_set("link", [_OBJECT] * len(links))
            return [i for i, slot in enumerate(items) if links[i] == _DATA and slot.material]
        finally:
            slots.foreach_set("link", links)

    def check(self, value: list[int]) -> Check:
        return lambda obj: not obj.material_slots or not self.capture(obj)

    def restore(self, obj: Object, value: list[int]) -> None:
        for index in self.capture(obj):
            override(obj.material_slots[index], None)
            obj.material_slots[index].link = "DATA"


def _links(slots: list[MaterialSlot]) -> list[int]:
    return [_OBJECT if slot.link == "OBJECT" else _DATA for slot in slots]


def override(slot: MaterialSlot, material: Material | None) -> None:
    """Give a slot a material without writing to the data, which the prefab shares."""
    if slot.link != "OBJECT":
        slot.link = "OBJECT"
    if slot.material != material:
        slot.material = material
