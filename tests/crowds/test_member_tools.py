"""The tools for selected members, Demote, and what the viewport draws."""

import math

import bpy
import numpy as np
import pytest
from helpers import ROOT, add, assert_same, linear, new_collection, put_aside, run_python, select
from looks import in_render, in_viewport
from mathutils import Euler, Matrix

import prefab_pool as pp
from prefab_pool.operators.members import offered_clips
from prefab_pool.pool.blender import compat
from prefab_pool.pool.storage.crowd_record import input_of

ROW = [(3 * x, 7, 0) for x in range(4)]


def hopper(name, **clips):
    """A pool whose body rises by the given height over 8 frames of each clip."""
    root = add(name, None)
    body = add(f"{name} Body", parent=root)
    for clip, height in clips.items():
        linear(body, "location", (1, (0, 0, 0)), (9, (0, 0, height)))
        data = body.animation_data
        action, data.action = data.action, None
        action.name = f"{name}|{clip}"
        track = data.nla_tracks.new()
        track.name, track.mute = clip, True
        track.strips.new(clip, 1, action)
    body.location.z = 0
    put_aside(root, body)
    return pp.get_pool(name, root)


@pytest.fixture
def herd():
    crowd = hopper("hare", Hop=8, Leap=80).crowd("herd")
    crowd.spawn(ROW, action="Hop", phase=[0, 1, 2, 3], loop=True)
    return crowd


def pick(crowd, *rows, others=()):
    """Enter Edit Mode with those points selected."""
    for vertex in crowd.object.data.vertices:
        vertex.select = vertex.index in rows
    select(crowd.object, *others)
    bpy.ops.object.mode_set(mode="EDIT")


def bodies(frame=None):
    if frame is not None:
        bpy.context.scene.frame_set(frame)
    return sorted(
        points.mean(axis=0).round(3).tolist() for _, points in in_viewport() if len(points)
    )


def heights(frame=None):
    return [z for _x, _y, z in bodies(frame)]


def test_turn_and_scale_change_only_the_selected(addon, herd):
    ids, before = herd.ids, herd.matrices()
    pick(herd, 1, 2)
    addon.turn_members(angle=0.5)
    addon.scale_members(factor=2)
    changed = Matrix.LocRotScale(ROW[1], Euler((0, 0, 0.5)), (2, 2, 2))
    assert_same(herd.matrices(ids)[1], np.array(changed))
    assert (herd.matrices(ids)[[0, 3]] == before[[0, 3]]).all()
    assert (bpy.context.mode, herd.object.data.total_vert_sel) == ("EDIT_MESH", 2)


def test_turn_is_about_the_upright_axis_of_a_prefab_that_lies(addon):
    prefab = add("Lying")
    prefab.rotation_euler.x = math.pi / 2
    crowd = pp.get_pool("lying", prefab).crowd()
    crowd.spawn(ROW[:1])
    pick(crowd, 0)
    addon.turn_members(angle=1)
    assert_same(crowd.matrices()[0, :3, :3], np.array(Euler((math.pi / 2, 0, 1)).to_matrix()))


def test_play_keeps_ids_and_forgets_the_last_clip(herd):
    ids = herd.ids
    bpy.context.scene.frame_set(10)
    herd.play(ids[:2], "Leap", phase=[0, 2])
    assert (heights(2), heights(11), heights(41)) == ([0, 0, 3, 4], [10, 30, 4, 5], [80, 80, 2, 3])
    herd.play(ids[:2], "Hop", loop=True)
    assert (heights(2), heights(99)) == ([1, 1, 3, 4], [2, 2, 4, 5])
    assert (herd.alive(ids).all(), pp.get_pool("hare").stats.models, pp.audit()) == (True, 3, [])


def test_set_clip_works_on_all_crowds_in_edit_mode_or_on_none(addon, herd):
    other = hopper("frog", Hop=16).crowd()
    other.spawn([(20, 0, 0)], action="Hop", phase=3, loop=True)
    other.object.data.vertices[0].select = True
    pick(herd, 1, others=[other.object])
    with pytest.raises(RuntimeError, match="Fly"):
        addon.set_member_clip(action="Fly")
    assert (bpy.context.mode, heights()) == ("EDIT_MESH", [0, 1, 2, 3, 6])
    addon.set_member_clip(action="Hop", in_step=True)
    assert heights(2) == [1, 1, 3, 4, 2]


def test_set_clip_offers_the_clips_of_any_pool_and_spares_those_without(addon, herd, capfd):
    other = hopper("frog", Hop=16).crowd()
    other.spawn([(20, 0, 0)], action="Hop", phase=3, loop=True)
    other.object.data.vertices[0].select = True
    pick(herd, 1, others=[other.object])
    assert sorted(offered_clips(bpy.context)) == ["Hop", "Leap"]
    addon.set_member_clip(action="Leap", in_step=True)
    assert heights(2) == [1, 10, 3, 4, 8]
    assert '"frog" has no clip "Leap"' in capfd.readouterr().out


