"""Shots that go for a target."""

import bpy
import numpy as np
import pytest
from helpers import add, cube_mesh, key, linear
from shots import bake, close, gun, places, pool, roots, wall

pytestmark = pytest.mark.usefixtures("addon")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"gravity": 1, "axis": "NEG_Y"},
        {"gravity": 1, "drag": 0.7, "speed_random": 0.2},
        {"gravity": 0.5, "inherit": 1, "speed": -40},
        {"gravity": 1, "mode": "RATE", "rate": 100, "frame_end": 3},
    ],
)
def test_a_tiny_target_on_a_curved_way_is_hit(settings):
    target = add("Target", cube_mesh("Target", 0.02))
    key(target, "location", (1, (520, 0, 0)), (20, (525, 10, 4)), (60, (515, 20, 0)))
    obj = gun(count=8, speed=40, life=59, delay=6, target=target, collision="STICK")
    linear(obj, "location", (1, (500, 0, 0)), (25, (500, -6, 0)))
    take = bake(obj, **settings)
    assert max((root.location - target.location).length for root in roots(take, 58)) < 0.04


def test_a_volley_from_the_ground_sticks_in_a_moving_target():
    _floor, walls = wall((0, 0, 0), size=200)
    archers = pool("archer").crowd()
    archers.spawn([(x, y, 0) for x in range(20) for y in range(10)])
    cart = add("Cart", None)
    linear(cart, "location", (1, (0, 60, 0)), (101, (25, 60, 0)))
    # The origins of both are on the ground.
    body = add("Body", parent=cart)
    for vertex in body.data.vertices:
        vertex.co.z += 1.5
    obj = gun(emit_from="POINTS", source=archers.object, target=cart, delay=12, count=200)
    settings = {"speed": 35, "gravity": 1, "drag": 0.1, "life": 100, "align": True}
    bake(obj, collision="STICK", colliders=walls, output="CROWD", **settings)
    for frame in (85, 100):
        found = places(frame) - cart.location - (0, 0, 1.5)
        close(abs(found).max(axis=1), [0.5] * 200, 0.01)


def test_shots_that_cannot_reach_are_counted_and_fly_towards_it(capfd):
    archers = pool("archer").crowd()
    archers.spawn([(0, 0, 0), (-30, 0, 0), (-40, 0, 0)])
    target = add("Target", None, location=(5, 0, 0))
    obj = gun(emit_from="POINTS", source=archers.object, target=target, count=3)
    take = bake(obj, speed=10, gravity=1, life=100)
    assert '2 of the 3 shots of "Gun" cannot reach' in "".join(capfd.readouterr())
    starts = np.array([root.location for root in roots(take, 1)])
    assert (np.array([root.location for root in roots(take, 2)]) - starts)[:, 0].min() > 0.25
    bake(obj, speed=30, life=10)
    assert "2 of the 3" in "".join(capfd.readouterr())
    bake(obj, life=100)
    assert "cannot reach" not in "".join(capfd.readouterr())


def test_a_target_takes_away_only_a_spread_that_was_never_set():
    plain, spread = (add(name, None).prefab_pool_emitter for name in "AB")
    spread.spread = 0.25
    plain.target = spread.target = bpy.data.objects["A"]
    assert (plain.spread, spread.spread) == (0, 0.25)
