"""The `data` of a life: JSON's lists and dicts, which store each change that is made to them."""

import json
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

import numpy as np

from .. import validate

Json = None | bool | int | float | str | list["Json"] | dict[str, "Json"]
Class = TypeVar("Class", bound=type)

_SCALARS = {type(None), bool, int, float, str}


def encode(data: object) -> str | None:
    """Return `data` as JSON, or None for None."""
    try:
        return None if data is None else json.dumps(data, allow_nan=False, default=_plain)
    except (TypeError, ValueError, RecursionError):
        fix = "Give text, finite numbers and None, in lists, arrays and dicts."
        raise validate.refusal("data", data, fix) from None


def _plain(value: object) -> object:
    """Return NumPy's and mathutils' values as Python's."""
    if (array := np.asarray(value)).dtype == object:
        raise TypeError
    return array.tolist()


def decode(text: str | None, store: Callable[[object], None]) -> Json:
    """Return the data. After each change to a list or dict in it, `store` gets the whole."""
    whole: Json = _watched(json.loads(text or "null"), lambda: store(whole))
    return whole


def _storing(*names: str) -> Callable[[Class], Class]:
    """Make those methods of a list or dict store their change, or take it back if it is refused."""

    def wrap(method: Callable[..., object]) -> Callable[..., object]:
        @wraps(method)
        def storing(self: "_List | _Dict", *args: object, **kwargs: object) -> object:
            before = self.copy()
            result = method(self, *args, **kwargs)
            try:
                self.store()
            except BaseException:
                self.fill(before)
                raise
            self.fill(self.copy())
            # What `setdefault` has put in is watched by now.
            return self[args[0]] if method.__name__ == "setdefault" else result  # type: ignore[index, call-overload]

        return storing

    def decorate(cls: Class) -> Class:
        for name in ("__setitem__", "__delitem__", "clear", "pop", *names):
            setattr(cls, name, wrap(getattr(cls, name)))
        return cls

    return decorate


def _key(key: object) -> object:
    """Return the text that JSON makes of a key that is a number or None."""
    return json.dumps(key) if key is None or isinstance(key, (int, float)) else key


def _with_text_keys(cls: Class) -> Class:
    """Let a number find its item in a dict, though the file keeps each key as text."""

    def wrap(method: Callable[..., object]) -> Callable[..., object]:
        return wraps(method)(lambda self, key, *rest: method(self, _key(key), *rest))

    for name in ("__getitem__", "__delitem__", "__contains__", "get", "pop", "setdefault"):
        setattr(cls, name, wrap(getattr(cls, name)))
    return cls


@_storing("__iadd__", "__imul__", "append", "extend", "insert", "remove", "reverse", "sort")
class _List(list[Json]):
    store: Callable[[], None]

    def fill(self, items: list[Json] | dict[str, Json]) -> None:
        list.__setitem__(self, slice(None), [_watched(item, self.store) for item in items])

    def __reduce__(self) -> tuple[type, tuple[object]]:
        """A copy is a plain list."""
        return list, (self.copy(),)


@_with_text_keys
@_storing("__ior__", "popitem", "setdefault", "update")
class _Dict(dict[str, Json]):
    store: Callable[[], None]

    def fill(self, items: list[Json] | dict[str, Json]) -> None:
        assert isinstance(items, dict)
        dict.clear(self)
        dict.update(self, {_key(k): _watched(item, self.store) for k, item in items.items()})  # type: ignore[misc]

    def __reduce__(self) -> tuple[type, tuple[object]]:
        """A copy is a plain dict."""
        return dict, (self.copy(),)


def _watched(value: Json, store: Callable[[], None]) -> Json:
    """Return `value` as the file would give it back, so that an undo changes no type."""
    if type(value) in _SCALARS or getattr(value, "store", None) is store:
        return value
    if not isinstance(value, (list, dict)):
        return _watched(json.loads(json.dumps(value, default=_plain)), store)
    watched = _List() if isinstance(value, list) else _Dict()
    watched.store = store
    watched.fill(value)
    return watched
