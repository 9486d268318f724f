"""Live instances follow their prefab, and keep what was changed on them."""

import shutil

import bpy
import pytest
import rich_prefabs
from helpers import (
    ROOT,
    add,
    add_rigid_body,
    assert_same,
    census,
    cube_mesh,
    drive,
    geometry,
    key,
    linear,
    make_rig,
    material,
    new_collection,
    reopen,
    run_python,
    select,
    shape,
    visible,
)
from model_files import PLAIN_SAMPLES

import prefab_pool as pp

RED = (1, 0, 0, 1)


def named(name):
    return bpy.data.objects[name]


def update(pool, kind=None):
    pp.generate_offline_data(pool.prefab, kind)
    count, partial = pp.pool.pools.update_instances(pool._state)
    assert (partial, pp.audit()) == ([], [])
    return count


def assert_like_a_new_one(pool, shot, **options):
    fresh = pool.spawn(shot.root.location, **options)
    assert sorted(shot.parts) == sorted(fresh.parts)
    assert_same(shape(shot), shape(fresh))
    fresh.recycle()


@pytest.fixture
def lamp():
    post = add("Post", location=(7, 8, 0))
    post.data.materials.append(material("Iron"))
    head = add("Head", parent=post, location=(0, 0, 3))
    head.data.materials.append(material("Glass"))
    add("Bulb", bpy.data.lights.new("Bulb", "POINT"), parent=head)
    return post


def test_values_follow_but_for_those_changed_on_the_instance(route, lamp):
    pool = route.pool(lamp)
    plain, own = pool.spawn((1, 2, 0)), route.again(pool, pool.spawn(), location=(4, 5, 0))
    objects = own.objects
    own.parts["Head"].location.x, own.parts["Head"].color = 2, RED
    own.parts["Bulb"].data.color, own.root["watts"], own.root.name = RED[:3], 40, "Mine"
    head, light = named("Head"), named("Bulb").data
    head.location, head.color, lamp.location = (1, 0, 5), (0, 1, 0, 1), (0, 0, 9)
    light.energy, light.color, lamp["watts"], lamp["maker"] = 77, (0, 0, 1), 60, "Acme"
    named("Bulb").data.type = "SPOT"
    assert update(pool) == 2
    assert_like_a_new_one(pool, plain)
    assert (own.objects, own.root.name, own.root.location[:]) == (objects, "Mine", (4, 5, 0))
    assert (own.parts["Head"].location[:], own.parts["Head"].color[:]) == ((2, 0, 5), RED)
    light = own.parts["Bulb"].data
    assert (light.type, light.energy, light.color[:]) == ("SPOT", 77, RED[:3])
    assert (own.root["watts"], own.root["maker"], plain.root["watts"]) == (40, "Acme", 60)
    assert plain.parts["Bulb"].data.color[:] == (0, 0, 1)
    assert pool.update_instances() == 0
    route.again(pool, own)
    assert pool.stats.created == 3


def test_values_wait_for_the_snapshot(lamp):
    pool = pp.get_pool("lamp", lamp)
    shot = pool.spawn()
    named("Head").location.z = 9
    assert (pool.update_instances(), shot.parts["Head"].location.z) == (0, 3)


def test_each_instance_is_merged_against_its_own_spawn_after_reopening(lamp, tmp_path):
    pool = pp.get_pool("lamp", lamp)
    for height in (4, 5, 6):
        pool.spawn((height, 0, 0))
        named("Head").location.z = height
        pp.generate_offline_data(lamp)
    pool.instances[2].parts["Head"].location.z = 3
    reopen(tmp_path)
    pool = pp.get_pool("lamp")
    assert pool.update_instances() == 3
    assert [shot.parts["Head"].location.z for shot in pool.instances] == [6, 6, 3]
    assert len(pool._state.record.group["origins"]) == 1


def test_parts_come_and_go_and_the_users_ties_stay(route, lamp):
    pool, street = route.pool(lamp), new_collection("Street")
    shot = pool.spawn(
        (1, 2, 0), (0, 0, 1), 2, collection=street, parent=add("Hill", location=(0, 0, 1))
    )
    root, head = shot.root, shot.parts["Head"]
    bird = add("Bird", parent=head, location=(0, 0, 1))
    moth = add("Moth", parent=shot.parts["Bulb"], location=(1, 0, 0))
    aim = add("Eye", None).constraints.new("TRACK_TO")
    aim.target, places = head, geometry([bird, moth, root])
    bpy.data.objects.remove(named("Bulb"))
    named("Head").name = "Lantern"
    add("Sign", parent=named("Lantern"), location=(1, 0, 0)).constraints.new(
        "TRACK_TO"
    ).target = lamp
    update(pool)
    assert sorted(shot.parts) == ["Lantern", "Post", "Sign"]
    sign = shot.parts["Sign"]
    assert (shot.parts["Lantern"], aim.target, bird.parent, moth.parent) == (head, head, head, root)
    assert (sign.parent, sign.constraints[0].target, sign.users_collection) == (
        head,
        root,
        (street,),
    )
    assert_same(geometry([bird, moth, root]), places)
    assert len(bpy.data.objects) == 10
    assert pp.find_instance(sign) == shot
    assert route.again(pool, shot).parts["Sign"] == sign


