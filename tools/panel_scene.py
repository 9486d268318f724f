"""The scene of the README's screenshot. tests/ui/driver.py plays it inside Blender."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
from bl_ext.user_default import prefab_pool as pp

# The examples import the add-on under the name that pip gives it.
sys.modules["prefab_pool"] = pp
sys.path.append(str(Path(__file__).resolve().parent.parent / "examples"))


def rockets(user: Any) -> Iterator[float | None]:
    import demo

    bpy.context.preferences.system.viewport_aa = "8"
    with user.at():
        pp.get_pool("Spare Crate", bpy.data.objects["Cube"], prewarm=12)
        for obj in bpy.context.scene.objects[:]:
            obj.users_collection[0].objects.unlink(obj)
        pool = pp.get_pool("Rocket", demo.make_rocket(), max_size=60)
        bpy.ops.prefab_pool.spawn(count=50)
        pool.recycle_all()
        bpy.ops.prefab_pool.spawn(count=35, placement="SCATTER", radius=5, seed=4)
        bpy.ops.object.select_all(action="DESELECT")
    pool.instances[0].root.select_set(True)
    bpy.context.view_layer.objects.active = pool.instances[0].root
    view = user.area().spaces.active.region_3d
    view.view_location, view.view_distance = (0.5, 1.8, -2.6), 16
    yield from user.open_sidebar()
    yield from user.picture("panel")
    area = user.area()
    (user.folder / "crop.json").write_text(json.dumps([0, 0, area.x + area.width, 700]))
