"""What waits for what, on workers with two slots and memory for one long job."""

import subprocess

import orjson
import psutil
import pytest

from solvers import threads
from store.connection import Connection
from store.jobs import JobLimits, JobRequest, Jobs
from store.keys import key
from store.memory import MemoryBudget
from store.scheduling import claim_next
from tests.harness import HALFSPACE, Process, Service, environment, eventually, refused, running
from tests.tables import XOR, blobs, numbers, slow
from worker import lease
from worker.watchdog import Watchdog

MIB = 1 << 20


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("tight"), workers=2, memory_bytes=132 * MIB) as service:
        yield service


def status(service, job):
    return service.api.read(f"/jobs/{job}")["status"]


def messages_sent(service):
    return service.redis.info("commandstats")["cmdstat_lpush"]["calls"]


def test_a_long_job_waits_for_memory_while_small_ones_pass_and_few_messages_are_sent(tight):
    api, xor = tight.api, tight.api.upload(XOR)
    first, second = api.submit(xor, **slow()), api.submit(xor, **slow())
    api.await_training(first)
    sent = messages_sent(tight)
    api.train(xor, solver="logistic", validation=None)
    assert (status(tight, first), status(tight, second)) == ("running", "queued")
    assert api.read("/readyz")["workers"] == 2
    eventually(lambda: tight.redis.llen(key("wakeups")) == 1)
    assert messages_sent(tight) - sent <= 6
    api.post(f"/jobs/{first}/cancel")
    api.await_training(second)
    api.post(f"/jobs/{second}/cancel")


def test_a_second_machine_takes_what_the_first_cannot_and_judges_by_its_own_memory(tight, tmp_path):
    api, xor = tight.api, tight.api.upload(XOR)
    wide = {"dataset": api.upload(numbers(*blobs(3000, 8))), "label": "y"}
    wide |= {"solver": "least_squares", "features": {"degree": 5}, "validation": None}
    refused(422, api.post("/jobs", json=wide), f"{110 * MIB:,}", "HALFSPACE_MAX_JOB_MEMORY_BYTES")
    url = f"unix://{(tight.data / 'redis.sock').resolve()}"
    env = environment(
        redis_url=url,
        workers=1,
        scratch=tmp_path,
        memory_bytes=1200 * MIB,
        object_store=tight.data / "datasets",
    )
    with Process([HALFSPACE, "worker"], tmp_path / "worker.log", env) as other:
        api.await_workers(3)
        done = api.train(**wide)["job"]
        assert f"job={done} started" in other.output()
        jobs = [api.submit(xor, **slow()) for _ in range(2)]
        for job in jobs:
            api.await_training(job)
        for job in jobs:
            api.post(f"/jobs/{job}/cancel")


def test_a_small_job_passes_the_long_ones_that_hold_every_slot(service, api):
    xor = api.upload(XOR)
    long = [api.submit(xor, **slow()) for _ in range(3)]
    api.await_training(long[1])
    api.train(xor)
    assert [status(service, job) for job in long] == ["running", "running", "queued"]
    for job in reversed(long):
        api.post(f"/jobs/{job}/cancel")


@pytest.mark.parametrize(
    ("spec", "small"),
    [
        ({}, True),
        ({"solver": {"name": "logistic", "max_iter": 1000}}, True),
        (slow(), False),
        ({"solver": ["svm"] * 50, "validation": {"folds": 100}}, False),
    ],
    ids=["auto", "few passes", "many passes", "many fits"],
)
def test_a_job_is_small_by_its_passes_and_fits(service, api, churn, spec, small):
    job = api.submit(churn, **spec)
    api.post(f"/jobs/{job}/cancel")
    assert orjson.loads(service.redis.hget(key("job", job), "order"))["small"] is small


def test_a_jobs_threads_follow_the_other_jobs(redis_server, tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "_CORES", 4)
    connection, budget = Connection(redis_server.url), MemoryBudget(tmp_path, 600 * MIB)
    order = JobRequest({"name": None}, [], JobLimits(600, 1 << 30, 1), {}, "req")
    Jobs(connection).create(order, [], 1, None)

    monkeypatch.setattr(threads._State, "count", 1)
    with budget.share("job") as share:
        share.resize(MIB)
        with lease.Lease(claim_next(connection, "w"), share):
            assert threads.count() == 4
            with budget.share("small_job") as other:
                other.resize(MIB)
                eventually(lambda: threads.count() == 2)
            eventually(lambda: threads.count() == 4)


def test_the_watchdog_kills_only_a_child_that_stays_stopped():
    with subprocess.Popen(["sh", "-c", "sleep 600 & sleep 600 & wait"]) as shell:
        parent = psutil.Process(shell.pid)
        eventually(lambda: len(parent.children()) == 2)
        (frozen, silent), watchdog = parent.children(), Watchdog(parent, patience=2)

        def check_when(state):
            eventually(lambda: frozen.status() == state)
            watchdog.check()

        for _ in range(2):
            frozen.suspend()
            check_when(psutil.STATUS_STOPPED)
            frozen.resume()
            check_when(psutil.STATUS_SLEEPING)
        frozen.suspend()
        check_when(psutil.STATUS_STOPPED)
        watchdog.check()
        eventually(lambda: not running(frozen))
        assert running(silent)
        silent.kill()
