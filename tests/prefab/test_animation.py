"""Poses and actions: shared with the prefab, private when keyed, fresh when reused."""

import math

import bpy
import numpy as np
import pytest
from helpers import (
    assert_same,
    census,
    fcurves,
    geometry,
    key,
    make_rig,
    shape,
)

import prefab_pool as pp


def test_pose_is_restored_and_private(route):
    rig = make_rig()
    rig.pose.bones["Bone1"]["stretch"] = 1.0
    pool = route.pool(rig)
    shot, sibling = pool.spawn(), pool.spawn()
    form = shape(shot)
    bone = shot.root.pose.bones["Bone1"]
    key(bone, "location", (1, (1, 2, 3)))
    bone["stretch"] = 2.0
    assert not np.allclose(shape(shot), form)
    assert_same(shape(sibling), form)
    shot = route.again(pool, shot)
    assert_same(shape(shot), form)
    assert shot.root.pose.bones["Bone1"]["stretch"] == 1.0
    assert pool.stats.created == 2


def test_animated_root_plays_relative_to_the_placement(ship, route):
    key(ship, "location", (11, (6, 0, 0)), (1, (1, 0, 0)))
    pool = route.pool(ship)
    shot = route.again(pool, pool.spawn(), location=(0, 10, 0), rotation=(0, 0, math.pi / 2))
    for frame, y in ((1, 10), (11, 15)):
        bpy.context.scene.frame_set(frame)
        position = shot.parts["Hull"].matrix_world.translation
        np.testing.assert_allclose(position, (0, y, 0), atol=1e-5)


def test_reused_animation_is_evaluated_on_the_current_frame(ship, route):
    key(bpy.data.objects["Fin"], "location", (11, (6, 0, 0)), (1, (1, 0, 0)))
    pool = route.pool(ship)
    bpy.context.scene.frame_set(6)
    shot = pool.spawn()
    form = shape(shot)
    assert_same(shape(route.again(pool, shot)), form)
    assert_same(form, geometry([bpy.data.objects[name] for name in ("Fin", "Hull", "Tip")]))


@pytest.mark.parametrize("frame", [4, 104])
def test_cyclic_animation_runs_before_and_after_its_keys(ship, route, frame):
    part = bpy.data.objects["Fin"]
    key(part, "location", (31, (6, 0, 0)), (21, (1, 0, 0)))
    fcurves(part)[0].modifiers.new("CYCLES")
    pool = route.pool(ship)
    shot = route.again(pool, pool.spawn())
    bpy.context.scene.frame_set(frame)
    assert shot.parts["Fin"].location.x == pytest.approx(part.location.x)
    assert 1 < part.location.x < 6


@pytest.mark.parametrize("baked", [False, True])
def test_cyclic_effect_starts_at_its_first_key(ship, baked):
    part = bpy.data.objects["Fin"]
    key(part, "location", (31, (6, 0, 0)), (21, (1, 0, 0)))
    fcurves(part)[0].modifiers.new("CYCLES")
    pp.generate_offline_data(ship, "EFFECT")
    pool = pp.get_pool("ship", ship)
    bpy.context.scene.frame_set(54)
    if baked:
        pp.Take("take").spawn(pool, 54, 20)
        pp.Take("take").bake()
    else:
        pool.spawn()
    bpy.context.scene.frame_set(57)
    assert bpy.data.objects["Fin.001"].location.x == pytest.approx(fcurves(part)[0].evaluate(24))


def test_keying_an_instance_leaves_the_shared_action_alone(ship, route):
    key(bpy.data.objects["Fin"], "location", (11, (6, 0, 0)), (1, (1, 0, 0)))
    pool = route.pool(ship)
    shot, sibling = pool.spawn(), pool.spawn()
    before = census()
    key(shot.parts["Fin"], "location", (11, (0, 0, 9)))
    bpy.context.scene.frame_set(11)
    assert shot.parts["Fin"].location.z == 9
    assert sibling.parts["Fin"].location[:] == bpy.data.objects["Fin"].location[:] == (6, 0, 0)
    assert_same(shape(route.again(pool, shot)), shape(sibling))
    assert census()["actions"] == before["actions"]


def test_action_that_a_script_assigned_is_not_deleted(ship):
    walk = bpy.data.actions.new("Walk")
    shot = pp.spawn("ship", ship)
    shot.root.animation_data_create().action = walk
    shot.recycle()
    assert pp.spawn("ship").root.animation_data is None
    assert "Walk" in bpy.data.actions
