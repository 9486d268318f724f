"""Lives with gaits and changes of clip, in both bakes. The character walks at 1 and runs at 3."""

import bpy
import numpy as np
import pytest
from helpers import ROOT, add, key, put_aside, select
from walkers import GAITS, add_clip, bodies, character, film, path_at, people, slide

import prefab_pool as pp
from prefab_pool.pool.blender import compat

both = pytest.mark.parametrize("crowd", [False, True], ids=["objects", "crowd"])
# It stands, walks, runs, and stops.
OUTING = np.interp(np.arange(130), [12, 24, 48, 64, 88, 110], [0, 1, 1, 3, 3, 0])


def walker(speeds, crowd=True, pool=None, **options):
    take = pp.Take("walk")
    path = path_at(speeds, (0.6, 0.8, 0), (30, -20, 0))
    take.spawn(pool or people(), 1, len(path), location=path, **{"gaits": GAITS} | options)
    take.bake(crowd=crowd)
    return take


def shape(points):
    """Poses, wherever they stand."""
    return points - points.mean(axis=-2, keepdims=True) * (1, 1, 0)


def clip_on(take, frame):
    bpy.context.scene.frame_set(frame)
    return [label["clip"] for label in take.manifest()]


@pytest.mark.parametrize("speed", [0.6, 1, 1.7, 2.3, 3.9])
def test_feet_stay_planted(speed):
    walker([speed] * 40)
    assert slide(film(np.arange(1, 40, 0.5) + 0.2)) < 0.05


def test_scaled_life_has_a_scaled_stride():
    take = walker([2.6] * 40, scale=2)
    assert slide(film(range(1, 41)), sole=0.008) < 0.05
    assert clip_on(take, 20) == ["Walk"]


def test_outing_is_the_same_in_both_bakes_and_never_pops():
    take, frames = walker(OUTING, crowd=False), range(1, 131)
    assert [clip_on(take, f)[0] for f in (5, 36, 76, 125)] == ["Idle", "Walk", "Run", "Idle"]
    poses, blurred = film(frames), film([30.25, 56.8])
    take.bake(crowd=True)
    np.testing.assert_allclose(film(frames), poses, atol=1e-4)
    np.testing.assert_allclose(film([30.25, 56.8]), blurred, atol=1e-4)
    steps = np.linalg.norm(np.diff(shape(poses), axis=0), axis=2).max(axis=1)
    assert steps.max() <= 1.2 * steps[68:86].max()
    assert steps[:30].max() <= 1.3 * steps[30:46].max()
    assert np.ptp(poses[118:][:, poses[-1, :, 2] < 0.02], axis=0).max() < 0.005


def test_slow_walker_has_a_new_pose_on_each_frame():
    walker([0.2] * 30)
    steps = abs(np.diff(shape(film(range(1, 31))), axis=0)).max(axis=(1, 2))
    assert steps.min() > 0.25 * steps.max()


def test_short_slow_life_walks():
    assert clip_on(walker([0.2] * 6), 3) == ["Walk"]


def test_speed_near_a_threshold_does_not_flicker():
    take = walker(2 + 0.15 * np.sin(np.arange(60) / 3))
    assert len({clip_on(take, frame)[0] for frame in range(1, 61, 4)}) == 1


@both
def test_legs_move_within_the_shutter_also_where_the_clip_repeats(crowd):
    walker([1] * 30, crowd, phase=0)
    walker_at = {time: shape(bodies(time)[0]) for time in (12.75, 13, 13.25, 24.75, 25, 25.25)}
    moves = [abs(walker_at[f + d] - walker_at[f]).max() for f in (13, 25) for d in (-0.25, 0.25)]
    assert 0.005 < min(moves) <= max(moves) < 0.03


