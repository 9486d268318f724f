"""Running the real Blender, with the built zip installed in a profile of its own."""

import os
import struct
from dataclasses import dataclass
from pathlib import Path

from helpers import ROOT, run
from PIL import Image

SCREEN = "1280x1000x24"

_PREFERENCES = """
import bpy
bpy.context.preferences.view.show_splash = False
bpy.context.preferences.view.smooth_view = 0
# Without a graphics card, its eight passes take most of a session's time.
bpy.context.preferences.system.viewport_aa = "OFF"
bpy.ops.wm.save_userpref()
"""


@dataclass
class Blender:
    path: str
    profile: Path

    def __call__(self, *arguments, prefix=(), **options):
        variables = {"BLENDER_USER_RESOURCES": str(self.profile), "TMPDIR": str(self.profile)}
        return run(*prefix, self.path, *arguments, env=os.environ | variables, cwd=ROOT, **options)

    def install(self, archive):
        self("-c", "extension", "install-file", "--repo", "user_default", "--enable", archive)
        self("-b", "--python-expr", _PREFERENCES)

    def play(self, script, name, folder, *files):
        """Run the generator `name` of a script on a virtual screen. Pictures go to `folder`."""
        screen = ("xvfb-run", "-a", "-s", f"-screen 0 {SCREEN} -fbdir {folder}")
        driver = ROOT / "tests" / "ui" / "driver.py"
        result = self(
            *files,
            *("--enable-event-simulate", "--python", driver, "--", script, name, folder),
            prefix=screen,
            check=False,
        )
        for dump in folder.glob("*.xwd"):
            _read_dump(dump).save(dump.with_suffix(".png"))
            dump.unlink()
        output = result.stdout + result.stderr
        # Blender prints what a draw function, a timer or a handler raises, and carries on.
        assert "Traceback" not in output, output
        assert (result.returncode, "The script has ended" in output) == (0, True), output


def _read_dump(path):
    data = path.read_bytes()
    header = struct.unpack(">25I", data[:100])
    size, stride = header[4:6], header[12]
    return Image.frombytes("RGB", size, data[-stride * size[1] :], "raw", "BGRX", stride)
