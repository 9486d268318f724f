import sys

import bpy
import pytest
from helpers import (
    ROOT,
    add,
    add_rigid_body,
    assert_same,
    census,
    geometry,
    run,
    select,
    shape,
)

import prefab_pool as pp

OFFLINE = "prefab_pool_offline"


def test_main_job_on_the_robot(prefabs):
    bpy.ops.import_scene.gltf(filepath=str(prefabs / "robot.glb"))
    (robot,) = (obj for obj in bpy.data.objects if obj.parent is None)
    assert len(pp.generate_offline_data(robot).parts) == 8
    shot = pp.spawn("robot", robot, location=(1, 0, 0))
    fresh = shape(shot)
    for obj in shot.objects:
        obj.location.z, obj.hide_render = 5, True
    pp.recycle(shot)
    assert_same(shape(pp.spawn("robot", location=(1, 0, 0))), fresh)


def test_generating_again_is_followed_at_the_next_spawn(ship, route):
    pp.generate_offline_data(ship)
    pool = route.pool(ship)
    shot = pool.spawn()
    bpy.data.objects["Fin"].location.x = 4
    shot = route.again(pool, shot)
    assert shot.parts["Fin"].location.x == pool.spawn().parts["Fin"].location.x == 0
    pp.generate_offline_data(ship)
    assert shot.parts["Fin"].location.x == 0
    assert route.again(pool, shot).parts["Fin"].location.x == 4
    assert OFFLINE not in pool.spawn().root


def test_offline_data_does_not_make_the_mesh_multi_user(ship):
    pp.generate_offline_data(ship)
    assert (ship.data.users, ship.users) == (1, 1)


def test_parts_are_known_by_identity(ship):
    pp.generate_offline_data(ship)
    shot = pp.spawn("ship", ship)
    fin, tip = shot.parts["Fin"], shot.parts["Tip"]
    fin.name, bpy.data.objects["Tip"].name, tip.location.x = "Zed", "Antenna", 9
    shot.recycle()
    shot = pp.spawn("ship")
    assert shot.parts["Fin"] == fin
    assert shot.parts["Antenna"] == shot.parts["Tip"] == tip
    assert tip.location.x == 1


def test_first_rigid_body_and_collider(ship):
    assert pp.find_offline_data(ship) is None
    add_rigid_body(bpy.data.objects["Fin"])
    bpy.data.objects["Tip"].modifiers.new("Collision", "COLLISION")
    data = pp.generate_offline_data(ship)
    assert (data.rigid_body.name, data.collider.name) == ("Fin", "Tip")
    shot = pp.spawn("ship", ship)
    data = pp.find_offline_data(shot.root)
    assert (data.rigid_body, data.collider) == (shot.parts["Fin"], shot.parts["Tip"])


def test_restore_puts_a_prefab_back_and_deletes_nothing(ship):
    parts = [ship, *ship.children_recursive]
    before = geometry(parts)
    pp.generate_offline_data(ship)
    parts[2].parent, parts[1].scale, ship.location = None, (3, 3, 3), (1, 1, 1)
    ship.modifiers.new("Weld", "WELD")
    wing = add("Wing", parent=ship)
    pp.restore(ship)
    assert_same(geometry(parts), before)
    assert (len(ship.modifiers), wing.parent) == (1, ship)


def test_restore_of_a_duplicated_root_leaves_the_original_alone(ship):
    pp.generate_offline_data(ship)
    select(ship)
    bpy.ops.object.duplicate()
    twin = bpy.context.object
    pp.restore(twin)
    assert bpy.data.objects["Fin"].parent == ship
    assert len(pp.spawn("twin", twin).objects) == 1


@pytest.mark.parametrize("replaced", [False, True])
def test_restore_keeps_an_instance_where_it_stands(ship, route, replaced):
    shot = route.pool(ship).spawn(location=(3, 0, 0), lifetime=1)
    form = shape(shot)
    shot.parts["Fin"].location.x = 9
    if replaced:
        bpy.data.objects.remove(shot.parts["Tip"])
    pp.restore(shot)
    assert_same(shape(shot), form)
    assert len(bpy.data.objects) == 6
    pp.tick(1)
    assert not shot.alive


def test_newer_format_is_refused_and_never_repaired_away(ship):
    pp.generate_offline_data(ship)
    ship[OFFLINE]["format"] = 2
    before = census()
    with pytest.raises(pp.PoolError, match="Update the add-on"):
        pp.get_pool("ship", ship)
    assert [finding.repaired for finding in pp.audit(repair=True)] == [False]
    assert census() == before


def test_damage_is_noticed_by_a_pool_in_use(ship):
    pp.generate_offline_data(ship)
    pool = pp.get_pool("ship", ship, prewarm=1)
    ship[OFFLINE]["parts"] = ship[OFFLINE]["parts"].replace("1.0", "2.0", 1)
    with pytest.raises(pp.PoolError, match=r'"Hull" is damaged.*Generate'):
        pool.spawn()
    pp.generate_offline_data(ship)
    assert pool.spawn().alive


@pytest.mark.slow
def test_damaged_properties_give_a_pool_error_or_work():
    run(sys.executable, ROOT / "tests" / "fuzz.py")


def test_file_of_format_1_opens_whole():
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests" / "data" / "format-1.blend"))
    assert pp.audit() == []
    found = {p.key: (p.stats.live, p.stats.idle, p.stats.baked) for p in pp.all_pools()}
    assert found == {"flash": (0, 0, 1), "label": (0, 2, 0), "ship": (1, 2, 0)}
    ships, labels = pp.get_pool("ship"), pp.get_pool("label")
    assert (ships.settings.max_size, labels.settings.warm) == (5, True)
    pp.tick(2)
    prefab = geometry([bpy.data.objects[name] for name in ("Fin", "Hull", "Tip")])
    for shot in [ships.spawn() for _ in range(3)]:
        assert_same(shape(shot), prefab)
        assert (shot.root["health"], shot.root.cycles.use_motion_blur) == (100, False)
    assert labels.spawn().root.data.body == "Text"
    assert pp.Take("volley").bake() == 1
    assert (ships.stats.created, labels.stats.created) == (3, 2)


def test_deleted_instance_still_describes_itself(ship):
    shot = pp.spawn("ship", ship)
    bpy.data.batch_remove(shot.objects)
    assert pp.find_offline_data(shot).parts == {}
