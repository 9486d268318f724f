"""Work that is queued, and done a slice at a time."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import bpy

from ..blender import events
from ..errors import PoolError
from .batch import block
from .instance import Instance

BUDGET = 0.01

_log = logging.getLogger(__name__)


class Request:
    """A queued spawn or prewarm."""

    def __init__(
        self, steps: Iterator[Instance | float], callback: Callable[["Request"], Any] | None
    ) -> None:
        self.done = False
        """True once it has succeeded, failed or been cancelled."""
        self.cancelled = False
        self.error: PoolError | None = None
        self.instance: Instance | None = None
        """What a spawn made."""
        self.progress = 0.0
        self._steps = steps
        self._callback = callback

    def cancel(self) -> bool:
        """Drop the work that is left, without calling back. False if it was done already."""
        if self.done:
            return False
        self.done = self.cancelled = True
        queue.remove(self)
        return True

    def _step(self) -> None:
        try:
            result = next(self._steps, None)
        except PoolError as error:
            self.error, result = error, None
        except Exception as error:  # noqa: BLE001
            # Left in the queue, it would fail each tick and hold up the requests behind it.
            self.error, result = PoolError(f"The request failed with {error!r}."), None
            self.error.__cause__ = error
        if isinstance(result, float):
            self.progress = result
            return
        self.instance = result
        if self.done:
            return
        self.done, self.progress = True, 1.0
        queue.remove(self)
        if self._callback is None:
            return
        try:
            self._callback(self)
        except Exception as error:  # noqa: BLE001
            # One script's callback must not stop the requests behind it.
            _log.exception("The callback of a request failed")
            self.error = self.error or PoolError(f"The callback raised {error!r}. Mend it.")


queue: deque[Request] = deque()


def submit(steps: Iterator[Instance | float], callback: Callable[[Request], Any] | None) -> Request:
    """Queue `steps`, which yields its progress, and last an instance if it makes one."""
    request = Request(steps, callback)
    queue.append(request)
    events.emit("queued")
    return request


def work(budget: float) -> None:
    """Work until `budget` seconds have passed, but at least one step."""
    if not queue or bpy.context.mode != "OBJECT":
        return
    end = time.perf_counter() + budget
    with block:
        while queue:
            queue[0]._step()
            if time.perf_counter() >= end:
                break


@events.listener("loaded", "shut_down")
def cancel_all() -> None:
    while queue:
        queue[0].cancel()
