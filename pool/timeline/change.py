"""A change to the file that happens wholly or not at all, also under Ctrl+C."""

import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Step = Callable[[], object]


class Change:
    """The steps that end a change in either way. One that is interrupted runs again."""

    def __init__(self) -> None:
        self._finishing: deque[Step] = deque()
        self._undoing: deque[Step] = deque()

    def finish_with(self, step: Step) -> None:
        """Add a step that cannot be taken back. These run in order, once all is prepared."""
        self._finishing.append(step)

    def undo_with(self, step: Step) -> None:
        """Add a step that takes back what is about to be prepared. The latest runs first."""
        self._undoing.appendleft(step)

    def run(self, prepare: Step) -> None:
        """Call `prepare`, and then finish. If it raises anything, undo instead."""
        steps = self._undoing
        try:
            prepare()
            steps = self._finishing
            _run_all(steps)
        except BaseException:
            _run_all(steps)
            raise


def _run_all(steps: deque[Step]) -> None:
    """Run the steps, all of them even if one fails, as a hook can make it."""
    failures = []
    with _ctrl_c_held():
        while steps:
            try:
                steps[0]()
            except Exception as error:  # noqa: BLE001
                failures.append(error)
            steps.popleft()
    if failures:
        raise failures[0]


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    # Blender's executable has a handler of its own, which raises nothing.
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or not callable(before := signal.getsignal(signal.SIGINT)):
        yield
        return
    held = []
    try:
        signal.signal(signal.SIGINT, lambda *_args: held.append(True))
        yield
    finally:
        signal.signal(signal.SIGINT, before)
    if held:
        signal.raise_signal(signal.SIGINT)
