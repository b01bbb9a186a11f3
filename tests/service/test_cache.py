import threading
from types import SimpleNamespace

import psutil
import pytest
from redis import ConnectionError as RedisConnectionError

from halfspace.model.storage import dump_model
from service.serving.cache import STALE_NOTE, ModelCache
from store.keys import key
from store.names import READER_TRUST_SECONDS
from store.quota import Quota
from store.store import Store
from tests.halfspace.support import trained
from tests.harness import eventually


def test_a_full_cache_evicts_the_model_that_was_used_longest_ago(redis_server):
    store, wide = Store(redis_server.url), trained("1 1:1 100000:1 / 0 2:1", None)
    first, second, third = (store.models.add(*dump_model(wide), Quota(1 << 30)).id for _ in "123")
    cache = ModelCache(store, redis_server.url, int(2.5 * wide.discriminant.weights.nbytes))
    for ref in (first, second, first, third):
        assert cache.get(ref)[0].id == ref
    redis_server.kill()
    eventually(lambda: cache.get(first)[1])
    assert cache.get(third)[1] == (STALE_NOTE,)
    with pytest.raises(RedisConnectionError):
        cache.get(second)
    redis_server.start()
    assert eventually(lambda: cache.get(second))[0].id == second


@pytest.fixture
def live(redis_server):
    """A store, two models' ids, and a cache that has enrolled with the name on the first."""
    store, model = Store(redis_server.url), trained("x,y / 0,a / 1,b")
    ids = [store.models.add(*dump_model(model), Quota(1 << 30)).id for _ in "12"]
    store.names.put("live", ids[0])
    cache = ModelCache(store, redis_server.url, 1 << 30)
    cache.watch.may_enrol = True
    eventually(lambda: cache.get("live") and redis_server.client.exists(key("readers")))
    return store, ids, cache


def test_a_busy_process_predicts_through_a_pause_of_redis(redis_server, monkeypatch, live):
    monkeypatch.setattr("service.serving.version.READER_TRUST_SECONDS", 5)
    _, ids, cache = live
    asked = redis_server.client.info("commandstats")["cmdstat_get"]["calls"]
    eventually(lambda: redis_server.client.info("commandstats")["cmdstat_get"]["calls"] > asked + 2)
    (server := psutil.Process(redis_server.popen.pid)).suspend()
    try:
        threading.Event().wait(0.1)  # Past the short trust.
        model, notes = cache.get("live")
    finally:
        server.resume()
    assert (model.id, notes) == (ids[0], ())


def test_an_enrolled_process_has_seen_each_move_by_the_time_that_it_is_reported(live):
    store, ids, cache = live
    for target in 5 * ids[::-1]:
        store.names.put("live", target)
        store.names.settle()
        assert cache.get("live")[0].id == target


def test_a_move_waits_for_a_slow_reader_but_not_for_ever_for_a_dead_one(redis_server, live):
    (store, ids, _), seen = live, threading.Event()
    names = store.names
    names.enrol("slow", names.version())
    names.put("live", ids[1])
    threading.Timer(0.2, lambda: (seen.set(), names.enrol("slow", names.version()))).start()
    names.settle()
    assert seen.is_set() or not redis_server.client.exists(key("settling"))
    names.enrol("dead", names.version())
    names.put("live", ids[0])
    names.settle()
    assert redis_server.client.pttl(key("settling")) <= 2


def test_an_idle_process_withdraws_and_still_sees_the_next_move(redis_server, live):
    store, ids, cache = live
    eventually(lambda: not redis_server.client.exists(key("readers")))
    store.names.put("live", ids[1])
    store.names.settle()
    assert cache.get("live")[0].id == ids[1]


def test_a_name_that_moved_away_and_back_is_not_shown_before_every_reader_knows(redis_server, live):
    store, ids, cache = live
    store.names.put("live", ids[1])
    store.names.enrol("stalled", store.names.version())
    store.names.put("live", ids[0])
    eventually(lambda: cache.watch.version == store.names.version(), pause=0.01)
    assert cache.get("live")[0].id == ids[0]
    assert redis_server.client.pttl(key("settling")) <= 2


def test_without_redis_a_reply_outwaits_the_readers_trust(redis_server, monkeypatch):
    names, waits = Store(redis_server.url).names, []
    redis_server.kill()
    monkeypatch.setattr("store.names.time", SimpleNamespace(monotonic=int, sleep=waits.append))
    names.settle()
    assert waits == [READER_TRUST_SECONDS]


def test_a_child_process_never_enrols(redis_server, live):
    _, ids, cache = live
    child = ModelCache(Store(redis_server.url), redis_server.url, 1 << 30)
    for _ in range(5):
        assert child.get(ids[0])[0].id == cache.get("live")[0].id
        threading.Event().wait(0.02)
    assert redis_server.client.hlen(key("readers")) == 1
