import bpy
import numpy as np
import pytest
from helpers import add, add_rigid_body, key, new_collection, put_aside

import prefab_pool as pp


@pytest.fixture
def crates():
    floor = add_rigid_body(add("Floor", location=(30, 0, 9.5)), "PASSIVE")
    floor.scale, floor.rigid_body.restitution = (40, 40, 1), 1
    put_aside(crate := add_rigid_body(add("Crate")))
    return pp.get_pool("crate", crate)


def height(episode):
    return episode.manifest()[0]["matrix_world"][2][3]


def test_pile_stops_where_it_would_stay_and_on_the_same_frame_each_time(crates):
    def play(seed, *frames, **options):
        with pp.episode(seed) as episode:
            for level in range(5):
                turn = [episode.random.uniform(0, 3) for _ in "xyz"]
                crates.spawn((30, 0, 12 + 2 * level), turn)
            ran = episode.settle(*frames, **options)
            assert bpy.context.scene.frame_current == 1 + ran
            return ran, [label["matrix_world"] for label in episode.manifest()]

    ran, poses = play(3, 500, until_rest=True)
    assert 30 < ran < 300
    play(4, 500, until_rest=True)
    assert play(3, 500, until_rest=True) == play(3, ran) == (ran, poses)
    np.testing.assert_allclose(play(3, 500)[1], poses, atol=0.01)
    assert bpy.context.scene.frame_current == 1


@pytest.mark.parametrize(("fps", "speed"), [(24, 1), (240, 1), (24, 0.1), (2, 1)])
def test_top_of_a_bounce_is_no_rest(crates, fps, speed):
    scene = bpy.context.scene
    scene.render.fps, scene.rigidbody_world.time_scale = fps, speed
    with pp.episode() as episode:
        body = crates.spawn((30, 0, 12)).root.rigid_body
        body.collision_shape, body.restitution = "SPHERE", 0.7
        assert episode.settle(5000, until_rest=True) < 5000
        assert height(episode) == pytest.approx(10.5, abs=0.05)


def test_slow_start_under_weak_gravity_is_no_rest(crates):
    bpy.context.scene.gravity = (0, 0, -0.002)
    with pp.episode() as episode:
        crates.spawn((30, 0, 12))
        assert episode.settle(200, until_rest=True) == 200


def test_body_that_is_let_go_later_is_waited_for(crates):
    with pp.episode() as episode:
        key(crates.spawn((30, 0, 14)).root.rigid_body, "kinematic", (1, True), (60, False))
        assert 60 < episode.settle(500, until_rest=True) < 200
        assert height(episode) == pytest.approx(10.5, abs=0.05)


def test_body_that_the_viewport_hides_is_waited_for(crates):
    (hidden := new_collection("Hidden")).hide_viewport = True
    with pp.episode() as episode:
        crates.spawn((30, 0, 20), collection=hidden)
        assert episode.settle(500, until_rest=True) < 200
        assert height(episode) == pytest.approx(10.5, abs=0.05)


def test_body_that_misses_the_floor_uses_all_frames(crates):
    with pp.episode() as episode:
        crates.spawn((-30, 0, 12))
        assert episode.settle(70, until_rest=True) == 70


def test_until_rest_must_be_a_flag(crates):
    with pp.episode() as episode, pytest.raises(pp.PoolError, match="until_rest"):
        episode.settle(5, until_rest="yes")


@pytest.mark.parametrize("misread", [1, 2])
def test_body_that_blender_once_starts_without_its_parent_still_falls_at_its_spawn(misread):
    holder = add("Holder", None)
    put_aside(holder, add_rigid_body(add("Ball", parent=holder)))
    starts = []

    # Blender's threads do this too rarely for a test to wait for it.
    def lose_the_parent(scene, _graph):
        if scene.frame_current == 1:
            starts.append(scene.frame_current)
            shot.root.location.x = 0 if len(starts) == misread else 30

    with pp.episode() as episode:
        shot = pp.get_pool("ball", holder).spawn((30, 0, 0))
        bpy.app.handlers.frame_change_pre.append(lose_the_parent)
        try:
            assert episode.settle(10) == 10
        finally:
            bpy.app.handlers.frame_change_pre.remove(lose_the_parent)
        x, _y, z = shot.parts["Ball"].matrix_world.translation
        assert (x, z) == pytest.approx((30, -9.81 / 2 * (10 / 24) ** 2), abs=0.05)


def test_run_with_a_keyed_release_is_repeated_until_two_agree():
    crate = add_rigid_body(add("Crate"))
    for frame, is_held in ((1, True), (4, False)):
        crate.rigid_body.kinematic = is_held
        crate.keyframe_insert("rigid_body.kinematic", frame=frame)
    put_aside(crate)
    scene, ends = bpy.context.scene, []

    def disturb_the_first_run(scene, _graph):
        ends.extend([None] * (scene.frame_current == 11))
        scene.use_gravity = bool(ends)

    with pp.episode() as episode:
        pp.spawn("crate", crate, location=(5, 0, 0))
        bpy.app.handlers.frame_change_post.append(disturb_the_first_run)
        try:
            assert episode.settle(10) == 10
        finally:
            bpy.app.handlers.frame_change_post.remove(disturb_the_first_run)
        assert episode.manifest()[0]["matrix_world"][2][3] < -0.3
    assert (len(ends), scene.frame_current) in ((3, 1), (4, 1))