@pytest.mark.parametrize(("phase", "in_step"), [(None, False), (3, True)])
def test_lives_are_out_of_step_unless_a_phase_is_given(phase, in_step):
    take, places = pp.Take("walk"), [(0, 0, 0), (0, 2, 0)]
    take.spawn_many(people(), 1, 9, location=places, velocity=(1, 0, 0), gaits=GAITS, phase=phase)
    take.bake(crowd=True)
    assert np.allclose(*shape(bodies(5)), atol=1e-4) == in_step


def test_many_walkers_share_few_models_and_equal_their_objects():
    take, count = pp.Take("walk"), 100
    places, speeds = np.outer(range(count), (0, 2, 0)), np.linspace(0.6, 3.9, count)
    pool, velocity = people(), np.outer(speeds, (1, 0, 0))
    take.spawn_many(pool, 1, 3, location=places, velocity=velocity, gaits=GAITS)
    assert take.bake(crowd=True) < count
    members = sorted(bodies(2), key=lambda body: body[0, 1])
    take.bake()
    np.testing.assert_allclose(sorted(bodies(2), key=lambda body: body[0, 1]), members, atol=1e-4)


@both
@pytest.mark.parametrize("path", ["location", 'pose.bones["Hips"].location'])
def test_root_motion_plays_in_place(crowd, path):
    channel, way = ((path, 1), -1) if path == "location" else ((path, 2), 1)
    add_clip(rig := character(), "March", "Walk", {channel: [(0, 0), (24, way)]})
    pool = people(rig)
    assert (pool.speeds["March"], pool.forward) == (pytest.approx(1, rel=0.01), "-Y")
    walker([1.5] * 40, crowd, pool, gaits=["March"])
    poses = film(range(1, 41))
    assert slide(poses) < 0.05
    assert np.linalg.norm(np.diff(poses.mean(axis=1), axis=0), axis=1).max() < 0.08


@both
def test_play_blends_into_a_clip_as_an_instance_shows_it(crowd):
    pool, take = people(), pp.Take("shot")
    first, second = take.spawn_many(
        pool, [1, 1], 40, location=[(0, 0, 0), (3, 0, 0)], action="Idle"
    )
    take.play(first, 10, "Run", phase=2, loop=True)
    take.bake(crowd=crowd)
    assert [clip_on(take, frame) for frame in (9, 20)] == [["Idle", "Idle"], ["Run", "Idle"]]
    poses = np.array([min(bodies(f), key=lambda body: body[0, 0]) for f in (9, 10, 30)])
    assert 0 < abs(poses[1] - poses[0]).max() < 0.06
    take.play([second], 5, "Walk")
    assert clip_on(take, 20) == ["Run", "Idle"]
    take.unbake()
    bpy.context.scene.frame_set(10)
    pool.spawn(action="Run", phase=2, loop=True)
    np.testing.assert_allclose(bodies(30)[0], poses[2], atol=1e-4)


def test_walker_goes_on_with_its_gaits_after_a_clip():
    take = walker([1] * 70)
    take.play(0, 10, "Idle")
    take.play(0, 30, gaits=GAITS)
    take.bake(crowd=True)
    assert [clip_on(take, frame)[0] for frame in (5, 20, 45)] == ["Walk", "Idle", "Walk"]
    assert slide(film(range(40, 71))) < 0.05


@both
def test_channel_that_only_one_clip_has_blends_to_the_prefabs_value(crowd):
    rig, take = character(), pp.Take("shot")
    rig.pose.bones["Head"].scale.y = 1.5
    add_clip(rig, "Grow", "Idle", {('pose.bones["Head"].scale', 1): [(0, 3), (9, 3)]})
    take.play(take.spawn(pool := people(rig), 1, 30, action="Grow"), 10, "Idle")
    actions = set(bpy.data.actions)
    take.bake(crowd=crowd)
    tops = film(range(9, 20))[..., 2].max(axis=1)
    assert (tops[0], tops[-1]) == pytest.approx((1.25 + 0.41 * 3, 1.25 + 0.41 * 1.5), abs=0.03)
    assert abs(np.diff(tops)).max() < 0.15
    take.bake(crowd=crowd)
    take.clear()
    pp.clear(pool.key)
    assert set(bpy.data.actions) == actions


