"""Letting exporters see the zero scale of a baked instance between its lives.

Blender does not evaluate a hidden object unless something visible depends on it, so an exporter
would read the transform of its last visible frame. A muted driver on the scene is such a thing.
"""

from collections.abc import Iterable

import bpy
from bpy.types import Object, Scene

from ..blender.datablocks import PREFIX

# Later than any life. Exporters take bind poses and fixed visibility from the current frame, so on
# this one every instance has its size and is enabled in viewports.
REST_FRAME = 1_000_000


def _key(uid: str | None) -> str:
    return f"_{PREFIX}_take_{uid}"


def keep_evaluated(uid: str, roots: Iterable[Object], scene: Scene) -> None:
    scene[_key(uid)] = 0.0
    curve = scene.driver_add(f'["{_key(uid)}"]')
    assert curve.driver is not None
    curve.mute, curve.driver.type = True, "SUM"
    for number, root in enumerate(roots):
        variable = curve.driver.variables.new()
        variable.name, variable.type = f"root_{number}", "TRANSFORMS"
        variable.targets[0].id = root


def release(uid: str | None) -> None:
    for scene in bpy.data.scenes:
        if not scene.library and _key(uid) in scene:  # type: ignore[operator]
            scene.driver_remove(f'["{_key(uid)}"]')
            del scene[_key(uid)]
            data = scene.animation_data
            if data and not (data.action or data.drivers or data.nla_tracks):
                scene.animation_data_clear()
