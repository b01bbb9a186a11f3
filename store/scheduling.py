"""Which waiting job a worker takes next."""

import secrets

import msgspec

from store.claims import LEASE_SECONDS, Claim
from store.connection import Connection
from store.jobs import JobRequest

# Any message claims the oldest job, so a lost or doubled one changes nothing but a count, and a
# job that was taken back goes first.
_CLAIM = f"""
local token, worker = unpack(ARGV)
local function claimed(id) return {{id, redis.call('HGET', key('job', id), 'order')}} end
for _, id in ipairs(redis.call('ZRANGE', key('leases'), 0, -1)) do
  if redis.call('HGET', key('job', id), 'token') == token then return claimed(id) end
end
if redis.call('EXISTS', key('retired', worker)) == 1 then return false end
local id = redis.call('ZPOPMIN', key('queued'))[1]
if not id then return false end
local job = key('job', id)
redis.call('HSET', job, 'status', 'running', 'token', token, 'worker', worker, 'started', now())
redis.call('HDEL', job, 'history')
redis.call('HINCRBY', job, 'attempts', 1)
redis.call('ZADD', key('leases'), now() + {LEASE_SECONDS * 10**6}, id)
return claimed(id)
"""


def claim_next(connection: Connection, worker: str) -> Claim | None:
    token = secrets.token_hex(16)
    claimed = connection.run(_CLAIM, token, worker)
    if not claimed:
        return None
    return Claim(
        connection, claimed[0].decode(), token, msgspec.json.decode(claimed[1], type=JobRequest)
    )
