"""Keyed and driven properties, whose values each change of frame writes over."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import bpy
from bpy.types import ID, FCurve
from bpy.utils import unescape_identifier

from . import compat, datablocks

# By data-block and data path.
Values = dict[tuple[ID, str], object]


def curves(block: ID) -> Iterator[FCurve]:
    """Yield the curves that a data-block plays, from its action and its NLA tracks."""
    if data := compat.animation_data(block):
        strips = (strip for track in data.nla_tracks if not track.mute for strip in track.strips)
        players: list[Any] = [data, *strips]
        for action, handle in {(p.action, compat.slot_handle(p)) for p in players if p.action}:
            yield from compat.fcurves(action, handle)


def values(blocks: Iterable[ID]) -> Values:
    """Return what is keyed on those data-blocks, their shape keys and their nodes."""
    found: Values = {}
    for block in blocks:
        for owner in (block, *(inner for _name, inner in datablocks.inner_blocks(block))):
            for path in {curve.data_path for curve in curves(owner)}:
                with suppress(ValueError):
                    found[owner, path] = _read(owner, path)
    return found


def put_back(saved: Values) -> None:
    """Write those of the values that have changed."""
    for (block, path), value in saved.items():
        if _read(block, path) != value:
            _write(block, path, value)


def with_blocked_driver() -> ID | None:
    """Return a data-block with a Python driver that stands still, as the file is not trusted.

    Blender blocks a driver when it first comes to run it, so call this after evaluating.
    """
    # The flag alone would also count a text that was not run, such as the panel of a rig.
    for block in datablocks.everything() if bpy.app.autoexec_fail else ():
        if any(map(_has_stopped_driver, filter(None, (block, getattr(block, "node_tree", None))))):
            return block
    return None


def _has_stopped_driver(block: ID) -> bool:
    data = compat.animation_data(block)
    drivers = [curve.driver for curve in data.drivers if not curve.mute] if data else []
    return any(
        driver.type == "SCRIPTED" and not (driver.is_simple_expression or driver.is_valid)
        for driver in filter(None, drivers)
    )


def _read(block: Any, path: str) -> object:
    value = block.path_resolve(path)
    return value[:] if hasattr(value, "__len__") else value


def _write(block: Any, path: str, value: object) -> None:
    if path.endswith('"]'):
        parent, _bracket, key = path[:-2].rpartition('["')
        (block.path_resolve(parent) if parent else block)[unescape_identifier(key)] = value
    else:
        parent, _dot, name = path.rpartition(".")
        setattr(block.path_resolve(parent) if parent else block, name, value)
