"""One thread budget for the whole process."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from folkwalk.errors import whole_number
from folkwalk.runtime.resources import cpu_quota

Task = TypeVar("Task")
Result = TypeVar("Result")

_WORKER_NAME = "folkwalk-worker"


def thread_budget(threads: int | None) -> int:
    """The threads to use: as asked, or one for each CPU that this process may have."""
    if threads is None:
        affinity = getattr(os, "sched_getaffinity", None)
        return math.ceil(min(len(affinity(0)) if affinity else os.cpu_count() or 1, cpu_quota()))
    return whole_number("threads", threads, 1)


def one_blas_thread() -> AbstractContextManager[object]:
    """Keep BLAS from starting a pool inside ours. It also makes its sums repeatable."""
    limit: AbstractContextManager[object] = _blas().limit(limits=1, user_api="blas")
    return limit


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def spans(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into consecutive slices of `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def in_parallel(
    work: Callable[[Task], Result], tasks: Sequence[Task], threads: int
) -> Iterator[Result]:
    """Yield `work(task)` for each task, in order. On a worker thread it runs in place."""
    nested = threading.current_thread().name.startswith(_WORKER_NAME)
    if threads == 1 or len(tasks) < 2 or nested:
        return map(work, tasks)
    return _on_pool(work, tasks, threads)


def run_all(work: Callable[[Task], Result], tasks: Sequence[Task], threads: int) -> list[Result]:
    """`in_parallel`, run to its end."""
    return list(in_parallel(work, tasks, threads))


def _on_pool(
    work: Callable[[Task], Result], tasks: Iterable[Task], threads: int
) -> Iterator[Result]:
    # A short queue bounds the results held in memory, and lets Ctrl-C stop the work promptly.
    running: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            running.append(_pool(threads).submit(work, task))
            if len(running) > 4 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    # The threads outlive a call, so that each keeps its scratch memory.
    return ThreadPoolExecutor(threads, thread_name_prefix=_WORKER_NAME)
