"""When an emitter fires, and from where."""

import math

import bpy
import numpy as np
import pytest
from helpers import add, census, key, linear, new_collection
from mathutils import Vector
from shots import bake, close, event, gun, matrices, places

pytestmark = pytest.mark.usefixtures("addon")


def births(last):
    """How many shots each frame adds, for shots that outlive them all."""
    counts = np.diff([len(places(frame)) for frame in range(last + 1)])
    return {frame: count for frame, count in enumerate(counts.tolist(), 1) if count}


def test_released_settings_bake_as_they_did():
    """The numbers are those of the release with format 2."""
    obj = gun(mode="RATE", rate=5, frame_end=12, spread=0.5, gravity=1, seed=7, axis="NEG_Y")
    obj.rotation_euler = (0.3, 0.2, 1)
    linear(obj, "location", (1, (3, 4, 5)), (11, (8, 4, 5)))
    event(obj, "flash", on="END")
    bake(obj, speed=9, life=12)
    close(places(12), [(5.3927, 0.8236, 2.8736), (6.468, 1.8326, 4.3878), (7.9392, 3.5908, 4.5163)])
    close(sorted(matrices(12)[:, 0, 1]), [-0.5856, -0.58, -0.5592])
    close(places(18, "flash"), [(5.6102, 0.5349, 2.5781), (7.5166, 0.2845, 3.4396)])


def test_markers_fire_a_burst_each():
    for name, frame in (("Fire", 3), ("fire again", 9), ("Cut", 5)):
        bpy.context.scene.timeline_markers.new(name, frame=frame)
    bake(gun(mode="MARKERS", count=2))
    assert births(12) == {3: 2, 9: 2}


@pytest.mark.parametrize("hidden", [False, True])
def test_keyed_switch_fires_at_the_rate_from_each_time_it_goes_on(hidden):
    obj = gun(mode="KEYS", rate=12, frame_end=20)
    key(obj.prefab_pool_emitter, "fire", (1, False), (4, True), (9, False), (15, True), (16, False))
    obj.hide_viewport = hidden
    bake(obj)
    assert births(20) == {4: 1, 6: 1, 8: 1, 15: 1}


@pytest.mark.parametrize("drag", [0, 1e-5], ids=["parabola", "stepped"])
def test_fast_stream_from_a_moving_gun_is_even(drag):
    obj = gun(mode="RATE", rate=96, frame_start=2, frame_end=6, drag=drag)
    linear(obj, "location", (0, (0, 5, 0)), (10, (20, 5, 0)))
    bake(obj)
    close(np.diff(places(6), axis=0), [(0.5, 0, -0.25)] * 19)
    close(places(6)[-1], (12, 5, 0))


@pytest.mark.parametrize("axis", ["X", "Y", "Z", "NEG_X"])
@pytest.mark.parametrize("scale", [(-1, 1, 1), (1, 1, -2), (-1, -1, -1), (1, 3, 1)])
def test_mirrored_or_sheared_gun_fires_where_its_axis_points(axis, scale):
    obj = gun((1, 2, 3), axis=axis)
    obj.parent, obj.rotation_euler = add("Mount", None), (0.4, 0.5, 0.6)
    obj.parent.scale = scale
    bake(obj)
    along = obj.matrix_world.col["XYZ".index(axis[-1])].xyz.normalized()
    close(places(3), [obj.matrix_world.translation + along * (-2 if "NEG" in axis else 2)])
    assert np.linalg.det(matrices(3)[0]) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("how", ["object", "collection", "parent"])
def test_disabled_gun_fires_from_where_it_is(how):
    obj = gun(mode="RATE", rate=2, frame_end=25, speed=0, life=40)
    obj.parent = add("Cart", None, collection=(carts := new_collection("Carts")))
    linear(obj.parent, "location", (1, (0, 7, 0)), (25, (24, 7, 0)))
    {"object": obj, "collection": carts, "parent": obj.parent}[how].hide_viewport = True
    bake(obj)
    close(places(30), [(0, 7, 0), (12, 7, 0), (24, 7, 0)])
    assert "Emitter Bake" not in bpy.data.objects


def test_shot_inherits_the_velocity_of_the_gun():
    obj = gun(frame_start=5, inherit=0.5)
    linear(obj, "location", (1, (0, 0, 0)), (21, (40, 0, 0)))
    bake(obj)
    close(places(8), [Vector((8, 0, 0)) + Vector((1, 0, 1)) * 3])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"speed": math.nan}, "speed of nan"),
        ({"gravity": 1e30}, "gravity of 1e"),
        ({"mode": "RATE", "rate": 1e6, "frame_end": 100_000}, "above the limit"),
        ({"count": 2**31 - 1}, "above the limit"),
        ({"count": 100_000, "life": 10_000, "drag": 1}, "above the limit"),
        ({"mode": "KEYS", "frame_end": 400_000}, "above the limit"),
        ({"mode": "KEYS"}, "never fires"),
        ({"mode": "MARKERS"}, "no marker"),
        ({"collision": "DIE"}, "nothing to hit"),
        ({"action": "Dance"}, "Dance"),
        ({"text": "NUMBER"}, "no text"),
    ],
)
def test_refused_bake_keeps_the_last(settings, message):
    bake(obj := gun((1, 2, 3)))
    bpy.context.scene.frame_set(3)
    before = census()
    with pytest.raises(RuntimeError, match=message):
        bake(obj, **settings)
    assert (census(), bpy.context.scene.frame_current) == (before, 3)
    close(places(3), [(1, 2, 5)])


def test_gun_at_nan_is_refused():
    with pytest.raises(RuntimeError, match="NaN"):
        bake(gun((math.nan, 0, 0)))
