"""A new bake is whole or does not happen, and loses none of the user's work."""

import itertools
import signal
import sys

import bpy
import numpy as np
import pytest
from helpers import add, census, key, linear, make_rig, put_aside, reopen, visible

import prefab_pool as pp

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def make_hopper():
    root = add("Hopper", None)
    linear(add("Body", parent=root), "location", (1, (0, 0, 0)), (9, (0, 0, 8)))
    put_aside(root)
    return root


@pytest.fixture
def take():
    take = pp.Take("shot")
    places = [(0, 0, 0), (5, 0, 0), (9, 0, 0)]
    take.spawn_many(pp.get_pool("hopper", make_hopper()), [1, 2, 9], 5, location=places, loop=True)
    return take


def picture(frames=(2, 4, 7, 10)):
    """The middle of each mesh that is drawn on some frames."""
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        drawn = bpy.context.evaluated_depsgraph_get().object_instances
        meshes = (i for i in drawn if i.object.type == "MESH" and i.object.data.polygons)
        found.append(sorted([round(x, 3) for x in i.matrix_world.translation] for i in meshes))
    return found


def track(obj):
    constraint = add("Eye", None).constraints.new("TRACK_TO")
    constraint.target = obj
    return constraint


def grow_prefab():
    bpy.data.objects["Body"].scale = (2, 2, 2)
    pp.generate_offline_data(bpy.data.objects["Hopper"])


@pytest.mark.parametrize("is_grown", [False, True])
@pytest.mark.parametrize(("first", "second"), [*itertools.product([False, True], repeat=2)])
def test_bake_that_fails_at_any_progress_leaves_the_last(take, first, second, is_grown):
    take.bake(crowd=first)
    before, constraint = picture(), track(root := take.objects(0)[0])
    take.spawn_many("hopper", [3, 7], 4, location=(0, 7, 0))
    if is_grown:
        grow_prefab()
    for call in itertools.count():
        calls = itertools.count()

        def progress(_share, calls=calls, call=call):
            if next(calls) == call:
                raise (KeyboardInterrupt, MemoryError)[call % 2]

        try:
            take.bake(crowd=second, progress=progress)
        except (KeyboardInterrupt, MemoryError):
            assert (picture(), take.objects(0)[0], constraint.target) == (before, root, root)
            assert pp.audit() == []
        else:
            break
    assert call > 1 and picture() != before
    assert first != second or constraint.target == take.objects(0)[0] == root


