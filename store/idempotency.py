"""Letting a repeated request return what the first one made."""

import hashlib
from dataclasses import dataclass

from store.connection import Connection
from store.keys import key

_KEPT_SECONDS = 24 * 3600

# `earlier` gives a reply to return at once (the first id, or a refusal), or nil.
ONCE = f"""
local function earlier(kind, once, fingerprint)
  if once == '' then return nil end
  local first = redis.call('HMGET', once, 'fingerprint', 'id')
  if not first[1] then return nil end
  if first[1] ~= fingerprint then
    return refuse('idempotency_key_reused',
      'This Idempotency-Key came with another request in the last 24 hours. Use a new key.')
  end
  if redis.call('EXISTS', key(kind, first[2])) == 1 then return first[2] end
end
local function remember(once, fingerprint, id)
  if once == '' then return end
  redis.call('HSET', once, 'fingerprint', fingerprint, 'id', id)
  redis.call('EXPIRE', once, {_KEPT_SECONDS})
end
"""


@dataclass(frozen=True)
class IdempotencyKey:
    key: str
    fingerprint: str


def arguments(kind: str, once: IdempotencyKey | None) -> tuple[str, str]:
    if once is None:
        return "", ""
    return key("once", kind, hashlib.sha256(once.key.encode()).hexdigest()), once.fingerprint


def first_id(connection: Connection, kind: str, once: IdempotencyKey | None) -> str | None:
    """What an earlier request with this key made, if it still exists."""
    if once is None:
        return None
    source = ONCE + "return earlier(unpack(ARGV))"
    found = connection.run(source, kind, *arguments(kind, once))
    return found.decode() if found else None
