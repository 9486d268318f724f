"""The options of a life, and what a bake keeps stable."""

import math

import bpy
import numpy as np
import pytest
from helpers import ROOT, add, census, geometry, linear, put_aside, reopen, visible
from mathutils import Quaternion

import prefab_pool as pp
from prefab_pool.pool.timeline import recording


@pytest.fixture
def pool(ship):
    put_aside(ship)
    return pp.get_pool("ship", ship)


@pytest.fixture
def hopper():
    root = add("Hopper", None)
    body = add("Body", parent=root)
    linear(body, "location", (1, (0, 0, 0)), (9, (0, 0, 8)))
    put_aside(root)
    return pp.get_pool("hopper", root)


def at(frame, subframe=0):
    bpy.context.scene.frame_set(frame, subframe=subframe)


@pytest.mark.parametrize("loop", [True, False])
@pytest.mark.parametrize("phase", [0, 3, 11])
def test_life_plays_its_clip_as_an_instance_does(hopper, phase, loop):
    at(5)
    instance = hopper.spawn(phase=phase, loop=loop)
    take = pp.Take("hops")
    life = take.spawn(hopper, 5, 20, phase=phase, loop=loop)
    take.bake()
    for frame in range(5, 25):
        at(frame)
        assert geometry(take.objects(life)) == pytest.approx(geometry(instance.objects), abs=1e-4)


def test_lives_on_one_instance_have_their_own_color_and_index(pool):
    take = pp.Take("volley")
    lives = [
        take.spawn(pool, 1, 2, color=(1, 0, 0), pass_index=7),
        take.spawn(pool, 5, 2),
        take.spawn(pool, 9, 2, color=(0, 0, 1)),
    ]
    assert (lives, take.bake()) == ([0, 1, 2], 1)
    found = []
    for frame in (1, 5, 9):
        at(frame)
        found += {(obj.color[:], obj.pass_index) for obj in take.objects(0)}
    assert found == [((1, 0, 0, 1), 7), ((1, 1, 1, 1), 0), ((0, 0, 1, 1), 0)]


def test_many_lives_equal_single_ones(pool, tmp_path):
    starts, speeds = np.arange(9.0).reshape(3, 3), np.eye(3) * 24
    one, many = pp.Take("one"), pp.Take("many")
    for frame, start, speed in zip((1, 2, 3), starts, speeds, strict=True):
        one.spawn(pool, frame, 6, location=start, velocity=speed, gravity=True)
    lives = many.spawn_many(pool, [1, 2, 3], 6, location=starts, velocity=speeds, gravity=True)
    assert lives.tolist() == [0, 1, 2]
    reopen(tmp_path)
    one.bake()
    many.bake()
    at(4)
    for life in lives:
        assert many.objects(life)[0].matrix_world == one.objects(life)[0].matrix_world


@pytest.mark.parametrize(
    "options",
    [
        {"location": [(0, 0, math.nan)] * 2},
        {"location": [(0, 0, 0)] * 3},
        {"action": "Swim"},
        {"pass_index": -1},
        {"color": "red"},
        {"frames": 0},
    ],
    ids=str,
)
def test_bad_lives_record_nothing(pool, options):
    before = census()
    with pytest.raises(pp.PoolError):
        pp.Take("volley").spawn_many(pool, [1, 2], **{"frames": 4} | options)
    assert (pp.all_takes(), census()) == ([], before)


def test_heading_turns_the_short_way(pool):
    take = pp.Take("turn")
    take.spawn(pool, 1, 2, rotation=np.radians([(0, 0, 170), (0, 0, -170)]))
    take.bake()
    at(1, 0.5)
    assert take.objects(0)[0].matrix_world.col[0][:3] == pytest.approx((-1, 0, 0), abs=1e-5)


def test_life_stays_on_its_object_when_baked_again(pool, tmp_path):
    take = pp.Take("volley")
    for frame in (10, 12, 20):
        take.spawn(pool, frame, 5)
    take.bake()
    names = [take.objects(life)[0].name for life in range(3)]
    add("Eye", None).constraints.new("TRACK_TO").target = take.objects(1)[0]
    reopen(tmp_path)
    take.spawn("ship", 1, 30)
    take.bake()
    assert [take.objects(life)[0].name for life in range(3)] == names
    assert bpy.data.objects["Eye"].constraints[0].target == take.objects(1)[0]


@pytest.mark.parametrize("crowd", [False, True])
def test_bake_has_its_own_collection_and_leaves_nothing(pool, crowd):
    pool.prewarm(2)
    before, scene = census(), bpy.context.scene
    take = pp.Take("volley")
    take.spawn(pool, 300, 5, location=[(n, 0, 0) for n in range(5)])
    shares = []
    take.bake(crowd=crowd, progress=shares.append)
    assert [c.name for c in take.objects(0)[0].users_collection] == ["volley"]
    assert shares[-1] == 1
    take.clear()
    assert (census(), scene.animation_data, pool.stats.idle) == (before, None, 2)


