"""The measured speeds of clips, and the settings that take their place."""

import math

import bpy
import numpy as np
import pytest
from shots import bake, gun
from walkers import GAITS, add_clip, character, film, people, slide

import prefab_pool as pp
from prefab_pool.pool.blender import compat
from prefab_pool.pool.geometry import footfalls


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


def test_foot_that_sinks_as_it_pushes_off_is_measured_over_its_whole_stance():
    steps = np.repeat([0.02, 0.05, -0.045], [21, 6, 16])
    heights = np.repeat([0, -0.04, 0.2, 0], [21, 7, 15, 1])
    foot = np.column_stack([0 * heights, np.cumsum([0, *steps]), heights])
    other = np.roll(foot[:-1], 21, axis=0)[[*range(43), 0]]
    points = np.stack([foot, other, np.broadcast_to((0, 0, 1), foot.shape)], axis=1)
    assert footfalls.stride_of(points, 43).speed == pytest.approx(0.02)


def slide_of(pool, **options):
    take = pp.Take("walk")
    take.spawn(pool, 1, 30, velocity=(1, 0, 0), gaits=GAITS, **options)
    take.bake(crowd=True)
    return slide(film(range(1, 31)))


@pytest.mark.parametrize(
    ("degrees", "given", "axes"),
    [(180, None, ["Y"]), (30, None, ["-Y"]), (45, None, ["-Y", "X"]), (70, "X", ["X"])],
)
def test_turned_prefab_looks_another_way_and_still_walks_forwards(degrees, given, axes):
    (rig := character()).rotation_euler.z = math.radians(degrees)
    pool = people(rig, forward=given)
    assert pool.forward in axes
    assert slide_of(pool) < 0.05


def test_model_that_is_askew_below_its_root_walks_forwards():
    rig = character()
    rig.parent, rig.rotation_euler.z = bpy.data.objects.new("root", None), 0.5
    assert slide_of(people(rig.parent)) < 0.05


def test_mirrored_life_walks_forwards():
    assert slide_of(people(), scale=(1, -1, 1)) < 0.05


@pytest.mark.parametrize("is_asked", [False, True])
def test_clip_is_measured_again_once_its_keys_are_edited(addon, is_asked):
    pool, walk, take = people(), bpy.data.actions["Walk"], pp.Take("walk")
    take.spawn(pool, 1, 9, velocity=(1, 0, 0), gaits=["Walk"])
    for curve in compat.fcurves(walk, compat.slots(walk)[0][0]):
        for key in curve.keyframe_points:
            key.co.y *= 0.7
    if is_asked:
        assert pool.speeds["Walk"] == pytest.approx(0.7, rel=0.15)
    take.bake()
    before = film([9])
    addon.measure_clips()
    take.bake()
    assert film([9]) == pytest.approx(before)


def test_emitter_asks_for_the_speed_of_a_walk_that_cannot_be_measured(addon):
    rig = flailing()
    for old, new in {"Walk": "Sit", "Run": "Lie", "Twist": "walk"}.items():
        track = rig.animation_data.nla_tracks[old]
        track.name = track.strips[0].action.name = new
    people(rig, speeds={"Sit": 0, "Lie": 0})
    with pytest.raises(RuntimeError, match='"walk" of "people" cannot be measured'):
        bake(gun(pool="people", gaits=True))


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
