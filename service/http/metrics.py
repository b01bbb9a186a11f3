"""Prometheus metrics. Requests are summed over the API's processes; the rest comes from Redis."""

import os
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Lock, Thread

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from service.schemas.monitoring import DEFAULT_HOURS
from service.serving.traffic import live_drift
from store import traffic, workers
from store.errors import UNREACHABLE, StoreError
from store.quota import Quota
from store.store import Store

_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"}
_MOST_MODELS, _MOST_COLUMNS, _MOST_NAMES = 100, 100, 1000  # with gauges of drift
_FILE_BYTES = 512 << 10
_REQUESTS = Counter("halfspace_requests", "Requests answered.", ("method", "route", "status"))
_BUCKETS = (0.0005, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)
_LATENCY = Histogram(
    "halfspace_request_seconds", "Time to answer a request.", ("method", "route"), buckets=_BUCKETS
)
_PERIOD = 0.25

# Each request's seconds, by method, route and status. They are recorded together, since recording
# one by itself costs a tenth as much as a small prediction.
_pending = defaultdict[tuple[str, str, int], deque[float]](deque)
_recording = Lock()


def start_recording() -> None:
    # The library would map sparse files, and writing to one on a full disk kills the process.
    if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        for kind in ("counter", "histogram"):
            with Path(folder, f"{kind}_{os.getpid()}.db").open("ab") as file:
                file.write(bytes(max(0, _FILE_BYTES - file.tell())))
    Thread(target=_record_for_ever, daemon=True).start()


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    _pending[method if method in _METHODS else "other", route, status].append(seconds)


def _record_for_ever() -> None:
    while True:
        time.sleep(_PERIOD)
        _record()


def _record() -> None:
    with _recording:
        for (method, route, status), waiting in _pending.copy().items():
            if seconds := [waiting.popleft() for _ in range(len(waiting))]:
                _REQUESTS.labels(method, route, status).inc(len(seconds))
                # The library has no public way to observe many values at once.
                latency = _LATENCY.labels(method, route)
                latency._sum.inc(sum(seconds))
                for place, count in enumerate(np.bincount(np.searchsorted(_BUCKETS, seconds))):
                    latency._buckets[place].inc(int(count))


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
            drift = _drift_gauges(self._store)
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
        yield from drift


def _drift_gauges(store: Store) -> list[Metric]:
    """For the models that have predicted lately, once under each of their names."""

    def gauge(name: str, about: str, *more: str) -> GaugeMetricFamily:
        return GaugeMetricFamily(f"halfspace_drift_{name}", about, labels=["model", "name", *more])

    rows = gauge("rows", f"Rows predicted in the last {DEFAULT_HOURS} hours.")
    psi = gauge("psi", "The population stability index of an input over those rows.", "column")
    drifted = gauge("drifted", "Whether that input has drifted.", "column")
    score_psi = gauge("score_psi", "The index of the model's score.")
    score_drifted = gauge("score_drifted", "Whether the score has drifted.")
    models = traffic.served(store.connection, DEFAULT_HOURS, _MOST_MODELS)
    names = store.names.page(_MOST_NAMES).items if models else []
    for model in models:
        with suppress(StoreError):  # It has just been deleted.
            found = live_drift(store, model, DEFAULT_HOURS)
            for name in [each["name"] for each in names if each["model"] == model] or [""]:
                assert found
                rows.add_metric([model, name], found.rows)
                score_psi.add_metric([model, name], found.drift.score.psi)
                score_drifted.add_metric([model, name], found.drift.score.drifted)
                for column in found.drift.columns[:_MOST_COLUMNS]:
                    psi.add_metric([model, name, column.name], column.psi)
                    drifted.add_metric([model, name, column.name], column.drifted)
    return [rows, psi, drifted, score_psi, score_drifted]


def exposition(store: Store, quota: Quota) -> bytes:
    _record()
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(_StoreCollector(store, quota))
    return generate_latest(registry)
