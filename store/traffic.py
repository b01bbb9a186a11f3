"""The counts that drift is worked out from: for each model and hour, one record for each process.

A process overwrites its own record, so a write that is repeated counts nothing twice.
"""

import time
from collections.abc import Iterator

from store.connection import Connection
from store.keys import key

KEPT_HOURS = 30 * 24

_WRITE = f"""
local model, hour, process, counts = unpack(ARGV)
if redis.call('EXISTS', key('model', model)) == 0 then return end
redis.call('HSET', key('traffic', model, hour), process, counts)
redis.call('EXPIRE', key('traffic', model, hour), {(KEPT_HOURS + 1) * 3600}, 'NX')
redis.call('ZADD', key('served'), 'GT', hour, model)
"""

FORGET = f"""
local function forget_traffic(model)
  local last = redis.call('ZSCORE', key('served'), model)
  for hour = last and last - {KEPT_HOURS + 1} or 0, tonumber(last or -1) do
    redis.call('DEL', key('traffic', model, hour))
  end
  redis.call('ZREM', key('served'), model)
end
"""


def this_hour() -> int:
    return int(time.time() // 3600)


def write(connection: Connection, model: str, hour: int, process: str, counts: bytes) -> None:
    connection.run(_WRITE, model, hour, process, counts)


def read(connection: Connection, model: str, hours: float) -> Iterator[bytes]:
    """The records of each hour by the clock that overlaps the last `hours`."""
    pipe = connection.redis.pipeline(transaction=False)
    for hour in range(_first_hour(hours), this_hour() + 1):
        pipe.hvals(key("traffic", model, str(hour)))
    return (counts for records in pipe.execute() for counts in records)


def served(connection: Connection, hours: float, most: int) -> list[str]:
    """The models that have such records, the latest first."""
    found = connection.redis.zrevrangebyscore(key("served"), "inf", _first_hour(hours), 0, most)
    return [model.decode() for model in found]


def _first_hour(hours: float) -> int:
    return int(time.time() / 3600 - hours)
