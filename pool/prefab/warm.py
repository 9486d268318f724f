"""Hiding an object through drivers, which unlike a flag or a collection rebuilds nothing.

Each part reads its own property rather than the root's, so that the user's duplicate of a part
does not vanish with the instance. The drivers are sums, so they work with scripts disabled.
"""

from collections.abc import Callable
from typing import cast

from bpy.types import ID, Driver, Light, Object, PointLight

from ..blender import context, datablocks
from ..blender.datablocks import SWITCH
from .aspects.base import Builtin, Check
from .aspects.objects import HIDE_FLAGS

HIDDEN = (1, 1)
# Blender updates the matrix of a hidden object, which exporters read, only if its visibility
# depends on that. This corner of a matrix adds nothing to a sum.
_ZERO = "matrix_world[0][3]"
# Not zero, on which Blender's importers of glTF and FBX fail for an armature.
_SPECK = (1e-6,) * 3
# The constraints that can give a speck its size back.
_SIZING = "COPY_SCALE", "COPY_TRANSFORMS", "LIMIT_SCALE", "TRANSFORM"


def has_drivers(obj: Object) -> bool:
    return bool(_drivers(obj))


def _drivers(obj: Object) -> list[Driver]:
    """Return the drivers of both flags, or none if either is missing or the user's."""
    data = obj.animation_data
    if data is None or not datablocks.has(obj, SWITCH):
        return []
    found = []
    for curve in map(data.drivers.find, HIDE_FLAGS):
        if curve is None or curve.mute or not (driver := curve.driver) or driver.type != "SUM":
            return []
        found.append(driver)
    return found


def switch(obj: Object, flags: tuple[int, ...]) -> None:
    """Set the two hide flags, adding the drivers if they are not there."""
    obj[SWITCH] = flags
    drivers = _drivers(obj)
    # Those of release 1.0 lack the second term.
    if not drivers or len(drivers[0].variables) < 2:
        _add_drivers(obj)
    obj.update_tag(refresh={"OBJECT"})


@context.without_refresh()
def _add_drivers(obj: Object) -> None:
    for position, path in enumerate(HIDE_FLAGS):
        obj.driver_remove(path)
        driver = cast(Driver, obj.driver_add(path).driver)
        for term in (f'["{SWITCH}"][{position}]', *[_ZERO] * (path == "hide_viewport")):
            target = driver.variables.new().targets[0]
            target.id, target.data_path = obj, term
        # Last, because it is what makes a driver count as ours.
        driver.type = "SUM"


def can_vanish(obj: Object, own_data: Callable[[], list[ID]]) -> bool:
    """Return whether `vanish` works on a part. `own_data` gives the data of its instance."""
    if obj.constraints and any(item.type in _SIZING for item in obj.constraints):
        return False
    if obj.type != "LIGHT":
        return True
    data = cast(Light, obj.data).animation_data
    return obj.data in own_data() and not (data and (data.action or data.drivers.find("energy")))


def vanish(obj: Object) -> None:
    """Hide a part, and leave it no size and no light for the exporters that write hidden ones."""
    switch(obj, HIDDEN)
    if obj.parent is None or obj.parent_type.startswith("VERTEX"):
        obj.delta_scale = _SPECK
    if obj.type == "LIGHT":
        light = cast(PointLight, obj.data)
        if data := light.animation_data:
            data.use_nla = False
        light.energy = 0


def appear(objects: list[Object], flags: list[tuple[int, ...]], size: tuple[float, ...]) -> None:
    """Take back most of `vanish`. A restore would too, but only after a search for what differs."""
    objects[0].delta_scale = size
    for obj, hidden in zip(objects, flags, strict=True):
        obj[SWITCH] = hidden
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
