"""The command line in a process of its own, from the bpy module and from the executable."""

import json
import subprocess
import sys

import bpy
import pytest
from helpers import run, run_python

import prefab_pool as pp

NEEDS_TRUST = "bpy.data.scenes[0].render.fps * frame / 60"
ARITHMETIC = "frame ** 2 / 100"

# One shot on frame 40, from a gun that a driver on its parent moves.
SHOT = """
import bpy, os
pp.get_pool("ship", bpy.data.objects["Cube"], prewarm=1)
pp.Take("volley").spawn("ship", 1, 5)
gun, cart = bpy.data.objects.new("Gun", None), bpy.data.objects.new("Cart", None)
for obj in (gun, cart):
    bpy.context.scene.collection.objects.link(obj)
gun.parent, cart.location = cart, (0, 5, 0)
settings = gun.prefab_pool_emitter
settings.pool, settings.mode, settings.count, settings.frame_start = "ship", "BURST", 1, 40
cart.driver_add("location", 0).driver.expression = {expression!r}
if {script!r}:
    text = bpy.data.texts.new("panel.py")
    text.write({script!r})
    text.use_module = True
bpy.ops.wm.save_as_mainfile(filepath={path!r})
# The 4.x modules cannot exit once they have run a Python driver.
os._exit(0)
"""


class Module:
    def script(self, code):
        run_python(f"import prefab_pool as pp; pp.register()\n{code}")

    def __call__(self, file, *words):
        command = sys.executable, "-m", "prefab_pool", file, *words
        return run(*command, check=False, cwd=file.parent, timeout=60)


class Executable:
    def __init__(self, blender):
        self.blender = blender

    def script(self, code):
        code = f"from bl_ext.user_default import prefab_pool as pp\n{code}"
        self.blender("-b", "--python-exit-code", 1, "--python-expr", code)

    def __call__(self, file, *words):
        return self.blender(file, "-c", "prefab_pool", *words, check=False)


@pytest.fixture(
    params=[
        pytest.param("module", marks=pytest.mark.slow),
        pytest.param("executable", marks=pytest.mark.executable),
    ]
)
def process(request, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    return Module() if request.param == "module" else Executable(request.getfixturevalue("blender"))


@pytest.fixture
def shot(process, tmp_path):
    """The Blender that reads the file also saves it, as it may be older than the tests' own."""

    def save(expression=ARITHMETIC, script=""):
        path = tmp_path / "shot.blend"
        process.script(SHOT.format(expression=expression, script=script, path=str(path)))
        return path

    return save


def muzzle(path):
    """Where the shot starts."""
    with bpy.data.libraries.load(str(path)) as (source, target):
        target.collections = [name for name in source.collections if name == "Gun"]
    bpy.context.scene.collection.children.link(target.collections[0])
    bpy.context.scene.frame_set(40)
    return next(o for o in target.collections[0].objects if not o.parent).location[:]


def test_bake_refuses_a_blocked_driver_until_the_file_is_trusted(process, shot, tmp_path):
    file, output = shot(NEEDS_TRUST), tmp_path / "out.blend"
    refused = process(file, "bake", "-o", output)
    assert 'blocked a Python driver of "Cart"' in refused.stderr
    assert (refused.returncode, refused.stdout) == (1, "Gun: not baked\nvolley: 1 lives\n")
    bpy.ops.wm.open_mainfile(filepath=str(output))
    assert [take.name for take in pp.all_takes()] == ["volley"]
    process(file, "bake", "--enable-autoexec", "-o", tmp_path / "trusted.blend")
    assert muzzle(tmp_path / "trusted.blend") == pytest.approx((16, 5, 0))


def test_bake_takes_a_harmless_driver_beside_a_blocked_text(process, shot, tmp_path):
    file = shot(script=f"open({str(tmp_path / 'ran')!r}, 'w')")
    process(file, "bake", "-o", tmp_path / "out.blend")
    assert muzzle(tmp_path / "out.blend") == pytest.approx((16, 5, 0))
    assert not (tmp_path / "ran").exists()


def test_json_is_all_that_a_pipe_gets(process, shot, ship, tmp_path):
    bpy.ops.wm.obj_export(filepath=str(tmp_path / "prop.obj"))
    words = "prewarm", "prop", 2, "--prefab", tmp_path / "prop.obj", "--in-place", "--json"
    result = process(shot(), *words)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)[0]["idle"] == 2
    assert "OBJ import" in result.stderr


def test_exit_status_survives_a_python_driver(process, shot, tmp_path, monkeypatch):
    file = shot()
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    assert [process(file, "stats", key).returncode for key in ("ship", "nope")] == [0, 1]
    assert not any(scratch.iterdir())


def test_reader_that_closes_the_pipe_causes_no_traceback(shot):
    command = sys.executable, "-u", "-m", "prefab_pool", shot(), "stats", "--json"
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as started:
        started.stdout.close()
        assert b"Traceback" not in started.stderr.read()
    assert started.returncode == 0


@pytest.mark.parametrize("ending", ["pp.unregister()", ""])
def test_script_that_registers_the_add_on_exits_cleanly(ending):
    assert (
        run(sys.executable, "-c", f"import prefab_pool as pp; pp.register(); {ending}").returncode
        == 0
    )
