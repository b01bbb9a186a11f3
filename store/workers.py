"""Which workers are alive, and how one leaves.

`workers` is a sorted set of `WORKER:SLOT/BYTES`, one for each job slot, by the time its last
heartbeat expires. BYTES is the memory that a job may use there. `retired:WORKER` stops a worker
that is shutting down from claiming more.
"""

from store.claims import LEASE_SECONDS
from store.connection import Connection
from store.jobs import TRANSITIONS
from store.keys import key

_BEAT = f"""
redis.call('ZREMRANGEBYSCORE', key('workers'), 0, now())
if redis.call('EXISTS', key('retired', ARGV[1])) == 1 then return end
for slot = 1, tonumber(ARGV[2]) do
  local member = ARGV[1] .. ':' .. slot .. '/' .. ARGV[3]
  redis.call('ZADD', key('workers'), now() + {LEASE_SECONDS * 10**6}, member)
end
"""

LARGEST = """
local function largest_job_memory()
  local most = 0
  for _, member in ipairs(redis.call('ZRANGEBYSCORE', key('workers'), now(), '+inf')) do
    most = math.max(most, tonumber(string.match(member, '/(%d+)$') or 0))
  end
  return most
end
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


def beat(connection: Connection, worker: str, slots: int, job_memory_bytes: int) -> None:
    connection.run(_BEAT, worker, slots, job_memory_bytes)


def largest_job_memory(connection: Connection) -> int:
    """The most that a live worker gives a job, or 0 when there is none."""
    return int(connection.run(LARGEST + "return largest_job_memory()"))


def retire(connection: Connection, worker: str) -> None:
    """Hand back the worker's running jobs without using up an attempt."""
    connection.run(_RETIRE, worker)


def alive(connection: Connection) -> list[str]:
    members = connection.run("return redis.call('ZRANGEBYSCORE', key('workers'), now(), '+inf')")
    return [member.decode() for member in members]


def forget_all(connection: Connection) -> None:
    """For a private Redis that has just started, whose workers are all gone."""
    connection.redis.delete(key("workers"))
