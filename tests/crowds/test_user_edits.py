"""A crowd under the user's edits."""

import json
import os

import bmesh
import bpy
import numpy as np
import pytest
from helpers import (
    ROOT,
    add,
    assert_same,
    census,
    linear,
    make_rig,
    new_collection,
    put_aside,
    reopen,
    run_python,
    select,
)

import prefab_pool as pp
from prefab_pool.pool.storage.points import Points

ROW = [(3 * x, 7, 0) for x in range(4)]


@pytest.fixture
def pool():
    root = add("Hopper", None)
    linear(add("Body", parent=root), "location", (1, (0, 0, 0)), (9, (0, 0, 8)))
    put_aside(root, *root.children)
    return pp.get_pool("hopper", root)


def shown(obj=None, frame=None):
    """Where the bodies of members are, of one object or of all."""
    if frame is not None:
        bpy.context.scene.frame_set(frame)
    items = bpy.context.evaluated_depsgraph_get().object_instances
    return sorted(
        [round(number, 3) for number in item.matrix_world.translation]
        for item in items
        if item.is_instance and item.object.type == "MESH" and obj in (None, item.parent.original)
    )


def duplicate(obj, linked=False):
    select(obj)
    bpy.ops.object.duplicate(linked=linked)
    return bpy.context.object


def edit(herd, *steps):
    select(herd.object)
    bpy.ops.object.mode_set(mode="EDIT")
    mesh = bmesh.from_edit_mesh(herd.object.data)
    for step in steps:
        mesh.verts.ensure_lookup_table()
        step(mesh)
    bpy.ops.object.mode_set(mode="OBJECT")


def delete_first(mesh):
    mesh.verts.remove(mesh.verts[0])


def copy_last(mesh):
    (copy,) = bmesh.ops.duplicate(mesh, geom=mesh.verts[-1:])["geom"]
    copy.co.x = -5


def sort_by_x(mesh, sign=1):
    order = sorted(mesh.verts, key=lambda vertex: sign * vertex.co.x)
    mesh.verts.sort(key=order.index)


EDITS = {
    "delete": ([delete_first], [0, 1, 1, 1], [3, 6, 9]),
    "sort": ([lambda mesh: sort_by_x(mesh, -1)], [1, 1, 1, 1], [0, 3, 6, 9]),
    "copy": ([copy_last], [1, 1, 1, 1], [-5, 0, 3, 6, 9]),
    "copy, sort": ([copy_last, sort_by_x], [1, 1, 1, 0], [-5, 0, 3, 6, 9]),
    "delete, copy": ([delete_first, copy_last], [0, 1, 1, 0], [-5, 3, 6, 9]),
}


@pytest.mark.parametrize("name", EDITS)
def test_id_never_reaches_another_member(pool, name):
    steps, alive, places = EDITS[name]
    herd = pool.crowd()
    ids = herd.spawn(ROW)
    edit(herd, *steps)
    assert herd.alive(ids).tolist() == alive
    assert sorted(herd.matrices()[:, 0, 3]) == places
    new = herd.spawn([(20, 0, 0), (30, 0, 0)])
    kept = ids[np.array(alive, bool)]
    assert herd.alive(ids).tolist() == alive
    assert herd.matrices([*kept, *new])[:, 0, 3].tolist() == [*(3 * np.flatnonzero(alive)), 20, 30]
    herd.recycle(herd.ids[:-1])
    assert (shown(), pp.audit()) == ([[30, 0, 0]], [])


def test_crowd_can_be_read_but_not_changed_in_edit_mode(pool):
    herd = pool.crowd()
    ids = herd.spawn(ROW, frames=[1, 9, 9, 9])
    select(herd.object)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.context.scene.frame_set(2)
    assert (pool.stats.members, pp.audit()) == (4, [])
    mesh = bmesh.from_edit_mesh(herd.object.data)
    mesh.verts.remove(list(mesh.verts)[1])
    assert (len(herd), herd.alive(ids).tolist()) == (3, [1, 0, 1, 1])
    assert herd.matrices(ids[3:])[0, 0, 3] == 9
    with pytest.raises(pp.PoolError, match="Object Mode"):
        herd.recycle(ids[0])


