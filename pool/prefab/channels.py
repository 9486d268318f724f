"""Reading and writing single animated values by their data paths."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from bpy.types import ID

# A data path, and an index in the property there.
Channel = tuple[str, int]


def _resolved(block: Any, path: str) -> Any:
    return block.path_resolve(path) if path else block


def read(block: ID, channels: Iterable[Channel]) -> dict[Channel, float]:
    """Return the values of those channels that a data-block has, and that are numbers."""
    found = {}
    for path, index in channels:
        with suppress(ValueError, IndexError, TypeError):
            found[path, index] = np.ravel(_resolved(block, path))[index].item() + 0
    return found


def write(block: ID, values: Mapping[Channel, float]) -> None:
    for (path, index), value in values.items():
        with suppress(ValueError):
            held = _resolved(block, path)
            if hasattr(held, "__len__"):
                held[index] = value
            elif path.endswith('"]'):
                owner, _, name = path[:-2].rpartition('["')
                _resolved(block, owner)[name] = value
            else:
                owner, _, name = path.rpartition(".")
                setattr(_resolved(block, owner), name, value)
