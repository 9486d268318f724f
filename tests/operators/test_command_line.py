import io
import json
import sys

import bpy
import pytest
from helpers import add, run

import prefab_pool as pp
from prefab_pool.operators import cli


@pytest.fixture
def file(addon, ship, tmp_path):
    pp.get_pool("ship", ship, prewarm=1)
    add("Gun", None).prefab_pool_emitter.pool = "ship"
    pp.Take("volley").spawn("ship", 1, 5)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    return tmp_path / "shot.blend"


@pytest.fixture
def command(capfd):
    def call(*words):
        capfd.readouterr()
        return cli.main(list(map(str, words)), takes_file=True), *capfd.readouterr()

    return call


def test_changes_go_only_where_they_are_told(file, command, tmp_path):
    original, output = file.read_bytes(), tmp_path / "out.blend"
    assert command(file, "prewarm", "ship", 3)[0] == 2
    assert command(file, "prewarm", "ship", 3, "--output", output)[0] == 0
    assert file.read_bytes() == original
    assert json.loads(command(output, "stats", "--json")[1])[0]["idle"] == 3
    assert command(output, "generate", "--kind", "ui", "--in-place")[1] == "Hull: UI, 3 parts\n"
    assert command(output, "bake", "--in-place")[1] == "Gun: 25 lives\nvolley: 1 lives\n"
    assert command(output, "clear", "--all", "--in-place")[0] == 0
    assert command(output, "stats")[1] == "The file has no pools.\n"


def test_table_is_imported_as_a_crowd(file, command, tmp_path):
    (table := tmp_path / "traffic.csv").write_text("frame,id,x,y\n1,1,0,0\n9,1,8,0\n4,2,1,1\n")
    words = "import", table, "--pool", "ship", "--crowd", "--in-place"
    assert command(file, *words)[:2] == (0, "traffic: 2 lives\n")
    assert json.loads(command(file, "stats", "--json")[1])[0]["models"] == 1


def test_export_leaves_the_file_alone(file, command, tmp_path):
    original, target = file.read_bytes(), tmp_path / "shot.abc"
    assert command(file, "export", target)[:2] == (0, f"{target}: frames 1 to 250\n")
    assert target.read_bytes().startswith(b"Ogawa") and file.read_bytes() == original
    assert command(file, "export", tmp_path / "shot.png")[0] == 1


def test_report_survives_a_code_page(file, monkeypatch):
    pp.get_pool("\u5f39", add("Shell"))
    bpy.ops.wm.save_mainfile()
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert cli.main([str(file), "stats", "\u5f39"], takes_file=True) == 0
    pipe.seek(0)
    assert pipe.read().startswith(r"\u5f39: 0 live")


def test_park_takes_warm_instances_out_of_the_scene(file, command):
    pool = pp.get_pool("ship", warm=True)
    pool.spawn_many([(4, 0, 0)] * 2)[0].recycle()
    before = len(bpy.context.scene.objects)
    bpy.ops.wm.save_mainfile()
    assert command(file, "park")[0] == 2
    assert command(file, "park", "--in-place")[1].startswith("ship: 1 live, 1 idle")
    bpy.ops.wm.open_mainfile(filepath=str(file))
    assert len(bpy.context.scene.objects) == before - 3


def test_audit_fails_until_it_is_repaired(file, command):
    bpy.data.objects.remove(bpy.data.objects["Tip.001"])
    bpy.ops.wm.save_mainfile()
    status, out, _err = command(file, "audit", "--json")
    assert (status, json.loads(out)[0]["key"]) == (1, "ship")
    assert command(file, "audit", "--repair")[0] == 2
    assert command(file, "audit", "--repair", "--in-place")[0] == 0
    assert command(file, "audit")[:2] == (0, "All is well.\n")


@pytest.mark.parametrize(
    "words",
    [
        ("stats", "nope"),
        ("generate", "Nope", "--in-place"),
        ("prewarm", "ship", -1, "--in-place"),
        ("bake", "-o", "/no/such/folder/x.blend"),
    ],
)
def test_refusal_is_status_1_and_writes_nothing(file, command, words):
    original = file.read_bytes()
    status, out, err = command(file, *words)
    assert (status, out) == (1, "")
    assert "Error: " in err
    assert file.read_bytes() == original


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (("clear", "--in-place"), 2, "or --all"),
        (("clear", "--all", "-o", "result"), 2, "must end in .blend"),
        (("bake", "typo", "--in-place"), 1, 'no emitter or take "typo"'),
        (("prewarm", "new", 1, "--prefab", "missing.glb", "--in-place"), 1, "no file"),
        (("prewarm", "new", 1, "--prefab", __file__, "--in-place"), 1, "unknown type"),
        (("prewarm", "ship", -1, "--in-place"), 1, "from 0 to 100,000"),
    ],
)
def test_mistake_is_named(file, command, words, status, message):
    original = file.read_bytes()
    found, out, err = command(file, *words)
    assert (found, out) == (status, "")
    assert message in err
    assert file.read_bytes() == original


@pytest.mark.slow
def test_as_a_module(file):
    result = run(sys.executable, "-m", "prefab_pool", file, "stats", "--json", cwd=file.parent)
    assert json.loads(result.stdout)[0]["key"] == "ship"
    assert (
        run(
            sys.executable,
            "-m",
            "prefab_pool",
            "missing.blend",
            "stats",
            check=False,
            cwd=file.parent,
        ).returncode
        == 1
    )
    assert "prewarm" in run(sys.executable, "-m", "prefab_pool", "--help", cwd=file.parent).stdout
