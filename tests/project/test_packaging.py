"""The zip, the wheel and a git URL each give a copy that works outside the checkout."""

import os
import shutil
import sys
import tomllib
import zipfile

import pytest
from helpers import ROOT, run

pytestmark = pytest.mark.slow

JOB = ROOT / "tests" / "main_job.py"
EXTENSION = "bl_ext.user_default.prefab_pool"
SOURCES = {
    path.relative_to(ROOT).as_posix()
    for part in ("pool", "operators", "ui")
    for path in (ROOT / part).rglob("*.py")
}


@pytest.fixture
def repository(tmp_path):
    """The working tree as a git repository, in a folder of another name."""
    folder = tmp_path / "some-checkout"
    ignored = shutil.ignore_patterns(".*", "build", "dist", "output", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, folder, ignore=ignored)
    author = "-c", "user.name=Test", "-c", "user.email=test@example.invalid"
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Add all"]):
        run("git", *command, cwd=folder)
    return folder


def test_zip_holds_the_addon_and_nothing_else(archive):
    names = {name for name in zipfile.ZipFile(archive).namelist() if not name.endswith("/")}
    papers = {"blender_manifest.toml", "CHANGELOG.md", "LICENSE", "README.md"}
    assert names == SOURCES | papers | {"__init__.py"}


def test_manifest_and_package_have_one_version():
    manifest, project = (
        tomllib.loads((ROOT / name).read_text())
        for name in ("blender_manifest.toml", "pyproject.toml")
    )
    assert manifest["version"] == project["project"]["version"]


def test_main_job_from_the_zip(archive, prefabs, tmp_path):
    arguments = "--", EXTENSION, prefabs / "robot.glb", archive
    variables = os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path)}
    output = run(sys.executable, JOB, *arguments, cwd=tmp_path, env=variables).stdout
    assert f"objects from {tmp_path}" in output


@pytest.mark.executable
def test_main_job_from_the_zip_in_the_executable(blender, prefabs):
    # A sandboxed Blender may not see the folder of samples.
    model = shutil.copy(prefabs / "robot.glb", blender.profile)
    arguments = "--python-exit-code", 1, "--python", JOB, "--", EXTENSION, model
    assert f"objects from {blender.profile}" in blender("-b", *arguments).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_main_job_from_a_pip_install(repository, source, prefabs, tmp_path):
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", repository)
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--target", site, requirement)
    package = site / "prefab_pool"
    installed = {path.relative_to(package).as_posix() for path in package.rglob("*.py")}
    assert installed == SOURCES | {"__init__.py", "__main__.py"}

    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    output = run(sys.executable, JOB, "--", "prefab_pool", prefabs / "robot.glb", **options).stdout
    assert f"objects from {package}" in output
    assert "prewarm" in run(site / "bin" / "prefab-pool", "--help", **options).stdout
