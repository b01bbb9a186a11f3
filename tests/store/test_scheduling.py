import orjson
import pytest

from store import workers
from store.jobs import JobLimits, JobRequest
from store.keys import key
from store.scheduling import Capacity, claim_next
from store.store import Store

ONE_SLOT = Capacity(1, 1000)


@pytest.fixture
def store(redis_server):
    return Store(redis_server.url)


def submit(store, **cost):
    order = JobRequest({"name": None}, [], JobLimits(60, 1000, 1000), {}, "req", **cost)
    return store.jobs.create(order, [], 100, None)


def take(store, worker="w", capacity=ONE_SLOT, **reserve):
    claim = claim_next(store.connection, worker, capacity, **reserve)
    return claim and claim.job


def test_the_spare_slot_takes_one_small_job_and_holds_up_no_long_one(store):
    first, second = submit(store), submit(store)
    small, later = submit(store, small=True), submit(store, small=True)
    assert [take(store) for _ in range(3)] == [first, small, None]
    store.jobs.cancel(first)
    assert [take(store) for _ in range(2)] == [second, None]
    store.jobs.cancel(small)
    assert take(store) == later


def test_there_is_no_spare_slot_beside_a_small_job(store):
    first, second = submit(store, small=True), submit(store, small=True)
    assert [take(store), take(store), take(store, "other")] == [first, None, second]


def test_only_small_jobs_pass_one_that_waits_for_memory(store):
    large, _, small = submit(store, memory=9), submit(store, memory=2), submit(store, small=True)
    short = {"capacity": Capacity(3, 1000), "reserve": lambda order: order.memory != 9}
    assert [take(store, **short), take(store, **short)] == [small, None]
    assert take(store, capacity=Capacity(3, 1000)) == large


def test_a_job_too_large_for_one_worker_is_left_for_a_larger_one(store):
    workers.beat(store.connection, "host:large", 2, 5000)
    workers.beat(store.connection, "host:w", *ONE_SLOT)
    assert len(workers.alive(store.connection)) == 3
    assert workers.largest_job_memory(store.connection) == 5000
    large, other = submit(store, least_memory=3000), submit(store)
    assert [take(store), take(store, "large", Capacity(2, 5000))] == [other, large]


def test_a_job_queued_with_no_estimate_is_a_long_one_with_its_own_limit(store):
    job, redis = submit(store), store.connection.redis
    limits = {"seconds": 60, "memory_bytes": 7, "storage_bytes": 9}
    order = {"spec": {}, "notes": [], "limits": limits, "table_limits": {}, "request": "req"}
    redis.hset(key("job", job), "order", orjson.dumps(order))
    redis.hdel(key("job", job), "small", "least")
    found = claim_next(store.connection, "w", ONE_SLOT).order
    assert (found.small, found.memory, found.limits) == (False, None, JobLimits(60, 7, 9, False))
