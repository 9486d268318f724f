"""Keyed and driven properties, whose values each change of frame writes over."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import bpy
from bpy.types import ID, FCurve
from bpy.utils import unescape_identifier

from . import compat, datablocks

# A data path, and an index in the property there.
Channel = tuple[str, int]
Values = dict[tuple[ID, Channel], object]


def curves(block: ID) -> Iterator[FCurve]:
    """Yield the curves that a data-block plays, from its action and its NLA tracks."""
    if data := compat.animation_data(block):
        strips = (strip for track in data.nla_tracks if not track.mute for strip in track.strips)
        players: list[Any] = [data, *strips]
        for action, handle in {(p.action, compat.slot_handle(p)) for p in players if p.action}:
            yield from compat.fcurves(action, handle)


def read(block: Any, channels: Iterable[Channel]) -> dict[Channel, object]:
    """Return the values of those channels that a data-block has."""
    found: dict[Channel, object] = {}
    for path, index in channels:
        with suppress(ValueError, IndexError):
            held = block.path_resolve(path)
            found[path, index] = held[index] if _is_array(held) else held
    return found


def write(block: ID, wanted: Mapping[Channel, object]) -> None:
    """Write those of the values that the data-block has, and that differ."""
    for (path, index), value in read(block, wanted).items():
        if value != wanted[path, index]:
            _set(block, path, index, wanted[path, index])


def values(blocks: Iterable[ID]) -> Values:
    """Return what is keyed on those data-blocks, their shape keys and their nodes."""
    found: Values = {}
    for block in blocks:
        for owner in (block, *(inner for _name, inner in datablocks.inner_blocks(block))):
            channels = {(curve.data_path, curve.array_index) for curve in curves(owner)}
            found |= {(owner, channel): value for channel, value in read(owner, channels).items()}
    return found


def put_back(saved: Values) -> None:
    """Write those of the values that have changed."""
    for (block, channel), value in saved.items():
        write(block, {channel: value})


def split(path: str) -> tuple[str, str]:
    """Return the path to the owner of a property, and the property's name."""
    if path.endswith('"]'):
        owner, _bracket, key = path[:-2].rpartition('["')
        return owner, unescape_identifier(key)
    owner, _dot, name = path.rpartition(".")
    return owner, name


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


def _is_array(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, (str, set))


def _set(block: Any, path: str, index: int, value: object) -> None:
    owner_path, name = split(path)
    owner = block.path_resolve(owner_path) if owner_path else block
    if _is_array(held := block.path_resolve(path)):
        held[index] = value
    elif path.endswith('"]'):
        owner[name] = value
    else:
        setattr(owner, name, value)
