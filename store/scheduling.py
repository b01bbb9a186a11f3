"""Which waiting job a worker takes next.

A free slot takes the oldest job, or the oldest small one while that job waits for memory. When
long jobs hold all of a worker's slots, it has one spare, for small jobs only. A job that was taken
back keeps its place, and one that is too large for a worker is left for a larger one.
"""

import secrets
import sys
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from store.claims import LEASE_SECONDS, Claim
from store.connection import Connection
from store.jobs import JobRequest
from store.keys import key
from store.workers import LARGEST


class Capacity(NamedTuple):
    slots: int = sys.maxsize
    job_memory_bytes: int = sys.maxsize


_UNLIMITED = Capacity()

# `free_slot` is 'regular', 'spare' or nil.
_SLOTS = """
local worker, slots, memory = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local function retired() return redis.call('EXISTS', key('retired', worker)) == 1 end
local function free_slot()
  local regular, small = 0, false
  for _, id in ipairs(redis.call('ZRANGE', key('leases'), 0, -1)) do
    local job = redis.call('HMGET', key('job', id), 'worker', 'slot', 'small')
    if job[1] == worker then
      if job[2] == 'regular' then regular = regular + 1 end
      small = small or job[3] == '1'
    end
  end
  if regular < slots then return 'regular' end
  if not small then return 'spare' end
end
"""

_CANDIDATES = (
    LARGEST
    + _SLOTS
    + """
local queued = redis.call('ZRANGE', key('queued'), 0, -1)
if #queued == 0 or retired() then return {} end
local slot, largest, found = free_slot(), largest_job_memory(), {}
for _, id in ipairs(slot and queued or {}) do
  local small, least = unpack(redis.call('HMGET', key('job', id), 'small', 'least'))
  small, least = small == '1', tonumber(least or 0)
  local for_another = memory < least and least <= largest
  if not for_another and (small or (slot == 'regular' and #found == 0)) then
    table.insert(found, {id, redis.call('HGET', key('job', id), 'order')})
    if small then break end
  end
end
return found
"""
)

_CLAIM = (
    _SLOTS
    + f"""
local id, token = unpack(ARGV, 4)
local job = key('job', id)
if redis.call('HGET', job, 'token') == token then return true end
local slot = free_slot()
local allowed = slot == 'regular' or (slot and redis.call('HGET', job, 'small') == '1')
if not allowed or retired() or redis.call('ZREM', key('queued'), id) == 0 then return false end
redis.call('HSET', job, 'status', 'running', 'token', token, 'worker', worker, 'slot', slot,
  'started', now())
redis.call('HDEL', job, 'history')
redis.call('HINCRBY', job, 'attempts', 1)
redis.call('ZADD', key('leases'), now() + {LEASE_SECONDS * 10**6}, id)
return true
"""
)


def claim_next(
    connection: Connection,
    worker: str,
    capacity: Capacity = _UNLIMITED,
    reserve: Callable[[JobRequest], bool] = lambda _: True,
) -> Claim | None:
    """`reserve` takes the memory for a job in place of any that it took before, if it can."""
    token = secrets.token_hex(16)
    while True:
        found = connection.run(_CANDIDATES, worker, *capacity)
        orders = ((job, msgspec.json.decode(order, type=JobRequest)) for job, order in found)
        claims = (Claim(connection, job.decode(), token, o) for job, o in orders if reserve(o))
        claim = next(claims, None)
        # The claim fails if another process has just taken the job or the slot.
        if claim is None or connection.run(_CLAIM, worker, *capacity, claim.job, token):
            return claim


def worth_waiting(connection: Connection, worker: str) -> bool:
    """Whether there are jobs that the worker may yet take."""
    pipe = connection.redis.pipeline(transaction=False)
    queued, retired = pipe.zcard(key("queued")).exists(key("retired", worker)).execute()
    return bool(queued and not retired)
