"""`make faults`: 500 faults, with jobs, uploads, deletes and predictions going on.

It ends with an error unless everything that was acknowledged is still there, every job ended, no
job has two models, and the data folder holds each dataset's files, whole, and no others.
"""

import argparse
import gzip
import itertools
import os
import random
import signal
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
from store.files import PUBLISHED
from store.keys import key
from store.store import Store
from tests.harness import Client, Service, eventually, running
from tests.tables import XOR, blobs, numbers, slow

PAUSE_SECONDS = 0.4
QUEUED, TRAINED_AGAIN = 20, 50
# How often each fault comes. Those that take many seconds to recover from are the rarer.
WEIGHTS = {
    "kill_a_pool_child": 5,
    "kill_the_worker": 2,
    "freeze_a_pool_child_past_its_lease": 2,
    "freeze_the_worker_for_good": 1,
    "kill_an_api_process": 2,
    "kill_a_writer_of_parts": 3,
    "kill_an_eraser_of_parts": 2,
    "kill_redis": 2,
    "kill_redis_while_parts_are_written": 2,
    "kill_redis_in_a_rewrite": 1,
    "lose_every_message": 2,
    "double_a_message": 1,
}


class Faults:
    def __init__(self, service: Service, rng: random.Random) -> None:
        self._service = service
        self._rng = rng
        self.frozen: list[psutil.Process] = []

    def _one_of(self, part: str) -> psutil.Process:
        chosen: psutil.Process = self._rng.choice(eventually(lambda: self._service.children(part)))
        return chosen

    def _await_loose_files(self, deleted: bool) -> None:
        """Until a dataset's files are being written, or erased."""
        redis, scores = self._service.redis, ("-inf", "(0") if deleted else ("(0", "+inf")
        known = set(eventually(lambda: [redis.zrangebyscore(key("loose"), *scores)])[0])

        def begun() -> bool:
            new = set(redis.zrangebyscore(key("loose"), *scores)) - known
            folders = (self._service.data / "datasets" / each.split()[0].decode() for each in new)
            return any(map(Path.exists, folders))

        eventually(begun, pause=0)

    def _kill_the_api_amid_files(self, deleted: bool) -> None:
        eventually(lambda: self._service.api.get("/readyz").is_success)
        servers = self._service.children("api")
        readers = [child for server in servers for child in server.children()]
        self._await_loose_files(deleted)
        for process in (*servers, *readers):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def kill_a_pool_child(self) -> None:
        self._one_of("worker").kill()

    def kill_the_worker(self) -> None:
        self._service.part("worker").kill()

    def freeze_a_pool_child_past_its_lease(self) -> None:
        child = self._one_of("worker")
        child.suspend()

        def wake() -> None:
            with suppress(psutil.NoSuchProcess):
                child.resume()

        threading.Timer(LEASE_SECONDS + 2, wake).start()

    def freeze_the_worker_for_good(self) -> None:
        worker = self._service.part("worker")
        self._rng.choice((os.kill, os.killpg))(worker.pid, signal.SIGSTOP)
        self.frozen.append(worker)
        eventually(lambda: not running(worker))

    def kill_an_api_process(self) -> None:
        self._one_of("api").kill()

    def kill_a_writer_of_parts(self) -> None:
        self._kill_the_api_amid_files(deleted=False)

    def kill_an_eraser_of_parts(self) -> None:
        self._kill_the_api_amid_files(deleted=True)

    def kill_redis(self) -> None:
        self._service.part("redis").kill()

    def kill_redis_while_parts_are_written(self) -> None:
        self._await_loose_files(deleted=False)
        self.kill_redis()

    def kill_redis_in_a_rewrite(self) -> None:
        server = eventually(lambda: self._service.redis.ping() and self._service.part("redis"))
        self._service.redis.bgrewriteaof()
        os.killpg(server.pid, signal.SIGKILL)

    def lose_every_message(self) -> None:
        self._service.redis.delete(key("wakeups"))

    def double_a_message(self) -> None:
        if message := self._service.redis.lindex(key("wakeups"), 0):
            self._service.redis.lpush(key("wakeups"), message)


def acknowledged(api: Client, path: str, key_: str, **request: Any) -> Any:
    """Repeat a POST with one Idempotency-Key until it gets a 2xx, as a careful client does."""

    def attempt() -> Any:
        response = api.post(path, headers={"Idempotency-Key": key_}, **request)
        assert response.is_success or response.status_code == 503, response.text
        return response.is_success and response.json()

    return eventually(attempt)


def delete(api: Client, dataset: str) -> None:
    """404 answers the repeat of a delete whose reply was lost."""
    eventually(lambda: api.delete(f"/datasets/{dataset}").status_code in (204, 404))


def everything(api: Client, path: str) -> list[Any]:
    pages = [api.read(path, limit=1000)]
    while pages[-1]["next"]:
        pages.append(api.read(path, limit=1000, after=pages[-1]["next"]))
    return [item for page in pages for item in page["items"]]