def test_either_bake_replaces_the_other(pool):
    take = pp.Take("volley")
    take.spawn(pool, 1, 5)
    for crowd in (False, True, False):
        take.bake(crowd=crowd)
        assert (pool.stats.baked, pool.stats.models) == (int(not crowd), int(crowd))
        assert visible() == set(take.objects(0))
        assert pp.audit() == []


def test_gravity_heeds_the_switch(pool):
    bpy.context.scene.use_gravity = False
    take = pp.Take("volley")
    take.spawn(pool, 1, 30, location=(0, 0, 2), gravity=True)
    take.bake()
    at(25)
    assert take.objects(0)[0].location.z == 2


@pytest.mark.parametrize(
    ("settings", "word"),
    [
        ({"use_motion_blur": True, "motion_blur_shutter": 1}, "shutter"),
        ({"use_motion_blur": True, "motion_blur_position": "START"}, "shutter"),
    ],
)
def test_settings_that_spoil_a_bake_are_named(pool, settings, word):
    for name, value in settings.items():
        setattr(bpy.context.scene.render, name, value)
    take = pp.Take("volley")
    take.spawn(pool, 1, 5)
    with pytest.warns(UserWarning, match=word):
        take.bake()


def test_huge_bake_is_refused_and_fits_a_crowd(pool):
    take = pp.Take("rain")
    take.spawn_many(pool, np.arange(50_000), 100, gravity=True)
    before = census()
    with pytest.raises(pp.PoolError, match="as a crowd"):
        take.bake()
    assert census() == before
    assert take.bake(crowd=True) == 1


def test_take_of_format_1_takes_more_lives():
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests" / "data" / "format-1.blend"))
    take = pp.Take("volley")
    assert take.spawn("flash", 1, 3) == 1
    take.bake()
    at(13)
    assert take.objects(0)[0].location.x == pytest.approx(3 / 24)


def test_format_2_opens_whole():
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests" / "data" / "format-2.blend"))
    pool = pp.get_pool("hopper")
    assert pp.audit() == []
    assert pool.crowd().matrices()[:, 0, 3].tolist() == [1, 2]
    for name, crowd in (("objects", False), ("crowd", True)):
        take = pp.Take(name)
        for _ in range(2):
            at(12)
            middle = geometry(take.objects(0))[-8:].mean(axis=0)
            assert middle == pytest.approx((2, 0, 5), abs=1e-4)
            take.bake(crowd=crowd)


def test_child_keeps_its_size_when_a_bake_is_freed_between_lives(pool):
    take = pp.Take("volley")
    take.spawn(pool, 1, 5, location=(3, 0, 0), scale=0.01)
    take.bake()
    at(2)
    camera = add("Eye", None, parent=take.objects(0)[0], location=(0, 0, 200))
    at(20)
    take.clear()
    at(21)
    assert camera.matrix_world.translation[:] == pytest.approx((3, 0, 2))
    assert camera.matrix_world.to_scale()[:] == pytest.approx([0.01] * 3)


def test_bake_from_another_scene_says_where_it_plays(pool):
    take = pp.Take("volley")
    take.spawn(pool, 1, 5)
    take.bake()
    other = bpy.data.scenes.new("Other")
    with bpy.context.temp_override(scene=other, view_layer=other.view_layers[0]):
        with pytest.warns(UserWarning, match='in the scene "Scene"'):
            take.bake()
        take.unbake()
        take.bake()
    assert take.objects(0)[0].name in other.objects


def test_instances_are_numbered_in_the_order_of_their_lives(pool):
    take = pp.Take("volley")
    lives = take.spawn_many(pool, [1, 2, 3], 5)
    take.bake()
    assert [take.objects(life)[0].name for life in lives] == ["Hull.001", "Hull.002", "Hull.003"]


@pytest.mark.parametrize("order", ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"])
def test_tumbling_quaternions_become_angles_that_never_jump(order):
    prefab = add("Rock")
    prefab.rotation_mode = order
    axes = (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 2, 3)
    turns = [[Quaternion(axis, n * np.pi / 8) for n in range(-4, 36)] for axis in axes]
    take, pool = pp.Take("tumble"), pp.get_pool("rock", prefab)
    lives = [take.spawn(pool, 1, 40, rotation=rows) for rows in turns]
    take.bake()
    for age in np.arange(0, 39, 0.5):
        bpy.context.scene.frame_set(1 + int(age), subframe=age % 1)
        for life, axis in zip(lives, axes, strict=True):
            wanted = Quaternion(axis, (age - 4) * np.pi / 8).to_matrix()
            found = take.objects(life)[0].matrix_world.to_3x3()
            np.testing.assert_allclose(found, wanted, atol=0.1 if age % 1 else 1e-5)


def test_the_limit_on_placements_counts_the_whole_take(ship, monkeypatch):
    monkeypatch.setattr(recording, "MAX_SAMPLES", 30)
    pool, take, path = pp.get_pool("ship", ship), pp.Take("fleet"), np.zeros((10, 3))
    for _ in range(2):
        take.spawn(pool, 1, 10, location=path)
    with pytest.raises(pp.PoolError, match="33 placements"):
        take.spawn(pool, 1, 10, location=path)
    assert take.lives == 2
