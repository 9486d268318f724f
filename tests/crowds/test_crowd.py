"""The calls of a crowd, and what the file holds."""

import bpy
import numpy as np
import pytest
from helpers import (
    add,
    add_rigid_body,
    assert_same,
    census,
    geometry,
    linear,
    put_aside,
    reopen,
    run_python,
    select,
)
from mathutils import Euler, Matrix

import prefab_pool as pp
from prefab_pool.pool.crowds import casting

ROW = [(3 * x, 7, 0) for x in range(4)]


@pytest.fixture
def pool(ship):
    linear(bpy.data.objects["Fin"], "location", (1, (0, 0, 1)), (9, (0, 0, 9)))
    put_aside(ship)
    return pp.get_pool("ship", ship)


def cloud(objects):
    return np.sort(geometry(objects).round(4), axis=0)


def drawn(crowd):
    """The vertices that a crowd draws, in an order of their own."""
    graph = bpy.context.evaluated_depsgraph_get()
    found = [
        [(item.matrix_world @ vertex.co)[:] for vertex in item.object.data.vertices]
        for item in graph.object_instances
        if item.is_instance and item.parent.original == crowd.object and item.object.type == "MESH"
    ]
    return np.sort(np.reshape(found, (-1, 3)).round(4), axis=0)


def real(shots):
    return cloud([obj for shot in shots for obj in shot.objects if obj.type == "MESH"])


def test_spawn_move_and_recycle(pool):
    herd = pool.crowd("herd")
    ids = herd.spawn(ROW, (0, 0, 1), [1, 2, 3, 4])
    herd.recycle(ids[1])
    herd.move(ids[[3, 0]], locations=[(1, 1, 1), (2, 2, 2)])
    assert (len(herd), list(herd.ids), list(herd.alive(ids))) == (
        3,
        [*ids[[0, 2, 3]]],
        [1, 0, 1, 1],
    )
    expected = Matrix.LocRotScale((1, 1, 1), Euler((0, 0, 1)), (4, 4, 4))
    np.testing.assert_allclose(herd.matrices(ids[3:])[0], expected, atol=1e-6)
    assert (pool.stats.members, pool.stats.models, len(drawn(herd))) == (3, 1, 3 * 24)
    assert (pool.crowd("herd"), pool.crowds, pp.audit()) == (herd, [herd], [])


def test_rows_are_reused_and_ids_never(pool):
    herd = pool.crowd("herd")
    old = herd.spawn(ROW)
    herd.recycle(old)
    new = herd.spawn(ROW)
    assert (len(herd.object.data.vertices), set(old) & set(new)) == (4, set())
    assert not pool.crowd("other").alive(new).any()


@pytest.mark.parametrize("mode", ["XYZ", "ZXY", "QUATERNION"])
@pytest.mark.parametrize("given", [{}, {"rotation": (0.3, 0.2, 1), "scale": (1, -2, 3)}])
def test_placement_means_what_it_does_for_an_instance(ship, mode, given):
    ship.rotation_mode, ship.rotation_euler, ship.rotation_quaternion = (
        mode,
        (1, 2, 3),
        (1, 1, 0, 0),
    )
    ship.scale, ship.delta_location, ship.delta_scale = (2, 2, 2), (0, 0, 4), (1, 3, 1)
    ship.delta_rotation_euler, ship.delta_rotation_quaternion = (0, 1, 0), (1, 0, 1, 0)
    pool = pp.get_pool("ship", ship)
    herd, shot = pool.crowd(), pool.spawn((5, 6, 7), **given)
    (member,) = herd.spawn([(5, 6, 7)], *(np.array([value]) for value in given.values()))
    assert_same(drawn(herd), expected := real([shot]), 1e-3)
    assert_same(real([promoted := herd.promote(member)]), expected, 1e-3)
    herd.demote(promoted)
    assert_same(drawn(herd), expected, 1e-3)


@pytest.mark.parametrize("kind", ["NORMAL", "EFFECT"])
@pytest.mark.parametrize("loop", [None, False, True, [True, False, True, False]])
def test_members_play_as_instances_do(pool, kind, loop):
    pp.generate_offline_data(pool.prefab, kind)
    scene, herd, shots = bpy.context.scene, pool.crowd(), []
    for frame in (20, 23):
        scene.frame_set(frame)
        phases = None if loop is None else [0, 3, 11, 40]
        herd.spawn(ROW, phase=phases, loop=loop)
        for number, place in enumerate(ROW):
            looping = loop[number] if isinstance(loop, list) else loop
            shots.append(pool.spawn(place, phase=phases and phases[number], loop=looping))
    for frame, subframe in ((24, 0), (3, 0), (19, 0.75), (22, 0), (27, 0.75), (28, 0.25), (500, 0)):
        scene.frame_set(frame, subframe=subframe)
        assert_same(drawn(herd), real(shots), 2e-3)


