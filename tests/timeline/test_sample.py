"""The character that code builds."""

import bpy
import numpy as np
import pytest
from helpers import census, geometry, make_rig, select

import prefab_pool as pp
from prefab_pool.pool.editor import sample


@pytest.mark.parametrize(("clip", "fps"), [("Idle", 24), ("Walk", 24), ("Run", 24), ("Run", 50)])
def test_a_planted_sole_moves_back_at_the_stated_speed(clip, fps):
    scene = bpy.context.scene
    scene.render.fps = fps
    walker = pp.get_pool("walker", sample.build()).spawn(action=clip, phase=1, loop=True)
    before = geometry([walker.parts["Walker Body"]])
    scene.frame_set(2)
    after = geometry([walker.parts["Walker Body"]])
    planted = (abs(before[:, 2]) < 2e-3) & (abs(after[:, 2]) < 2e-3)
    assert planted.sum() >= 4
    wanted = np.tile([0, sample.SPEEDS[clip], 0], (planted.sum(), 1))
    np.testing.assert_allclose((after - before)[planted] * fps, wanted, atol=0.04)


def test_building_leaves_the_selection_and_adds_no_scene():
    select(own := make_rig())
    sample.build()
    assert bpy.context.selected_objects == [own]
    assert (bpy.context.active_object, own.mode, census()["scenes"]) == (own, "OBJECT", 1)
