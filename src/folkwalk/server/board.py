"""Numbers that all the server's processes read and write, in memory that they share."""

import mmap
from typing import Any


def shared_numbers(count: int) -> Any:
    """Zeros, which every process that is forked later sees change."""
    return memoryview(mmap.mmap(-1, 8 * count)).cast("d")


class Board:
    """Each number has one writer, and outlives it. Most have a place for each worker."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        #: The last event that each worker has put in the log, and the last acknowledged.
        self.logged, self.acknowledged = shared_numbers(workers), shared_numbers(workers)
        #: When each worker's last write to the log ended. Negative if it failed.
        self.written_at = shared_numbers(workers)
        #: When each worker's event loop last turned, on the monotonic clock.
        self.heartbeats = shared_numbers(workers)
        #: The workers' process ids, and then the builder's.
        self.pids = shared_numbers(workers + 1)
        #: 1 from the moment that all workers are first warm.
        self.ready = shared_numbers(1)