@pytest.fixture
def ctrl_c():
    """A process that a shell has started in the background ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("crowd", [False, True])
def test_ctrl_c_at_any_line_leaves_one_bake_or_the_other(crowd, ctrl_c):
    def interrupt(frame, event, _arg):
        if "prefab_pool.pool.timeline" not in frame.f_globals.get("__name__", ""):
            return None
        if event == "line" and next(lines) == line:
            signal.raise_signal(signal.SIGINT)
        return interrupt

    pool, take, outcomes = pp.get_pool("hopper", make_hopper()), pp.Take("shot"), set()
    for line in itertools.count(100, 67):
        take.clear()
        take.spawn(pool, 1, 5)
        take.bake(crowd=crowd)
        constraint, lines = track(take.objects(0)[0]), itertools.count()
        take.spawn(pool, 2, 5, location=(5, 0, 0))
        sys.settrace(interrupt)
        try:
            take.bake(crowd=crowd)
            break
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(None)
        (found,) = picture([3])
        assert found in ([[0, 0, 2]], [[0, 0, 2], [5, 0, 1]]), line
        assert (constraint.target, pp.audit()) == (take.objects(0)[0], [])
        outcomes.add(len(found))
    assert outcomes == {1, 2}


@pytest.mark.parametrize("crowd", [False, True])
def test_first_bake_that_fails_leaves_nothing(take, crowd):
    pp.get_pool("hopper").prewarm(3)
    before = census()
    with pytest.raises(ZeroDivisionError):
        take.bake(crowd=crowd, progress=lambda share: 1 / (1 - share))
    assert (take.baked, census(), visible()) == (False, before, set())


def test_hook_that_fails_for_a_replaced_instance_leaves_a_whole_bake(take):
    take.bake()
    before, constraint = picture(), track(take.objects(0)[0])
    bpy.data.objects.remove(take.objects(0)[1])
    pp.get_pool("hopper").on_destroy(lambda shot: 1 / 0)
    with pytest.raises(pp.PoolError, match="on_destroy"):
        take.bake()
    assert (picture(), constraint.target) == (before, take.objects(0)[0])


def add_track(obj):
    action = bpy.data.actions.new("Wobble")
    obj.animation_data.nla_tracks.new().strips.new("Mine", 1, action)


EDITS = {
    "modifier": (lambda o: o.modifiers.new("Mine", "BEVEL"), lambda o: "Mine" in o.modifiers),
    "constraint": (lambda o: o.constraints.new("LIMIT_SCALE"), lambda o: len(o.constraints)),
    "property": (lambda o: o.__setitem__("note", "good"), lambda o: o.get("note") == "good"),
    "color": (lambda o: setattr(o, "color", (0, 1, 0, 1)), lambda o: o.color[0] == 0),
    "driver": (lambda o: o.driver_add("pass_index"), lambda o: len(o.animation_data.drivers)),
    "track": (add_track, lambda o: "NlaTrack" in o.animation_data.nla_tracks),
}


@pytest.mark.parametrize("edit", EDITS)
def test_what_the_user_added_stays_through_a_new_bake(take, edit, tmp_path):
    change, has = EDITS[edit]
    take.bake()
    change(take.objects(0)[1])
    reopen(tmp_path)
    take.spawn("hopper", 30, 5)
    take.bake()
    assert has(take.objects(0)[1])


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("way", ["prefab", "crowd", "free"])
def test_what_a_bake_must_drop_is_kept_where_it_says(take, edit, way, tmp_path):
    change, has = EDITS[edit]
    take.bake()
    change(body := take.objects(0)[1])
    name = body.name
    if way == "prefab":
        grow_prefab()
    with pytest.warns(UserWarning, match=f'edited: "{name}". .* collection "Edited Bakes"'):
        take.unbake() if way == "free" else take.bake(crowd=way == "crowd")
    take.clear()
    pp.clear_all()
    reopen(tmp_path)
    (kept,) = bpy.data.collections["Edited Bakes"].objects
    assert has(kept) and not kept.users_scene


def test_edited_keys_and_a_moved_root_are_named_by_the_button(take, addon, capfd):
    take.bake()
    key(take.objects(0)[0], "scale", (3, (4, 4, 4)))
    take.objects(1)[0].location.y = 6
    addon.bake_take(take="shot")
    said = capfd.readouterr().out
    assert 'kept in: "Edited Hopper.001"' in said and '"Edited Bakes"' in said
    assert bpy.data.actions["Edited Hopper.001"].use_fake_user
    assert bpy.data.objects["Edited Hopper.002"].location.y == 6


@pytest.mark.parametrize("is_shared", [False, True])
def test_keys_on_other_properties_play_on_until_the_bake_is_freed(take, is_shared):
    take.bake()
    root = take.objects(0)[0]
    key(root, "delta_location", (1, (0, 0, 0)), (4, (0, 3, 0)))
    if is_shared:
        root.copy()
    before = picture()
    for _ in range(2):
        take.bake()
        assert picture() == before and [0, 3, 3] in before[1]
    with pytest.warns(UserWarning, match=f'kept in: "Edited {root.name}"'):
        take.unbake()
    assert bpy.data.actions[f"Edited {root.name}"].use_fake_user


def test_edited_baked_keys_do_not_take_the_added_ones_along(take):
    take.bake()
    root = take.objects(0)[0]
    key(root, "delta_location", (1, (0, 0, 0)), (4, (0, 3, 0)))
    before = picture()
    key(root, "scale", (4, (4, 4, 4)))
    with pytest.warns(UserWarning, match="keys that you edited"):
        take.bake()
    assert picture() == before


@pytest.mark.parametrize("moved", ["part", "bone"])
def test_moved_part_or_bone_is_kept_though_another_is_keyed(moved):
    rig, take = make_rig(), pp.Take("shot")
    key(rig.pose.bones[1], "location", (1, (0, 0, 0)), (9, (0, 4, 0)))
    take.spawn(pp.get_pool("rig", rig), 1, 9)
    take.bake()
    rig, skin = take.objects(0)
    (skin if moved == "part" else rig.pose.bones[0]).location.x = 2
    with pytest.warns(UserWarning, match="Edited Bakes"):
        take.unbake()
    (kept,) = bpy.data.collections["Edited Bakes"].objects
    assert (kept if moved == "part" else kept.pose.bones[0]).location.x == 2


@pytest.mark.parametrize(("name", "value"), [("delta_scale", (2, 2, 2)), ("is_holdout", True)])
def test_crowd_that_was_moved_or_set_up_is_kept(take, name, value):
    take.bake(crowd=True)
    setattr(take.objects(0)[0], name, value)
    take.bake(crowd=True)
    with pytest.warns(UserWarning, match="Edited Bakes"):
        take.bake()
    (kept,) = bpy.data.collections["Edited Bakes"].objects
    assert np.array_equal(getattr(kept, name), value)


@pytest.mark.parametrize("warm", [False, True])
def test_bake_that_nobody_edited_keeps_nothing(warm, tmp_path):
    rig, label = make_rig(), add("Label", bpy.data.curves.new("Label", "FONT"))
    key(rig.pose.bones[1], "location", (1, (0, 0, 0)), (9, (0, 4, 0)))
    lamp = add("Lamp", bpy.data.lights.new("Lamp", "POINT"), parent=label)
    linear(lamp.data, "energy", (1, 0), (9, 50))
    take = pp.Take("shot")
    take.spawn(pp.get_pool("rig", rig, warm=warm), 1, 9, color=(1, 0, 0), pass_index=3)
    take.spawn(pp.get_pool("label", label, warm=warm), 1, 9, text="Pow", velocity=(1, 0, 0))
    for crowd in (False, False, True, False):
        take.bake(crowd=crowd)
        bpy.context.scene.frame_set(bpy.context.scene.frame_current + 1)
        if warm:
            reopen(tmp_path)
    take.clear()
    assert "Edited Bakes" not in bpy.data.collections


def test_new_bake_on_the_same_objects_equals_a_fresh_one(take):
    pp.get_pool("hopper").prewarm(1)
    take.bake()
    take.spawn_many("hopper", [16, 17], 9, location=(0, 3, 0), phase=3, velocity=(0, 24, 0))
    take.bake()
    before, size = picture(range(1, 28)), census()
    tracks = take.objects(0)[1].animation_data.nla_tracks.keys()
    take.unbake()
    take.bake()
    assert (picture(range(1, 28)), census()) == (before, size)
    assert take.objects(0)[1].animation_data.nla_tracks.keys() == tracks


@pytest.mark.parametrize("crowd", [False, True])
@pytest.mark.parametrize(("old", "new"), [(100, 200), (200, 100), (100, 300)])
def test_life_keeps_its_frames_under_time_stretching(old, new, crowd):
    render = bpy.context.scene.render
    render.frame_map_old, render.frame_map_new = old, new
    take = pp.Take("shot")
    take.spawn(pp.get_pool("hopper", make_hopper()), 12, 4, velocity=(24, 0, 0))
    take.bake(crowd=crowd)
    # The clip is slowed, as all animation is.
    wanted = [[[age, 0, round(age * old / new, 3)]] for age in range(4)]
    assert picture(range(11, 17)) == [[], *wanted, []]


@pytest.mark.parametrize("crowd", [False, True])
@pytest.mark.parametrize("first", [-2000, 450_000])
def test_loop_plays_far_from_the_first_frame(first, crowd):
    take = pp.Take("shot")
    take.spawn(pp.get_pool("hopper", make_hopper()), first, 20, loop=True, phase=5)
    take.bake(crowd=crowd)
    assert picture(range(first, first + 20)) == [[[0, 0, (5 + age) % 8]] for age in range(20)]


@pytest.mark.parametrize("crowd", [False, True])
def test_loop_between_whole_frames_plays_as_an_instance_does(crowd):
    root = add("Hopper", None)
    linear(add("Body", parent=root), "location", (1.6, (0, 0, 0)), (8.9, (0, 0, 8)))
    put_aside(root)
    pool, take = pp.get_pool("hopper", root), pp.Take("shot")
    pool.spawn(loop=True)
    take.spawn(pool, 1, 20, loop=True)
    take.bake(crowd=crowd)
    for first, second in picture(range(1, 21)):
        assert first == pytest.approx(second, abs=2e-3)


def test_hook_that_fails_for_a_new_model_leaves_the_crowd(take):
    take.bake(crowd=True)
    before = picture()
    take.spawn("hopper", 3, 5, pass_index=4)
    pp.get_pool("hopper").on_create(lambda shot: 1 / 0)
    with pytest.raises(pp.PoolError, match="on_create"):
        take.bake(crowd=True)
    assert picture() == before


def test_crowd_keeps_its_modifier_and_hands_over_edited_points(take):
    take.bake(crowd=True)
    (obj,) = take.objects(0)
    obj.modifiers.new("Mine", "TRIANGULATE")
    take.bake(crowd=True)
    assert "Mine" in obj.modifiers
    obj.data.vertices[0].co.y = 7
    with pytest.warns(UserWarning, match="Edited Bakes"):
        take.bake(crowd=True)
    assert bpy.data.objects[f"Edited {obj.name}"].data.vertices[0].co.y == 7
    with pytest.warns(UserWarning, match="Edited Bakes.001"):
        take.bake()
    assert "Mine" in bpy.data.collections["Edited Bakes.001"].objects[0].modifiers
    assert pp.audit() == []


def test_new_bake_writes_into_its_own_actions_but_not_into_shared_ones(take):
    take.bake()
    root, other = take.objects(0)[0], take.objects(1)[0]
    own, shared = root.animation_data.action, other.animation_data.action
    twin = other.copy()
    bpy.context.scene.collection.objects.link(twin)
    take.spawn_many("hopper", [20, 20], 5, location=(0, 7, 0))
    take.bake()
    bpy.context.scene.frame_set(21)
    assert (root.animation_data.action, twin.animation_data.action) == (own, shared)
    assert (root.location.y, other.location.y, twin.location.y) == (7, 7, 0)


def test_crowd_with_a_painted_attribute_is_kept(take):
    take.spawn("hopper", 1, 5, color=(1, 0, 0))
    take.bake(crowd=True)
    (obj,) = take.objects(0)
    obj.data.attributes["color"].data[0].color = 0, 1, 0, 1
    with pytest.warns(UserWarning, match="Edited Bakes"):
        take.bake(crowd=True)
    kept = bpy.data.objects[f"Edited {obj.name}"].data
    assert kept.attributes["color"].data[0].color[:] == (0, 1, 0, 1)


def test_hook_that_fails_for_a_replaced_model_leaves_the_crowd(take):
    take.bake(crowd=True)
    before = picture()
    bpy.data.objects.remove(bpy.data.objects["Hopper.001"].children[0])
    pp.get_pool("hopper").on_destroy(lambda shot: 1 / 0)
    with pytest.raises(pp.PoolError, match="on_destroy"):
        take.bake(crowd=True)
    assert picture() == before


def test_what_cannot_be_baked_is_not_recorded(take):
    pp.get_pool("label", add("Label", bpy.data.curves.new("Label", "FONT")))
    for pool, given in [
        ("hopper", {"text": "Pow"}),
        ("label", {"text": "a\0b"}),
        ("label", {"text": "\ud800"}),
        ("hopper", {"action": "Missing"}),
        ("hopper", {"location": (1e39, 0, 0)}),
        ("hopper", {"phase": 2**31}),
        ("hopper", {"pass_index": 40_000}),
    ]:
        with pytest.raises(pp.PoolError):
            take.spawn(pool, 1, 5, **given)
        with pytest.raises(pp.PoolError):
            take.spawn_many(pool, [1, 2], 5, **given)
    assert (take.lives, take.bake()) == (3, 2)


def test_more_poses_than_a_bake_takes_are_not_recorded(take):
    lives = take.spawn_many("hopper", [1] * 81, 100_000)
    for frame in (5, 9):
        take.play(lives[:80], frame)
    with pytest.raises(pp.PoolError, match="8,100,000 poses"):
        take.play(lives[80], 5)


@pytest.mark.parametrize(("count", "frames"), [(20_001, 1), (30, 100_000), (12_000, 100)])
def test_too_many_objects_or_keys_or_both_are_refused_at_once(take, count, frames):
    take.spawn_many("hopper", [1] * count, frames, gravity=True)
    with pytest.raises(pp.PoolError, match="Bake it as a crowd"):
        take.bake()
    assert pp.get_pool("hopper").stats.created == 0


@pytest.mark.parametrize(("life", "cause"), [(5, "together are above"), (1, "shots with drag")])
def test_most_lives_do_not_fit_with_paths(addon, life, cause):
    pp.get_pool("hopper", make_hopper())
    addon.add_emitter(key="hopper")
    emitter = bpy.context.object.prefab_pool_emitter
    emitter.mode, emitter.count, emitter.life, emitter.drag = "BURST", 3_000_000, life, 1
    with pytest.raises(RuntimeError, match=cause):
        addon.bake()


def test_crowd_of_paths_shows_sizes_that_stay_and_sizes_that_change():
    def sizes():
        bpy.context.scene.frame_set(3)
        drawn = bpy.context.evaluated_depsgraph_get().object_instances
        meshes = (i for i in drawn if i.is_instance and i.object.type == "MESH")
        return sorted(round(i.matrix_world.to_scale().x, 3) for i in meshes)

    pool, take = pp.get_pool("hopper", make_hopper()), pp.Take("shot")
    take.spawn(pool, 1, 5, location=lambda age: (age, 0, 0), scale=2)
    take.spawn(pool, 1, 5)
    take.bake(crowd=True)
    assert sizes() == [1, 2]
    take.spawn(pool, 1, 5, scale=[3, 4, 5, 6, 7])
    take.bake(crowd=True)
    assert sizes() == [1, 2, 5]