CHANGES = {
    "more models": lambda pool, herd: herd.spawn(ROW, phase=[1, 2, 3, 4]),
    "clear": lambda pool, herd: herd.clear(),
    "new snapshot": lambda pool, herd: (
        setattr(bpy.data.objects["Body"], "delta_location", (0, 4, 0)),
        pp.generate_offline_data(pool.prefab),
    ),
    "clear the pool": lambda pool, herd: pp.clear_all(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_duplicate_stays_as_it_is(pool, change):
    herd = pool.crowd()
    herd.spawn(ROW, frames=4)
    twin = duplicate(herd.object)
    before = shown(twin, 3)
    CHANGES[change](pool, herd)
    assert (len(before), shown(twin, 3), shown(twin, 6), pp.audit()) == (4, before, [], [])


def test_linked_duplicate_follows(pool):
    herd = pool.crowd()
    herd.spawn(ROW[:1])
    linked, _other = duplicate(herd.object, linked=True), duplicate(herd.object)
    herd.spawn(ROW[1:], phase=[1, 2, 3])
    assert shown(linked) == shown(herd.object) == [[3 * x, 7, x] for x in range(4)]


def test_full_copy_of_a_bake_outlives_the_next_bake(pool):
    take, home = pp.Take("shot"), bpy.context.scene
    take.spawn(pool, 1, 4, location=ROW, phase=2)
    take.bake(crowd=True)
    bpy.ops.scene.new(type="FULL_COPY")
    backup, bpy.context.window.scene = bpy.context.scene, home
    take.spawn(pool, 1, 4, location=(0, 0, 0), phase=5, loop=True)
    for work in (lambda: take.bake(crowd=True), take.clear):
        bpy.context.window.scene = home
        work()
        bpy.context.window.scene = backup
        assert shown(frame=3) == [[6, 7, 4]]


def add_lift(tree):
    end = next(node for node in tree.nodes if node.type == "GROUP_OUTPUT")
    lift = tree.nodes.new("GeometryNodeTransform")
    lift.inputs["Translation"].default_value = 0, 0, 20
    tree.links.new(end.inputs[0].links[0].from_socket, lift.inputs[0])
    tree.links.new(lift.outputs[0], end.inputs[0])


def test_added_nodes_go_on_working_and_outlive_the_crowd(pool):
    herd = pool.crowd("herd")
    herd.spawn(ROW[:1])
    add_lift(herd.object.modifiers[0].node_group)
    herd.spawn(ROW[1:2], phase=3, frames=5)
    assert (shown(), pp.audit()) == ([[0, 7, 20], [3, 7, 23]], [])
    pp.clear_all()
    assert bpy.data.node_groups["herd"].use_fake_user


def test_edited_stage_is_kept_and_reaches_no_new_crowd(pool):
    pool.crowd("first").spawn(ROW[:1])
    add_lift(edited := bpy.data.node_groups["Crowd Instance v1"])
    pool.crowd("second").spawn(ROW[1:2])
    assert shown() == [[0, 7, 20], [3, 7, 0]]
    pp.clear_all()
    assert bpy.data.node_groups[:] == [edited]


def test_crowds_share_their_stages_and_leave_none(pool):
    before = census()["node_groups"]
    for name in "ab":
        pool.crowd(name).spawn(ROW, phase=[0, 1, 2, 3], frames=3)
    labels = [node.label for node in bpy.data.node_groups["a"].nodes if node.type == "GROUP"]
    assert (labels, sum(tree.users > 0 for tree in bpy.data.node_groups)) == (
        ["Visible", "Pick Model", "Viewport", "Place", "Instance"],
        7,
    )
    pp.clear_all()
    assert census()["node_groups"] == before


def test_crowd_without_its_modifier_is_the_users(pool):
    herd = pool.crowd()
    herd.spawn(ROW)
    obj = herd.object
    obj.modifiers.clear()
    assert (len(herd), herd.object) == (0, None)
    pp.clear_all()
    assert (obj.visible_get(), len(obj.data.vertices)) == (True, 4)


def test_renaming_everything_changes_nothing(pool, tmp_path):
    herd = pool.crowd()
    herd.spawn(ROW[:3], phase=[0, 1, 2], loop=True)
    data = bpy.data
    nodes = [node for tree in data.node_groups for node in tree.nodes]
    for items in (data.collections, data.objects, data.node_groups, nodes, herd.object.modifiers):
        for number, item in enumerate(sorted(items, key=lambda item: item.name, reverse=True)):
            item.name = f"Mine {number:03}"
    reopen(tmp_path)
    assert (shown(), pp.audit()) == ([[3 * x, 7, x] for x in range(3)], [])
    herd.spawn(ROW[3:], phase=3)
    assert shown() == [[3 * x, 7, x] for x in range(4)]


@pytest.mark.parametrize("damage", ["stage", "node", "attribute"])
def test_check_names_what_was_deleted(pool, damage):
    herd = pool.crowd()
    herd.spawn(ROW)
    tree, attributes = herd.object.modifiers[0].node_group, herd.object.data.attributes
    if damage == "stage":
        bpy.data.node_groups.remove(bpy.data.node_groups["Crowd Place v1"])
    elif damage == "node":
        tree.nodes.remove(next(node for node in tree.nodes if node.label == "Instance"))
    else:
        attributes.remove(attributes["scale"])
    assert [('"Crowd"' in f.message, f.repaired) for f in pp.audit(repair=True)] == [(True, True)]
    assert (shown(), pp.audit()) == ([list(place) for place in ROW], [])


@pytest.mark.parametrize("later", [False, True])
def test_member_lasts_as_long_under_time_stretching(pool, later):
    scene, herd = bpy.context.scene, pool.crowd()
    scene.frame_set(20)
    scene.render.frame_map_old = 100 if later else 300
    herd.spawn(ROW[:1], frames=3)
    scene.render.frame_map_old = 300
    assert [len(shown(frame=frame)) for frame in (21, 22, 23)] == [1, 1, 0]


def test_member_has_the_size_of_an_instance_after_new_offline_data():
    pool = pp.get_pool("box", box := add("Box", location=(0, 0, -9)), size=3)
    herd = pool.crowd()
    herd.spawn(ROW[:1])
    box.scale = 5, 5, 5
    pp.generate_offline_data(box)
    items = bpy.context.evaluated_depsgraph_get().object_instances
    sizes = [item.matrix_world.to_scale().x for item in items if item.is_instance]
    assert sizes == pytest.approx([3])


@pytest.mark.parametrize("levels", [4, 5])
def test_nested_instances_show_or_are_refused(levels):
    obj = add("Leaf")
    for _level in range(levels):
        obj.users_collection[0].objects.unlink(obj)
        (inner := bpy.data.collections.new("Level")).objects.link(obj)
        obj = add("Instancer", None)
        obj.instance_type, obj.instance_collection = "COLLECTION", inner
    pool = pp.get_pool("nested", obj)
    if levels == 5:
        with pytest.raises(pp.PoolError, match="nested more than 4"):
            pool.crowd()
    else:
        pool.crowd().spawn(ROW[1:2])
        assert shown(pool.crowd().object) == [[3, 7, 0]]


@pytest.mark.parametrize("warm", [False, True])
def test_members_draw_no_bones_and_their_models_get_them_back(warm):
    rig = make_rig()
    rig.pose.bones[0].custom_shape = shape = add("Shape")
    add("Hat", parent=add("Socket", None, parent=rig))
    herd = (pool := pp.get_pool("rig", rig, warm=warm)).crowd()
    herd.spawn(ROW)
    items = bpy.context.evaluated_depsgraph_get().object_instances
    assert {item.object.type for item in items if item.is_instance} == {"MESH"}
    herd.clear()
    shot = pool.spawn()
    bpy.context.view_layer.update()
    assert all(obj.visible_get() for obj in shot.objects)
    assert (pool.stats.created, shot.root.pose.bones[0].custom_shape) == (1, shape)


@pytest.mark.parametrize(("kind", "name"), [("Object", "hopper Crowd"), ("Collection", "Set")])
def test_appended_crowd_shows_only_its_members(pool, tmp_path, kind, name):
    herd = pool.crowd()
    herd.spawn(ROW, phase=[0, 1, 2, 3], loop=True)
    new_collection("Set").objects.link(herd.object)
    before = shown(frame=3)
    bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path / "set.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.append(directory=f"{path}/{kind}/", filename=name)
    assert shown(frame=3) == before
    assert [obj.name for obj in bpy.context.scene.objects if obj.visible_get()] == ["hopper Crowd"]


def test_crowds_of_release_1_look_the_same_and_take_spawns():
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests" / "data" / "flat-crowds.blend"))
    recorded, pool = json.loads(bpy.context.scene["Shown"]), pp.get_pool("hopper")

    def is_as_recorded():
        for frame, places in recorded.items():
            assert_same(np.array(shown(frame=int(frame))), np.array(places), 2e-3)
        return pp.audit() == []

    assert is_as_recorded()
    herd = pool.crowd("herd")
    assert herd.matrices(herd.ids)[:, 0, 3].tolist() == [1, 2, 3, 4]
    ids = herd.spawn([(5, 0, 0)], phase=2, loop=True)
    assert shown(herd.object)[-1] == [5, 0, 22]
    herd.recycle(ids)
    assert is_as_recorded()
    pp.Take("shot").bake(crowd=True)
    assert is_as_recorded()
    assert len(herd.object.modifiers[0].node_group.nodes) <= 9


@pytest.mark.parametrize("call", ["recycle", "alive", "move", "matrices"])
def test_absurd_number_of_ids_is_refused_unread(pool, call):
    with pytest.raises(pp.PoolError, match="1,000,000,000 entries"):
        getattr(pool.crowd(), call)(range(10**9))
    with pytest.raises(pp.PoolError, match="1,000,000,000 entries"):
        pool.crowd().spawn(ROW, phase=range(10**9))


def test_crowd_on_the_thread_that_started_blender():
    run_python(
        """
        import os, threading
        def work():
            import bpy, prefab_pool as pp
            herd = pp.get_pool("cube", bpy.data.objects["Cube"]).crowd()
            os._exit(len(herd.spawn([(0, 0, 0)])) - 1)
        (thread := threading.Thread(target=work)).start()
        thread.join()
        os._exit(1)
        """
    )


def test_undo_of_a_new_model_leaves_no_freed_object_in_the_crowds_collection():
    run_python(
        """
        from helpers import *
        cube = bpy.data.objects["Cube"]
        linear(cube, "scale", (1, (1, 1, 1)), (9, (9, 9, 9)))
        pool = pp.get_pool("cube", cube)
        herd = pool.crowd()
        ids = herd.spawn([(0, 0, 0)] * 2, phase=[0, 1], loop=True)
        herd.recycle(ids[1:])
        shot = pool.spawn(phase=5, loop=True)
        for step in (list, list, lambda: herd.demote(shot)):
            step()
            bpy.context.view_layer.update()
            bpy.ops.ed.undo_push()
        for move, models in ((bpy.ops.ed.undo, 1), (bpy.ops.ed.redo, 2), (bpy.ops.ed.undo, 1)):
            move()
            home = bpy.data.collections["Crowd Models"]
            linked = sum(len(each.objects) for each in (home, *home.children))
            assert (len(home.all_objects), pool.stats.models) == (linked, models)
        """,
        env=os.environ | {"MALLOC_PERTURB_": "165"},
    )


@pytest.mark.parametrize("edit", ["added", "muted", "unlinked"])
def test_new_crowd_takes_no_edit_from_the_group_of_the_last(pool, edit):
    first = pool.crowd("first")
    first.spawn(ROW[:2], phase=[1, 2], frames=1)
    pool.crowd("second").spawn(ROW[2:3])
    tree = pool.crowd("second").object.modifiers[0].node_group
    if edit == "added":
        add_lift(tree)
    elif edit == "muted":
        next(node for node in tree.nodes if node.label == "Instance").mute = True
    else:
        tree.links.remove(tree.links[-1])
    (third := pool.crowd("third")).spawn(ROW[3:])
    assert shown(third.object) == [[9, 7, 0]]
    assert third.object.modifiers[0].node_group.name == "third"


def test_work_on_one_crowd_reads_no_other(pool, monkeypatch):
    for name in "abc":
        pool.crowd(name).spawn(ROW)
    read, original = set(), Points.read
    monkeypatch.setattr(Points, "read", lambda rows, c: read.add(rows.mesh) or original(rows, c))
    (herd := pool.crowd("new")).recycle(herd.spawn(ROW))
    assert read == {herd.object.data}


@pytest.mark.slow
@pytest.mark.parametrize("then", ["redo", "clear"])
def test_undo_reads_the_whole_step_only_where_a_stage_was_freed(then):
    run_python(
        """
        from helpers import *
        from prefab_pool.pool.lifecycle import undo

        def is_whole(move):
            camera = bpy.data.objects["Camera"]
            move()
            return "invalid" in repr(camera)

        def click(work):
            work()
            bpy.ops.ed.undo_push()
            undo._history.is_behind = False

        pool = pp.get_pool("cube", bpy.data.objects["Cube"])
        for work in (list, pool.crowd, lambda: pool.crowd().spawn([(0, 0, 0)], frames=9)):
            click(work)
        assert not is_whole(bpy.ops.ed.undo)
        if sys.argv[1] == "redo":
            assert is_whole(bpy.ops.ed.redo)
        else:
            click(lambda: pool.crowd().spawn([(0, 0, 0)]))
            assert not is_whole(bpy.ops.ed.undo)
            click(pp.clear_all)
            assert is_whole(bpy.ops.ed.undo)
        # Now every address is new.
        assert is_whole(bpy.ops.ed.undo)
        """,
        then,
    )


def test_second_crowd_follows_a_part_that_the_prefab_has_gained(pool):
    pool.crowd("first").spawn(ROW[:1])
    second = pool.crowd("second")
    put_aside(hat := add("Hat", parent=pool.prefab))
    second.spawn(ROW[:1])
    assert len(shown(second.object)) == 2
    hat.modifiers.new("Cloth", "CLOTH")
    with pytest.raises(pp.PoolError, match="cannot share"):
        pool.crowd("third").spawn(ROW)
