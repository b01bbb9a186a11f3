"""Which workers are alive, and how one leaves.

`workers` is a sorted set of `WORKER:PID`, one for each pool process, by the time its last
heartbeat expires. `retired:WORKER` stops a worker that is shutting down from claiming more.
"""

from store.claims import LEASE_SECONDS
from store.connection import Connection
from store.jobs import TRANSITIONS
from store.keys import key

_BEAT = f"""
redis.call('ZREMRANGEBYSCORE', key('workers'), 0, now())
if redis.call('EXISTS', key('retired', ARGV[1])) == 1 then return end
redis.call('ZADD', key('workers'), now() + {LEASE_SECONDS * 10**6}, ARGV[1] .. ':' .. ARGV[2])
"""

_RETIRE = (
    TRANSITIONS
    + """
local worker = ARGV[1]
redis.call('SET', key('retired', worker), 1, 'EX', 600)
for _, member in ipairs(redis.call('ZRANGE', key('workers'), 0, -1)) do
  if string.find(member, worker, 1, true) then redis.call('ZREM', key('workers'), member) end
end
for _, id in ipairs(redis.call('ZRANGE', key('leases'), 0, -1)) do
  if redis.call('HGET', key('job', id), 'worker') == worker then
    redis.call('HINCRBY', key('job', id), 'attempts', -1)
    requeue(id)
  end
end
"""
)


def beat(connection: Connection, worker: str, pid: int) -> None:
    connection.run(_BEAT, worker, pid)


def retire(connection: Connection, worker: str) -> None:
    """Hand back the worker's running jobs without using up an attempt."""
    connection.run(_RETIRE, worker)


def alive(connection: Connection) -> list[str]:
    members = connection.run("return redis.call('ZRANGEBYSCORE', key('workers'), now(), '+inf')")
    return [member.decode() for member in members]


def forget_all(connection: Connection) -> None:
    """For a private Redis that has just started, whose workers are all gone."""
    connection.redis.delete(key("workers"))
