"""`blenderproc run` on the bpy module of this virtual environment, for Linux.

    python tools/blenderproc_on_bpy.py SCRIPT [ARGUMENT ...]

BlenderProc 2.8.0 only starts an installed Blender, and otherwise downloads one. So it is given a
folder that is laid out like one, with this environment as its Python and this file as Blender.
"""

import json
import runpy
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace


class Overlay:
    """An object with some attributes replaced."""

    def __init__(self, base: object, **replaced: object) -> None:
        vars(self).update(replaced, _base=base)

    def __getattr__(self, name: str) -> object:
        return getattr(self._base, name)


def act_as_blender() -> None:
    script = sys.argv[sys.argv.index("--python") + 1]
    import bpy  # isort: skip
    from blenderproc.python.utility import Initializer

    # `init()` switches Blender to English. The module has no other language, and refuses that.
    english = SimpleNamespace(view=SimpleNamespace(language="en_US"))
    Initializer.bpy = Overlay(bpy, context=Overlay(bpy.context, preferences=english))
    runpy.run_path(script, run_name="__main__")


def lay_out(folder: Path) -> None:
    python = folder / "4.2" / "python"
    python.parent.mkdir()
    python.symlink_to(sys.prefix)
    (folder / "blender").write_text(f"#!{python}/bin/python3.11\n{Path(__file__).read_text()}")
    (folder / "blender").chmod(0o755)
    # With its list of what is installed, BlenderProc has no need to run pip.
    installed = {found.name.lower(): found.version for found in metadata.distributions()}
    packages = folder / "custom-python-packages"
    packages.mkdir()
    (packages / "installed_packages_cache_v2.json").write_text(json.dumps(installed))


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        lay_out(Path(folder))
        options = "--custom-blender-path", folder, "--temp-dir", folder
        command = Path(sys.prefix, "bin", "blenderproc")
        return subprocess.call([command, "run", *options, *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(act_as_blender() if Path(__file__).name == "blender" else main())
