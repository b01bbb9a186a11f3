"""Names for models, and the promise that a move, once reported, is seen everywhere.

Each move and each deleted model changes `version`. A process may trust what it has cached for
TRUST_SECONDS from the moment it asked for the version. A busy one, which must not wait whenever
Redis pauses for its disk, enrols as a reader. It may then trust its cache for READER_TRUST_SECONDS,
and in return it says which version it has seen.

A change also sets `settling`, which expires when all such trust has run out. No reply that could
reveal the change goes out before that, or before the short trust is over and every reader has seen
the change.

readers    hash: process -> `PROCESS END VERSION`, where END is when its enrolment lapses
"""

import time
from typing import Any

from store import listing
from store.connection import Connection
from store.encoding import Document, is_model_id, timestamp
from store.errors import UNREACHABLE, not_found
from store.keys import key

TRUST_SECONDS, READER_TRUST_SECONDS, ENROLMENT_SECONDS = 0.025, 1, 5
_SETTLE_POLL_SECONDS = 0.005
_KEPT_TARGETS = 100
_FIELDS = ("model", "stamp")

ANNOUNCE = f"""
local function announce()
  redis.call('SET', key('version'), stamp())
  redis.call('SET', key('settling'), 1, 'PX', {READER_TRUST_SECONDS * 1000 + 1})
end
"""

# `turn` is when the move was asked for: a job's submission, or now for a PUT.
MOVE = (
    ANNOUNCE
    + f"""
local function move(name, model, turn)
  local present = redis.call('HMGET', key('name', name), 'model', 'stamp')
  redis.call('HSET', key('name', name), 'turn', turn)
  if present[1] == model then return end
  if present[1] then
    redis.call('LPUSH', key('earlier', name), present[2] .. ' ' .. present[1])
    redis.call('LTRIM', key('earlier', name), 0, {_KEPT_TARGETS - 1})
  end
  local at = stamp()
  redis.call('HSET', key('name', name), 'model', model, 'stamp', at)
  redis.call('ZADD', key('index', 'name'), 'NX', at, name)
  announce()
end
"""
)

_PUT = (
    MOVE
    + """
if redis.call('EXISTS', key('model', ARGV[2])) == 0 then return false end
move(ARGV[1], ARGV[2], stamp())
return true
"""
)

_DELETE = (
    ANNOUNCE
    + """
redis.call('DEL', key('name', ARGV[1]), key('earlier', ARGV[1]))
redis.call('ZREM', key('index', 'name'), ARGV[1])
announce()
"""
)

_ENROL = f"""
local at = now()
for _, entry in ipairs(redis.call('HVALS', key('readers'))) do
  local reader, lapse = string.match(entry, '(%S+) (%d+)')
  if tonumber(lapse) <= at then redis.call('HDEL', key('readers'), reader) end
end
local entry = string.format('%s %.0f %s', ARGV[1], at + {ENROLMENT_SECONDS * 10**6}, ARGV[2])
redis.call('HSET', key('readers'), ARGV[1], entry)
redis.call('EXPIRE', key('readers'), {ENROLMENT_SECONDS})
"""


class Names:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._redis = connection.redis

    def target(self, name: str) -> str | None:
        model = self._redis.hget(key("name", name), "model")
        return model.decode() if model else None

    def last_move(self, name: str) -> bytes | None:
        """Its stamp."""
        stamp: bytes | None = self._redis.hget(key("name", name), "stamp")
        return stamp

    def resolve(self, ref: str) -> str:
        """The id of the model that an id or a name stands for now."""
        if is_model_id(ref):
            found = ref if self._redis.exists(key("model", ref)) else None
        else:
            found = self.target(ref)
        if found is None:
            raise not_found("model", ref)
        return found

    def get(self, name: str) -> Document:
        pipe = self._redis.pipeline()
        pipe.hmget(key("name", name), _FIELDS)
        pipe.lrange(key("earlier", name), 0, -1)
        present, earlier = pipe.execute()
        if present[0] is None:
            raise not_found("name", name)
        targets = [_target(entry.split()[::-1]) for entry in earlier]
        return {**_document(name, present), "earlier": targets}

    def page(self, limit: int, after: str | None = None) -> listing.Page:
        return listing.page(self._connection, "name", _FIELDS, _document, limit, after)

    def put(self, name: str, model: str) -> None:
        if not self._connection.run(_PUT, name, model):
            raise not_found("model", model)

    def delete(self, name: str) -> None:
        self.get(name)
        self._connection.run(_DELETE, name)

    def version(self) -> bytes:
        return self._redis.get(key("version")) or b""

    def enrol(self, reader: str, version: bytes) -> None:
        """For ENROLMENT_SECONDS, as one that no longer uses anything from before this version."""
        self._connection.run(_ENROL, reader, version)

    def withdraw(self, reader: str) -> None:
        self._redis.hdel(key("readers"), reader)

    def settle(self) -> None:
        """Wait until no process can still be using what a recent change replaced."""
        end = time.monotonic() + READER_TRUST_SECONDS
        try:
            if (remaining := self._redis.pttl(key("settling")) / 1000) <= 0:
                return
            end, version = time.monotonic() + remaining, int(self.version() or 0)
            time.sleep(max(0, min(remaining - READER_TRUST_SECONDS, 0) + TRUST_SECONDS))
            while time.monotonic() < end and self._has_reader_before(version):
                time.sleep(_SETTLE_POLL_SECONDS)
        except UNREACHABLE:
            time.sleep(max(0, end - time.monotonic()))

    def _has_reader_before(self, version: int) -> bool:
        """Not a script, which Redis would refuse while its disk is full."""
        pipe = self._redis.pipeline(transaction=False)
        (seconds, microseconds), entries = pipe.time().hvals(key("readers")).execute()
        readers, now = (entry.split(b" ") for entry in entries), seconds * 10**6 + microseconds
        return any(int(end) > now and int(seen or 0) < version for _, end, seen in readers)


def _target(values: list[Any]) -> Document:
    return {"model": values[0].decode(), "moved_at": timestamp(values[1])}


def _document(name: str, values: list[Any]) -> Document:
    return {"name": name, **_target(values)}
