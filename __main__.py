"""The command line of a pip install."""

import atexit
import os
import sys
from contextlib import suppress

import bpy

from . import register
from .operators import cli


def main() -> int:
    status = 1
    # At exit, so that Python has printed the traceback if there is one.
    atexit.register(lambda: _leave(status))
    register()
    status = cli.main(sys.argv[1:], takes_file=True)
    return status


def _leave(status: int) -> None:
    """End the process without Blender's own exit, which can print after the report.

    In the 4.x modules it also crashes or hangs once a Python driver has run.
    """
    with suppress(OSError):
        os.rmdir(bpy.app.tempdir)
    with suppress(BrokenPipeError):
        sys.stdout.flush()
    os._exit(status)


if __name__ == "__main__":
    sys.exit(main())