def test_move_to_pool_names_the_object_that_has_the_members(addon, herd, capfd):
    other = hopper("frog", Hop=16).crowd()
    other.spawn([(20, 0, 0)])
    pick(herd, 1)
    addon.move_members(key="frog")
    assert 'Moved 1 member(s) to "frog Crowd"' in capfd.readouterr().out


def test_set_color_keeps_the_clips_and_shows_in_materials(addon, herd):
    pick(herd, 2)
    addon.set_member_color(color=(0, 1, 0, 1))
    bpy.ops.object.mode_set(mode="OBJECT")
    colors = [item.color[:3] for item in herd.object.data.attributes["color"].data]
    assert (colors, heights()) == ([(1, 1, 1), (1, 1, 1), (0, 1, 0), (1, 1, 1)], [0, 1, 2, 3])
    assert bpy.data.objects["hare Body"].active_material is not None


def test_color_reaches_a_material_that_reads_object_info(addon, herd):
    material = bpy.data.materials.new("Info")
    if material.node_tree is None:
        material.use_nodes = True
    tree = material.node_tree
    info = tree.nodes.new("ShaderNodeObjectInfo")
    tree.links.new(info.outputs["Color"], tree.nodes["Principled BSDF"].inputs["Base Color"])
    bpy.data.objects["hare Body"].data.materials.append(material)
    pick(herd, 2)
    addon.set_member_color(color=(0, 1, 0, 1))
    items = bpy.context.evaluated_depsgraph_get().object_instances
    is_rewired = {
        round(item.matrix_world.translation.x): item.object.original.active_material != material
        for item in items
        if item.is_instance and item.object.type == "MESH"
    }
    assert (is_rewired, heights()) == ({0: False, 3: False, 6: True, 9: False}, [0, 1, 2, 3])


def test_moved_members_keep_place_clip_color_and_last_frame(addon, herd):
    frogs = hopper("frog", Hop=16)
    frogs.prefab.scale = 0.5, 0.5, 0.5
    pp.generate_offline_data(frogs.prefab)
    herd.object.location.y = 30
    (red,) = herd.spawn([(12, 7, 0)], scales=3, action="Leap", color=(1, 0, 0), frames=20)
    pick(herd, 3, 4)
    addon.move_members(key="frog")
    bpy.ops.object.mode_set(mode="OBJECT")
    (moved,) = frogs.crowds
    assert (moved.name, len(herd), herd.alive(red)) == ("frog", 3, False)
    assert bodies(2)[2:] == [[6, 37, 3], [9, 37, 4], [12, 37, 0]]
    assert moved.matrices()[:, 0, 0].tolist() == [0.5, 1.5]
    assert moved.object.data.attributes["color"].data[1].color[:] == (1, 0, 0, 1)
    assert (len(bodies(20)), len(bodies(21)), pp.audit()) == (5, 4, [])


def test_promote_and_demote_bring_a_member_back_to_its_crowd(addon, herd):
    pool, before = pp.get_pool("hare"), bodies()
    pool.crowd("another").object.users_collection[0].objects.unlink(herd.object)
    new_collection("Stand").objects.link(bpy.data.objects["herd"])
    pick(herd, 0, 3)
    addon.promote_members()
    assert set(bpy.context.selected_objects) == {shot.root for shot in pool.instances}
    assert (bpy.context.mode, len(herd), bodies()) == ("OBJECT", 2, before)
    addon.demote()
    assert (len(herd), pool.stats.live, bodies()) == (4, 0, before)


def test_promoting_a_whole_large_crowd_is_refused(addon, herd):
    herd.spawn(np.zeros((1000, 3)))
    pick(herd, *range(1004))
    with pytest.raises(RuntimeError, match="1,004 members"):
        addon.promote_members()
    assert (bpy.context.mode, len(herd)) == ("EDIT_MESH", 1004)


def test_tools_need_selected_members(addon, herd):
    assert not addon.turn_members.poll()
    select(herd.object)
    bpy.ops.object.mode_set(mode="EDIT")
    assert not addon.turn_members.poll()


def test_ended_members_leave_no_point_to_select(herd):
    def selectable():
        select(herd.object)
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_all(action="SELECT")
        count = herd.object.data.total_vert_sel
        bpy.ops.object.mode_set(mode="OBJECT")
        return count

    herd.spawn(np.zeros((60, 3)))
    herd.spawn(ROW[:2], frames=2)
    assert selectable() == 66 < len(herd.object.data.vertices)
    herd.recycle(herd.ids[:10])
    assert selectable() == 56
    bpy.context.scene.frame_set(3)
    assert selectable() == 54
    herd.spawn(ROW)
    assert selectable() == 58


