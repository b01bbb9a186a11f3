"""Prometheus metrics. Requests are summed over the API's processes; the rest comes from Redis."""

import os
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from store import workers
from store.errors import UNREACHABLE
from store.quota import Quota
from store.store import Store

_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"}
_FILE_BYTES = 512 << 10
_REQUESTS = Counter("halfspace_requests", "Requests answered.", ("method", "route", "status"))
_LATENCY = Histogram(
    "halfspace_request_seconds",
    "Time to answer a request.",
    ("method", "route"),
    buckets=(0.0005, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
)


def allocate_files() -> None:
    """The library would map sparse files, and writing to one on a full disk kills the process."""
    if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        for kind in ("counter", "histogram"):
            with Path(folder, f"{kind}_{os.getpid()}.db").open("ab") as file:
                file.write(bytes(max(0, _FILE_BYTES - file.tell())))


@cache
def _series(method: str, route: str, status: int) -> tuple[Any, Any]:
    return _REQUESTS.labels(method, route, status), _LATENCY.labels(method, route)


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    requests, latency = _series(method if method in _METHODS else "other", route, status)
    requests.inc()
    latency.observe(seconds)


class _StoreCollector(Collector):
    def __init__(self, store: Store, quota: Quota) -> None:
        self._store = store
        self._quota = quota

    def collect(self) -> Iterator[Metric]:
        up = partial(GaugeMetricFamily, "halfspace_redis_up", "Whether Redis answers.")
        try:
            counts = self._store.jobs.counts()
            usage = self._quota.usage(self._store.connection)
            alive = len(workers.alive(self._store.connection))
        except UNREACHABLE:
            yield up(value=0)
            return
        yield up(value=1)
        for name, about, value in (
            ("queue_depth", "Jobs waiting for a worker.", counts.queued),
            ("jobs_running", "Jobs being worked on.", counts.running),
            ("workers", "Live worker processes.", alive),
            ("storage_bytes", "Bytes stored.", usage.used),
            ("storage_limit_bytes", "Bytes that may be stored.", usage.limit),
        ):
            yield GaugeMetricFamily(f"halfspace_{name}", about, value)
        ended = CounterMetricFamily("halfspace_jobs", "Jobs ended.", labels=["status"])
        for status, count in counts.ended.items():
            ended.add_metric([status], count)
        yield ended


def exposition(store: Store, quota: Quota) -> bytes:
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(_StoreCollector(store, quota))
    return generate_latest(registry)
