"""`Instance.play`."""

import bpy
import numpy as np
import pytest
from helpers import add, key, linear, put_aside
from walkers import add_clip, bodies, character, people

import prefab_pool as pp


def test_played_clip_equals_one_that_was_spawned(route):
    pool, scene = people(warm=route.warm), bpy.context.scene
    first = pool.spawn(action="Walk", loop=True)
    scene.frame_set(10)
    first.play("Run", phase=3, loop=True)
    pool.spawn(action="Run", phase=3, loop=True)
    for frame in (10, 15, 47):
        np.testing.assert_allclose(*bodies(frame), atol=1e-6)
    route.again(pool, first, action="Idle")
    pool.instances[0].recycle()
    pool.spawn(action="Idle")
    np.testing.assert_allclose(*bodies(60), atol=1e-6)


def test_what_only_the_last_clip_moved_goes_back():
    add_clip(rig := character(), "Nod", "Idle", {('pose.bones["Head"].scale', 0): [(0, 2), (9, 2)]})
    walker = people(rig).spawn(action="Nod")
    bodies(5)
    walker.play("Walk")
    bodies(6)
    assert walker.root.pose.bones["Head"].scale.x == 1


def test_the_users_keys_and_the_lifes_values_stay():
    walker = people().spawn(color=(0, 1, 0), data={"hp": 3})
    linear(walker.root, "location", (1, (0, 0, 0)), (11, (10, 0, 0)))
    walker.play("Walk", loop=True)
    assert bodies(6)[0, :, 0].mean() == pytest.approx(5, abs=0.05)
    assert np.ptp(bodies(1)[0, :, 1]) > np.ptp(bodies(7)[0, :, 1]) + 0.2
    assert (walker.root.color[:], walker.data) == ((0, 1, 0, 1), {"hp": 3})


def test_clip_that_moves_the_root_plays_where_the_instance_stands():
    add_clip(rig := character(), "Jump", "Idle", {("location", 2): [(0, 0), (10, 1)]})
    pool = people(rig)
    jumper, other = pool.spawn((5, 0, 0)), pool.spawn((-5, 0, 0))
    jumper.play("Jump")
    left, right = sorted(bodies(11), key=lambda body: body[0, 0])
    assert (right[:, 0].mean(), right[:, 2].min()) == pytest.approx((5, 1), abs=0.05)
    assert left[:, 2].min() == pytest.approx(0, abs=0.01)
    assert jumper.alive and other.alive


def test_shape_keys_play_on_one_instance_alone():
    blob = add("Blob")
    blob.shape_key_add()
    key(blob.shape_key_add(name="Puff"), "value", (1, 0), (11, 1))
    put_aside(blob)
    pool = pp.get_pool("blob", blob)
    shots = pool.spawn(), pool.spawn()
    bpy.context.scene.frame_set(50)
    shots[0].play(None)
    bpy.context.scene.frame_set(50)
    graph = bpy.context.evaluated_depsgraph_get()
    keys = (shot.root.data.shape_keys.evaluated_get(graph) for shot in shots)
    assert [each.key_blocks["Puff"].value for each in keys] == [0, 1]


def test_missing_clip_or_ended_life_is_refused():
    walker = people().spawn(action="Walk", loop=True)
    before = bodies(5)
    with pytest.raises(pp.PoolError, match='cannot play "Fly"'):
        walker.play("Fly")
    np.testing.assert_array_equal(bodies(5), before)
    walker.recycle()
    with pytest.raises(pp.StaleInstanceError):
        walker.play("Run")
