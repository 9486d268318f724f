"""Custom properties, and those that add-ons define."""

from typing import Any

from bpy.types import ID

from ...blender import compat
from ...blender.datablocks import PART_KEY, PREFIX, SWITCH
from ...errors import CannotRestoreError
from .. import idprops
from ..idprops import Captured
from .base import ALWAYS, Builtin, Check

# Those that most parts have, and that a capture leaves out.
_OURS = frozenset({PART_KEY, SWITCH, f"{PREFIX}_offline"})


class Properties(Builtin[Captured]):
    name = "properties"

    def capture(self, obj: ID) -> Captured:
        return idprops.capture(obj)

    def check(self, value: Captured) -> Check:
        slow = super().check(value)
        return slow if value else lambda obj: _OURS.issuperset(idprops.keys(obj)) or slow(obj)

    def restore(self, obj: ID, value: Captured) -> None:
        idprops.restore(obj, value)
        # Without the tag, drivers and renders with persistent data keep the old values.
        obj.update_tag()


class PropertySettings(Builtin[idprops.Settings]):
    """Limits and tooltips. It follows `Properties`, which brings a deleted property back."""

    name = "property_settings"

    def capture(self, obj: ID) -> idprops.Settings:
        return idprops.capture_settings(obj)

    def matches(self, obj: ID, value: idprops.Settings) -> bool:
        return idprops.settings_match(obj, value)

    def check(self, value: idprops.Settings) -> Check:
        return super().check(value) if value else ALWAYS

    def restore(self, obj: ID, value: idprops.Settings) -> None:
        idprops.restore_settings(obj, value)


class AddonProperties(Builtin[Captured | None]):
    name = "addon_properties"

    def capture(self, obj: ID) -> Captured | None:
        if not compat.SEPARATE_ADDON_PROPERTIES:
            return None
        group = compat.addon_properties(obj)
        return idprops.capture(group) if group else {}

    def check(self, value: Captured | None) -> Check:
        if value is None:
            return ALWAYS
        slow = super().check(value)
        return slow if value else lambda obj: not compat.addon_properties(obj) or slow(obj)

    def adapt(self, stored: Captured | None, current: Captured | None) -> Captured | None:
        # A snapshot from the other side of Blender 5.0 says nothing about them.
        return current if None in (stored, current) else super().adapt(stored, current)

    def restore(self, obj: ID, value: Captured | None) -> None:
        group = compat.addon_properties(obj)
        if group is not None and value is not None:
            idprops.restore(group, value)
            obj.update_tag()


class EmitterSettings(Builtin[Captured]):
    """The one property of this add-on that is the user's to set."""

    name = "emitter"
    stored = False
    _KEY = f"{PREFIX}_emitter"

    def capture(self, obj: ID) -> Captured:
        group = self._group(obj)
        return {} if group is None else idprops.capture(group)

    def check(self, value: Captured) -> Check:
        slow, group = super().check(value), self._group
        return slow if value else lambda obj: group(obj) is None or slow(obj)

    def restore(self, obj: ID, value: Captured) -> None:
        if (group := self._group(obj)) is None:
            raise CannotRestoreError("its emitter settings were removed")
        idprops.restore(group, value)

    def _group(self, obj: ID) -> Any:
        holder = compat.addon_properties(obj) if compat.SEPARATE_ADDON_PROPERTIES else obj
        return holder.get(self._KEY) if holder else None
