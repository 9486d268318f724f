import bpy
import numpy as np
import pytest
from helpers import add, key, make_rig, reopen, select, visible

import prefab_pool as pp


def test_extra_children_are_hidden_and_then_deleted(ship, route):
    pool = route.pool(ship, extra_children="DELETE")
    shot = pool.spawn()
    child = add("Sticker", parent=shot.parts["Tip"])
    grandchild = add("Glue", parent=child)
    shot.recycle()
    assert visible().isdisjoint([child, grandchild])
    assert "Sticker" in bpy.data.objects
    assert not pool.spawn().parts["Tip"].children
    assert {"Sticker", "Glue"}.isdisjoint(bpy.data.objects.keys())


def test_extra_children_are_deleted_after_reopening(ship, route, tmp_path):
    shot = route.pool(ship, extra_children="DELETE").spawn()
    add("Sticker", parent=shot.root)
    shot.recycle()
    reopen(tmp_path)
    pp.spawn("pool")
    assert "Sticker" not in bpy.data.objects


def test_detached_child_keeps_its_place(ship, route):
    pool = route.pool(ship)
    shot = pool.spawn(location=(5, 0, 0), scale=2)
    child = add("Sticker", parent=shot.parts["Fin"], location=(0, 1, 0))
    route.again(pool, shot, location=(-9, 0, 0))
    assert child in visible()
    assert child.parent is None
    assert child.matrix_world.translation[:] == (5, 2, 2)


def test_child_of_a_bone_keeps_its_place(route):
    pool = route.pool(make_rig())
    shot = pool.spawn(location=(5, 0, 0))
    child = add("Hat", parent=shot.root)
    child.parent_type, child.parent_bone = "BONE", "Bone1"
    route.again(pool, shot)
    bpy.context.view_layer.update()
    np.testing.assert_allclose(child.matrix_world.translation, (5, 0, 2), atol=1e-5)


KEYS = {
    "location": ((0, 1, 0), (0, 1, 4)),
    "rotation_euler": ((0.3, 0, 0), (0.3, 1, 2)),
    "scale": ((0, 0, 0), (2, 2, 2)),
}


@pytest.mark.parametrize("paths", [*([path] for path in KEYS), KEYS])
def test_keyed_child_stays_where_it_was_seen(ship, route, paths):
    pool, scene = route.pool(ship), bpy.context.scene
    shot = pool.spawn((5, 6, 7), (0.4, 0.2, 1), 2)
    child = add("Sticker", parent=shot.parts["Fin"], location=(1, 2, 3))
    for path in paths:
        key(child, path, *zip((1, 11), KEYS[path], strict=True))
    scene.frame_set(5)
    seen = np.array(child.matrix_world)
    route.again(pool, shot)
    for frame in (9, 5):
        scene.frame_set(frame)
    assert child.parent is None
    np.testing.assert_allclose(child.matrix_world, seen, atol=1e-4)


def test_stored_pool_keeps_its_rule(ship, tmp_path):
    pp.get_pool("old", ship, extra_children="DELETE")
    reopen(tmp_path)
    assert pp.get_pool("old", bpy.data.objects["Hull"]).settings.extra_children == "DELETE"


def as_camera():
    bpy.context.scene.camera = add("Camera", bpy.data.cameras.new("Camera"))
    return bpy.context.scene.camera


def marked(mark):
    obj = add("Precious")
    mark(obj)
    return obj


PRECIOUS = {
    "instance": lambda: pp.spawn("pool").root,
    "part of an instance": lambda: pp.spawn("pool").parts["Fin"],
    "offline data": lambda: marked(pp.generate_offline_data),
    "prefab": lambda: marked(lambda obj: pp.get_pool("other", obj)),
    "asset": lambda: marked(lambda obj: obj.asset_mark()),
    "fake user": lambda: marked(lambda obj: setattr(obj, "use_fake_user", True)),
    "camera": as_camera,
}


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("name", PRECIOUS)
def test_some_children_are_always_detached(ship, route, name, nested):
    pool = route.pool(ship, extra_children="DELETE")
    shot = pool.spawn()
    precious = PRECIOUS[name]()
    precious.parent = add("Holder", parent=shot.root) if nested else shot.root
    route.again(pool, shot)
    assert precious.parent is None
    assert precious in visible()


