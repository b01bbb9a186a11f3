"""A Redis client, and the Lua that every atomic step shares."""

from functools import cache, cached_property
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.commands.core import Script
from redis.retry import Retry

from store.errors import StoreError
from store.keys import FORMAT, PREFIX
from store.transport import connection_options, found_primary

# allow-oom: at maxmemory Redis would refuse even a delete. `store.quota` guards the writes.
_PRELUDE = f"""#!lua flags=allow-oom,no-cluster
local function key(...) return '{PREFIX}' .. table.concat({{...}}, ':') end
local function refuse(code, detail)
  return redis.error_reply('REFUSED ' .. code .. ' ' .. detail)
end
local function now()
  local time = redis.call('TIME')
  return time[1] * 1000000 + time[2]
end
local format = tonumber(redis.call('GET', key('format')) or {FORMAT})
if format > {FORMAT} then
  return refuse('newer_format', 'This store has format ' .. format ..
    ', and this release of Halfspace reads format {FORMAT}. Upgrade Halfspace.')
end
local function datasets_of(model)
  local found = cjson.decode(redis.call('HGET', key('model', model), 'document') or '{{}}').dataset
  return type(found) == 'string' and {{found}} or type(found) == 'table' and found or {{}}
end
local function index_sample(model)
  if not cjson.decode(redis.call('HGET', key('model', model), 'parts')).sample then return end
  for _, dataset in ipairs(datasets_of(model)) do
    redis.call('SADD', key('samples', dataset), model)
  end
end
local function migrate()
  for _, model in ipairs(redis.call('ZRANGE', key('index', 'model'), 0, -1)) do
    index_sample(model)
  end
  format = {FORMAT}
  redis.call('SET', key('format'), format)
end
local function stamp()
  if format < {FORMAT} then migrate() end
  local next = math.max(now(), (redis.call('GET', key('clock')) or 0) + 1)
  redis.call('SET', key('clock'), next)
  redis.call('SETNX', key('format'), {FORMAT})
  return next
end
"""


class Connection:
    """A thread-safe pool. A call is retried once, so every script is idempotent."""

    def __init__(self, url: str, timeout: float = 5) -> None:
        options: dict[str, Any] = {"max_connections": 2048, "socket_read_size": 1 << 18}
        options |= connection_options(url, timeout)
        options["retry"] = Retry(NoBackoff(), 1, supported_errors=(redis.ConnectionError,))
        self.redis: Any = redis.Redis.from_pool(redis.ConnectionPool(**options))
        self._script = cache(self._register)

    def _register(self, source: str) -> Script:
        return Script(self.redis, _PRELUDE + source)

    def run(self, source: str, *arguments: str | bytes | float) -> Any:
        """Run Lua atomically; its `refuse(code, detail)` becomes a StoreError."""
        try:
            reply = self._script(source)(args=arguments)
        except redis.ResponseError as error:
            if not str(error).startswith("REFUSED "):
                raise
            _, code, detail = str(error).split(" ", 2)
            raise StoreError(code, detail) from None
        found_primary()
        return reply

    def check_format(self) -> None:
        """Also fails on a replica, which refuses any script that may write."""
        self.run("return true")

    @cached_property
    def has_info(self) -> bool:
        """An ACL without `@dangerous` forbids INFO."""
        try:
            return bool(self.redis.info("server"))
        except redis.ResponseError:
            return False
