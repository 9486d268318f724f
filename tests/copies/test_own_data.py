"""With copy_data, each mesh has its object as its only user."""

import bpy
import pytest
from helpers import ROOT, add, assert_same, census, cube_mesh, material, reopen, select, shape

import prefab_pool as pp


def apply_scale(*objects):
    select(*objects)
    assert bpy.ops.object.transform_apply(location=False, rotation=False) == {"FINISHED"}


@pytest.mark.parametrize("painted", [False, True])
def test_operators_accept_the_mesh_and_the_next_life_is_fresh(route, painted):
    pool = route.pool(add("Crate"), copy_data=True)
    shot = pool.spawn((4, 0, 0), scale=2, material=material("Red") if painted else None)
    apply_scale(shot.root)
    assert shot.root.data.vertices[0].co[:] == (-1, -1, -1)
    mesh = route.again(pool, shot).root.data
    assert (mesh.vertices[0].co.x, mesh.users, mesh.materials[:]) == (-0.5, 1, [])
    assert len(bpy.data.meshes) == 2


def test_parts_that_share_a_mesh_get_one_each(ship, route):
    wheel = add("Left", parent=ship)
    wheel.shape_key_add()
    add("Right", wheel.data, parent=ship, location=(0, 3, 0))
    before = census()
    pool = route.pool(ship, copy_data=True)
    shot = pool.spawn()
    form = shape(shot)
    shot.parts["Right"].data.shape_keys.key_blocks[0].mute = True
    shot = route.again(pool, shot)
    assert [obj.data.users for obj in shot.objects] == [1] * 5
    assert not shot.parts["Right"].data.shape_keys.key_blocks[0].mute
    assert_same(shape(shot), form)
    assert pool.stats.created == 1
    pp.clear_all()
    assert census() == before


def test_mesh_is_known_after_renaming_and_reopening(tmp_path):
    pp.get_pool("crate", add("Crate"), copy_data=True).spawn().root.data.name = "Renamed"
    reopen(tmp_path)
    pool = pp.get_pool("crate")
    pool.recycle_all()
    assert (pool.spawn().root.data.name, pool.stats.created) == ("Renamed", 1)
    pp.clear_all()
    assert bpy.data.meshes.keys() == ["Crate"]


@pytest.mark.parametrize("reopened", [False, True])
def test_users_mesh_on_an_instance_is_not_taken_for_its_own(reopened, tmp_path):
    mine = cube_mesh("Mine", size=3)
    pp.get_pool("crate", add("Crate"), copy_data=True).spawn().root.data = mine
    if reopened:
        reopen(tmp_path)
    pp.get_pool("crate").recycle_all()
    assert pp.spawn("crate").root.data.vertices[0].co.x == -0.5
    pp.clear_all()
    assert bpy.data.meshes.keys() == ["Crate", "Mine"]
    assert bpy.data.meshes["Mine"].vertices[0].co.x == -3


def test_instance_of_an_earlier_release_becomes_single_user_at_reuse():
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests" / "data" / "file-pools.blend"))
    pool = pp.get_pool("bin")
    assert (pool.spawn().root.data.users, pool.stats.created) == (1, 2)


def test_mesh_that_moved_to_the_users_object_is_left_alone():
    pool = pp.get_pool("crate", add("Crate"), copy_data=True)
    shot = pool.spawn()
    mine = add("Mine", shot.root.data)
    shot.root.data = cube_mesh("Other")
    shot.recycle()
    assert pool.spawn().root.data not in (mine.data, bpy.data.meshes["Crate"])
    pp.clear_all()
    assert len(mine.data.vertices) == 8


def test_updated_instances_stay_single_user(ship, tmp_path):
    wheel = add("Left", parent=ship)
    add("Right", wheel.data, parent=ship)
    pool = pp.get_pool("ship", ship, copy_data=True)
    shot = pool.spawn((3, 0, 0))
    shot.parts["Right"].data.vertices[0].co.x = 9
    wheel.data.vertices[0].co.x = 4
    add("Spare", wheel.data, parent=ship)
    pool.update_instances()
    assert [shot.parts[n].data.vertices[0].co.x for n in ("Left", "Right", "Spare")] == [4, 9, 4]
    assert {obj.data.users for obj in shot.objects} == {1}
    reopen(tmp_path)
    pp.clear_all()
    assert {mesh.users > 0 for mesh in bpy.data.meshes} == {True}
    assert len(bpy.data.meshes) == 4


def test_kept_mesh_carries_no_mark():
    shot = pp.get_pool("crate", add("Crate"), copy_data=True).spawn()
    mesh = shot.root.data
    shot.keep()
    assert (mesh.users, list(mesh.keys())) == (1, [])
