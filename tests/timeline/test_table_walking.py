"""Tables whose lives face their way, walk, and change their clips."""

import math

import bpy
import numpy as np
import pytest
from helpers import add, put_aside
from mathutils import Matrix, Vector

import prefab_pool as pp

GAITS = ["Idle", "Walk", "Run"]
either_bake = pytest.mark.parametrize("crowd", [False, True])


@pytest.fixture
def people():
    return pp.get_pool("people", pp.sample_prefab())


@pytest.fixture
def cars():
    put_aside(root := add("Car"))
    return pp.get_pool("cars", root, forward="X")


def north(seconds=(0, 2), speed=1, **others):
    """One id that goes along Y."""
    count = len(seconds)
    return {"time": seconds, "id": [1] * count, "x": [0] * count} | {
        "y": np.multiply(seconds, speed),
        **others,
    }


def baked(table, pool, crowd=False, **options):
    take = pp.Take("replay")
    take.add_table(table, pool, **options)
    take.bake(crowd=crowd)
    return take


def labels(take, frame):
    bpy.context.scene.frame_set(frame)
    return take.manifest()


def way(label, *axis):
    """Where an axis of the root points."""
    return (Matrix(label["matrix_world"]).to_3x3() @ Vector(axis)).to_tuple(3)


@pytest.mark.parametrize(("name", "angle"), [("yaw", 90), ("bearing", 0)])
def test_angle_points_the_pools_forward(cars, name, angle):
    take = baked(north(speed=0, a=[angle] * 2), cars, columns={name: "a"})
    assert way(labels(take, 5)[0], 1, 0, 0) == (0, 1, 0)


def test_heading_keeps_upright_what_a_delta_rotation_stands_up():
    put_aside(model := add("Imported"))
    model.delta_rotation_euler.x = math.pi / 2
    (label,) = labels(baked(north(heading=[90, 90]), pp.get_pool("imported", model)), 5)
    assert (way(label, 0, 1, 0), way(label, 1, 0, 0)) == ((0, 0, 1), (0, 1, 0))


def test_gaits_leave_the_tables_angles_unless_told_to_face(people):
    table = north(heading=[90, 90])
    take = baked(table, people, gaits=GAITS, columns={"heading": "heading"})
    assert way(labels(take, 9)[0], 0, -1, 0) == (1, 0, 0)
    take.clear()
    assert way(labels(baked(table, people, face=True), 9)[0], 0, -1, 0) == (0, 1, 0)


@pytest.mark.parametrize(("kind", "heading"), [("yaw", 90), ("bearing", 0)])
def test_heading_that_is_the_way_of_travel_does_not_make_people_go_sideways(people, kind, heading):
    with pytest.warns(UserWarning, match=f"read as a {kind}"):
        take = baked(north(heading=[heading] * 2), people, gaits=GAITS)
    assert way(labels(take, 9)[0], 0, -1, 0) == (0, 1, 0)


@pytest.mark.parametrize(
    ("table", "gaits", "front"),
    [
        (north(heading=[180, 180]), GAITS, (0, 1, 0)),
        (north(heading=[270, 270]), GAITS, (-1, 0, 0)),
        (north(heading=[90, 90], speed=0), GAITS, (1, 0, 0)),
        (north(heading=[90, 90]), None, (1, 0, 0)),
    ],
    ids=["fits the model", "is no way of travel", "stands", "front not known"],
)
def test_any_other_heading_is_the_turn_about_z(people, table, gaits, front):
    assert way(labels(baked(table, people, gaits=gaits), 9)[0], 0, -1, 0) == front


def test_person_whose_head_sways_while_waiting_does_not_spin(people):
    seconds = np.arange(150) / 25
    table = north(seconds, x=0.04 * np.sin(3 * seconds) * (seconds > math.pi / 3))
    table["y"] = np.minimum(seconds, 1)
    take = baked(table, people, gaits=GAITS)
    ways = {way(labels(take, frame)[0], 0, -1, 0) for frame in range(70, 140, 10)}
    assert len(ways) == 1
    assert {labels(take, frame)[0]["clip"] for frame in range(60, 120, 3)} == {"Idle"}


def test_lives_stand_and_lean_on_the_ground(cars):
    bpy.ops.mesh.primitive_plane_add(size=20, location=(0, 0, 3), rotation=(math.pi / 4, 0, 0))
    (label,) = labels(baked(north(), cars, ground=bpy.context.object, tilt=1, face=True), 25)
    assert Matrix(label["matrix_world"]).translation.to_tuple(3) == (0, 1, 4)
    assert way(label, 1, 0, 0) == (0, 0.707, 0.707)


@either_bake
def test_cars_face_their_way_among_people_who_walk(people, cars, crowd):
    table = {"time": [0, 0, 0, 2, 2, 2], "id": [*"abc"] * 2, "type": ["man", "car", "man"] * 2}
    table |= {"x": [0, 2, 4] * 2, "y": [0, 0, 0, 2, 20, 6]}
    first, car, last = labels(baked(table, people, crowd, types={"car": cars}, gaits=GAITS), 25)
    found = [(each["id"], each["key"], each["clip"]) for each in (first, car, last)]
    assert found == [("a", "people", "Walk"), ("b", "cars", None), ("c", "people", "Run")]
    assert way(first, 0, -1, 0) == way(car, 1, 0, 0) == (0, 1, 0)


@pytest.mark.parametrize("gaits", [["Trot"], ["Walk", "Trot"]])
def test_gait_that_is_missing_is_refused(people, gaits):
    with pytest.raises(pp.PoolError, match="Trot"):
        pp.Take("replay").add_table(north(), people, gaits=gaits)
    assert pp.all_takes() == []


@either_bake
def test_action_changes_as_if_played_on_the_frame_of_its_row(people, crowd):
    table = north([0, 0.5, 0.98, 1.5, 2, 3], action=["", "idle", "RUN", "", "Walk", ""])
    take, by_hand = baked(table, people, crowd), pp.Take("by hand")
    by_hand.add_table(north([0, 3]), people, action="Idle")
    by_hand.play([0, 0], [25, 49], ["Run", "Walk"], loop=True)
    by_hand.bake(crowd=crowd)
    for frame, clip in {1: "Idle", 26: "Idle", 36: "Run", 50: "Run", 73: "Walk"}.items():
        (label,), (expected,) = labels(take, frame), by_hand.manifest()
        assert label["clip"] == clip
        np.testing.assert_allclose(label["bounding_box"], expected["bounding_box"], atol=1e-4)


def test_blank_action_is_the_gaits(people):
    take = baked(
        north([0, 1, 2, 3, 4], action=["Run", "", "Idle", "", ""]), people, gaits=GAITS[:2]
    )
    found = [labels(take, frame)[0]["clip"] for frame in (12, 36, 60, 90)]
    assert found == ["Run", "Walk", "Idle", "Walk"]


def test_later_action_that_is_no_clip_names_its_row(people):
    with pytest.raises(pp.PoolError, match=r"row 1: .*Fly"):
        pp.Take("replay").add_table(north(action=["Walk", "Fly"]), people)
