"""The real interface under Xvfb, worked with simulated events."""

import ast
import json
import shutil

import pytest
from helpers import ROOT

SESSIONS = ROOT / "tests" / "ui" / "sessions.py"
NAMES = [
    node.name
    for node in ast.parse(SESSIONS.read_text(encoding="utf-8")).body
    if isinstance(node, ast.FunctionDef)
    and [argument.arg for argument in node.args.args] == ["user"]
    and node.name != "with_a_pool"
]

pytestmark = pytest.mark.executable


def play(blender, script, name, folder):
    if not shutil.which("xvfb-run"):
        pytest.skip("install Xvfb to run this")
    blender.play(script, name, folder)


@pytest.mark.parametrize("name", NAMES)
def test_session(blender, tmp_path, name):
    play(blender, SESSIONS, name, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["turret_shot", "herd_shot", "street_shot"])
def test_shot_of_the_walk_through(blender, tmp_path, name):
    script = "street_session.py" if name == "street_shot" else "shot_sessions.py"
    play(blender, SESSIONS.with_name(script), name, tmp_path)


def test_table_is_described_and_imported(blender, tmp_path):
    play(blender, SESSIONS.with_name("table_session.py"), "import_a_table", tmp_path)


@pytest.mark.parametrize(
    "name",
    ["a_loop_is_one_undo_step", "a_loop_leaves_the_user_in_charge", "the_shooter_survives_undo"],
)
def test_loop(blender, tmp_path, name):
    play(blender, SESSIONS.with_name("loop_sessions.py"), name, tmp_path)


def test_command_line_of_the_executable(blender, tmp_path):
    first, second = tmp_path / "first.blend", tmp_path / "second.blend"
    blender("-b", "--python-expr", f"import bpy; bpy.ops.wm.save_mainfile(filepath={str(first)!r})")
    blender(first, "-c", "prefab_pool", "prewarm", "box", 3, "--prefab", "Cube", "-o", second)
    report = blender(second, "-c", "prefab_pool", "stats", "--json")
    assert [(row["key"], row["idle"]) for row in json.loads(report.stdout)] == [("box", 3)]
    assert blender(first, "-c", "prefab_pool", "stats", "box", check=False).returncode == 1
    blender(second, "-c", "prefab_pool", "export", tmp_path / "shot.glb")
    assert (tmp_path / "shot.glb").read_bytes().startswith(b"glTF")
    assert "prewarm" in blender("-c", "prefab_pool", "--help").stdout


@pytest.mark.slow
def test_director_changes_members(blender, tmp_path):
    play(blender, SESSIONS.with_name("member_session.py"), "direct_members", tmp_path)


def test_clips_of_an_fbx_file_in_the_executable(blender):
    """Its release may lie between those of the modules, and name things in its own way."""
    script = f"""
import bpy
from bl_ext.user_default import prefab_pool as pp
bpy.context.scene.collection.children.link(pp.sample_prefab().users_collection[0])
bpy.ops.export_scene.fbx(filepath={str(blender.profile / "walker.fbx")!r})
bpy.ops.wm.read_homefile(use_empty=True)
print(pp.get_pool("walker", {str(blender.profile / "walker.fbx")!r}).clips)
"""
    assert "['Idle', 'Run', 'Walk']" in blender("-b", "--python-expr", script).stdout


@pytest.mark.slow
def test_crowd_stands_on_the_selected_faces(blender, tmp_path):
    play(blender, SESSIONS.with_name("crowd_sessions.py"), "grandstand", tmp_path)
