"""A loop is even, wherever its keys and its frames fall."""

import bpy
import numpy as np
import pytest
from helpers import add, linear

import prefab_pool as pp


def heights(shot, frames):
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        found.append(shot.parts["Piston"].location.z)
    return found


def piston(first, last):
    """It rises from 0 to 1 between two keys."""
    root = add("Root")
    linear(add("Piston", parent=root), "location", (first, (0, 0, 0)), (last, (0, 0, 1)))
    return pp.get_pool("piston", root)


@pytest.mark.parametrize(("first", "last"), [(1, 9), (0.8, 8.8), (0.8, 9), (1, 8.6), (-3.3, 4.5)])
def test_each_frame_of_a_loop_advances_alike(first, last):
    shot = piston(first, last).spawn(loop=True)
    assert heights(shot, range(1, 25)) == pytest.approx(np.arange(24) % 8 / 8, abs=1e-3)


@pytest.mark.parametrize("frame", [-500_000, -2000, 450_000, 1_048_000])
def test_loop_plays_on_any_frame(frame):
    bpy.context.preferences.edit.use_negative_frames = True
    bpy.context.scene.frame_set(frame)
    shot = piston(1, 9).spawn(loop=True, phase=2)
    assert heights(shot, range(frame, frame + 8)) == pytest.approx(np.arange(2, 10) % 8 / 8)


def test_clip_that_plays_once_keeps_its_own_pace():
    shot = piston(0.5, 8.5).spawn(phase=0)
    assert heights(shot, (1, 2, 9, 10, 30)) == pytest.approx([0, 0.5 / 8, 7.5 / 8, 1, 1])


@pytest.mark.parametrize("frame", [-500_000, -2000, -1001, 1, 450_000])
@pytest.mark.parametrize(("first", "last"), [(1, 9), (0.8, 9), (-3.3, 4.5)])
def test_members_loop_as_evenly(first, last, frame):
    bpy.context.preferences.edit.use_negative_frames = True
    bpy.context.scene.frame_set(frame)
    pool = piston(first, last)
    pool.crowd().spawn([(0, 0, 0)] * 2, loop=True, phase=[2, 4002])
    for age in range(10):
        bpy.context.scene.frame_set(frame + age)
        items = bpy.context.evaluated_depsgraph_get().object_instances
        found = [i.matrix_world[2][3] for i in items if i.is_instance and "Piston" in i.object.name]
        assert found == pytest.approx([(age + 2) % 8 / 8] * 2, abs=0.02)
    assert pool.stats.models == 1
