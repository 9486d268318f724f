"""Keyed values are read and written by their data paths."""

import bpy
from helpers import add, key, make_rig

from prefab_pool.pool.blender import keyed


def test_values_of_each_type_are_put_back():
    bone, obj, name = (rig := make_rig()).pose.bones[1], add("Thing"), 'say "a.b"'
    key(bone, "location", (1, (0, 0, 0)), (9, (1, 2, 3)))
    key(obj, "display_type", (1, "SOLID"), (9, "WIRE"))
    key(obj, "show_name", (1, False), (9, True))
    obj[name] = 1.0
    obj.keyframe_insert(f'["{bpy.utils.escape_identifier(name)}"]', frame=1)
    obj[name] = 5.0
    saved = keyed.values([rig, obj])
    bpy.context.scene.frame_set(1)
    assert (bone.location.z, obj.display_type, obj.show_name, obj[name]) == (0, "SOLID", False, 1)
    keyed.put_back(saved)
    assert (bone.location.z, obj.display_type, obj.show_name, obj[name]) == (3, "WIRE", True, 5)


def test_channels_that_a_block_lacks_are_left_out():
    obj = add("Thing")
    keyed.write(obj, {("scale", 1): 4, ("scale", 7): 4, ('["gone"]', 0): 4})
    assert keyed.read(obj, [("scale", 1), ("scale", 7), ('["gone"]', 0)]) == {("scale", 1): 4}
