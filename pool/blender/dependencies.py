"""Keep hidden objects evaluated.

Blender evaluates a disabled or excluded object only if something visible depends on it. A driver
is such a thing, also while it is muted.
"""

from collections.abc import Sequence

from bpy.types import ID, Object

# Adding a variable compares its name with those of all the others of its driver.
_VARIABLES = 250


def add(owner: ID, key: str, targets: Sequence[tuple[Object, str]]) -> None:
    """Make `owner` depend on a property of each object, through drivers on its property `key`."""
    starts = range(0, len(targets), _VARIABLES)
    owner[key] = [0.0] * len(starts)
    for position, start in enumerate(starts):
        curve = owner.driver_add(f'["{key}"]', position)
        assert curve.driver is not None
        curve.mute, curve.driver.type = True, "SUM"
        for number, (obj, path) in enumerate(targets[start : start + _VARIABLES]):
            variable = curve.driver.variables.new()
            variable.name = f"object_{number}"
            variable.targets[0].id, variable.targets[0].data_path = obj, path


def remove(owner: ID, key: str) -> None:
    """Take back what `add` has made under that key, if anything."""
    if key in owner:  # type: ignore[operator]
        owner.driver_remove(f'["{key}"]')
        del owner[key]
        data = owner.animation_data  # type: ignore[attr-defined]
        if data and not (data.action or data.drivers or data.nla_tracks):
            owner.animation_data_clear()
