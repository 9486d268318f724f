"""Rigid bodies that their scene's world leaves out."""

import bpy
import pytest
from helpers import add, add_rigid_body, put_aside, reopen, write_model

import prefab_pool as pp


@pytest.mark.parametrize("source", ["scene", "offline data", "hidden", "file", "linked"])
def test_body_that_the_world_leaves_out_does_not_fall(source, tmp_path, addon):
    prefab = add("Shelf", None)
    add_rigid_body(add("Loose", parent=prefab, location=(3, 0, 0)))
    fixed = add_rigid_body(add("Fixed", parent=prefab))
    bpy.context.scene.rigidbody_world.collection.objects.unlink(fixed)
    if source == "offline data":
        pp.generate_offline_data(prefab)
        put_aside(prefab)
    elif source in ("file", "linked"):
        prefab = write_model(tmp_path / "shelf.blend")
    pool = pp.get_pool("shelf", prefab, link=source == "linked")
    if source == "hidden":
        addon.hide_prefab(key="shelf")
    for _life in range(2):
        reopen(tmp_path)
        bpy.context.scene.frame_set(1)
        with pp.get_pool(pool.key).lease((0, 9, 0)) as shot:
            for frame in range(1, 15):
                bpy.context.scene.frame_set(frame)
            heights = [shot.parts[n].matrix_world.translation.z for n in ("Fixed", "Loose")]
            assert (heights[0], heights[1] < -1) == (0, True)