def test_a_deleted_part_stays_deleted(lamp):
    pool = pp.get_pool("lamp", lamp)
    shot = pool.spawn()
    select(shot.parts["Bulb"])
    bpy.ops.object.delete()
    add("Filament", parent=named("Bulb"))
    add("Sign", parent=lamp)
    pp.generate_offline_data(lamp)
    pool.update_instances()
    assert sorted(shot.parts) == ["Head", "Post", "Sign"]


def test_stacks_merge_by_name(lamp):
    for kind in ("BEVEL", "ARRAY", "SOLIDIFY"):
        lamp.modifiers.new(kind, kind)
    pool = pp.get_pool("lamp", lamp)
    plain, own = pool.spawn((1, 0, 0)), pool.spawn((2, 0, 0))
    root = own.root
    root.modifiers["BEVEL"].width = 0.25
    root.modifiers.remove(root.modifiers["SOLIDIFY"])
    root.modifiers.new("Mine", "WELD")
    root.constraints.new("LIMIT_SCALE")
    drive(root, "color", root, "location.x", 0)
    lamp.modifiers["BEVEL"].segments = 3
    lamp.modifiers.remove(lamp.modifiers["ARRAY"])
    lamp.modifiers.new("MIRROR", "MIRROR").mirror_object = named("Head")
    lamp.modifiers.move(2, 0)
    lamp.constraints.new("LIMIT_ROTATION")
    drive(lamp, "pass_index", named("Head"), "location.z")
    update(pool)
    assert_like_a_new_one(pool, plain)
    assert (own.root, root.modifiers.keys()) == (root, ["MIRROR", "BEVEL", "Mine"])
    assert (root.modifiers["BEVEL"].width, root.modifiers["BEVEL"].segments) == (0.25, 3)
    assert root.modifiers["MIRROR"].mirror_object == own.parts["Head"]
    assert [c.type for c in root.constraints] == ["LIMIT_ROTATION", "LIMIT_SCALE"]
    targets = {
        c.data_path: c.driver.variables[0].targets[0].id for c in root.animation_data.drivers
    }
    assert targets == {"color": root, "pass_index": own.parts["Head"]}


def test_spawn_options_stay_and_reach_new_parts(lamp):
    pool, gold = pp.get_pool("lamp", lamp), material("Gold")
    given = pool.spawn(
        (1, 0, 0), (0, 0, 0), 1, color=(1, 1, 1), material=gold, pass_index=5, frames=3
    )
    plain = pool.spawn((2, 0, 0))
    add("Sign", parent=lamp)
    lamp.color, lamp.scale, lamp.rotation_euler = RED, (2, 2, 2), (0, 0, 1)
    lamp.material_slots[0].link = "OBJECT"
    lamp.material_slots[0].material = rust = material("Rust")
    update(pool)
    for obj in (given.root, given.parts["Sign"]):
        assert (obj.color[:], obj.pass_index, obj.active_material) == ((1, 1, 1, 1), 5, gold)
    assert (given.root.scale.x, given.root.rotation_euler.z) == (1, 0)
    root = plain.root
    assert (root.scale.x, root.rotation_euler.z, root.color[:], root.active_material) == (
        2,
        1,
        RED,
        rust,
    )
    assert not named("Sign").material_slots
    bpy.context.scene.frame_set(4)
    assert not given.alive


def test_own_meshes_follow_unless_they_were_edited(lamp):
    pool = pp.get_pool("lamp", lamp, copy_data=True)
    plain, own = pool.spawn(), pool.spawn()
    own.root.data.vertices[0].co.x = -3
    lamp.data.vertices[0].co.x = -2
    before = census()
    update(pool)
    assert [shot.root.data.vertices[0].co.x for shot in (plain, own)] == [-2, -3]
    assert plain.root.data != lamp.data
    assert census() == before
    lamp.data = cube_mesh("Thick", 4)
    update(pool)
    assert [shot.root.data.vertices[0].co.x for shot in (plain, own)] == [-4, -3]


