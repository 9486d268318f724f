"""The measured speeds of clips, and the settings that take their place."""

import math

import bpy
import pytest
from walkers import GAITS, add_clip, character, film, people, slide

import prefab_pool as pp


def flailing():
    """A character with a clip whose feet never keep one way."""
    swings = [(frame, 0.9 * math.sin(frame / 24 * 2 * math.pi)) for frame in range(73)]
    add_clip(
        rig := character(), "Twist", "Idle", {('pose.bones["Hips"].rotation_euler', 1): swings}
    )
    return rig


def test_speeds_and_forward_are_measured():
    pool, before = people(), len(bpy.data.objects)
    assert pool.speeds == pytest.approx({"Idle": 0, "Walk": 1, "Run": 3}, rel=0.02)
    assert (pool.forward, pool.stats.created, len(bpy.data.objects)) == ("-Y", 0, before)


def test_speeds_follow_the_size_and_the_frame_rate():
    pool = people(size=3.32)
    bpy.context.scene.render.fps = 48
    assert pool.speeds["Walk"] == pytest.approx(4, rel=0.03)


def test_turned_prefab_looks_another_way_and_still_walks_forwards():
    rig, take = character(), pp.Take("walk")
    rig.rotation_euler.z = math.pi
    pool = people(rig)
    assert pool.forward == "Y"
    take.spawn(pool, 1, 30, velocity=(1, 0, 0), gaits=GAITS)
    take.bake(crowd=True)
    assert slide(film(range(1, 31))) < 0.05


def test_clip_that_cannot_be_measured_needs_its_speed():
    pool, take = people(flailing()), pp.Take("walk")
    assert pool.speeds["Twist"] is None
    with pytest.raises(pp.PoolError, match='"Twist" of "people" cannot be measured'):
        take.spawn(pool, 1, 9, velocity=(1, 0, 0), gaits=["Twist"])
    pp.get_pool("people", speeds={"Twist": 2}, forward="X")
    take.spawn(pool, 1, 9, velocity=(1, 0, 0), gaits=["Twist"])
    assert (pool.speeds["Twist"], pool.forward) == (2, "X")


def test_panel_measures_and_sets_speeds(addon):
    pool = people(flailing())
    addon.measure_clips()
    addon.set_clip_speed(clip="Twist", speed=1.5)
    assert pool.settings.speeds == {"Twist": 1.5}
