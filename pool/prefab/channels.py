"""Reading and writing single animated values by their data paths."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from bpy.types import ID

# A data path, and an index in the property there.
Channel = tuple[str, int]


def read(block: ID, channels: Iterable[Channel]) -> dict[Channel, float]:
    """Return the values of those channels that a data-block has, and that are numbers."""
    found = {}
    for path, index in channels:
        with suppress(ValueError, IndexError, TypeError):
            value: Any = block.path_resolve(path)
            found[path, index] = np.ravel(value)[index].item() + 0
    return found


def write(block: ID, values: Mapping[Channel, float]) -> None:
    for (path, index), value in values.items():
        with suppress(ValueError):
            held: Any = block.path_resolve(path)
            if hasattr(held, "__len__"):
                held[index] = value
            elif path.endswith('"]'):
                owner, _, name = path[:-2].rpartition('["')
                (block.path_resolve(owner) if owner else block)[name] = value  # type: ignore[index]
            else:
                owner, _, name = path.rpartition(".")
                setattr(block.path_resolve(owner) if owner else block, name, value)