def test_opposite_quaternions_blend_the_short_way():
    top, take = add("Top"), pp.Take("shot")
    top.rotation_mode = "QUATERNION"
    for name, turn in (("A", (1, 0, 0, 0)), ("B", (-0.995, 0, 0, -0.1))):
        key(top, "rotation_quaternion", (1, turn), (9, turn))
        action, data = top.animation_data.action, top.animation_data
        action.name, action.use_fake_user = name, True
        compat.assign_action(data, None, 0)
    put_aside(top)
    take.play(take.spawn(pp.get_pool("top", top), 1, 20, action="A"), 5, "B")
    take.bake()
    for frame in range(4, 14):
        bpy.context.scene.frame_set(frame)
        assert -1e-4 <= take.objects(0)[-1].matrix_world.to_euler().z < 0.21


def test_clip_shows_and_hides_parts():
    box, take = add("Box"), pp.Take("shot")
    key(box, "hide_render", (1, False), (5, True))
    box.animation_data.action.name = "Vanish"
    vanish, box.animation_data.action = box.animation_data.action, None
    box.hide_render = False
    put_aside(box)
    take.play(take.spawn(pp.get_pool("box", box), 1, 40), 10, vanish)
    take.bake()
    seen = []
    for frame in (0, 5, 12, 20):
        bpy.context.scene.frame_set(frame)
        seen.append(not take.objects(0)[-1].hide_render)
    assert seen == [False, True, True, False]


@both
def test_time_stretching_keeps_feet_planted(crowd):
    bpy.context.scene.render.frame_map_new = 200
    walker([1] * 30, crowd)
    assert slide(film(range(1, 31))) < 0.05


@both
def test_bake_survives_other_work_on_its_pool_and_reopening(crowd, tmp_path):
    walker(OUTING[:60], crowd, pool := people(rig := character()))
    before = film([5, 22, 58])
    rig["edited"] = 1
    pool.crowd().spawn([(0, 0, 0)])
    pool.crowd().clear()
    np.testing.assert_allclose(film([5, 22, 58]), before, atol=1e-5)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "walk.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "walk.blend"))
    np.testing.assert_allclose(film([5, 22, 58]), before, atol=1e-5)
    for kind in (crowd, not crowd):
        pp.Take("walk").bake(crowd=kind)
        np.testing.assert_allclose(film([5, 22, 58]), before, atol=1e-4)


@both
def test_instance_that_walked_is_fresh_again(crowd):
    pool = people()
    fresh = pool.spawn(action="Run").keep()
    walker(OUTING[:40], crowd, pool).clear()
    again = pool.spawn(action="Run")
    np.testing.assert_allclose(*bodies(7), atol=1e-6)
    assert len(again.root.animation_data.nla_tracks) == len(fresh[0].animation_data.nla_tracks)


def test_plays_in_a_loop_find_their_lives_among_many_chunks():
    pool, take = people(), pp.Take("walk")
    for number in range(12):
        take.spawn(pool, 100 * number, 90, location=path_at([1] * 90))
    for number in range(12):
        take.play(number, 100 * number + 89, "Run")
    with pytest.raises(pp.PoolError, match="Life 7 lasts from frame 700 to 789"):
        take.play([11, 7, 0], [1100, 790, 0], "Run")
    assert take._lives().cues.frame.tolist() == list(range(89, 1200, 100))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda take: take.spawn("people", 1, 5, gaits=["Walk", "Fly"]), 'cannot play "Fly"'),
        (lambda take: take.spawn("people", 1, 5, gaits=[]), "list of up to 32 clips"),
        (lambda take: take.spawn("people", 1, 5, gaits=GAITS, action="Run"), "came with action"),
        (lambda take: take.spawn("people", 1, 5, tilt=1), "needs a ground"),
        (lambda take: take.spawn("people", 1, 5, ground="Hills"), "Give an object or"),
        (lambda take: take.play(0, 3, "Fly"), 'cannot play "Fly"'),
        (lambda take: take.play(1, 3, "Run"), "life is 1"),
        (lambda take: take.play(0, 11, "Run"), "from frame 1 to 10"),
        (lambda _take: pp.get_pool("people", speeds={"Walk": -1}), 'speed of "Walk" is -1'),
        (lambda _take: pp.get_pool("people", speeds={"Fly": 1}), 'cannot play "Fly"'),
    ],
)
def test_bad_input_is_refused_and_the_bake_stays(call, message):
    take = walker([1] * 10)
    before = bodies(5)
    with pytest.raises(pp.PoolError, match=message):
        call(take)
    assert (take.lives, len(take._lives().cues)) == (1, 1)
    np.testing.assert_array_equal(bodies(5), before)


