"""The builder's tasks: when each may next be tried, what went wrong, and work done on the side."""

import logging
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import TypeVar

from folkwalk.errors import FolkwalkError
from folkwalk.server.status import Failure, Task, as_text

Result = TypeVar("Result")

log = logging.getLogger("folkwalk.server")


class Attempts:
    """A task that fails is reported, and tried again after ever longer pauses."""

    def __init__(self, task: Task, consequence: str, longest_pause: float) -> None:
        self.failure: Failure | None = None
        self._task, self._consequence, self._longest_pause = task, consequence, longest_pause
        self._pause = self._retry_at = 0.0

    def may_try(self) -> bool:
        return time.monotonic() >= self._retry_at

    @contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # whatever it is, the other tasks must not end with it
            is_expected = isinstance(error, FolkwalkError | OSError | MemoryError)
            detail = str(error) if is_expected and str(error) else repr(error)
            if self.failure is None or self.failure["detail"] != detail:
                log.error("A %s failed, and %s. %s", self._task, self._consequence, detail)
                if not is_expected:
                    with suppress(OSError):
                        traceback.print_exc()
            self.failure = {"task": self._task, "at": as_text(time.time()), "detail": detail}
            self._pause = min(2 * self._pause + 1, self._longest_pause)
            self._retry_at = time.monotonic() + self._pause
        else:
            self.failure, self._pause = None, 0


def on_the_side(work: Callable[[], Result]) -> Future[Result]:
    """On a thread that nothing waits for: a fit can take minutes, and a read may never end."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
