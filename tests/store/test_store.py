import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from store import chunks, workers
from store.claims import Heartbeat, JobResult, Verdict
from store.errors import StoreError
from store.idempotency import IdempotencyKey
from store.jobs import JobLimits, JobRequest
from store.keys import FORMAT, key
from store.log import compact
from store.quota import Quota
from store.scheduling import claim_next
from store.store import Store
from tests.harness import eventually

ROOMY = Quota(1 << 30)


@pytest.fixture
def store(redis_server):
    return Store(redis_server.url)


def add(repository, data=b"x", **document):
    return repository.add(document, {"part": [data]}, ROOMY)


def submit(store, name=None, most=100, once=None):
    order = JobRequest({"name": name}, [], JobLimits(60, 1 << 30, 1 << 30), {}, "req")
    return store.jobs.create(order, [add(store.datasets).id], most, once)


def commit(claim, judge=lambda present: Verdict(True, "")):
    return claim.commit(Heartbeat(), JobResult({}, {"part": [b"weights"]}, {}), judge)


def expire_lease(store, job):
    store.connection.redis.zadd(key("leases"), {job: 0})
    assert store.jobs.reclaim() == [job]


def chunk_keys(store):
    return set(store.connection.redis.keys(key("chunks", "mdl_*")))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([0, 1, 5000, chunks.CHUNK - 1, chunks.CHUNK, 2_500_000]), max_size=4)
)
def test_pieces_of_any_size_become_whole_chunks(sizes):
    pieces = [bytes([n]) * size for n, size in enumerate(sizes)]
    cut = [bytes(chunk) for chunk in chunks._rechunk(pieces)]
    assert b"".join(cut) == b"".join(pieces)
    assert all(len(chunk) == chunks.CHUNK for chunk in cut[:-1])


def test_a_large_part_comes_back_whole_and_does_not_expire(store):
    data = bytes(range(256)) * 30_000
    record = add(store.datasets, data)
    assert store.datasets.read(record, "part") == data
    assert store.connection.redis.ttl(key("chunks", record.id)) == -1


def test_a_write_that_fails_midway_leaves_nothing(store):
    def pieces():
        yield bytes(6 * chunks.CHUNK)
        raise OSError

    with pytest.raises(OSError):
        store.datasets.add({}, {"part": pieces()}, ROOMY)
    assert store.connection.redis.keys() == []


def test_pages_run_newest_first_without_gaps(store):
    ids = [add(store.datasets).id for _ in range(5)]
    first = store.datasets.page(3)
    store.datasets.delete(ids[2])
    second = store.datasets.page(3, first.next)
    assert [item["id"] for item in first.items + second.items] == ids[::-1]
    assert second.next is None


def test_a_job_is_claimed_once_and_the_oldest_first(store):
    jobs = [submit(store), submit(store)]
    claims = [claim_next(store.connection, "w") for _ in range(3)]
    assert [claim and claim.job for claim in claims] == [*jobs, None]


def test_a_worker_that_lost_its_lease_cannot_commit(store):
    job = submit(store)
    late = claim_next(store.connection, "frozen")
    expire_lease(store, job)
    fresh = claim_next(store.connection, "awake")
    assert not late.renew(Heartbeat())
    assert commit(late) is None
    assert commit(fresh) == "succeeded"
    assert [model["id"] for model in store.models.page(9).items] == [store.jobs.get(job)["model"]]
    assert len(chunk_keys(store)) == 1


def test_a_repeated_commit_makes_no_second_model(store):
    submit(store)
    claim = claim_next(store.connection, "w")
    assert commit(claim) == commit(claim) == "succeeded"
    assert len(store.models.page(9).items) == len(chunk_keys(store)) == 1


def test_the_third_lost_attempt_fails_the_job(store):
    job = submit(store)
    for _ in range(3):
        claim_next(store.connection, "w")
        expire_lease(store, job)
    found = store.jobs.get(job)
    assert (found["status"], found["error"]["code"], found["attempts"]) == (
        "failed",
        "worker_lost",
        3,
    )


