"""What shots hit, and what follows."""

import math

import bpy
import numpy as np
import pytest
from helpers import add, cube_mesh, linear, new_collection, put_aside, select
from mathutils import Vector
from shots import bake, close, event, gun, matrices, places, wall

import prefab_pool as pp

pytestmark = pytest.mark.usefixtures("addon")
UPRIGHT = (0, math.pi / 2, 0)


@pytest.mark.parametrize("output", ["OBJECTS", "CROWD"])
@pytest.mark.parametrize("side", [1, -1])
def test_shot_dies_at_a_wall_and_its_effect_stands_on_it(output, side):
    obj = gun((100, 50, 7), axis="X", speed=24 * side, collision="DIE")
    event(obj, "boom", on="END")
    bake(obj, colliders=wall((100 + 4.5 * side, 50, 0), UPRIGHT)[1], output=output)
    close(places(5), [(100 + 4 * side, 50, 7)])
    assert len(places(6)) == len(places(5, "boom")) == 0
    close(matrices(6, "boom")[0, :3, 2:].T, [(-side, 0, 0), (100 + 4.5 * side, 50, 7)])


@pytest.mark.parametrize("speed", [5, 300, 20_000])
@pytest.mark.parametrize("radius", [0, 0.1])
def test_no_shot_leaves_a_closed_box(speed, radius):
    box = add("Box", cube_mesh(size=1), location=(40, -30, 9), collection=new_collection("Room"))
    box.rotation_euler, box.scale = (0.3, 0.5, 0.7), (1, 2, -3)
    obj = gun(box.location, count=300, spread=math.pi, speed=speed, gravity=1, radius=radius)
    bake(
        obj,
        collision="BOUNCE",
        colliders=box.users_collection[0],
        bounce=0.9,
        life=60,
        output="CROWD",
    )
    inverse = np.array(box.matrix_world.inverted())
    for frame in range(2, 61, 2):
        inside = places(frame) @ inverse[:3, :3].T + inverse[:3, 3]
        assert len(inside) == 300
        assert abs(inside).max() < 1 + 1e-5


def test_bounce_keeps_its_share_of_the_speed():
    obj = gun((0, 0, 2.5), axis="NEG_Z", collision="BOUNCE", bounce=0.5, radius=0.5)
    bake(obj, colliders=wall((0, 0, 0))[1])
    close(places(7), [(0, 0, 2.5)])


@pytest.mark.parametrize(("friction", "rests"), [(0.5, True), (0, False)])
def test_friction_brings_a_shot_to_rest(friction, rests):
    obj = gun((0, 0, 3), axis="X", speed=2, gravity=1, collision="BOUNCE", spin=9, life=150)
    bake(obj, colliders=wall((0, 0, 1))[1], friction=friction, radius=0.2)
    assert min(places(frame)[0, 2] for frame in range(1, 150)) > 1.2 - 1e-3
    close(places(120)[0, 2], 1.2)
    assert (matrices(120) == matrices(149)).all() == rests
    assert rests or places(145)[0, 0] == pytest.approx(12, abs=1e-2)


@pytest.mark.parametrize(("slope", "slides"), [(0.3, False), (0.7, True)])
def test_shot_slides_only_where_friction_cannot_hold_it(slope, slides):
    obj = gun((0, 0, 0.3), speed=0, gravity=1, collision="BOUNCE", life=100)
    bake(obj, colliders=wall((0, 0, 0), (0, slope, 0))[1])
    moved = np.linalg.norm(places(90) - places(60))
    assert moved > 3 if slides else moved == 0
    x, _y, z = places(90)[0]
    assert z == pytest.approx(-x * math.tan(slope), abs=1e-2)


def moving_wall(how, start, end):
    """It faces X, and goes from `start` on frame 1 to `end` on frame 11."""
    obj, walls = wall((start, 0, 0), UPRIGHT)
    if how == "deformed":
        obj.shape_key_add()
        shape = obj.shape_key_add()
        for point in shape.data:
            point.co.z += end - start
        shape.value = 0
        shape.keyframe_insert("value", frame=1)
        shape.value = 1
        shape.keyframe_insert("value", frame=11)
        linear(obj.data.shape_keys, "eval_time")
    else:
        linear(obj, "location", (1, (start, 0, 0)), (11, (end, 0, 0)))
    obj.hide_viewport = how == "disabled"
    return walls


@pytest.mark.parametrize("how", ["keyed", "deformed", "disabled"])
def test_fast_wall_cannot_pass_a_shot_and_carries_what_sticks(how):
    obj = gun((0, 1, 2), speed=0, collision="STICK")
    bake(obj, colliders=moving_wall(how, -25, 75))
    close([places(frame)[0] for frame in (3, 4, 9)], [(0, 1, 2), (5, 1, 2), (55, 1, 2)], 1e-2)


@pytest.mark.parametrize("how", ["keyed", "deformed"])
def test_moving_wall_bats_a_shot_away(how):
    bake(gun(speed=0, collision="BOUNCE", bounce=1), colliders=moving_wall(how, -2.5, 7.5))
    close(places(9), [(11, 0, 0)], 1e-2)


def test_stuck_shot_turns_with_its_collider():
    board, walls = wall((5, 0, 0), UPRIGHT)
    linear(board, "rotation_euler", (10, UPRIGHT), (20, (0, math.pi / 2, math.pi / 2)))
    bake(gun((0, 2, 0), axis="X", collision="STICK", colliders=walls))
    close(matrices(20)[0, :3].T, [(0, 1, 0), (-1, 0, 0), (0, 0, 1), (3, 0, 0)])


