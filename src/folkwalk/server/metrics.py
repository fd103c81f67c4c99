"""What Prometheus can read at /metrics."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_REQUEST_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
_REBUILD_BUCKETS = (0.1, 0.3, 1, 3, 10, 30, 100, 300)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Histogram(
            "folkwalk_request_seconds",
            "Time to answer a request",
            ["method", "path", "status"],
            buckets=_REQUEST_BUCKETS,
            registry=registry,
        )
        self.events = Counter("folkwalk_events", "Events committed", registry=registry)
        self.pending = Gauge(
            "folkwalk_pending_events", "Events that await a rebuild", registry=registry
        )
        self.rebuilds = Histogram(
            "folkwalk_rebuild_seconds",
            "Time to make a snapshot and swap it in",
            buckets=_REBUILD_BUCKETS,
            registry=registry,
        )
        self.failed_rebuilds = Counter(
            "folkwalk_failed_rebuilds", "Rebuilds that failed", registry=registry
        )
