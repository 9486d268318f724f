"""Work that is queued, and done a slice at a time."""

import time
from collections import deque
from collections.abc import Callable
from typing import Protocol

from . import batch

BUDGET = 0.01


class Job(Protocol):
    progress: float

    def cancel(self) -> bool: ...
    def _step(self) -> None: ...


jobs: deque[Job] = deque()
on_submit: list[Callable[[], None]] = []
"""How the interface hears that there is work."""


def work(budget: float = BUDGET) -> None:
    """Work until `budget` seconds have passed, but at least one step."""
    if not jobs or not batch.in_object_mode():
        return
    end = time.perf_counter() + budget
    with batch.opened():
        while jobs:
            jobs[0]._step()
            if time.perf_counter() >= end:
                break


def cancel_all() -> None:
    while jobs:
        jobs[0].cancel()
