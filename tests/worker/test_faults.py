"""A job ends with at most one model, whatever happens to its worker or its message."""

import signal

import psutil
import pytest

from store.keys import key
from tests.harness import Service, eventually
from tests.tables import XOR, slow


@pytest.fixture(scope="module")
def fragile(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("fragile"), workers=1) as service:
        yield service


@pytest.fixture
def xor(fragile):
    return fragile.api.upload(XOR)


def models_of(api, job):
    return [model["id"] for model in api.read("/models")["items"] if model["job"] == job]


def busy_child(service):
    (pid,) = eventually(lambda: service.shares("job"))
    return psutil.Process(pid)


def skip_the_wait(service, job):
    """End the job's lease now, as a few more seconds of silence would."""
    service.redis.zadd(key("leases"), {job: 0}, xx=True)


def test_after_kill_9_of_the_worker_the_job_ends_with_exactly_one_model(fragile, xor):
    job = fragile.api.submit(xor, **slow(2))
    fragile.api.await_training(job)
    fragile.part("worker").kill()
    ended = fragile.api.finish(job)
    assert (ended["status"], ended["attempts"]) == ("succeeded", 2)
    assert models_of(fragile.api, job) == [ended["model"]]


def test_a_job_that_keeps_killing_its_process_fails_and_blocks_nothing(fragile, xor):
    job = fragile.api.submit(xor, **slow())
    for attempt in (1, 2, 3):
        fragile.api.await_training(job, attempt)
        busy_child(fragile).kill()
        if attempt == 1:
            fragile.api.train(xor)
        skip_the_wait(fragile, job)
    assert fragile.api.finish(job)["error"]["code"] == "worker_lost"
    fragile.api.train(xor)


def test_a_frozen_worker_that_wakes_cannot_commit_its_old_attempt(fragile, xor):
    job = fragile.api.submit(xor, **slow(2))
    fragile.api.await_training(job)
    (child := busy_child(fragile)).suspend()
    skip_the_wait(fragile, job)
    eventually(lambda: fragile.api.read(f"/jobs/{job}")["attempts"] == 2)
    child.resume()
    ended = fragile.api.finish(job)
    assert (ended["attempts"], models_of(fragile.api, job)) == (2, [ended["model"]])


@pytest.mark.parametrize("copies", [0, 3])
def test_a_lost_or_doubled_message_changes_nothing(fragile, xor, copies):
    blocker = fragile.api.submit(xor, **slow())
    fragile.api.await_training(blocker)
    job = fragile.api.submit(xor, **slow(0.1))
    message = eventually(lambda: fragile.redis.rpop(key("wakeups")))
    for _ in range(copies):
        fragile.redis.lpush(key("wakeups"), message)
    fragile.api.post(f"/jobs/{blocker}/cancel")
    ended = fragile.api.finish(job)
    assert (ended["attempts"], models_of(fragile.api, job)) == (1, [ended["model"]])
    assert models_of(fragile.api, blocker) == []


def test_sigterm_hands_a_running_job_back_without_using_an_attempt(fragile, xor):
    job = fragile.api.submit(xor, **slow())
    started = fragile.api.await_training(job)["started_at"]
    fragile.part("worker").send_signal(signal.SIGTERM)
    eventually(lambda: fragile.api.read(f"/jobs/{job}")["started_at"] != started)
    assert fragile.api.read(f"/jobs/{job}")["attempts"] == 1
    fragile.api.post(f"/jobs/{job}/cancel")


def test_a_job_outlasts_kill_9_of_redis(fragile, xor):
    job = fragile.api.submit(xor, **slow(2))
    fragile.api.await_training(job)
    fragile.part("redis").kill()
    ended = fragile.api.finish(job)
    assert (ended["status"], models_of(fragile.api, job)) == ("succeeded", [ended["model"]])
    fragile.api.train(xor)


@pytest.mark.parametrize("outage", ["killed", "frozen"])
def test_a_jobs_time_limit_holds_while_redis_is_away(tmp_path, redis_server, outage):
    with Service(tmp_path, workers=1, redis_url=redis_server.url, max_job_seconds=3) as service:
        job = service.api.submit(service.api.upload(XOR), **slow())
        service.api.await_training(job)
        redis_server.kill() if outage == "killed" else redis_server.send(signal.SIGSTOP)
        eventually(lambda: f"job={job} failed: time_limit" in service.output())
        redis_server.start() if outage == "killed" else redis_server.send(signal.SIGCONT)
        ended = service.api.finish(job)
        assert (ended["error"]["code"], ended["attempts"]) == ("time_limit", 1)
