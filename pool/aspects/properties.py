"""Custom properties, and those that add-ons define."""

from typing import Any

from .. import compat, idprops
from .base import Builtin


class Properties(Builtin):
    name = "properties"

    def capture(self, obj: Any) -> Any:
        return idprops.capture(obj)

    def restore(self, obj: Any, value: Any) -> None:
        idprops.restore(obj, value)
        # Without the tag, drivers and renders with persistent data keep the old values.
        obj.update_tag()


class AddonProperties(Builtin):
    name = "addon_properties"

    def capture(self, obj: Any) -> Any:
        group = compat.addon_properties(obj)
        return idprops.capture(group) if group else {}

    def restore(self, obj: Any, value: Any) -> None:
        group = compat.addon_properties(obj)
        if group is not None:
            idprops.restore(group, value)
            obj.update_tag()
