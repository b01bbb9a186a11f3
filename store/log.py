"""Having Redis rewrite its append-only log, which until then holds all that was ever deleted.

`unerased` is a sorted set of the times after which a rewrite must begin.
"""

import shutil
import time
from contextlib import suppress

from redis import ResponseError

from store.chunks import ABANDONED_SECONDS
from store.connection import Connection
from store.keys import key
from store.quota import Quota

RESERVE_BYTES = 16 << 20
"""Disk space that `halfspace serve` keeps allocated beyond the end of the log."""

_WORTH_COMPACTING = 1 << 20
_REWRITES = "auto-aof-rewrite-percentage"

# The second rewrite is for the sample in a model that a killed worker left unpublished.
ERASE = f"""
local function erase_from_log()
  redis.call('ZADD', key('unerased'),
    now(), 'deleted', now() + {(ABANDONED_SECONDS + 10) * 10**6}, 'expired')
end
"""


def compact(connection: Connection, quota: Quota) -> None:
    """Rewrite the log if it holds a deleted dataset, or wastes a disk that is filling up.

    By itself Redis waits for the log to double, which it cannot do once writes are refused.
    """
    if not connection.has_info:  # There is no telling when a rewrite has ended.
        return
    redis = connection.redis
    seconds, microseconds = redis.time()
    began = seconds * 10**6 + microseconds
    needed = redis.zcount(key("unerased"), 0, began)
    if quota.folder:
        free, used = shutil.disk_usage(quota.folder).free, quota.usage(connection).used
        log = redis.info("persistence").get("aof_current_size", 0)
        if free < used + RESERVE_BYTES:
            return
        needed |= free < quota.min_free_bytes + 2 * log and log > 1.25 * used + _WORTH_COMPACTING
    if needed and not _paused(connection) and rewrite(connection):
        redis.zremrangebyscore(key("unerased"), 0, began)


def rewrite(connection: Connection) -> bool:
    """Whether a rewrite began and succeeded. One that was already under way does not count."""
    redis = connection.redis
    before = redis.info()
    if not before.get("aof_enabled"):
        return True
    try:
        redis.bgrewriteaof()
    except ResponseError:  # One is under way, or this Redis does not allow it.
        return False
    while (now := redis.info())["aof_rewrite_in_progress"] or now["aof_rewrite_scheduled"]:
        time.sleep(0.05)
    return bool(now["aof_last_bgrewrite_status"] == "ok" and now["run_id"] == before["run_id"])


def _paused(connection: Connection) -> bool:
    """Whoever copies the log of an outside Redis turns rewrites off meanwhile."""
    with suppress(ResponseError):
        return bool(connection.redis.config_get(_REWRITES).get(_REWRITES) == "0")
    return False
