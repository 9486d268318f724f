"""When and where the rows of a table play, and who plays them."""

import math

import bpy
import numpy as np
import pytest
from helpers import add, put_aside
from layouts import played
from mathutils import Euler, Matrix

import prefab_pool as pp


@pytest.fixture(autouse=True)
def pools():
    for name in ("Car", "Bus"):
        put_aside(root := add(name))
        pp.get_pool(name.lower(), root)


def along_x(clock, times, **others):
    """One id, whose x is its frame or time."""
    count = len(times)
    return {clock: times, "id": [1] * count, "x": times, "y": [0] * count} | others


def xs(table, frames, **options):
    return {frame: place[0] for (_id, frame), place in played(table, frames, **options).items()}


@pytest.mark.parametrize("fps", [2.5, 16, 25, 100])
def test_steady_speed_stays_steady_at_any_rate(fps):
    scene = bpy.context.scene
    scene.frame_start, scene.render.fps, scene.render.fps_base = 11, 30, 1.001
    found = xs(along_x("frame", 500 + np.arange(2 * fps + 1)), range(9, 75), fps=fps)
    assert found == pytest.approx({11 + n: 500 + n * fps * 1.001 / 30 for n in range(60)}, abs=2e-3)


def test_frames_are_the_scenes_without_a_rate():
    table = along_x("frame", [3, 5], time=[70, 90])
    assert xs(table, range(9)) == {3: 3, 4: 4, 5: 5}
    assert xs(table, range(9), start=0) == {0: 3, 1: 4, 2: 5}
    assert xs(along_x("frame", range(9)), range(9), window=(3, 4)) == {3: 3, 4: 4}


def test_window_begins_on_the_start():
    bpy.context.scene.render.fps = 10
    table = along_x("time", np.arange(50, 90) * 0.1)
    assert xs(table, range(30), window=(6.1, 6.3), start=20) == {20: 6.1, 21: 6.2, 22: 6.3}
    assert xs(table, range(9), window=(0, 5.1)) == {1: 5, 2: 5.1}
    with pytest.raises(pp.PoolError, match=r"runs from 5 to 8\.9, and has no rows in the window"):
        xs(table, [], window=(60, 90))


def test_row_between_two_frames_is_seen_on_the_nearer():
    table = {"time": [0, 0.07], "id": ["a", "b"], "x": [1, 2], "y": [0, 0]}
    assert played(table) == {("a", 1): (1, 0, 0), ("b", 3): (2, 0, 0)}


def test_what_a_file_states_wins_and_is_reported(tmp_path):
    (path := tmp_path / "run.txt").write_text("#framerate: 12\n#ID FR x/cm y/cm\n1 0 0 0\n1 1 50 0")
    with pytest.warns(UserWarning, match="was not used") as caught:
        assert xs(path, range(9), fps=24, unit="mm") == {1: 0, 2: 0.25, 3: 0.5}
    assert len(caught) == 2


def test_map_coordinates_are_refused_with_an_origin_that_works():
    table = {"frame": [1, 5], "id": [1, 1], "x": [500_000] * 2, "y": [5_400_001, 5_400_001.2]}
    with pytest.raises(pp.PoolError, match=r"origin=\(500000, 5400000\)"):
        played(table)
    found = played(table, origin=(500_000, 5_400_000))
    assert [place[:2] for place in found.values()] == [(0, 1 + n / 20) for n in range(5)]
    assert played(table, origin=(499_900, 5_400_001), unit="cm")[1, 1] == (1, 0, 0)
    with pytest.raises(pp.PoolError, match="no origin brings all rows"):
        played(table | {"x": [0, 500_000]})


@pytest.mark.parametrize("mode", ["XYZ", "ZXY", "QUATERNION"])
@pytest.mark.parametrize("crowd", [False, True])
def test_heading_replaces_the_turn_and_keeps_the_tilt(mode, crowd):
    put_aside(model := add("Imported"))
    model.rotation_mode = mode
    model.matrix_basis = Euler((math.pi / 2, 0, 0.5)).to_matrix().to_4x4()
    take = pp.Take("walk")
    take.add_table(along_x("frame", [1], heading=[70]), pp.get_pool("imported", model))
    take.bake(crowd=crowd)
    turn = Matrix(take.manifest()[0]["matrix_world"]).to_3x3()
    np.testing.assert_allclose(
        turn, Euler((math.pi / 2, 0, math.radians(70))).to_matrix(), atol=1e-5
    )


@pytest.mark.parametrize(
    ("naming", "angle", "turn"),
    [({"heading (rad)": "a"}, math.pi, 180), ({"yaw": "a"}, 30, 120), ({"bearing": "a"}, 30, 150)],
)
def test_each_kind_of_angle_turns_the_model(naming, angle, turn):
    assert played(along_x("frame", [1], a=[angle]), columns=naming)[1, 1][2] == turn