def test_hidden_child_that_the_user_took_up_is_rescued(ship, route):
    pool = route.pool(ship, extra_children="DELETE")
    shot = pool.spawn()
    child = add("Sticker", parent=shot.root)
    shot.recycle()
    bpy.context.scene.collection.objects.link(child)
    pool.spawn()
    assert child in visible()
    assert child.parent is None


def test_hidden_child_is_kept_if_the_pool_is_then_told_to_detach(ship, route):
    shot = route.pool(ship, extra_children="DELETE").spawn()
    child = add("Sticker", parent=shot.root)
    shot.recycle()
    pp.get_pool("pool", extra_children="DETACH").spawn()
    assert child in visible()
    assert child.parent is None


def test_object_parented_to_an_idle_instance_is_kept(ship, route):
    pool = route.pool(ship, extra_children="DELETE")
    shot = pool.spawn()
    root = shot.root
    shot.recycle()
    bpy.context.view_layer.update()
    child = add("Mine", parent=root)
    pool.spawn()
    assert child in visible()
    assert child.parent is None


def test_clear_leaves_the_children_of_live_instances(ship):
    child = add("Mine", parent=pp.spawn("ship", ship, location=(3, 0, 0)).root)
    pp.clear_all()
    assert child in visible()
    assert child.matrix_world.translation.x == 3


def test_child_is_found_when_another_object_went_at_the_same_time(ship):
    pool = pp.get_pool("ship", ship, extra_children="DELETE")
    first, second = pool.spawn(), pool.spawn()
    bpy.data.objects.remove(first.parts["Tip"])
    child = add("Sticker", parent=second.root)
    second.recycle()
    assert child not in visible()


@pytest.mark.parametrize("reload", [False, True])
@pytest.mark.parametrize("how", ["part", "whole", "linked", "separate"])
def test_duplicate_of_an_instance_is_the_users(ship, route, how, reload, tmp_path):
    shot = route.pool(ship, copy_data=True).spawn()
    select(*(shot.objects if how == "whole" else [shot.parts["Fin"]]))
    before = set(bpy.data.objects)
    if how == "separate":
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.mesh.separate()
        bpy.ops.object.mode_set(mode="OBJECT")
    else:
        bpy.ops.object.duplicate(linked=how == "linked")
    names = [obj.name for obj in set(bpy.data.objects) - before]
    assert names
    if reload:
        reopen(tmp_path)
    pool = pp.get_pool("pool")
    assert pool.stats.live == 1
    assert not any(pp.find_instance(bpy.data.objects[name]) for name in names)
    shot = route.again(pool, pool.instances[0])
    assert len(shot.parts["Fin"].data.vertices) == 8
    shot.recycle()
    assert {bpy.data.objects[name] for name in names} <= visible()
    pp.clear_all()
    assert all(len(bpy.data.objects[name].data.vertices) == 8 for name in names)


def test_child_that_a_delay_hid_comes_back_whole_when_unparented(ship, route):
    pool = route.pool(ship, extra_children="DELETE")
    child = add("Sticker", parent=pool.spawn(frames=2).root)
    key(child, "location", (1, (0, 0, 0)), (9, (8, 0, 0)))
    bpy.context.scene.frame_set(3)
    assert child not in visible()
    child.parent = None
    pool.spawn()
    bpy.context.scene.frame_set(9)
    assert child in visible()
    assert (child.hide_render, child.location.x, list(child.keys())) == (False, 8, [])


@pytest.mark.parametrize(
    "when", ["between steps", "depsgraph_update_pre", "depsgraph_update_post", "frame_change_pre"]
)
def test_child_is_found_after_steps_that_changed_nothing(ship, when):
    pool, child = pp.get_pool("ship", ship, extra_children="DELETE"), add("Sticker")
    shot = pool.spawn()

    def step():
        with pp.batch():
            pool.recycle_all()
            pool.spawn(location=(pool.stats.spawned, 0, 0))

    def attach(*_args):
        child.parent = root

    root = shot.root
    for _ in range(3):
        bpy.context.view_layer.update()
        step()
    handlers = getattr(bpy.app.handlers, when, [])
    handlers.append(attach)
    if when == "between steps":
        attach()
    elif when == "frame_change_pre":
        bpy.context.scene.frame_set(2)
    bpy.context.view_layer.update()
    handlers.remove(attach)
    step()
    assert "Sticker" not in bpy.data.objects
