"""Captured state: nested dicts, lists and tuples of plain values and data-blocks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from operator import itemgetter
from typing import Any

from bpy.types import ID


@dataclass(frozen=True)
class PartRef:
    """A reference to the prefab's or instance's own member at `index`."""

    index: int


@dataclass(frozen=True)
class Current:
    """A reference that the snapshot leaves open: whatever the prefab points at now."""


Reference = ID | PartRef | Current
_PLAIN = frozenset({bool, int, float, str, type(None)})


def references(value: object) -> list[Reference]:
    """Return every data-block and placeholder inside `value`, in order."""
    if isinstance(value, dict):
        value = list(value.values())
    elif not isinstance(value, (list, tuple)):
        return [value] if isinstance(value, Reference) else []
    return [found for item in value if type(item) not in _PLAIN for found in references(item)]


def blocks(value: object) -> list[ID]:
    return [item for item in references(value) if isinstance(item, ID)]


def substitute(value: object, replace: Callable[[Reference], object]) -> Any:
    """A copy of `value` with each data-block and placeholder passed through `replace`."""
    if isinstance(value, (float, int, str)):
        return value
    if isinstance(value, dict):
        return {key: substitute(item, replace) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value)([substitute(item, replace) for item in value])
    return replace(value) if isinstance(value, Reference) else value


def fill(value: object, current: object) -> object:
    """Replace each `Current` in `value` by what stands in its place in `current`."""
    if isinstance(value, Current):
        return current if isinstance(current, (ID, PartRef)) else None
    if isinstance(value, dict):
        known = current if isinstance(current, dict) else {}
        return {key: fill(item, known.get(key)) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = current if isinstance(current, (list, tuple)) else ()
        return type(value)(map(fill, value, items if len(items) == len(value) else repeat(None)))
    return value


def differences(first: object, second: object, name: str = "") -> Iterator[str]:
    """The innermost names under which a stored value and a later one differ."""
    if first == second:
        return
    if isinstance(first, dict) and isinstance(second, dict):
        # An older snapshot says nothing about the settings that a struct has gained since.
        are_structs = all(isinstance(tree.get("rna_type"), str) for tree in (first, second))
        shared_only = are_structs and name != "[inputs]"
        for key in first.keys() & second if shared_only else first.keys() | second:
            yield from differences(first.get(key), second.get(key), key)
    elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        for pair in zip(first, second, strict=True):
            yield from differences(*pair, name)
    else:
        yield name


def has_member(value: object) -> bool:
    return any(isinstance(item, PartRef) for item in references(value))


def template(value: Any) -> Callable[[Sequence[ID]], object]:
    """A function that gives `value` with an instance's members in it, and shares all the rest."""
    if isinstance(value, PartRef):
        return itemgetter(value.index)
    if not has_member(value):
        return lambda _members: value
    if isinstance(value, dict):
        inner = {key: template(item) for key, item in value.items() if has_member(item)}
        return lambda members: value | {key: make(members) for key, make in inner.items()}
    makers = list(map(template, value))
    return lambda members: type(value)([make(members) for make in makers])