def test_an_edited_light_stays_when_the_kind_stops_owning_lights(lamp):
    pool = pp.get_pool("lamp", lamp)
    plain, own = pool.spawn(), pool.spawn()
    own.parts["Bulb"].data.energy = 3
    update(pool, "NORMAL")
    assert (plain.parts["Bulb"].data, own.parts["Bulb"].data.energy) == (named("Bulb").data, 3)


def test_a_linked_duplicate_of_the_user_does_not_change(lamp):
    pool = pp.get_pool("lamp", lamp)
    shot = pool.spawn()
    mine = add("Mine", shot.parts["Bulb"].data)
    named("Bulb").data.energy = 77
    update(pool)
    assert (shot.parts["Bulb"].data.energy, mine.data.energy) == (77, 10)


def test_text_keeps_its_own_words():
    label = add("Label", bpy.data.curves.new("Label", "FONT"))
    pool = pp.get_pool("label", label)
    plain, own = pool.spawn(), pool.spawn()
    own.root.data.body = "Mine"
    label.data.body, label.data.size = "A longer text", 2
    update(pool)
    texts = [(shot.root.data.body, shot.root.data.size) for shot in (plain, own)]
    assert texts == [("A longer text", 2), ("Mine", 2)]


def test_a_part_that_cannot_change_in_place_is_replaced_with_all_its_ties(lamp):
    pool = pp.get_pool("lamp", lamp)
    shot = pool.spawn((1, 2, 3), parent=(hill := add("Hill")))
    shot.root.name, shot.root.color = "Mine", RED
    shot.root.modifiers.new("Mine", "BEVEL")
    bird = add("Bird", parent=shot.root)
    add_rigid_body(lamp)
    update(pool)
    root = shot.root
    assert (root.name, root.color[:], root.modifiers.keys()) == ("Mine", RED, ["Mine"])
    assert (root.location[:], root.parent) == ((1, 2, 3), hill)
    assert bird.parent == shot.parts["Head"].parent == root
    assert set(bpy.context.scene.rigidbody_world.collection.objects) == {lamp, root}
    select(lamp)
    bpy.ops.rigidbody.object_remove()
    update(pool)
    assert shot.root.rigid_body is None
    assert len(bpy.data.objects) == 8


def test_the_root_gains_and_loses_its_keys(ship):
    pool = pp.get_pool("ship", ship)
    shot = pool.spawn((5, 0, 0))
    hull, bird = shot.root, add("Bird", parent=shot.root)
    linear(ship, "location", (11, (0, 0, 10)), (1, (0, 0, 0)))
    update(pool)
    bpy.context.scene.frame_set(6)
    assert (hull.parent, hull.matrix_world.translation[:]) == (shot.root, (5, 0, 5))
    aim = add("Eye", None).constraints.new("TRACK_TO")
    aim.target = shot.root
    bpy.context.scene.frame_set(1)
    ship.animation_data_clear()
    update(pool)
    assert (shot.root, bird.parent, aim.target, hull.parent) == (hull, hull, hull, None)
    assert hull.users_collection == (bpy.context.scene.collection,)
    assert_like_a_new_one(pool, shot)


def test_a_new_action_plays_from_the_spawn_beside_the_users_keys(lamp):
    scene, head = bpy.context.scene, named("Head")
    linear(head, "location", (11, (0, 0, 10)), (1, (0, 0, 0)))
    pool = pp.get_pool("lamp", lamp)
    scene.frame_set(21)
    once, looping = pool.spawn(), pool.spawn(loop=True)
    key(once.parts["Head"], "pass_index", (1, 4))
    head.animation_data_clear()
    linear(head, "location", (11, (0, 0, 20)), (1, (0, 0, 0)))
    update(pool)
    scene.frame_set(34)
    assert [s.parts["Head"].location.z for s in (once, looping)] == pytest.approx([20, 6])
    assert once.parts["Head"].animation_data.action is not None


def test_pose_and_bone_constraints_follow():
    rig = make_rig()
    pool = pp.get_pool("rig", rig)
    shot = pool.spawn((3, 0, 0))
    bones = shot.root.pose.bones
    bones[0].location.x = 1
    rig.pose.bones[1].scale.y = 2
    rig.pose.bones[1].constraints.new("DAMPED_TRACK").target = named("Skin")
    update(pool)
    assert (bones[0].location.x, bones[1].scale.y) == (1, 2)
    assert bones[1].constraints[0].target == shot.parts["Skin"]


