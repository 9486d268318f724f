"""Capturing and restoring custom properties."""

from array import array
from typing import Any

from ..blender.datablocks import PREFIX

Captured = dict[str, tuple[str, Any]]


def keys(owner: Any) -> list[str]:
    return [*owner.keys()]


def capture(owner: Any) -> Captured:
    """The user's custom properties on `owner`, as (type, value) pairs: 1, 1.0 and True differ."""
    captured = {}
    for key, value in owner.items():
        if not key.startswith(PREFIX):
            pair = _pair(value)
            # Merely reading `obj.cycles` leaves an empty group behind.
            if pair != ("group", {}):
                captured[key] = pair
    return captured


def restore(owner: Any, wanted: Captured) -> None:
    current = capture(owner)
    for key in current.keys() - wanted.keys():
        del owner[key]
    for key, (kind, value) in wanted.items():
        if current.get(key) == (kind, value):
            continue
        if kind == "group" and key in current and current[key][0] == "group":
            restore(owner[key], value)
            continue
        # Writing in place keeps the property's limits and tooltip, but may also keep its type.
        if key in current and current[key][0] != kind:
            del owner[key]
        owner[key] = _plain(kind, value)


def _pair(value: Any) -> tuple[str, object]:
    if isinstance(value, (bool, int, float, str, bytes)):
        return type(value).__name__, value
    if isinstance(value, list):
        return "list", tuple(map(_pair, value))
    if hasattr(value, "typecode"):
        return value.typecode, tuple(value.to_list())
    if hasattr(value, "to_dict"):
        return "group", capture(value)
    return "id", value


def _plain(kind: str, value: Any) -> object:
    if kind == "group":
        return {key: _plain(*pair) for key, pair in value.items()}
    if kind == "list":
        return [_plain(*pair) for pair in value]
    if kind == "b":
        return [bool(item) for item in value]
    return array(kind, value) if kind in ("f", "d", "i") else value
