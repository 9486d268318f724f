"""Build the extension zip with Blender's own builder, and check it with Blender's validator."""

import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def build(folder: Path) -> Path:
    module = Path(find_spec("bpy").origin).parent
    tool = next(module.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text())
    folder.mkdir(parents=True, exist_ok=True)
    archive = folder / "{id}-{version}.zip".format(**manifest)
    for command in (
        ["build", "--source-dir", ROOT, "--output-filepath", archive],
        ["validate", archive],
    ):
        subprocess.run([sys.executable, tool, *command], check=True)
    return archive


if __name__ == "__main__":
    print(build(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "dist"))