@pytest.mark.parametrize(("name", "first"), [("objects", 1), ("crowd", 101)])
def test_saved_walkers_open_and_bake_as_they_were(name, first):
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests" / "data" / "walkers.blend"))
    take, saved = pp.Take(name), film(range(first, first + 28))
    assert slide(saved) < 0.05
    assert clip_on(take, first + 39) == ["Idle"]
    take.bake(crowd=name == "crowd")
    np.testing.assert_allclose(film(range(first, first + 28)), saved, atol=1e-3)


def test_take_of_an_earlier_format_can_play():
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests" / "data" / "format-2.blend"))
    take = pp.Take("objects")
    before = take._lives()
    take.play(2, 23, phase=4)
    assert (take._record().format, take._lives().cues.life.tolist()) == (3, [2])
    np.testing.assert_array_equal(take._lives().location, before.location)


def test_duplicate_of_a_baked_crowd_walks_on_when_the_take_is_cleared():
    take = walker(OUTING[:60])
    before, crowd = film([5, 22, 58]), take.objects(0)[0]
    select(crowd)
    bpy.ops.object.duplicate()
    take.play(0, 2, "Run")
    take.bake(crowd=True)
    take.clear()
    np.testing.assert_allclose(film([5, 22, 58]), before, atol=1e-5)
    assert pp.audit() == []


@both
def test_interrupted_bake_leaves_the_last(crowd):
    take = walker([1] * 20, crowd)
    before, actions = film([5, 18]), set(bpy.data.actions)
    take.play(0, 2, "Run")

    def interrupt(share):
        if share == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        take.bake(crowd=crowd, progress=interrupt)
    np.testing.assert_allclose(film([5, 18]), before, atol=1e-6)
    assert set(bpy.data.actions) == actions


def test_lives_with_and_without_gaits_share_a_crowd():
    pool, take = people(), pp.Take("mixed")
    take.spawn(pool, 3, 20, location=(0, 0, 0), action="Run")
    take.spawn(pool, 1, 20, location=(0, 3, 0), velocity=(1, 0, 0), gaits=GAITS, color=(0, 1, 0))
    take.spawn(pool, 2, 20, location=(0, 6, 0), velocity=(3, 0, 0), gaits=GAITS)
    take.spawn(pool, 1, 20, location=path_at([1] * 20, start=(0, 9, 0)), action="Walk", loop=True)
    found = []
    for crowd in (False, True):
        take.bake(crowd=crowd)
        found.append([sorted(bodies(frame), key=lambda body: body[0, 1]) for frame in (3, 20)])
    np.testing.assert_allclose(*found, atol=1e-4)


@both
def test_undo_brings_the_last_bake_back(crowd):
    take = walker([1] * 20, crowd)
    before = film([5, 18])
    bpy.ops.ed.undo_push()
    take.play(0, 2, "Run")
    take.bake(crowd=crowd)
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    np.testing.assert_allclose(film([5, 18]), before, atol=1e-6)
    take.bake(crowd=crowd)
    np.testing.assert_allclose(film([5, 18]), before, atol=1e-6)