def test_models_follow_the_clip_and_not_the_size(pool):
    herd = pool.crowd()
    ids = herd.spawn(np.zeros((5000, 3)), phase=np.arange(5000), loop=True)
    assert pool.stats.models == 8
    herd.recycle(ids[np.arange(5000) % 8 > 1])
    assert (pool.stats.models, pool.stats.idle) == (2, 6)
    herd.clear()
    assert (len(herd), pool.stats.models, pool.stats.idle, pp.audit()) == (0, 0, 8, [])


def test_batch_keeps_the_models_that_it_needs_again(pool):
    herd = pool.crowd()
    herd.spawn(ROW)
    graph = bpy.context.evaluated_depsgraph_get()
    with pp.batch():
        herd.recycle(herd.ids)
        herd.spawn(ROW)
    assert not graph.id_type_updated("SCENE"), "the graph would be rebuilt"


def test_frames_end_a_member_for_good(pool, tmp_path):
    scene, herd = bpy.context.scene, pool.crowd()
    ids = herd.spawn(ROW[:3], frames=[0, 2, 9])
    (forever,) = herd.spawn(ROW[:1])
    scene.frame_set(2)
    assert list(herd.alive(ids)) == [False, True, True]
    reopen(tmp_path)
    for frame in (3, 1):
        bpy.context.scene.frame_set(frame)
        assert list(herd.ids) == [ids[2], forever]


def test_no_frames_end_a_member_and_an_instance_together(pool):
    herd, scene = pool.crowd(), bpy.context.scene
    (member,), shot = herd.spawn(ROW[:1], frames=0), pool.spawn(frames=0)
    assert (herd.alive(member), shot.alive) == (True, True)
    scene.frame_set(scene.frame_current + 1)
    assert (herd.alive(member), shot.alive) == (False, False)


def test_promote_and_demote_keep_pose_colour_and_last_frame(pool):
    scene, herd = bpy.context.scene, pool.crowd()
    herd.object.location = (0, 50, 0)
    ids = herd.spawn(ROW[:2], phase=[2, 3], loop=[True, False], color=(1, 0, 0), frames=30)
    scene.frame_set(4)
    before = drawn(herd)
    shots = [herd.promote(member) for member in ids]
    assert_same(real(shots), before, 1e-3)
    assert (len(herd), shots[0].parts["Tip"].color[:]) == (0, (1, 0, 0, 1))
    scene.frame_set(12)
    later = real(shots)
    again = [herd.demote(shot) for shot in shots]
    assert_same(drawn(herd), later, 1e-3)
    assert (shots[0].alive, herd.promote(again[0]).root.color[:]) == (False, (1, 0, 0, 1))
    scene.frame_set(31)
    assert (len(herd), pool.stats.live) == (0, 0)


def test_episode_labels_and_recycles_its_members(pool):
    herd = pool.crowd("herd")
    (outsider,) = herd.spawn([(0, 0, 0)])
    with pp.episode() as episode:
        ids = herd.spawn(ROW[:3], (0, 0, 1), phase=[0, 1, 5])
        pool.spawn(ROW[2], (0, 0, 1), phase=5)
        herd.recycle(ids[1])
        first, member, instance = episode.manifest()
    assert [label["id"] for label in (first, member, instance)] == [1, 3, 4]
    for name in ("matrix_world", "bounding_box"):
        np.testing.assert_allclose(member[name], instance[name], atol=1e-4)
    assert list(herd.ids) == [outsider]


def test_episode_spares_older_lives_in_their_new_form(pool):
    herd = pool.crowd()
    old, shot = herd.spawn(ROW[:2]), pool.spawn(ROW[2])
    with pp.episode() as episode:
        hero, member = herd.promote(old[0]), herd.demote(shot)
        back = herd.demote(herd.promote(old[1]))
        own = herd.promote(herd.spawn(ROW[3:])[0])
        herd.demote(pool.spawn())
        assert (episode.instances, len(episode.manifest())) == ([own], 2)
    assert (pool.instances, list(herd.ids)) == ([hero], [member, back])
    assert (hero.root.location[:], pp.audit()) == (ROW[0], [])
    assert_same(herd.matrices()[:, :3, 3], np.array([ROW[2], ROW[1]]))


