"""Datasets and models: records that never change, each a document with named binary parts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import orjson

from store import chunks, idempotency, listing
from store.connection import Connection
from store.encoding import Document, new_id, timestamp, to_json
from store.errors import not_found
from store.idempotency import IdempotencyKey
from store.keys import key
from store.names import ANNOUNCE
from store.quota import Quota

T = TypeVar("T")

_FIELDS = ("stamp", "document", "parts")
SPARED_TARGETS = 5

PUBLISH = (
    chunks.KEEP
    + """
local function publish(kind, id, document, parts)
  if not keep_chunks(id, parts) then
    return refuse('write_interrupted', 'The write was interrupted and nothing was kept. Try again.')
  end
  local at = stamp()
  redis.call('HSET', key(kind, id), 'stamp', at, 'document', document, 'parts', parts)
  redis.call('ZADD', key('index', kind), at, id)
end
"""
)

_ADD = (
    idempotency.ONCE
    + PUBLISH
    + """
local kind, id, document, parts, once, fingerprint = unpack(ARGV)
if redis.call('EXISTS', key(kind, id)) == 1 then return id end
local reply = earlier(kind, once, fingerprint) or publish(kind, id, document, parts)
if reply then return reply end
remember(once, fingerprint, id)
return id
"""
)

_DELETE = (
    ANNOUNCE
    + """
local kind, id, spared = ARGV[1], ARGV[2], tonumber(ARGV[3])
if kind == 'dataset' then
  local job = redis.call('SRANDMEMBER', key('users', id))
  if job then
    return refuse('dataset_in_use', 'Job ' .. job .. ' uses this dataset. Wait or cancel it.')
  end
else
  for _, name in ipairs(redis.call('ZRANGE', key('index', 'name'), 0, -1)) do
    local targets = spared > 0 and redis.call('LRANGE', key('earlier', name), 0, spared - 1) or {}
    if redis.call('HGET', key('name', name), 'model') == id
        or string.find(table.concat(targets, ' '), id, 1, true) then
      return refuse('model_in_use',
        "The name '" .. name .. "' points at this model. Move or delete the name first.")
    end
  end
  announce()
end
redis.call('DEL', key(kind, id), key('chunks', id))
redis.call('ZREM', key('index', kind), id)
"""
)


@dataclass(frozen=True)
class Entry:
    id: str
    document: Document
    """With `id` and `created_at`."""
    parts: dict[str, int]


class Repository:
    def __init__(self, connection: Connection, kind: str) -> None:
        self._connection = connection
        self._kind = kind

    def add(
        self,
        document: Document,
        parts: chunks.Parts,
        quota: Quota,
        once: IdempotencyKey | None = None,
    ) -> Entry:
        id_ = new_id(self._kind)
        with chunks.staged(self._connection, quota, id_, parts) as sizes:
            idempotent = idempotency.arguments(self._kind, once)
            kept = self._connection.run(
                _ADD, self._kind, id_, to_json(document), to_json(sizes), *idempotent
            )
        return self.get(kept.decode())

    def get(self, id_: str) -> Entry:
        values = self._connection.redis.hmget(key(self._kind, id_), _FIELDS)
        if values[0] is None:
            raise not_found(self._kind, id_)
        return Entry(id_, _document(id_, values), orjson.loads(values[2]))

    def read(self, entry: Entry, part: str) -> memoryview:
        data = chunks.read(self._connection, entry.id, part, entry.parts[part])
        if data is None:
            raise not_found(self._kind, entry.id)
        return data

    def load(self, id_: str, build: Callable[[Document, Callable[[str], memoryview]], T]) -> T:
        """`build(document, read)`, where `read` fetches a part by name."""
        entry = self.get(id_)
        return build(entry.document, partial(self.read, entry))

    def read_json(self, entry: Entry, part: str) -> Any:
        return orjson.loads(self.read(entry, part))

    def page(self, limit: int, after: str | None = None) -> listing.Page:
        return listing.page(self._connection, self._kind, _FIELDS[:2], _document, limit, after)

    def delete(self, id_: str, *, spare_recent_targets: bool = False) -> None:
        self.get(id_)
        self._connection.run(_DELETE, self._kind, id_, SPARED_TARGETS * spare_recent_targets)


def _document(id_: str, values: list[Any]) -> Document:
    return {"id": id_, **orjson.loads(values[1]), "created_at": timestamp(values[0])}
