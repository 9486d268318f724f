"""Hiding an object through drivers, which unlike a flag or a collection rebuilds nothing.

Each part reads its own property rather than the root's, so that the user's duplicate of a part
does not vanish with the instance. The drivers are sums, so they work with scripts disabled.
"""

from typing import cast

from bpy.types import Driver, Object

from ..blender import datablocks
from ..blender.datablocks import PREFIX
from .aspects.base import Builtin, Check
from .aspects.objects import HIDE_FLAGS

SWITCH = f"{PREFIX}_hide"
HIDDEN = (1, 1)


def has_drivers(obj: Object) -> bool:
    data = obj.animation_data
    if data is None or not datablocks.has(obj, SWITCH):
        return False
    drivers = [c.driver for c in data.drivers[:] if c.data_path in HIDE_FLAGS and not c.mute]
    return sum(driver is not None and driver.type == "SUM" for driver in drivers) == 2


def switch(obj: Object, flags: tuple[int, ...]) -> None:
    """Set the two hide flags, adding the drivers if they are not there."""
    obj[SWITCH] = flags
    if not has_drivers(obj):
        for position, path in enumerate(HIDE_FLAGS):
            obj.driver_remove(path)
            driver = cast(Driver, obj.driver_add(path).driver)
            target = driver.variables.new().targets[0]
            target.id = obj
            target.data_path = f'["{SWITCH}"][{position}]'
            # Last, because it is what makes a driver count as ours.
            driver.type = "SUM"
    obj.update_tag(refresh={"OBJECT"})


class Switch(Builtin):
    """Stands in for the visibility aspect in a warm pool."""

    name = "switch"

    def capture(self, obj: Object) -> tuple[int, ...] | None:
        return tuple(obj[SWITCH]) if has_drivers(obj) else None

    def check(self, value: tuple[int, ...]) -> Check:
        wanted = list(value)
        return lambda obj: (
            datablocks.has(obj, SWITCH) and obj[SWITCH].to_list() == wanted and has_drivers(obj)
        )

    def restore(self, obj: Object, value: tuple[int, ...]) -> None:
        switch(obj, value)


def remove(obj: Object) -> None:
    """Leave an object to its own hide flags."""
    if has_drivers(obj):
        for path, hidden in zip(HIDE_FLAGS, obj[SWITCH], strict=True):
            obj.driver_remove(path)
            setattr(obj, path, bool(hidden))
    obj.pop(SWITCH, None)
