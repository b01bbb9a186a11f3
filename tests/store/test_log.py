"""Redis's log after a crash."""

import os

from service.processes import aof
from store.claims import Heartbeat, JobResult, Verdict
from store.jobs import JobLimits, JobRequest
from store.quota import Quota
from store.scheduling import claim_next
from store.store import Store
from tests.harness import eventually


def committed(server):
    """Stop the server just after a commit. Returns its log, and where that commit begins."""
    store, (log,) = Store(server.url), server.log.parent.glob("appendonlydir/*.incr.aof")
    dataset = store.datasets.add({}, {"rows": [b"some rows"]}, Quota(1 << 30))
    order = JobRequest({"name": None}, [], JobLimits(60, 1 << 30, 1 << 30), {}, "req")
    store.jobs.create(order, [dataset.id], 9, None)
    result = JobResult({}, {"part": [b"weights"]}, {})
    claim_next(store.connection, "w").commit(Heartbeat(), result, lambda _: Verdict(True, ""))
    server.kill()
    return log, log.read_bytes().rindex(b"*1\r\n$5\r\nMULTI")


def test_a_log_cut_at_any_byte_of_a_commit_loses_that_commit_and_no_more(redis_server):
    (log, start), data = committed(redis_server), redis_server.log.parent
    whole = log.read_bytes()
    for length in range(start, len(whole) + 1):
        log.write_bytes(whole[:length])
        aof.repair(data)
        assert log.stat().st_size == (length if length == len(whole) else start)


def test_a_cut_commit_yields_no_model_at_the_second_restart(redis_server):
    log, _ = committed(redis_server)
    os.truncate(log, log.stat().st_size - 5)
    store = Store(redis_server.url)
    for written in (1, 2):
        aof.repair(redis_server.log.parent)
        redis_server.start()
        eventually(redis_server.client.ping)
        assert store.models.page(9).items == []
        store.datasets.add({}, {}, Quota(1 << 30))
        assert len(store.datasets.page(9).items) == 1 + written
        redis_server.kill()


def test_damage_that_is_not_a_cut_is_left_alone(redis_server):
    log, _ = committed(redis_server)
    log.write_bytes(damaged := log.read_bytes() + b"garbage*2\r\n$3\r\nDEL\r\n$1\r\nk\r\n")
    aof.repair(redis_server.log.parent)
    assert log.read_bytes() == damaged
