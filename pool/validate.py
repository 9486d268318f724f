"""Checks of plain arguments. Each returns the value in the form that the pool uses."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from .errors import Message, PoolError

MAX_PER_CALL = 100_000
MAX_FRAME = 1_048_574
# Blender keeps transforms as 32-bit floats.
MAX_FLOAT = 3.4e38


def key(value: object, what: str = "pool key") -> str:
    if not isinstance(value, str) or not value.strip():
        raise PoolError(
            'The {} {} is empty or not text. Use a name such as "bullet".',
            Message(what),
            repr(value),
        )
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in value):
        raise PoolError(
            "The {} {} has a character that Blender cannot store. Drop it.",
            Message(what),
            repr(value),
        )
    return str(value)


def integer(value: object, name: str, low: int = 0, high: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise PoolError(
            "{} is {}. Give a whole number from {} to {}.",
            name,
            repr(value),
            f"{low:,}",
            f"{high:,}",
        )
    return int(value)


def count(value: object, name: str) -> int:
    if isinstance(value, Integral) and int(value) > MAX_PER_CALL:
        raise PoolError(
            "{} is {}, above the limit of {} instances a call. "
            "Ask for fewer, or use Geometry Nodes instancing.",
            name,
            f"{int(value):,}",
            f"{MAX_PER_CALL:,}",
        )
    return integer(value, name, high=MAX_PER_CALL)


def amount(value: object, name: str, unit: str = "seconds") -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= value < MAX_FLOAT:  # type: ignore[operator]
        raise PoolError(
            "{} is {}. Give a finite number of {}, zero or more.", name, repr(value), unit
        )
    return float(value)


def length(value: Any) -> int | None:
    """None for what is no sequence. An array of no dimensions has `__len__`, but it raises."""
    try:
        return len(value)
    except TypeError:
        return None


def floats(value: Any, name: str, size: int) -> tuple[float, ...]:
    try:
        # fsum takes any real number but, unlike float(), no text.
        numbers = tuple([math.fsum((item,)) for item in value])
    except (TypeError, ValueError, OverflowError):
        numbers = ()
    if len(numbers) != size or isinstance(value, (set, dict, bytes)):
        raise PoolError("{} is {}. Give {} numbers.", name, repr(value), size)
    if not all(abs(number) < MAX_FLOAT for number in numbers):
        raise PoolError("{} is {}. Give finite numbers.", name, repr(numbers))
    return numbers


def choice(value: object, name: str, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise PoolError("{} is {}. Use one of {}.", name, repr(value), ", ".join(options))
    return value


def flag(value: object, name: str) -> bool:
    if not isinstance(value, (bool, Integral)) or value not in (0, 1):
        raise PoolError("{} is {}. Give True or False.", name, repr(value))
    return bool(value)


def function(value: object, name: str) -> None:
    if not callable(value):
        raise PoolError("{} is {}, which cannot be called. Give a function.", name, repr(value))
