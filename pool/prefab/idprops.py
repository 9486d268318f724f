"""Capturing and restoring custom properties."""

from array import array
from contextlib import suppress
from typing import Any

from bpy.utils import escape_identifier

from ..blender.datablocks import PREFIX

Captured = dict[str, tuple[str, Any]]
Settings = dict[str, dict[str, object]]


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
        # Writing in place may keep the property's type, and an overridable array's length.
        if key in current and (current[key][0] != kind or isinstance(value, tuple)):
            del owner[key]
        owner[key] = _plain(kind, value)


def capture_settings(owner: Any) -> Settings:
    """The limits, tooltip and overridable flag of each of the user's custom properties."""
    return {key: _settings(owner, key) for key in capture(owner)}


def settings_match(owner: Any, wanted: Settings) -> bool:
    return all(key in owner and _settings(owner, key) == wanted[key] for key in wanted)


def restore_settings(owner: Any, wanted: Settings) -> None:
    for key, settings in wanted.items():
        if key not in owner or _settings(owner, key) == settings:
            continue
        fields = dict(settings)
        owner.property_overridable_library_set(_path(key), fields.pop("overridable"))
        # The settings may be those of another type. The comparison afterwards notices.
        with suppress(TypeError, ValueError):
            # An update alone cannot take a tooltip away.
            owner.id_properties_ui(key).clear()
            owner.id_properties_ui(key).update(**fields)


def _settings(owner: Any, key: str) -> dict[str, object]:
    settings = {"overridable": owner.is_property_overridable_library(_path(key))}
    # Groups and lists have no other settings.
    with suppress(TypeError):
        settings |= owner.id_properties_ui(key).as_dict()
    return settings


def _path(key: str) -> str:
    return f'["{escape_identifier(key)}"]'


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
