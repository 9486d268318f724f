"""Redirecting what Blender prints, which does not pass through `sys.stdout`."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TextIO

STDOUT, STDERR = 1, 2


@contextmanager
def redirected(target: TextIO, *descriptors: int) -> Iterator[None]:
    """Send Python's standard output, and all that is written to `descriptors`, to `target`."""
    _flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in descriptors}
    try:
        for descriptor in descriptors:
            os.dup2(target.fileno(), descriptor)
        with redirect_stdout(target):
            yield
    finally:
        _flush()
        for descriptor, copy in saved.items():
            os.dup2(copy, descriptor)
            os.close(copy)


def _flush() -> None:
    sys.stdout.flush()
    # Into a pipe, C holds Blender's lines back in a buffer of its own.
    ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
