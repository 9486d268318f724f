"""The drivers that Blender does not run in a file that is not trusted."""

from typing import Any

import bpy
from bpy.types import ID

from ..blender import compat
from ..errors import BlockedDriverError


def require_none_blocked() -> None:
    """Refuse to go on from an evaluation in which a driven value stood still.

    Blender blocks a driver when it first comes to run it, so call this after evaluating.
    """
    data: Any = bpy.data
    # The flag alone would also count a text that was not run, such as the panel of a rig.
    for block in data.user_map() if bpy.app.autoexec_fail else ():
        if any(map(_has_stopped_driver, filter(None, (block, getattr(block, "node_tree", None))))):
            raise BlockedDriverError(
                'Blender has blocked a Python driver of "{}", so the bake would be wrong. '
                "If you trust the file, open it with Trusted Source, "
                "or give the command --enable-autoexec.",
                block.name,
            )


def _has_stopped_driver(block: ID) -> bool:
    data = compat.animation_data(block)
    drivers = [curve.driver for curve in data.drivers if not curve.mute] if data else []
    return any(
        driver.type == "SCRIPTED" and not (driver.is_simple_expression or driver.is_valid)
        for driver in filter(None, drivers)
    )
