"""What Halfspace needs of a Redis, checked so that a lack is named before it breaks a request."""

import redis

from store.connection import Connection
from store.encoding import to_json
from store.errors import StoreError, explain
from store.keys import ENDED_CHANNEL, PREFIX, key

# By their least numbers of arguments: Redis judges only a command that could be run.
_NEEDED = {
    0: "EXEC MULTI PING TIME",
    1: "DEL EXISTS GET HLEN HVALS LLEN PERSIST PTTL SMEMBERS SRANDMEMBER TTL ZCARD",
    2: "BRPOP EXPIRE HDEL HGET HMGET LPUSH SADD SET SETNX SREM ZREM ZSCORE",
    3: "HINCRBY HSET LRANGE LTRIM ZADD ZCOUNT ZRANGE ZRANGEBYSCORE ZREMRANGEBYSCORE "
    "ZREVRANGEBYSCORE",
}

_FORBIDDEN = """
local forbidden = {}
for n, words in ipairs(cjson.decode(ARGV[1])) do
  local known, allowed = pcall(redis.acl_check_cmd, unpack(words))
  if not (known and allowed) then table.insert(forbidden, words[1]) end
end
return forbidden
"""


def require(connection: Connection) -> None:
    """Raise a StoreError that says what is lacking, unless Redis is only out of reach."""
    calls = [
        [name, *[key("format"), "0", "0"][:count]]
        for count, names in _NEEDED.items()
        for name in names.split()
    ]
    try:
        forbidden = _forbidden(connection, calls)
        forbidden += [] if connection.has_info else _forbidden(connection, [["MEMORY", "STATS"]])
    except redis.ResponseError as error:
        for sign, need in (("compiling script", "7.0 or later"), ("cluster", "without a cluster")):
            if sign in str(error):
                raise StoreError("redis_refused", f"Halfspace needs Redis {need}.") from None
        if not (explained := explain(error)):
            raise StoreError("redis_refused", f"Redis refuses Halfspace: {error}") from None
        if explained.code != "redis_refused":
            raise explained from None
        raise _lacking(f"do what Halfspace needs ({str(error).partition('. ')[0]})") from None
    if forbidden:
        raise _lacking(f"run {', '.join(forbidden)}")


def has_channel(connection: Connection) -> bool:
    calls = [["SUBSCRIBE", ENDED_CHANNEL], ["PUBLISH", ENDED_CHANNEL, ""]]
    return not _forbidden(connection, calls)


def limitations(connection: Connection) -> list[str]:
    """What works less well with this Redis's ACL."""
    found = []
    if not connection.has_info:
        found.append(
            "Redis's ACL forbids INFO, so its maxmemory is unknown. "
            "Set HALFSPACE_MAX_STORAGE_BYTES to 80% of it."
        )
    if not connection.has_info or _forbidden(connection, [["BGREWRITEAOF"]]):
        found.append(
            "Without INFO and BGREWRITEAOF, deleted rows stay in Redis's log until it rewrites "
            "the log by itself."
        )
    if not has_channel(connection):
        found.append(f"Redis's ACL forbids the channel {ENDED_CHANNEL}, so ?wait= will poll.")
    return found


def _forbidden(connection: Connection, calls: list[list[str]]) -> list[str]:
    return [name.decode() for name in connection.run(_FORBIDDEN, to_json(calls))]


def _lacking(what: str) -> StoreError:
    return StoreError(
        "redis_refused",
        f"The user in the Redis URL may not {what}. Allow it: ~{PREFIX}* +@all -@dangerous",
    )
