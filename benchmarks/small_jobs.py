"""Starting up, the smallest job, and a queue of many."""

import statistics
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks import data
from benchmarks.measuring import CORES, duration, heading, pinned, row, timed
from tests.harness import (
    HALFSPACE,
    IRIS,
    Client,
    Process,
    Redis,
    Service,
    environment,
    expect,
    free_port,
)

_STARTS = 5
_QUEUED = 60


def iris(api: Client) -> None:
    spec = {"dataset": api.upload(IRIS), "label": "species", "solver": "logistic"}
    job = expect(202, api.post("/jobs?wait=30", json=spec))
    assert api.predict(job["model"], [[5.1, 3.5, 1.4, 0.2]])["labels"] == ["setosa"]


def drain(folder: Path, workers: int) -> float:
    """Seconds for one-core workers to finish a queue."""
    with ExitStack() as stack:
        redis, port = stack.enter_context(Redis(folder)), free_port()
        env = environment(redis_url=redis.url, port=port, workers=1)
        stack.enter_context(Process([HALFSPACE, "api"], folder / "log", env))
        for core in CORES[:workers]:
            with pinned(core):
                stack.enter_context(Process([HALFSPACE, "worker"], folder / "log", env))
        api = Client(f"http://127.0.0.1:{port}")
        api.await_workers(workers)
        dataset = api.upload(data.csv(*data.dense(50_000, 50)))
        started = time.perf_counter()
        jobs = [api.submit(dataset, solver="logistic", seed=seed) for seed in range(_QUEUED)]
        assert all(api.finish(job)["status"] == "succeeded" for job in jobs)
        return time.perf_counter() - started


def run(folder: Path) -> None:
    starts, firsts = [], []
    with Service(folder) as service:
        for _ in range(_STARTS):
            service.stop()
            starts.append(timed(service.start, 0)[0])
            firsts.append(timed(lambda: iris(service.api), 0)[0])
        later = timed(lambda: iris(service.api))[0]
    one, two = drain(folder / "one", 1), drain(folder / "two", 2)
    heading("Work", "Result")
    row("A second start, until ready", duration(statistics.median(starts)))
    row("iris from upload to prediction, first after a start", duration(statistics.median(firsts)))
    row("The same, later", duration(later))
    row(f"{_QUEUED} jobs of 50,000 x 50 on one one-core worker", duration(one))
    row("On two", f"{duration(two)}, {one / two:.2f}x as fast")
