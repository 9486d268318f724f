"""What a new user meets first: the sample, a model of any size, and the counts."""

import bpy
import numpy as np
import pytest
from helpers import add, census, geometry, new_collection, reopen, select, visible, write_model

import prefab_pool as pp
from prefab_pool.ui import pool_list


def length(*objects):
    return np.ptp(geometry(objects), axis=0).max()


@pytest.fixture
def giant(tmp_path):
    add("Giant").data.transform(np.diag([150, 30, 30, 1]).tolist())
    return str(write_model(tmp_path / "Giant.glb"))


def test_sample_prefab_is_built_once_and_is_in_no_scene(tmp_path):
    pp.spawn("walker", pp.sample_prefab())
    assert len(visible()) == 2
    reopen(tmp_path)
    before = census()
    pool = pp.get_pool("walker", pp.sample_prefab())
    assert (census(), pool.clips) == (before, ["Idle", "Run", "Walk"])
    assert pool.bounds[1].z == pytest.approx(1.7, abs=0.05)


def test_sample_button_spawns_characters_that_are_out_of_step(addon):
    bpy.context.scene.cursor.location = 50, 0, 0
    addon.add_sample()
    (pool,) = pp.all_pools()
    bpy.context.scene.frame_set(200)
    shots = pool.instances
    poses = {tuple(round(b.rotation_euler.x, 4) for b in s.root.pose.bones) for s in shots}
    assert len(poses) == len({shot.root.color[:] for shot in shots}) == 12
    assert np.mean([shot.root.location for shot in shots], axis=0) == pytest.approx(
        (50, 0, 0), abs=1e-4
    )
    addon.add_sample()
    assert ([p.key for p in pp.all_pools()], pp.audit()) == (["Walker"], [])


def test_size_in_the_panel_shows_the_model_and_resizes_what_is_spawned(addon, giant):
    addon.new_pool_from_file(filepath=giant)
    pool, settings = pp.get_pool("Giant"), bpy.context.scene.prefab_pool_settings
    assert (settings.size, pool.settings.size) == (pytest.approx(150), None)
    shot, crowd = pool.spawn(), pool.crowd()
    crowd.spawn([(0, 0, 0)])
    for given, wanted in ((1.5, 1.5), (0, 150)):
        settings.size = given
        found = settings.size, length(*shot.objects), length(crowd.object)
        assert found == pytest.approx([wanted] * 3)


def test_new_pool_from_file_takes_a_size(addon, giant):
    addon.new_pool_from_file(filepath=giant, size=2)
    assert length(*pp.spawn("Giant").objects) == pytest.approx(2)


def test_size_that_is_refused_leaves_no_pool(addon, giant):
    with pytest.raises(RuntimeError, match="Give a length"):
        addon.new_pool_from_file(filepath=giant, size=1e9)
    assert (pp.all_pools(), len(bpy.data.objects)) == ([], 0)


def test_list_counts_members(ship):
    pool = pp.get_pool("ship", ship)
    assert pool_list._counts(pool.stats) == "0 live"
    pool.crowd().spawn(np.zeros((1200, 3)))
    assert pool_list._counts(pool.stats) == "1,200 member(s)"
    pool.spawn()
    assert pool_list._counts(pool.stats) == "1 live, 1,200 member(s)"


def test_crowd_is_named_after_its_pool(ship):
    pool = pp.get_pool("ship", ship)
    assert [pool.crowd().object.name, pool.crowd("Fleet").object.name] == ["ship Crowd", "Fleet"]


def test_new_members_are_selected_in_the_active_collection(addon, ship):
    extras, layer = new_collection("Extras"), bpy.context.view_layer
    layer.active_layer_collection = layer.layer_collection.children["Extras"]
    pool = pp.get_pool("ship", ship)
    addon.spawn(output="CROWD", placement="SCATTER", count=5)
    obj = pool.crowd().object
    assert (obj.users_collection, bpy.context.selected_objects) == ((extras,), [obj])
    assert layer.objects.active == obj


def test_emitter_panel_shows_only_on_an_emitter(addon, ship):
    pp.get_pool("ship", ship)
    select(gun := add("Gun"))
    assert not bpy.types.PREFAB_POOL_PT_emitter.poll(bpy.context)
    addon.use_as_emitter()
    assert gun.prefab_pool_emitter.pool == "ship"
    assert bpy.types.PREFAB_POOL_PT_emitter.poll(bpy.context)