@pytest.mark.parametrize(
    ("frames", "absent"),
    [
        ([1, 2, 3, 4, 14, 15], range(5, 14)),
        ([1, 2, 3, 4, 13, 14], []),
        ([1, 21, 23, 25, 27], range(2, 21)),
        ([1, 3, 5, 7, 25], []),
        ([1, 2, 30], []),
        ([1, 2, 5, 12, 14, 39], []),
    ],
)
def test_ten_regular_steps_are_an_absence(frames, absent):
    shown = xs(along_x("frame", frames), range(45))
    assert shown == {frame: frame for frame in range(1, frames[-1] + 1) if frame not in absent}


def test_rounded_times_are_a_regular_step():
    times = np.round(np.array([*range(9), 19, 20]) / 30, 2)
    take = pp.Take("traffic")
    assert (take.add_table(along_x("time", times), "car"), take.lives) == ({1: 0}, 2)


def test_rows_without_a_position_are_counted(tmp_path):
    (path := tmp_path / "a.csv").write_text("frame,id,x,y\n0,,,\n1,1,0,0\n2,1,NA,nan\n3,1,4,0\n,,,")
    with pytest.warns(UserWarning, match=r'"a.csv": 2 row\(s\) had no position'):
        assert xs(path, range(5)) == {1: 0, 2: 2, 3: 4}


def looks(table, **options):
    take = pp.Take("traffic")
    take.add_table(table, "car", **options)
    take.bake()
    roots = [take.objects(life)[0] for life in range(take.lives)]
    return [(root.data.name, root.color[:], root.pass_index) for root in roots]


def test_id_may_come_back_as_another_type():
    table = along_x("frame", [1, 2, 3, 4, 50, 51], v_Class=[2.0] * 4 + [3.0] * 2)
    found = looks(table, columns={"type": "v_Class"}, types={3: pp.get_pool("bus")})
    assert [look[0] for look in found] == ["Car", "Bus"]


def test_table_gives_color_and_pass_index():
    table = {"frame": [1] * 4, "id": [1, 2, 3, 4], "x": [0] * 4, "y": [0] * 4}
    table |= {"color": ["#FF0080", "blue", "0.5 1 0 0.25", ""], "pass_index": [0, 9, None, 7]}
    colors = [pytest.approx((1, 0, 0.2159, 1), abs=1e-4), (0, 0, 1, 1), (0.5, 1, 0, 0.25), (1,) * 4]
    assert looks(table) == list(zip(["Car"] * 4, colors, [0, 9, 0, 7], strict=True))


def test_color_column_of_another_meaning_is_left_out():
    with pytest.warns(UserWarning, match="has no colors"):
        assert looks(along_x("frame", [1, 2], color=[220, 180]))[0][1] == (1, 1, 1, 1)


@pytest.mark.parametrize(
    ("others", "options", "cause"),
    [
        ({}, {"fps": 0}, "fps is 0"),
        ({}, {"fps": 1e-5}, "would play on frame"),
        ({}, {"start": 1.5}, "start is 1.5"),
        ({}, {"window": (2, 1)}, "window is"),
        ({}, {"window": 3}, "window is"),
        ({}, {"unit": "parsec"}, "unit is"),
        ({}, {"origin": (1,)}, "origin is"),
        ({}, {"columns": "frame"}, "columns is"),
        ({}, {"columns": {"east": "x"}}, "A name in columns is 'east'"),
        ({}, {"columns": {"z": "height"}}, "the columns height are missing"),
        ({}, {"columns": ["frame", "id", "x"]}, "Add y"),
        ({}, {"columns": ["frame", "id", "x", "y", "x"]}, "Name only one x"),
        ({}, {"columns": {"x (deg)": "x"}}, "Project longitudes"),
        ({}, {"columns": {"time (weeks)": "frame"}}, 'time cannot be in "weeks"'),
        ({}, {"types": {"a": "car"}}, "no column type"),
        ({}, {"types": ["car"]}, "types is"),
        ({"type": ["a", "a"]}, {"types": {"a": "tram"}}, "tram"),
        ({"type": ["a", "b"]}, {"types": {"a": "car", "b": "bus"}}, "type of id 1 changes"),
        ({"color": ["red", "rust"]}, {}, 'row 1: color is "rust"'),
        ({"pass_index": [1, 2]}, {}, 'pass_index of id 1 changes from "1" to "2"'),
        ({"pass_index": [1, 40_000]}, {}, "row 1: pass_index is"),
    ],
)
def test_wrong_option_or_value_is_refused(others, options, cause):
    with pytest.raises(pp.PoolError, match=cause):
        pp.Take("traffic").add_table(along_x("frame", [1, 2], **others), "car", **options)
    assert pp.all_takes() == []
