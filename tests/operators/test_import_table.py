"""Import Trajectories and the command `import`: their options, and what the browser shows."""

import gzip

import bpy
import pytest
from helpers import add, census, put_aside
from mathutils import Matrix, Vector

import prefab_pool as pp
from prefab_pool.operators import cli
from prefab_pool.pool.timeline.tables import importing, text

PETRACK = "# framerate: 16 fps\n# id frame x/cm y/cm z/cm\n7 0 0 0 170\n7 32 200 50 170\n"
ALONG_X = "# framerate: 16 fps\n# id frame x/m y/m\n7 0 0 0\n7 32 2 0\n"
TRAFFIC = "track,step,kind,east,north\n" + "".join(
    f"{n},{step},{kind},{1000 + 100 * step},{500 * n}\n"
    for n, kind in enumerate(["car", "bus"])
    for step in range(30)
)


@pytest.fixture(autouse=True)
def pools(addon):
    for name in ("Car", "Bus"):
        put_aside(root := add(name))
        pp.get_pool(name.lower(), root)


@pytest.fixture
def table(tmp_path):
    def write(content):
        (tmp_path / "run.txt").write_text(content)
        return str(tmp_path / "run.txt")

    return write


def frame_range():
    return bpy.context.scene.frame_start, bpy.context.scene.frame_end


def seen(frame):
    """The pool, the clip, the place and where -Y points, for each life."""
    bpy.context.scene.frame_set(frame)
    found = []
    for label in pp.Take("run").manifest():
        matrix = Matrix(label["matrix_world"])
        nose = matrix.to_3x3() @ Vector((0, -1, 0))
        found.append(
            (label["key"], label["clip"], matrix.translation.to_tuple(3), nose.to_tuple(3))
        )
    return found


@pytest.mark.parametrize(
    ("options", "clip", "nose"),
    [
        ({}, "Walk", (1, 0, 0)),
        ({"gaits": "Idle, Run"}, "Run", (1, 0, 0)),
        ({"action": "Idle"}, "Idle", (1, 0, 0)),
        ({"face": "OFF"}, "Walk", (0, -1, 0)),
        ({"use_gaits": False}, None, (1, 0, 0)),
    ],
)
def test_character_walks_unless_told_otherwise(addon, table, options, clip, nose):
    pp.get_pool("man", pp.sample_prefab())
    addon.import_trajectories(filepath=table(ALONG_X), key="man", **options)
    assert (seen(25), frame_range()) == ([("man", clip, (1, 0, 0), nose)], (1, 49))


def test_model_turns_only_once_its_front_is_known(addon, table):
    addon.import_trajectories(filepath=table(ALONG_X), key="car", set_range=False)
    assert (seen(25)[0][3], frame_range()) == ((0, -1, 0), (1, 250))
    pp.get_pool("car", forward="-Y")
    addon.import_trajectories(filepath=table(ALONG_X), key="car")
    assert seen(25)[0][3] == (1, 0, 0)


@pytest.mark.parametrize("way", ["button", "command"])
def test_button_and_command_take_the_same_options(addon, table, tmp_path, way):
    bpy.ops.mesh.primitive_plane_add(size=99, location=(0, 0, 2))
    same = {"columns": "id=track, frame=step, type=kind, x=east, y=north", "types": "bus=bus"}
    same |= {"fps": 12, "start": 101, "ground": bpy.context.object.name, "tilt": 0.5}
    if way == "button":
        own = {"key": "car", "unit": "CM", "window": "1, 2", "origin": "(1000, -100)"}
        addon.import_trajectories(filepath=table(TRAFFIC), use_start=True, face="ON", **same, **own)
    else:
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
        words = "--pool car --unit cm --window 1 2 --origin 1000 -100 --face --in-place".split()
        assert not cli.main(
            ["import", table(TRAFFIC), *words, *(f"--{k}={v}" for k, v in same.items())]
        )
    assert frame_range() == (101, 125)
    assert seen(103) == [("car", None, (13, 1, 2), (1, 0, 0)), ("bus", None, (13, 6, 2), (1, 0, 0))]


def test_button_finds_an_origin_and_the_command_names_it(addon, table, tmp_path, capfd):
    path = table("0 1 500000 9 5400000\n4 1 500000.4 9 5400000\n")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert cli.main(["import", path, "--pool=car", "--columns=frame,id,x,-,y", "--in-place"]) == 1
    assert "origin=(500000, 5400000)" in capfd.readouterr().err
    form = importing.Form("car", columns="frame,id,x,,y", finds_origin=True)
    assert "the origin (500000, 5400000) was taken off" in importing.run(path, form, None).notes[0]
    addon.import_trajectories(filepath=path, key="car", columns="frame, id, x, -, y")
    assert seen(1)[0][2] == (0.1, 0, 0)


def test_take_of_a_compressed_file_has_its_plain_name(addon, tmp_path):
    (path := tmp_path / "run.txt.gz").write_bytes(gzip.compress(PETRACK.encode()))
    addon.import_trajectories(filepath=str(path))
    assert pp.all_takes() == [pp.Take("run")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": "x=east, y"}, "in pairs such as x=east"),
        ({"columns": "x=a, x=b"}, "each name once"),
        ({"types": "truck"}, "in pairs such as truck=trucks"),
        ({"types": "truck=lorry"}, "lorry"),
        ({"window": "soon"}, "Give numbers"),
        ({"window": "5"}, "the first and the last"),
        ({"origin": "nan, 0"}, "origin"),
        ({"ground": "Moon"}, 'no object or collection "Moon"'),
        ({"gaits": "Trot"}, "Trot"),
    ],
)
def test_wrong_option_changes_nothing(addon, table, options, cause):
    before = census()
    with pytest.raises(RuntimeError, match=cause):
        addon.import_trajectories(filepath=table(PETRACK), **options)
    assert (pp.all_takes(), census(), frame_range()) == ([], before, (1, 250))


def test_browser_shows_what_the_file_holds_now(table, tmp_path):
    found = importing.describe(table(PETRACK), importing.Form())
    assert (found.has_rate, found.has_unit, found.is_refused) == (True, True, False)
    assert found.lines == [
        "PeTrack: 2 row(s) of 1 id(s).",
        "They run from 0 to 2 seconds, over 2.0 by 0.5 m.",
        "Columns: id, frame, x, y.",
        "It states 16 frames a second.",
        'It states the unit "cm".',
    ]
    found = importing.describe(path := table(TRAFFIC), importing.Form())
    assert found.is_refused
    assert "track, step, kind, east, north" in found.lines[0]
    form = importing.Form(columns="id=track,frame=step,type=kind,x=east,y=north", fps=10)
    found = importing.describe(path, form)
    assert (found.has_rate, found.lines[3]) == (False, "Types: car, bus.")
    for none in ("", str(tmp_path), str(tmp_path / "gone.csv")):
        assert importing.describe(none, form) is None


def test_browser_reads_only_the_beginning(table, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 80)
    found = importing.describe(table("frame,id,x,y\n" + "1,1,0,0\n" * 999 + "x"), importing.Form())
    assert found.lines[0] == "CSV: it begins with 31 rows of 1 id(s)."