def test_collection_prefab_with_hidden_cutters_in_a_second_scene():
    group, cutters = new_collection("Wall"), bpy.data.collections.new("Cutters")
    group.children.link(cutters)
    boolean = add("Slab", collection=group).modifiers.new("Holes", "BOOLEAN")
    boolean.operand_type, boolean.collection = "COLLECTION", cutters
    add("Door", location=(0.6, 0.1, 0.2), collection=cutters)
    pool, other = pp.get_pool("wall", group), bpy.data.scenes.new("Other")
    here, there = pool.spawn((5, 0, 0)), pool.spawn((5, 0, 0), collection=other.collection)
    add("Window", location=(-0.6, 0.2, 0.1), collection=cutters).hide_set(True)
    update(pool)
    assert_like_a_new_one(pool, here)
    window = there.parts["Window"]
    assert (window.users_scene, window.hide_get(view_layer=other.view_layers[0])) == (
        (other,),
        True,
    )
    assert set(there.parts["Slab"].modifiers[0].collection.objects) == {there.parts["Door"], window}


def test_crowds_follow(ship):
    pool = pp.get_pool("ship", ship)
    crowd = pool.crowd()
    crowd.spawn([(5, 0, 0)])
    before = len(geometry([crowd.object]))
    add("Wing", parent=ship)
    pool.update_instances()
    assert len(geometry([crowd.object])) == before + 8


@pytest.mark.parametrize("make", [*rich_prefabs.SHARING, *rich_prefabs.OWNING])
@pytest.mark.parametrize("copy_data", [False, True])
def test_every_kind_of_part_can_be_added_and_updated_in_place(make, copy_data):
    base = add("Base", location=(3, 0, 0))
    pool = pp.get_pool("pool", base, copy_data=copy_data)
    shot = pool.spawn((0, 5, 0))
    (part := make()).parent = base
    update(pool)
    objects, before = shot.objects, census()
    part.delta_scale = (2, 2, 2)
    pp.generate_offline_data(base)
    assert pp.pool.pools.update_instances(pool._state) == (1, [])
    assert (shot.objects, census(), shot.parts[part.name].delta_scale.x) == (objects, before, 2)
    assert pp.audit() == []
    assert_like_a_new_one(pool, shot)


@pytest.mark.parametrize("name", PLAIN_SAMPLES)
def test_model_files_follow(prefabs, name):
    pool = pp.get_pool("model", prefabs / name)
    shot = pool.spawn((3, 4, 5))
    for part in pp.generate_offline_data(pool.prefab).parts.values():
        part.delta_scale = (1, 2, 1)
    assert update(pool) == 1
    assert_like_a_new_one(pool, shot)


@pytest.mark.parametrize("name", ["format-1.blend", "format-2.blend"])
def test_instances_of_earlier_releases_follow(name, tmp_path):
    bpy.ops.wm.open_mainfile(filepath=shutil.copy(ROOT / "tests" / "data" / name, str(tmp_path)))
    pools = [pool for pool in pp.all_pools() if pool.instances]
    assert pools
    for pool in pools:
        shot = pool.instances[0]
        shot.root.show_name = True
        for part in pp.find_offline_data(shot).parts:
            named(part).show_axis = True
        update(pool, pp.find_offline_data(shot).kind)
        assert shot.root.show_name
        assert all(part.show_axis for part in shot.parts.values())


def test_refusals_change_nothing(lamp):
    pool = pp.get_pool("lamp", lamp)
    pool.spawn()
    add("Sign", parent=lamp)
    pool._state.record.group["origins"]["1"]["checksum"] = 0
    before = census(), visible()
    with pytest.raises(pp.PoolError, match="Restore them"):
        pool.update_instances()
    assert (census(), visible()) == before
    bpy.data.objects.remove(lamp)
    with pytest.raises(pp.PoolError, match="has been deleted"):
        pool.update_instances()


def test_update_and_keep_survive_undo_and_redo():
    run_python(
        """
        import bpy, prefab_pool as pp
        from helpers import add, make_ship
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.ed.undo_push()
        pool = pp.get_pool("ship", make_ship())
        shot = pool.spawn()
        add("Wing", parent=pool.prefab)
        bpy.ops.ed.undo_push()
        pool.update_instances()
        bpy.ops.ed.undo_push()
        shot.keep()
        bpy.ops.ed.undo_push()
        bpy.ops.ed.undo()
        assert len(shot.objects) == 4
        bpy.ops.ed.undo()
        assert len(shot.objects) == 3
        bpy.ops.ed.redo()
        bpy.ops.ed.redo()
        assert (shot.alive, len(bpy.data.objects), pp.audit()) == (False, 8, [])
        bpy.ops.ed.undo()
        bpy.ops.ed.undo()
        assert (pool.update_instances(), len(shot.objects), pp.audit()) == (1, 4, [])
        """
    )
