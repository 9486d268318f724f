"""Custom properties, and those that add-ons define."""

from typing import Any

from ...blender import compat
from ...blender.datablocks import MARK
from .. import idprops
from .base import ALWAYS, Builtin, Check


class Properties(Builtin):
    name = "properties"

    def capture(self, obj: Any) -> Any:
        return idprops.capture(obj)

    def check(self, value: Any) -> Check:
        slow = super().check(value)
        return slow if value else lambda obj: [*obj.keys()] == [MARK] or slow(obj)

    def restore(self, obj: Any, value: Any) -> None:
        idprops.restore(obj, value)
        # Without the tag, drivers and renders with persistent data keep the old values.
        obj.update_tag()


class AddonProperties(Builtin):
    name = "addon_properties"

    def capture(self, obj: Any) -> Any:
        if not compat.SEPARATE_ADDON_PROPERTIES:
            return None
        group = compat.addon_properties(obj)
        return idprops.capture(group) if group else {}

    def check(self, value: Any) -> Check:
        if value is None:
            return ALWAYS
        slow = super().check(value)
        return slow if value else lambda obj: not compat.addon_properties(obj) or slow(obj)

    def adapt(self, stored: Any, current: Any) -> Any:
        # A snapshot from the other side of Blender 5.0 says nothing about them.
        return current if None in (stored, current) else super().adapt(stored, current)

    def restore(self, obj: Any, value: Any) -> None:
        group = compat.addon_properties(obj)
        if group is not None:
            idprops.restore(group, value)
            obj.update_tag()
