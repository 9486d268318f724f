import contextlib
import importlib.util
import os
import sys
from pathlib import Path

import bpy
import pytest

import prefab_pool as pp

sys.path.insert(0, str(Path(__file__).parent))

import model_files
from executable import Blender
from helpers import ROOT, Route, make_ship, run

# Importing bpy sets this, and another Blender that a test starts must use its own.
os.unsetenv("OCIO")
# These have a session of their own: `nox -s blenderproc`.
collect_ignore = [] if importlib.util.find_spec("blenderproc") else ["dataset/test_blenderproc.py"]


@pytest.fixture(autouse=True)
def empty_file():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


@pytest.fixture
def ship():
    return make_ship()


@pytest.fixture(scope="session")
def prefabs(tmp_path_factory):
    """A folder with the files of `model_files`."""
    return model_files.write_all(tmp_path_factory.mktemp("models"))


@pytest.fixture(params=["plain", "batch", "warm"])
def route(request):
    """Each of the three ways by which an instance goes idle and comes back."""
    name = request.param
    return Route(name, name == "warm", pp.batch if name == "batch" else contextlib.nullcontext)


@pytest.fixture
def addon():
    pp.register()
    yield bpy.ops.prefab_pool
    pp.unregister()


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """The extension zip."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, ROOT / "tools" / "build_extension.py", folder)
    return next(folder.glob("*.zip"))


@pytest.fixture(scope="session")
def blender(request, tmp_path_factory):
    path = os.environ.get("BLENDER")
    if not path:
        pytest.skip("set BLENDER to a Blender executable to run this")
    found = Blender(path, tmp_path_factory.mktemp("profile"))
    found.install(request.getfixturevalue("archive"))
    return found