def test_a_retiring_worker_gives_back_its_job_and_the_attempt(store):
    job = submit(store)
    claim = claim_next(store.connection, "w")
    workers.retire(store.connection, "w")
    assert (store.jobs.get(job)["status"], store.jobs.get(job)["attempts"]) == ("queued", 0)
    assert not claim.renew(Heartbeat())
    assert claim_next(store.connection, "w") is None


def test_a_cancelled_job_gets_no_model(store):
    job = submit(store)
    claim = claim_next(store.connection, "w")
    store.jobs.cancel(job)
    assert commit(claim) is None
    assert store.models.page(9).items == []


def test_an_earlier_job_does_not_take_a_name_from_a_later_one(store):
    earlier, later = submit(store, "n"), submit(store, "n")
    claims = [claim_next(store.connection, "w") for _ in range(2)]
    for claim in reversed(claims):
        commit(claim)
    assert store.names.target("n") == store.jobs.get(later)["model"]
    assert store.jobs.get(earlier)["promotion"]["promoted"] is False


def test_a_name_that_moves_during_the_judging_is_judged_again(store):
    submit(store, "n")
    rival, seen = add(store.models).id, []

    def judge(present):
        seen.append(present)
        store.names.put("n", rival)
        return Verdict(True, "")

    commit(claim_next(store.connection, "w"), judge)
    assert seen == [None, rival]
    assert store.names.target("n") == rival


def test_a_full_queue_refuses_but_still_answers_a_repeat(store):
    first = submit(store, most=1, once=IdempotencyKey("k", "same"))
    assert submit(store, most=1, once=IdempotencyKey("k", "same")) == first
    with pytest.raises(StoreError, match="MAX_QUEUED_JOBS"):
        submit(store, most=1)


def test_retention_spares_what_is_in_use_and_a_names_last_targets(store):
    models = [add(store.models).id for _ in range(8)]
    for model in models:
        store.names.put("n", model)
    job, _ = submit(store), add(store.datasets)
    used = store.datasets.page(9).items[-1]["id"]
    store.expire(3600)
    assert (len(store.models.page(9).items), len(store.datasets.page(9).items)) == (8, 2)
    store.expire(-3600)
    assert [model["id"] for model in store.models.page(9).items] == models[:1:-1]
    assert store.jobs.get(job)["status"] == "queued"
    assert [d["id"] for d in store.datasets.page(9).items] == [used]
    store.jobs.cancel(job)
    store.expire(-3600)
    assert store.datasets.page(9).items == store.jobs.page(9).items == []


def test_at_maxmemory_writes_are_refused_and_deletes_work(store):
    record = add(store.datasets, bytes(5_000_000))
    store.connection.redis.config_set("maxmemory", 3_000_000)
    with pytest.raises(StoreError, match="maxmemory"):
        add(store.datasets)
    store.datasets.delete(record.id)
    assert store.datasets.page(9).items == []


def test_a_newer_format_is_refused_by_name(store):
    store.connection.redis.set(key("format"), FORMAT + 1)
    with pytest.raises(StoreError, match=f"has format {FORMAT + 1}"):
        store.connection.check_format()


def test_the_log_sheds_what_was_deleted_when_the_disk_runs_short_but_not_in_a_backup(
    store, tmp_path
):
    redis, short = store.connection.redis, Quota(1 << 30, tmp_path, 1 << 60)
    store.models.delete(add(store.models, bytes(4 << 20)).id)
    compact(store.connection, Quota(1 << 30, tmp_path))
    redis.config_set("auto-aof-rewrite-percentage", 0)
    compact(store.connection, short)
    assert redis.info("persistence")["aof_rewrites"] == 0
    redis.config_set("auto-aof-rewrite-percentage", 100)

    def shrunk():
        compact(store.connection, short)
        return redis.info("persistence")["aof_current_size"] < 1 << 20

    eventually(shrunk)


def test_a_worker_whose_job_has_failed_as_lost_learns_that_it_must_stop(store):
    job = submit(store)
    for _ in range(3):
        claim = claim_next(store.connection, "w")
        expire_lease(store, job)
    assert not claim.renew(Heartbeat())