def test_viewport_amount_only_takes_members_away_and_spares_renders():
    crowd = hopper("hare").crowd()
    crowd.spawn(np.arange(3000).reshape(-1, 3))
    seen = {}
    for share in (1, 0.5, 0.1, 0):
        crowd.viewport_amount = share
        seen[share] = {x for x, _y, _z in bodies()}
        assert len(seen[share]) == pytest.approx(1000 * share, abs=40 * (0 < share < 1))
    assert seen[0.1] < seen[0.5]
    assert sum(len(points) for _, points in in_render()) == 8000
    assert (crowd.viewport_amount, len(crowd)) == (0, 1000)


@pytest.mark.parametrize("share", [-0.1, 2, math.nan, "half", True])
def test_wrong_viewport_amount_is_refused(herd, share):
    with pytest.raises(pp.PoolError, match="from 0 to 1"):
        herd.viewport_amount = share
    assert herd.viewport_amount == 1


def set_input(obj, name, value):

    compat.set_node_input(*input_of(obj, name), value)
    obj.update_tag()


def test_proxy_is_one_box_round_all_poses_and_spares_renders(herd):
    set_input(herd.object, "Proxy", True)
    boxes = [points for _, points in in_viewport() if len(points)]
    assert [(box[:, 2].min(), box[:, 2].max()) for box in boxes] == [(-0.5, 3.5)] * 4
    assert sorted(p[:, 2].mean() for _, p in in_render() if len(p)) == pytest.approx([0, 1, 2, 3])


def test_bake_keeps_its_viewport_amount_over_the_next_bake():
    take = pp.Take("shot")
    take.spawn_many(hopper("hare"), [1] * 4, 9, location=ROW)
    take.bake(crowd=True)
    set_input(bpy.data.objects["shot hare"], "Viewport Amount", 0.0)
    take.bake(crowd=True)
    assert (bodies(), sum(len(points) for _, points in in_render())) == ([], 32)


@pytest.mark.slow
def test_undo_and_redo_in_edit_mode_bring_the_models_along():
    run_python(
        f"""
        import runpy
        globals().update(runpy.run_path({__file__!r}))
        bpy.ops.wm.read_homefile(use_empty=True)
        pp.register()
        herd, _frogs = hopper("hare", Hop=8, Leap=80).crowd(), hopper("frog", Hop=16)
        herd.spawn(ROW, action="Hop", phase=[0, 1, 2, 3], loop=True)
        bpy.context.scene.frame_set(2)
        bpy.ops.ed.undo_push(); bpy.ops.ed.undo_push()
        tools, seen = bpy.ops.prefab_pool, []
        for step in (
            lambda: pick(herd, 1, 2),
            lambda: tools.set_member_clip(action="Leap"),
            lambda: tools.set_member_clip(action="Hop"),
            lambda: tools.scale_members(factor=2),
            lambda: tools.move_members(key="frog"),
            lambda: bpy.ops.object.mode_set(mode="OBJECT"),
        ):
            step()
            bpy.ops.ed.undo_push()
            seen.append(heights())
        for expected in seen[-2::-1]:
            bpy.ops.ed.undo()
            assert heights() == expected, (heights(), seen)
        for expected in seen[1:]:
            bpy.ops.ed.redo()
            assert heights() == expected, (heights(), seen)
        assert pp.audit() == []
        """
    )


def test_crowd_of_release_1_takes_the_tools_and_a_viewport_amount(addon):
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests" / "data" / "flat-crowds.blend"))
    crowd = pp.get_pool("hopper").crowd("herd")
    before = bodies()
    pick(crowd, 0)
    addon.set_member_color()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert (bodies(), crowd.viewport_amount) == (before, 1)
    crowd.viewport_amount = 0
    assert (len(bodies()), pp.audit()) == (len(before) - len(crowd), [])


def test_members_keep_their_place_between_crowds_that_are_turned_and_scaled(addon, herd):
    target = hopper("frog", Hop=8).crowd()
    herd.object.matrix_world = Matrix.LocRotScale((90, 0, 5), Euler((0, 0.3, 1)), (2, 2, 2))
    target.object.matrix_world = Matrix.LocRotScale((0, -9, 0), Euler((1, 0, 0)), (3, 3, 3))
    before = herd.matrices()
    pick(herd, 0, 1, 2, 3)
    addon.move_members(key="frog")
    assert_same(target.matrices(), before, 1e-4)
