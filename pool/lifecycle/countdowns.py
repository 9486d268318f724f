"""Delays in seconds, on a clock that runs by real time or by explicit steps."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)

# Ten steps of 0.1 s must end a delay of 1 s.
_ROUNDING = 1e-9


@dataclass
class _Countdown:
    remaining: float
    since: float


class Countdowns(Generic[Key]):
    """The time that each key has left."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._running: dict[Key, _Countdown] = {}

    def __len__(self) -> int:
        return len(self._running)

    def start(self, key: Key, seconds: float) -> None:
        self._running[key] = _Countdown(seconds, self._clock())

    def cancel(self, key: Key) -> None:
        self._running.pop(key, None)

    def keep(self, keys: set[Key]) -> None:
        self._running = {key: value for key, value in self._running.items() if key in keys}

    def remaining(self, key: Key) -> float | None:
        countdown = self._running.get(key)
        return None if countdown is None else max(countdown.remaining, 0.0)

    def advance(self, seconds: float | None = None) -> list[Key]:
        """Let `seconds` pass, or the real time. Return the keys that are due, earliest first.

        A key stays due until it is cancelled, so a caller can put it off.
        """
        now = self._clock()
        for countdown in self._running.values():
            countdown.remaining -= now - countdown.since if seconds is None else seconds
            countdown.since = now
        due = [key for key, value in self._running.items() if value.remaining <= _ROUNDING]
        return sorted(due, key=lambda key: self._running[key].remaining)