def check_files(service: Service, datasets: list[str]) -> int:
    """Once the sweep has had its turn. Returns the number of parts."""
    eventually(lambda: not service.redis.exists(key("loose")))
    folder = service.data / "datasets"
    store = Store(f"unix://{(service.data / 'redis.sock').resolve()}", str(folder))
    assert {path.name for path in folder.glob("ds_*")} == set(datasets)
    entries = [store.datasets.get(dataset) for dataset in datasets]
    for entry in entries:
        assert {path.name for path in (folder / entry.id).iterdir()} - {PUBLISHED} == {*entry.parts}
        assert all(len(store.datasets.read(entry, p)) == size for p, size in entry.parts.items())
    eventually(lambda: not list(service.data.glob("temp-*")))
    return sum(len(entry.parts) for entry in entries)


def run(service: Service, count: int, seed: int) -> None:
    api, rng, done = service.api, random.Random(seed), threading.Event()
    xor = api.upload(XOR)
    api.train(xor, name="live", features={"degree": 2})
    datasets, deleted, jobs, answers = [], [], [], Counter[str]()

    def upload() -> None:
        """Every other one is compressed, and so read in a child process. A third are kept."""
        for number in itertools.takewhile(lambda _: not done.wait(0.1), itertools.count()):
            table = numbers(*blobs(20 + number % 500)).encode()
            content = gzip.compress(table, mtime=0) if number % 2 else table
            dataset = acknowledged(api, "/datasets", f"d{number}", content=content)
            if number % 3:
                delete(api, dataset["id"])
                deleted.append(dataset)
            else:
                datasets.append(dataset)

    def predict() -> None:
        while not done.wait(0.02):
            try:
                response = api.post("/predict", json={"model": "live", "rows": [[0, 1]]})
                assert response.status_code == 503 or response.json()["labels"] == ["yes"]
                answers[str(response.status_code)] += 1
            except httpx.TransportError:
                answers["connection lost"] += 1

    def submit() -> None:
        """Enough to keep the workers busy: mostly short ones, so that faults meet commits."""
        while not done.wait(0.05):
            with suppress(httpx.TransportError):
                if api.get("/readyz").json().get("queued", QUEUED) < QUEUED:
                    spec = {"dataset": xor, "label": "y", **slow(0.02 if len(jobs) % 8 else 1)}
                    jobs.append(acknowledged(api, "/jobs", f"j{len(jobs)}", json=spec)["id"])

    faults, kinds = Faults(service, rng), list(Counter(WEIGHTS).elements())
    plan = rng.sample((kinds * count)[: max(count, len(kinds))], count)
    with ThreadPoolExecutor() as pool:
        background = [pool.submit(task) for task in (upload, predict, submit)]
        try:
            for number, name in enumerate(plan, 1):
                fault: Callable[[], None] = getattr(faults, name)
                print(number, name.replace("_", " "), flush=True)
                while not strikes(fault):
                    time.sleep(0.1)
                time.sleep(PAUSE_SECONDS * rng.uniform(0, 2))
                for task in filter(lambda task: task.done(), background):
                    task.result()
        finally:
            done.set()
    for task in background:
        task.result()

    parts = check_files(service, [xor, *(dataset["id"] for dataset in datasets)])
    ended = [api.finish(job) for job in jobs]
    models = Counter(model["job"] for model in everything(api, "/models"))
    assert all(models[job["id"]] == (job["status"] == "succeeded") for job in ended)
    assert all(
        job["status"] == "succeeded" or job["error"]["code"] == "worker_lost" for job in ended
    )
    assert len(everything(api, "/jobs")) == len(jobs) + 1
    assert everything(api, "/datasets")[:-1] == datasets[::-1]
    for dataset in rng.sample(datasets, min(len(datasets), TRAINED_AGAIN)):
        assert api.train(dataset["id"], solver="svm")["training"]["rows"] == dataset["rows"]
    swept = service.output().count("had files left behind")
    print(f"\n{len(plan)} faults. Jobs: {dict(Counter(job['status'] for job in ended))}")
    print(f"Attempts: {dict(Counter(job['attempts'] for job in ended))}; no job has two models.")
    print(f"All {len(datasets)} kept uploads are whole, in {parts} parts.")
    print(f"{len(deleted)} deleted ones left no file. The sweep erased leftovers {swept} times.")
    print(f"Workers frozen for good, and replaced: {len(faults.frozen)}")
    print(f"Predictions: {dict(answers)}")


def strikes(fault: Callable[[], None]) -> bool:
    """False when its victim was not there, so that it does not count."""
    with suppress(psutil.NoSuchProcess, ProcessLookupError, RedisError):
        fault()
        return True
    return False


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="?", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="halfspace-faults-") as folder,
        Service(Path(folder), workers=2, api_processes=2) as started,
    ):
        run(started, given.faults, given.seed)