def test_models_follow_a_new_snapshot(pool):
    herd = pool.crowd()
    herd.spawn(ROW[:2], phase=[0, 4], loop=True)
    bpy.data.objects["Tip"].location.y = 5
    add("Wing", parent=pool.prefab, collection=bpy.data.collections["Shelf"])
    pp.generate_offline_data(pool.prefab)
    shots = [
        pool.spawn(place, phase=phase, loop=True) for place, phase in zip(ROW, (0, 4), strict=False)
    ]
    assert_same(drawn(herd), real(shots), 1e-3)
    assert pp.audit() == []


@pytest.mark.parametrize("loop", [True, False, [True, False, True, False]])
@pytest.mark.parametrize("how", ["spawn", "snapshot", "reopen", "other action"])
def test_members_follow_a_clip_that_gets_longer(pool, loop, how, tmp_path):
    keyed, action, phases = bpy.data.objects["Fin"], None, [0, 3, 11, 40]
    if how == "other action":
        keyed = add("Other")
        linear(keyed, "scale", (1, (1, 1, 1)), (9, (2, 2, 2)))
        action = keyed.animation_data.action
    herd = pool.crowd()
    bpy.context.scene.frame_set(30)
    ids = herd.spawn(ROW, action=action, phase=phases, loop=loop)
    linear(keyed, "scale" if action else "location", (22, (5, 5, 5)))
    if how == "reopen":
        reopen(tmp_path)
    if how == "snapshot":
        pp.generate_offline_data(pool.prefab)
    else:
        herd.recycle(herd.spawn(ROW[:1], phase=1, loop=True))
    shots = [
        pool.spawn(place, action=action, phase=phase, loop=bool(looping))
        for place, phase, looping in zip(ROW, phases, np.broadcast_to(loop, 4), strict=True)
    ]
    for frame in (30, 2, 33, 45, 70):
        bpy.context.scene.frame_set(frame)
        assert_same(drawn(herd), real(shots), 2e-3)
    assert_same(real([herd.promote(member) for member in ids]), real(shots), 2e-3)
    assert (pool.stats.models, pp.audit()) == (0, [])


def test_clip_that_outgrows_the_models_ends_no_member(pool, monkeypatch):
    herd = pool.crowd()
    herd.spawn(np.zeros((20, 3)), phase=np.arange(20), loop=True)
    monkeypatch.setattr(casting, "MAX_MODELS", 10)
    linear(bpy.data.objects["Fin"], "location", (22, (5, 5, 5)))
    pp.generate_offline_data(pool.prefab)
    assert (len(drawn(herd)), pool.stats.models, pp.audit()) == (20 * 24, 8, [])


def test_clearing_the_pool_leaves_the_file_as_it_was(ship):
    before = census()
    pp.get_pool("ship", ship).crowd().spawn(ROW, color=(1, 0, 0), frames=9)
    pp.clear_all()
    assert census() == before


@pytest.mark.parametrize("by_operator", [False, True])
def test_deleting_the_object_ends_its_members(pool, by_operator):
    herd = pool.crowd()
    ids = herd.spawn(ROW)
    select(herd.object)
    bpy.ops.object.delete() if by_operator else bpy.data.objects.remove(herd.object)
    assert (len(herd), herd.object, pool.crowds, herd.alive(ids).any()) == (0, None, [], False)
    assert [finding.repaired for finding in pp.audit(repair=True)] == [True]
    assert (pool.stats.idle, len(bpy.data.node_groups)) == (1, 0)
    herd.spawn(ROW[:1])
    assert (len(drawn(herd)), pp.audit()) == (24, [])


def test_duplicate_of_the_object_is_the_users(pool):
    herd = pool.crowd()
    ids = herd.spawn(ROW, phase=[0, 1, 2, 3], loop=True)
    select(herd.object)
    bpy.ops.object.duplicate()
    twin = bpy.context.object
    before = cloud([twin])
    herd.recycle(ids[1:])
    herd.spawn(ROW[:1], phase=6, loop=True)
    assert len(herd) == 2
    pp.clear_all()
    assert_same(cloud([twin]), before)


@pytest.mark.parametrize("edit", ["part", "collection", "all collections"])
def test_repair_mends_the_models(pool, edit):
    herd = pool.crowd()
    herd.spawn(ROW, phase=[0, 1, 2, 3], loop=True)
    before, collection = drawn(herd), bpy.data.collections["0000 Crowd"]
    if edit == "part":
        bpy.data.objects.remove(collection.objects[1])
    elif edit == "collection":
        bpy.data.collections.remove(collection)
    else:
        bpy.data.collections.remove(bpy.data.collections["Crowd Models"])
    assert [finding.repaired for finding in pp.audit(repair=True)] == [True]
    assert_same(drawn(herd), before)
    assert pp.audit() == []


