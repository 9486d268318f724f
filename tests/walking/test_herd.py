"""Shots on a path that walk, keep apart, go round colliders and stop."""

import bpy
import numpy as np
import pytest
from helpers import add, cube_mesh, new_collection
from shots import bake, close, gun, matrices, places
from walkers import people, terrain

pytestmark = pytest.mark.usefixtures("addon")


def road(*points, closed=False):
    curve = bpy.data.curves.new("Road", "CURVE")
    curve.dimensions, spline = "3D", curve.splines.new("POLY")
    spline.points.add(len(points) - 1)
    spline.points.foreach_set("co", [n for point in points for n in (*point, 1)])
    spline.use_cyclic_u = closed
    return add("Road", curve)


def herd(length=30, **settings):
    """On a road along X, away from the origin."""
    path = road((100, 50, 0), (100 + length, 50, 0))
    plain = {"emit_from": "PATH", "path_width": 6, "spacing": 1, "speed": 3, "output": "CROWD"}
    return gun(path=path, **plain | {"count": 40, "life": 60} | settings)


def paths(take):
    """The place of each life on each frame, if all live equally long."""
    lives = take._lives()
    return lives.location.reshape(len(lives), -1, 3)[:, :-1]


def nearest(points):
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    return (distances + np.diag([np.inf] * len(points))).min()


def test_path_is_full_on_the_first_frame_and_all_stay_apart():
    found = paths(bake(herd(at_end="STOP", speed_random=0.6)))
    assert len(first := places(1)) == 40
    assert np.histogram(first[:, 0], 3, (100, 130))[0].min() > 6
    assert nearest(first) > 0.99
    assert min(nearest(found[:, frame]) for frame in range(60)) > 0.8


def test_fast_shots_overtake():
    obj = herd(300, count=12, life=240, speed_random=0.8, emit_from="ORIGIN", path_width=3)
    found, alone = paths(bake(obj)), paths(bake(obj, spacing=0))
    paces = [np.ptp(each[:, -24:, 0], axis=1).sum() for each in (found, alone)]
    assert paces[0] > 0.95 * paces[1]
    assert min(nearest(found[:, frame]) for frame in range(240)) > 0.8


@pytest.mark.parametrize(("speed", "half"), [(3, 1), (-3, 1), (3, 4)])
def test_herd_parts_round_a_rock(speed, half):
    rocks = new_collection("Rocks")
    add("Rock", cube_mesh(size=half), location=(115, 50, 0), collection=rocks)
    obj = herd(count=8, life=260, speed=speed, emit_from="ORIGIN", at_end="STOP", colliders=rocks)
    found = paths(bake(obj)) - (115, 50, 0)
    assert abs(found[..., :2]).max(axis=2).min() > half + 0.3
    assert (found[:, -1, 0] * np.sign(speed) > half + 1).all()


@pytest.mark.parametrize("spacing", [0, 1])
def test_shots_slow_down_and_stay_at_the_end(spacing):
    found = paths(bake(herd(8, count=12, life=130, at_end="STOP", spacing=spacing)))
    speeds = np.linalg.norm(np.diff(found, axis=1), axis=2) * 24
    assert speeds[:, -5:].max() < 0.01
    assert abs(np.diff(speeds[:, 2:], axis=1)).max() < 1
    assert 104 < found[:, -1, 0].min() <= found[:, -1, 0].max() < 108.001
    assert nearest(found[:, -1]) >= 0.8 * spacing


def test_single_file_spreads_out_to_stop():
    obj = herd(20, count=1, mode="RATE", rate=2, frame_end=100, emit_from="ORIGIN", life=300)
    bake(obj, at_end="STOP", path_width=0)
    found = places(300)
    assert len(found) == 9
    assert found[:, 0].min() > 115


def test_walkers_that_stop_or_never_start_look_along_the_path():
    people()
    bake(herd(4, pool="people", count=20, life=70, at_end="STOP", gaits=True))
    noses = matrices(70, "Walker Body")[:, :3, :3] @ (0, -1, 0)
    assert len(noses) == 20
    assert noses[:, 0].min() > np.cos(np.radians(45))


def test_herd_is_the_same_when_it_is_placed_in_blocks(monkeypatch):
    hills = terrain(lambda x, _y: np.sin(x / 3), location=(105, 50, 2))
    people()
    obj = herd(4, pool="people", count=6, life=20, at_end="STOP", gaits=True, ground=hills, tilt=1)
    whole = bake(obj)._lives()
    monkeypatch.setattr("prefab_pool.pool.timeline.walkers._BLOCK_SAMPLES", 50)
    blocks = bake(obj)._lives()
    close(blocks.location, whole.location)
    close(abs((blocks.rotation * whole.rotation).sum(axis=1)), np.ones(len(whole.rotation)), 1e-6)
    assert blocks.cues.life.tolist() == list(range(6))


def test_walkers_cross_hills_and_stand_when_they_stop():
    hills = terrain(lambda x, _y: np.sin(x / 3), cuts=80, location=(105, 50, 2))
    people()
    obj = herd(6, pool="people", count=4, life=90, at_end="STOP", gaits=True, ground=hills, tilt=1)
    found = paths(take := bake(obj))
    close(found[..., 2], np.sin((found[..., 0] - 105) / 3) + 2, 0.01)
    bpy.context.scene.frame_set(1)
    assert "Run" in {label["clip"] for label in take.manifest()}
    bpy.context.scene.frame_set(90)
    assert {label["clip"] for label in take.manifest()} == {"Idle"}


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"path_width": 60}, 'leaves the ground "Ground"'),
        ({"action": "Walk, Fly"}, 'cannot play "Fly"'),
        ({"count": 400}, "no room for 400 shots"),
        ({"count": 9000, "life": 1000}, "9,000,000 poses"),
        ({"pool": "shot"}, "is known to walk"),
    ],
)
def test_refusal_keeps_the_last_bake(wrong, message):
    floor = terrain(lambda *_: 0, cuts=2, location=(115, 50, 0))
    people()
    take = bake(obj := herd(pool="people", count=9, life=5, gaits=True, ground=floor))
    before = places(3, "Walker Body")
    with pytest.raises(RuntimeError, match=message):
        bake(obj, **wrong)
    assert take.lives == len(before) == 9
    close(places(3, "Walker Body"), before)
