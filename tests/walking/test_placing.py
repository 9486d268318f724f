"""`face`, `ground` and `tilt`."""

import bpy
import numpy as np
import pytest
from helpers import add, new_collection, put_aside
from shots import close, matrices
from walkers import GAITS, path_at, people, terrain

import prefab_pool as pp


@pytest.fixture
def cars():
    put_aside(car := add("car"))
    return pp.get_pool("car", car, forward="X")


def placed(take, frames, crowd=True):
    take.bake(crowd=crowd)
    return np.array([matrices(frame, "car")[0] for frame in frames])


def headings(found):
    return np.degrees(np.unwrap(np.arctan2(found[:, 1, 0], found[:, 0, 0])))


@pytest.mark.parametrize("crowd", [False, True])
def test_life_faces_its_way_and_turns_smoothly(cars, crowd):
    path = np.vstack(
        [
            path_at([0] * 6 + [2] * 25, (0, 1, 0)),
            path_at([2] * 20 + [0] * 15, (-1, 0, 0), (0, 2.1, 0)),
        ]
    )
    take = pp.Take("drive")
    take.spawn(cars, 1, len(path), location=path, face=True)
    angles = headings(placed(take, range(1, len(path) + 1), crowd))
    close(angles[[0, 15, -1]], [90, 90, 180], 0.5)
    assert abs(np.diff(angles)).max() < 12


def test_straight_flight_faces_its_velocity(cars):
    take = pp.Take("drive")
    take.spawn_many(cars, [1], 5, velocity=(-1, 1, 0), face=True)
    close(headings(placed(take, [3])), [135])


def test_given_rotation_stays_under_gaits():
    take = pp.Take("walk")
    take.spawn(people(), 1, 9, velocity=(1, 0, 0), rotation=(0, 0, 0.3), gaits=GAITS)
    take.bake()
    bpy.context.scene.frame_set(5)
    assert take.objects(0)[0].matrix_world.to_euler().z == pytest.approx(0.3)


@pytest.mark.parametrize("tilt", [0, 0.5, 1])
def test_life_stands_on_a_hidden_slope_and_leans_with_it(cars, tilt):
    slope = terrain(lambda x, _y: 0.5 * x, cuts=4, location=(100, 50, 7))
    slope.hide_viewport, take = True, pp.Take("drive")
    start = {"location": (100, 50, 0), "velocity": (24, 0, 0)}
    take.spawn(cars, 1, 9, **start, face=True, ground=slope, tilt=tilt)
    (found,) = placed(take, [5])
    close(found[:3, 3], (104, 50, 9))
    close(np.arcsin(found[2, 0]), tilt * np.arctan(0.5))


@pytest.mark.parametrize(("height", "wanted"), [(0, 0), (3, 3)])
def test_bridge_is_no_step(cars, height, wanted):
    land = new_collection("Land")
    land.objects.link(terrain(lambda *_: 0, cuts=2))
    land.objects.link(terrain(lambda *_: 3, (4, 4), 2, "Bridge"))
    take, start = pp.Take("drive"), (-1.5 if height else -6, 0, height)
    take.spawn(cars, 1, 12, location=start, velocity=(6 if height else 24, 0, 0), ground=land)
    close(placed(take, range(1, 13))[:, 2, 3], [wanted] * 12)


def test_path_that_leaves_the_ground_is_refused(cars):
    take, floor = pp.Take("drive"), terrain(lambda *_: 0, (9, 9), 2)
    with pytest.raises(pp.PoolError, match=r'leaves the ground "Ground" on frame 6, at X 5\.00'):
        take.spawn(cars, 1, 20, velocity=(24, 0, 0), ground=floor)
    assert take.lives == 0