def test_undo_and_playing_without_the_addon(tmp_path):
    run_python(
        """
        from helpers import *
        bpy.ops.wm.read_homefile(use_empty=True)
        herd = pp.get_pool("ship", make_ship()).crowd()
        bpy.ops.ed.undo_push(); bpy.ops.ed.undo_push()
        first = herd.spawn([(0, 0, 0), (4, 0, 0)], frames=[5, 50]); bpy.ops.ed.undo_push()
        herd.recycle(first); second = herd.spawn([(9, 0, 0)]); bpy.ops.ed.undo_push()
        bpy.ops.ed.undo()
        assert list(herd.ids) == list(first) and pp.audit() == []
        assert herd.spawn([(9, 0, 0)])[0] != second[0]
        name = herd.object.name
        pp.unregister()
        bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1])
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1], use_scripts=False)
        for frame, members in ((6, 2), (5, 3)):
            bpy.context.scene.frame_set(frame)
            assert len(geometry([bpy.data.objects[name]])) == members * 24
        """,
        tmp_path / "herd.blend",
    )


BAD_CALLS = {
    "NaN": lambda herd, ids: herd.spawn([(0, 0, 0), (0, np.nan, 0)]),
    "shape": lambda herd, ids: herd.spawn(np.zeros((4, 2))),
    r"rotations has the shape \(3, 3\)": lambda herd, ids: herd.spawn(ROW, np.zeros((3, 3))),
    "unlike length": lambda herd, ids: herd.spawn([(0, 0, 0), (0, 0)]),
    "text": lambda herd, ids: herd.spawn([("1", "2", "3")]),
    "length zero": lambda herd, ids: herd.spawn(ROW, np.zeros((4, 4))),
    "phase": lambda herd, ids: herd.spawn(ROW, phase=0.5),
    "frames": lambda herd, ids: herd.spawn(ROW, frames=[1, 1, 1, -1]),
    "color": lambda herd, ids: herd.spawn(ROW, color=(1, 0)),
    'cannot play "Fly"': lambda herd, ids: herd.spawn(ROW, action=[None, None, None, "Fly"]),
    "5,000,000": lambda herd, ids: herd.spawn(np.broadcast_to(0.0, (5_000_001, 3))),
    "5,000,001": lambda herd, ids: herd.spawn(np.broadcast_to(0.0, (4_999_997, 3))),
    "infinity": lambda herd, ids: herd.move(ids, ROW, scales=np.inf),
    "more than once": lambda herd, ids: herd.recycle(ids[[0, 1, 0]]),
    "was recycled": lambda herd, ids: herd.recycle([ids[0], 12345]),
    "whole numbers": lambda herd, ids: herd.recycle(ids * 1.0),
    "id is": lambda herd, ids: herd.promote(ids),
    "can join": lambda herd, ids: herd.demote(pp.get_pool("other").instances[0]),
}


@pytest.mark.parametrize("message", BAD_CALLS)
def test_bad_input_is_refused_and_changes_nothing(pool, message):
    herd = pool.crowd()
    ids = herd.spawn(ROW)
    pp.spawn("other", add("Other"))
    before = census(), pool.stats, herd.matrices().tolist()
    with pytest.raises(pp.PoolError, match=message):
        BAD_CALLS[message](herd, ids)
    assert (census(), pool.stats, herd.matrices().tolist()) == before


def test_absurd_number_of_models_is_refused(pool):
    linear(bpy.data.objects["Fin"], "location", (9000, (0, 0, 0)))
    with pytest.raises(pp.PoolError, match="5,000 models"):
        pool.crowd().spawn(np.zeros((5000, 3)), phase=np.arange(5000), loop=True)
    assert pool.stats.created == 0


def test_simulated_prefab_is_refused_by_its_part(ship):
    add_rigid_body(bpy.data.objects["Tip"])
    with pytest.raises(pp.PoolError, match='"Tip"'):
        pp.get_pool("ship", ship).crowd()
    assert len(bpy.data.objects) == 3


def test_crowd_stays_in_its_scene(pool):
    herd, home = pool.crowd(), bpy.context.scene
    bpy.context.window.scene = bpy.data.scenes.new("Other")
    (member,) = herd.spawn(ROW[:1])
    assert (len(herd), herd.promote(member).root.users_scene) == (1, (home,))
