"""A progress bar that appears only on a terminal, and only once work has proved slow."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Step = TypeVar("Step")

PATIENCE_SECONDS = 1.0

_outermost = threading.Lock()


def track(steps: Iterable[Step], total: int, label: str) -> Iterator[Step]:
    """Yield the steps. Of nested or concurrent loops, only the first gets a bar."""
    watched = total > 1 and sys.stderr is not None and sys.stderr.isatty()
    if not watched or not _outermost.acquire(blocking=False):
        yield from steps
        return
    try:
        yield from _with_bar(iter(steps), total, label)
    finally:
        _outermost.release()


def _with_bar(steps: Iterator[Step], total: int, label: str) -> Iterator[Step]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    done = 0
    for step in steps:
        yield step
        done += 1
        if time.monotonic() > deadline:
            break
    if done == total:
        return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield from bar.track(steps, total=total, completed=done, description=label)
