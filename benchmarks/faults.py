"""`make faults`: 200 jobs, with uploads and predictions going on, under 50 faults.

It ends with an error unless everything that was acknowledged is still there, every job ended,
and no job has two models.
"""

import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
import psutil
from redis import RedisError

from store.claims import LEASE_SECONDS
from store.keys import key
from tests.harness import Client, Service, eventually
from tests.tables import XOR, blobs, numbers, slow

JOBS, FAULTS = 200, 50
PAUSE_SECONDS = 3


class Faults:
    def __init__(self, service: Service, rng: random.Random) -> None:
        self._service = service
        self._rng = rng

    def _one_of(self, part: str) -> psutil.Process:
        chosen: psutil.Process = self._rng.choice(eventually(lambda: self._service.children(part)))
        return chosen

    def kill_a_pool_child(self) -> None:
        self._one_of("worker").kill()

    def kill_the_worker(self) -> None:
        self._service.part("worker").kill()

    def kill_an_api_process(self) -> None:
        self._one_of("api").kill()

    def kill_redis(self) -> None:
        self._service.part("redis").kill()

    def freeze_a_pool_child_past_its_lease(self) -> None:
        child = self._one_of("worker")
        child.send_signal(signal.SIGSTOP)
        time.sleep(LEASE_SECONDS + 2)
        child.send_signal(signal.SIGCONT)

    def lose_every_message(self) -> None:
        eventually(lambda: self._service.redis.delete(key("wakeups")))

    def double_a_message(self) -> None:
        message = eventually(lambda: self._service.redis.lindex(key("wakeups"), 0))
        self._service.redis.lpush(key("wakeups"), message)


def acknowledged(api: Client, path: str, key_: str, **request: Any) -> Any:
    """Repeat a POST with one Idempotency-Key until it gets a 2xx, as a careful client does."""

    def attempt() -> Any:
        response = api.post(path, headers={"Idempotency-Key": key_}, **request)
        assert response.is_success or response.status_code == 503, response.text
        return response.is_success and response.json()

    return eventually(attempt)


def everything(api: Client, path: str) -> list[Any]:
    page = api.read(path, limit=1000)
    assert page["next"] is None
    return list(page["items"])


def run(service: Service, seed: int) -> None:
    api, rng, done = service.api, random.Random(seed), threading.Event()
    xor = api.upload(XOR)
    api.train(xor, name="live", features={"degree": 2})
    datasets, jobs, answers = [], [], Counter[str]()

    def upload() -> None:
        while not done.wait(0.5):
            rows = 20 + len(datasets)
            dataset = acknowledged(api, "/datasets", f"d{rows}", content=numbers(*blobs(rows)))
            datasets.append(dataset)

    def predict() -> None:
        while not done.wait(0.02):
            try:
                response = api.post("/predict", json={"model": "live", "rows": [[0, 1]]})
                assert response.status_code == 503 or response.json()["labels"] == ["yes"]
                answers[str(response.status_code)] += 1
            except httpx.TransportError:
                answers["connection lost"] += 1

    def submit(count: int) -> None:
        for _ in range(count):
            spec = {"dataset": xor, "label": "y", **slow(1.5)}
            jobs.append(acknowledged(api, "/jobs", f"j{len(jobs)}", json=spec)["id"])

    kinds = [name for name in vars(Faults) if not name.startswith("_")]
    plan = rng.sample((kinds * FAULTS)[:FAULTS], FAULTS)
    with ThreadPoolExecutor() as pool:
        background = [pool.submit(upload), pool.submit(predict)]
        try:
            for name in plan:
                submit(JOBS // FAULTS)
                fault: Callable[[], None] = getattr(Faults(service, rng), name)
                print(name.replace("_", " "), flush=True)
                with suppress(psutil.NoSuchProcess, RedisError):
                    fault()
                time.sleep(PAUSE_SECONDS * rng.uniform(0.3, 1))
            ended = [api.finish(job) for job in jobs]
        finally:
            done.set()
    for task in background:
        task.result()

    models = Counter(model["job"] for model in everything(api, "/models"))
    assert all(models[job["id"]] == (job["status"] == "succeeded") for job in ended)
    assert all(
        job["status"] == "succeeded" or job["error"]["code"] == "worker_lost" for job in ended
    )
    assert len(everything(api, "/jobs")) == JOBS + 1
    assert everything(api, "/datasets")[:-1] == datasets[::-1]
    for dataset in datasets:
        assert api.train(dataset["id"], solver="svm")["training"]["rows"] == dataset["rows"]
    print(f"\n{len(plan)} faults. Jobs: {dict(Counter(job['status'] for job in ended))}")
    print(f"Attempts: {dict(Counter(job['attempts'] for job in ended))}; no job has two models.")
    print(f"All {len(datasets)} acknowledged uploads are whole. Predictions: {dict(answers)}")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory(prefix="halfspace-faults-") as folder,
        Service(Path(folder), workers=2, api_processes=2) as started,
    ):
        run(started, int(sys.argv[1]) if sys.argv[1:] else 0)
