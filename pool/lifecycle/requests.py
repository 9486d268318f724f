"""The handle of queued work."""

import logging
from collections.abc import Callable, Iterator

from .. import validate
from ..errors import PoolError
from . import queue, timers
from .instance import Instance

_log = logging.getLogger(__name__)


class Request:
    """A queued spawn or prewarm."""

    def __init__(
        self, steps: Iterator[Instance | float], callback: Callable[["Request"], object] | None
    ) -> None:
        """Queue `steps`, which yields its progress, and last an instance if it makes one."""
        if callback is not None:
            validate.function(callback, "callback")
        self.done = False
        """True once it has succeeded, failed or been cancelled."""
        self.cancelled = False
        self.error: PoolError | None = None
        self.instance: Instance | None = None
        """What a spawn made."""
        self.progress = 0.0
        self._steps = steps
        self._callback = callback
        queue.jobs.append(self)
        timers.start()
        for function in queue.on_submit:
            function()

    def cancel(self) -> bool:
        """Drop the work that is left, without calling back. False if it was done already."""
        if self.done:
            return False
        self.done = self.cancelled = True
        queue.jobs.remove(self)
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
        queue.jobs.remove(self)
        if self._callback is None:
            return
        try:
            self._callback(self)
        except Exception as error:  # noqa: BLE001
            # One script's callback must not stop the requests behind it.
            _log.exception("The callback of a request failed")
            self.error = self.error or PoolError(f"The callback raised {error!r}. Mend it.")
