"""Checks of plain arguments. Each returns the value in the form that the pool uses."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from .errors import Message, PoolError

MAX_PER_CALL = 100_000
MAX_FRAME = 1_048_574
# Blender keeps transforms as 32-bit floats.
MAX_FLOAT = 3.4e38


def refusal(name: str, value: object, fix: str, *values: object) -> PoolError:
    return PoolError("{} is {}. {}", Message(name), repr(value), Message(fix, *values))


def key(value: object, what: str = "The pool key") -> str:
    if not isinstance(value, str) or not value.strip():
        raise refusal(what, value, 'That is empty or not text. Use a name such as "bullet".')
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in value):
        raise refusal(what, value, "It has a character that Blender cannot store. Drop it.")
    return str(value)


def integer(value: object, name: str, low: int = 0, high: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise refusal(name, value, "Give a whole number from {} to {}.", f"{low:,}", f"{high:,}")
    return int(value)


def count(value: object, name: str) -> int:
    if isinstance(value, Integral) and int(value) > MAX_PER_CALL:
        fix = "That is above the limit of {} instances a call. Ask for fewer."
        raise refusal(name, int(value), fix, f"{MAX_PER_CALL:,}")
    return integer(value, name, high=MAX_PER_CALL)


def amount(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= value < MAX_FLOAT:  # type: ignore[operator]
        raise refusal(name, value, "Give a finite number of seconds, zero or more.")
    return float(value)


def distance(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 1e-6 <= value <= 1e6:  # type: ignore[operator]
        raise refusal(name, value, "Give a length from 0.000001 to 1,000,000.")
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
        raise refusal(name, value, "Give {} numbers.", size)
    if not all(abs(number) < MAX_FLOAT for number in numbers):
        raise refusal(name, numbers, "Give finite numbers.")
    return numbers


def choice(value: object, name: str, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise refusal(name, value, "Use one of {}.", ", ".join(options))
    return value


def flag(value: object, name: str) -> bool:
    if not isinstance(value, (bool, np.bool_, Integral)) or value not in (0, 1):
        raise refusal(name, value, "Give True or False.")
    return bool(value)


def function(value: object, name: str) -> None:
    if not callable(value):
        raise refusal(name, value, "That cannot be called. Give a function.")
