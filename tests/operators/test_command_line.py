import json
import sys
from functools import partial

import bpy
import pytest
from helpers import add, run, run_python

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


NEEDS_TRUST = "bpy.data.scenes[0].render.fps * frame / 60"


def drive_gun(expression):
    """Save the file with one shot on frame 40, from a gun that a driver on its parent moves."""
    gun = bpy.data.objects["Gun"]
    gun.parent = add("Cart", None, location=(0, 5, 0))
    settings = gun.prefab_pool_emitter
    settings.mode, settings.count, settings.frame_start = "BURST", 1, 40
    # Muted here, because the 4.x modules cannot exit once they have run a Python driver.
    curve = gun.parent.driver_add("location", 0)
    curve.mute, curve.driver.expression = True, expression
    bpy.ops.wm.save_mainfile()
    run_python(UNMUTE, bpy.data.filepath)


UNMUTE = """
import bpy, os
bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
bpy.data.objects["Cart"].animation_data.drivers[0].mute = False
bpy.ops.wm.save_mainfile()
os._exit(0)
"""


def muzzle(path):
    """Where the shot of `drive_gun` starts."""
    with bpy.data.libraries.load(str(path)) as (source, target):
        target.collections = [name for name in source.collections if name == "Gun"]
    bpy.context.scene.collection.children.link(target.collections[0])
    bpy.context.scene.frame_set(40)
    return next(o for o in target.collections[0].objects if not o.parent).location[:]


@pytest.fixture(
    params=[
        pytest.param("module", marks=pytest.mark.slow),
        pytest.param("executable", marks=pytest.mark.executable),
    ]
)
def process(request, tmp_path, monkeypatch):
    """Runs a command on a file in a process of its own, with buffered output."""
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    if request.param == "module":
        module = sys.executable, "-m", "prefab_pool"
        return partial(run, *module, check=False, cwd=tmp_path, timeout=60)
    blender = request.getfixturevalue("blender")
    return lambda file, *words: blender(file, "-c", "prefab_pool", *words, check=False)


def test_bake_refuses_a_blocked_driver_until_the_file_is_trusted(process, file, tmp_path):
    drive_gun(NEEDS_TRUST)
    output = tmp_path / "out.blend"
    refused = process(file, "bake", "-o", output)
    assert 'blocked a Python driver of "Cart"' in refused.stderr
    assert (refused.returncode, refused.stdout) == (1, "Gun: not baked\nvolley: 1 lives\n")
    bpy.ops.wm.open_mainfile(filepath=str(output))
    assert [take.name for take in pp.all_takes()] == ["volley"]
    process(file, "bake", "--enable-autoexec", "-o", tmp_path / "trusted.blend")
    assert muzzle(tmp_path / "trusted.blend") == pytest.approx((16, 5, 0))


def test_bake_takes_a_harmless_driver_beside_a_blocked_text(process, file, tmp_path):
    text = bpy.data.texts.new("panel.py")
    text.write(f"open({str(tmp_path / 'ran')!r}, 'w')")
    text.use_module = True
    drive_gun("frame ** 2 / 100")
    process(file, "bake", "-o", tmp_path / "out.blend")
    assert muzzle(tmp_path / "out.blend") == pytest.approx((16, 5, 0))
    assert not (tmp_path / "ran").exists()


def test_json_is_all_that_a_pipe_gets(process, file, tmp_path):
    bpy.ops.wm.obj_export(filepath=str(tmp_path / "prop.obj"))
    words = "prewarm", "prop", 2, "--prefab", tmp_path / "prop.obj", "--in-place", "--json"
    result = process(file, *words)
    assert json.loads(result.stdout)[0]["idle"] == 2
    assert "OBJ import" in result.stderr


def test_exit_status_survives_a_python_driver(process, file, tmp_path, monkeypatch):
    drive_gun("frame ** 2 / 100")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    assert [process(file, "stats", key).returncode for key in ("ship", "nope")] == [0, 1]
    assert not any(scratch.iterdir())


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
