"""What Prometheus can read at /metrics. The counts are shared, so any worker gives the totals."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, product
from typing import Any, get_args

from prometheus_client import ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.metrics_core import Metric

from folkwalk.server.board import Board, shared_numbers
from folkwalk.server.status import Failure, Task

_REQUEST_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
_REBUILD_BUCKETS = (0.1, 0.3, 1, 3, 10, 30, 100, 300)
# Labels come from a closed set, or strangers could grow the metrics without end.
_METHODS = ("GET", "POST", "DELETE", "other")
_STATUSES = (200, 400, 401, 403, 404, 405, 408, 409, 413, 415, 422, 429, 500, 503, "other")
_MOST_PATHS = 64


class Histograms:
    """Numbered histograms, each with a copy for every writer."""

    def __init__(self, bounds: Sequence[float], count: int = 1, writers: int = 1) -> None:
        self._bounds, self._width, self._writers = bounds, len(bounds) + 2, writers
        self._cells = shared_numbers(count * writers * self._width)

    def observe(self, value: float, number: int = 0, writer: int = 0) -> None:
        start = (number * self._writers + writer) * self._width
        self._cells[start + bisect_left(self._bounds, value)] += 1
        self._cells[start + self._width - 1] += value

    def read(self, number: int = 0) -> tuple[list[tuple[str, float]], float]:
        """The cumulative buckets, and the sum."""
        size = self._writers * self._width
        cells = self._cells[number * size : (number + 1) * size].tolist()
        *counts, total = (sum(cells[place :: self._width]) for place in range(self._width))
        names = [*(str(float(bound)) for bound in self._bounds), "+Inf"]
        return list(zip(names, accumulate(counts), strict=True)), total


class Metrics:
    def __init__(self, board: Board) -> None:
        self._board = board
        series = _MOST_PATHS * len(_METHODS) * len(_STATUSES)
        self._requests = Histograms(_REQUEST_BUCKETS, series, board.workers)
        self._numbers: dict[tuple[Any, ...], int] = {}
        self._paths: set[str] = set()
        self.rebuilds = Histograms(_REBUILD_BUCKETS)
        self.events, self.failed_rebuilds = shared_numbers(board.workers), shared_numbers(1)

    def name_paths(self, paths: set[str]) -> None:
        self._paths = paths
        labels = product([*sorted(paths), "other"], _METHODS, _STATUSES)
        self._numbers = {each: number for number, each in enumerate(labels)}

    def time_request(self, worker: int, path: str, method: str, status: int, spent: float) -> None:
        labels = (
            path if path in self._paths else "other",
            method if method in _METHODS else "other",
            status if status in _STATUSES else "other",
        )
        self._requests.observe(spent, self._numbers[labels], worker)

    def families(self, pending: int, failures: list[Failure]) -> Iterator[Metric]:
        requests = HistogramMetricFamily(
            "folkwalk_request_seconds", "Time to answer", labels=["path", "method", "status"]
        )
        for labels, number in self._numbers.items():
            buckets, total = self._requests.read(number)
            if total:
                requests.add_metric(list(map(str, labels)), buckets, total)
        yield requests
        yield HistogramMetricFamily(
            "folkwalk_rebuild_seconds", "Time to rebuild and swap", *self.rebuilds.read()
        )
        yield CounterMetricFamily("folkwalk_events", "Events committed", sum(self.events))
        yield CounterMetricFamily(
            "folkwalk_failed_rebuilds", "Rebuilds that failed", self.failed_rebuilds[0]
        )
        yield GaugeMetricFamily("folkwalk_pending_events", "Events that await a rebuild", pending)
        failing = GaugeMetricFamily(
            "folkwalk_failing", "1 if a task's last try failed", None, ["task"]
        )
        for task in get_args(Task):
            failing.add_metric([task], any(f["task"] == task for f in failures))
        yield failing
        yield from self._processes()

    def _processes(self) -> Iterator[Metric]:
        """The first worker's series have no label, as those of a program with one process."""
        names = [*(f"worker {n + 1}" for n in range(self._board.workers)), "builder"]
        families: dict[str, Metric] = {}
        for place, (name, pid) in enumerate(zip(names, self._board.pids, strict=True)):
            for family in ProcessCollector(pid=f"{pid:.0f}".format, registry=None).collect():
                labels = {"process": name} if place else {}
                samples = [sample._replace(labels=labels) for sample in family.samples]
                family.samples = []
                families.setdefault(family.name, family).samples += samples
        yield from families.values()
