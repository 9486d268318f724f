"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import inspect
import os
import re
import shutil
import sys

import bpy
import pytest
from helpers import ROOT, add, run

import prefab_pool as pp

PAGES = {
    path.name: (path, path.read_text(encoding="utf-8"))
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}

INSTALL = """
import bpy, runpy, sys
bpy.ops.extensions.package_install_files(filepath=sys.argv[1], repo="user_default")
runpy.run_path("loop.py")
"""
NOT_DOWNLOADED = shutil.ignore_patterns(".*", "__pycache__", "build", "dist", "output")


def examples(name):
    return re.findall(r"```python\n(.*?)```", PAGES[name][1], re.DOTALL)


@pytest.mark.parametrize("name", [n for n in PAGES if examples(n)])
def test_examples_of_a_page_run_in_order(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    props = tmp_path / "props"
    props.mkdir()
    add("Barrel")
    bpy.ops.export_scene.gltf(filepath=str(props / "crate.glb"))
    bpy.ops.wm.save_as_mainfile(filepath=str(props / "kit.blend"))
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    exec(compile("\n".join(examples(name)), name, "exec"), {})
    assert pp.all_pools()
    assert pp.audit() == []


@pytest.fixture
def readme_script(tmp_path):
    """All its examples, with the import that it gives for Blender."""
    (own_import,) = re.findall(r"`(from bl_ext.*)`", PAGES["README.md"][1])
    script = "".join(examples("README.md")).replace("import prefab_pool as pp", own_import)
    (tmp_path / "loop.py").write_text(script)
    return tmp_path / "loop.py"


@pytest.mark.slow
def test_readme_script_with_a_zip_of_the_folder(readme_script, tmp_path):
    folder = shutil.copytree(ROOT, tmp_path / "download", ignore=NOT_DOWNLOADED)
    archive = shutil.make_archive(folder, "zip", tmp_path, folder.name)
    variables = os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path)}
    output = run(sys.executable, "-c", INSTALL, archive, cwd=tmp_path, env=variables).stdout
    assert "created=20, reused=79" in output


@pytest.mark.executable
def test_readme_script_in_the_executable(readme_script, blender):
    output = blender("-b", "--python-exit-code", 1, "--python", readme_script).stdout
    assert "created=20, reused=79" in output


def test_ci_runs_the_test_command_of_the_readme():
    (command,) = re.findall(r"^python3 .* -s tests$", PAGES["README.md"][1], re.MULTILINE)
    assert command in (ROOT / ".ci" / "run").read_text()


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    path, text = PAGES[name]
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        file = path.parent / (target or name)
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_reference_names_all_that_is_public(addon):
    members = [name for cls in (pp.Pool, pp.Instance, pp.Crowd, pp.Take) for name in vars(cls)]
    arguments = [name for f in (pp.Pool.spawn, pp.Take.spawn, pp.get_pool) for name in names_of(f)]
    public = {name for name in (*pp.__all__, *members, *arguments, *dir(addon)) if name[0] != "_"}
    assert public - set(re.findall(r"\w+", PAGES["api.md"][1])) == {"self", "show_queue"}


def names_of(function):
    return inspect.signature(function).parameters
