"""Checks of plain arguments. Each returns the value in the form that the pool uses."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from .errors import PoolError

MAX_PER_CALL = 100_000
MAX_FRAME = 1_048_574
# Blender keeps transforms as 32-bit floats.
MAX_FLOAT = 3.4e38


def key(value: object, what: str = "pool key") -> str:
    if not isinstance(value, str) or not value.strip():
        raise PoolError(f'The {what} {value!r} is empty or not text. Use a name such as "bullet".')
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in value):
        raise PoolError(f"The {what} {value!r} has a character that Blender cannot store. Drop it.")
    return str(value)


def integer(value: object, name: str, low: int = 0, high: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise PoolError(f"{name} is {value!r}. Give a whole number from {low:,} to {high:,}.")
    return int(value)


def count(value: object, name: str) -> int:
    if isinstance(value, Integral) and int(value) > MAX_PER_CALL:
        raise PoolError(
            f"{name} is {int(value):,}, above the limit of {MAX_PER_CALL:,} instances a call. "
            "Ask for fewer, or use Geometry Nodes instancing."
        )
    return integer(value, name, high=MAX_PER_CALL)


def amount(value: object, name: str, unit: str = "seconds") -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= value < MAX_FLOAT:  # type: ignore[operator]
        raise PoolError(f"{name} is {value!r}. Give a finite number of {unit}, zero or more.")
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
        raise PoolError(f"{name} is {value!r}. Give {size} numbers.")
    if not all(abs(number) < MAX_FLOAT for number in numbers):
        raise PoolError(f"{name} is {numbers!r}. Give finite numbers.")
    return numbers


def choice(value: object, name: str, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise PoolError(f"{name} is {value!r}. Use one of {', '.join(options)}.")
    return value


def flag(value: object, name: str) -> bool:
    if not isinstance(value, (bool, Integral)) or value not in (0, 1):
        raise PoolError(f"{name} is {value!r}. Give True or False.")
    return bool(value)


def function(value: object, name: str) -> None:
    if not callable(value):
        raise PoolError(f"{name} is {value!r}, which cannot be called. Give a function.")
