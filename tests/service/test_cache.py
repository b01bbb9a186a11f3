import pytest
from redis import ConnectionError as RedisConnectionError

from halfspace.model.storage import dump_model
from service.serving.cache import STALE_NOTE, ModelCache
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