def test_resting_shot_falls_when_the_floor_goes():
    floor, walls = wall((0, 0, 0), size=1)
    linear(floor, "location", (30, (0, 0, 0)), (31, (9, 0, 0)))
    bake(gun((0, 0, 0.1), speed=0, gravity=1, collision="BOUNCE", colliders=walls, life=60))
    assert places(29)[0, 2] > 0 > -3 > places(55)[0, 2]


def test_without_a_collection_shots_hit_what_has_collision_physics():
    wall((0, 0, 2))
    wall((0, 0, 4))[0].modifiers.new("Collision", "COLLISION")
    bake(gun(collision="STICK"))
    close(places(20), [(0, 0, 4)])


def test_instanced_collection_is_hit_where_it_is_drawn():
    original, walls = wall((0, 0, 1))
    bpy.context.scene.collection.children.unlink(walls)
    shown = add("Shown", None, location=(0, 0, 5), collection=new_collection("Set"))
    shown.instance_type, shown.instance_collection = "COLLECTION", original.users_collection[0]
    bake(gun(collision="STICK", colliders=shown.users_collection[0]))
    close(places(20), [(0, 0, 6)])


def test_second_bake_does_not_hit_the_first():
    _wall, walls = wall((0, 0, 6))
    obj = gun(mode="RATE", frame_end=9, collision="STICK", colliders=walls)
    bake(obj)
    walls.children.link(bpy.data.collections["Gun"])
    bake(obj)
    close(places(20), [(0, 0, 6)] * 3)


def test_events_fire_on_start_hit_and_end():
    obj = gun((1, 2, 0), collision="BOUNCE", bounce=1, colliders=wall((0, 0, 3.5))[1], life=10)
    event(obj, "flash", on="START", life=2)
    event(obj, "spark", on="HIT", count=20, speed=24, spread=0.4)
    event(obj, "smoke", on="END", upright=True, speed=48, spread=0, size=3)
    bake(obj)
    close(places(2, "flash"), [(1, 2, 0)])
    assert len(places(3, "flash")) == len(places(4, "spark")) == len(places(10, "smoke")) == 0
    ways = [Vector(place) - Vector((1, 2, 3.5)) for place in places(7, "spark")]
    close([way.length for way in ways], [2] * 20)
    assert 0.2 < max(way.angle((0, 0, -1)) for way in ways) < 0.401
    close(matrices(12, "smoke")[0, :3], [(3, 0, 0, 1), (0, 3, 0, 2), (0, 0, 3, -1)])


def test_debris_of_an_event_can_bounce():
    _wall, walls = wall((4, 0, 0), UPRIGHT)
    wall((0, 0, 0), name="Floor")
    obj = gun((0, 0, 2), axis="X", collision="DIE", colliders=walls)
    event(obj, "chip", count=10, speed=3, gravity=1, bounce=True, life=120)
    bake(obj)
    x, _y, z = places(120, "chip").T
    close(z, [0] * 10)
    assert x.max() < 4


def test_shot_at_rest_sets_off_no_more_hits():
    obj = gun((0, 0, 1), speed=0, gravity=1, collision="BOUNCE", life=200)
    event(obj, "dust", life=300)
    bake(obj, colliders=wall((0, 0, 0))[1])
    assert 2 <= len(places(60, "dust")) == len(places(200, "dust")) <= 5


def test_rigid_body_is_hit_where_its_simulation_has_it():
    crate = add("Crate", location=(5, 0, 20), collection=new_collection("Crates"))
    select(crate)
    bpy.ops.rigidbody.object_add()
    for frame in range(1, 31):
        bpy.context.scene.frame_set(frame)
    height = crate.matrix_world.translation.z
    obj = gun((0, 0, height), axis="X", speed=24 * 4.5, frame_start=29, collision="STICK")
    bake(obj, colliders=bpy.data.collections["Crates"])
    close(places(33)[0, 0], 4.5)


def test_debris_bounces_although_its_shot_does_not_collide():
    obj = gun((0, 0, 1), life=2, colliders=wall((0, 0, 0))[1])
    event(obj, "spark", on="END", gravity=1, bounce=True, life=100)
    bake(obj)
    close(places(100, "spark"), [(0, 0, 0)], 0.01)


@pytest.mark.parametrize("output", ["OBJECTS", "CROWD"])
@pytest.mark.parametrize("turning", [{"spin": 20, "tumble": True}, {"align": True}])
def test_turning_shots_come_to_lie_on_their_broad_side(output, turning):
    coin = add("coin", location=(7, 7, 7))
    coin.scale, coin.rotation_euler = (0.02, 0.2, 0.2), (0, 0, 1.5708)
    put_aside(coin)
    pp.get_pool("coin", coin)
    floor, walls = wall((30, 0, 0), (0.2, 0, 0))
    obj = gun((30, 0, 1), pool="coin", count=20, spread=0.5, speed=2, gravity=1, life=120)
    bake(obj, collision="BOUNCE", colliders=walls, output=output, **turning)
    thin = matrices(120, "coin")[:, :3, 0] / 0.02
    close(abs(thin @ floor.matrix_world.col[2].xyz), [1] * 20)


def test_shot_that_does_not_turn_stays_upright():
    obj = gun((0, 0, 1), speed=0, gravity=1, life=99, collision="BOUNCE")
    obj.rotation_euler = (0.4, 0, 0)
    bake(obj, colliders=wall((0, 0, 0))[1])
    close(matrices(99)[0, :3, :3], obj.matrix_world.to_3x3())
