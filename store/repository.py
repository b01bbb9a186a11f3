"""Datasets and models: records that never change, each a document with named binary parts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import orjson

from store import chunks, files, idempotency, listing, log, traffic
from store.connection import Connection
from store.encoding import Document, new_id, timestamp, to_json
from store.errors import StoreError, not_found
from store.idempotency import IdempotencyKey
from store.keys import key
from store.names import ANNOUNCE
from store.quota import Quota
from store.staging import INTERRUPTED, Stage, Writer

_FIELDS = ("stamp", "document", "parts", "files")
SPARED_TARGETS = 5

PUBLISH = (
    chunks.KEEP
    + files.KEEP
    + f"""
local function publish(kind, id, document, parts, files)
  local kept
  if files then kept = keep_files(id, cjson.decode(files).place)
  else kept = keep_chunks(id, parts) end
  if not kept then return refuse('write_interrupted', '{INTERRUPTED}') end
  local at = stamp()
  redis.call('HSET', key(kind, id), 'stamp', at, 'document', document, 'parts', parts)
  if files then redis.call('HSET', key(kind, id), 'files', files) end
  redis.call('ZADD', key('index', kind), at, id)
  if kind == 'model' then index_sample(id) end
end
"""
)

_ADD = (
    idempotency.ONCE
    + PUBLISH
    + """
local kind, id, document, parts, once, fingerprint, files = unpack(ARGV)
if redis.call('EXISTS', key(kind, id)) == 1 then return id end
local reply = earlier(kind, once, fingerprint) or publish(kind, id, document, parts, files)
if reply then return reply end
remember(once, fingerprint, id)
return id
"""
)

_DELETE = (
    ANNOUNCE
    + log.ERASE
    + traffic.FORGET
    + f"""
local function drop_sample(model)
  local stored = redis.call('HGET', key('model', model), 'parts')
  if not stored then return end
  local parts = cjson.decode(stored)
  if not parts.sample then return end  -- It went with another of the model's datasets.
  for number = 0, math.floor(parts.sample / {chunks.CHUNK}) do
    redis.call('HDEL', key('chunks', model), 'sample:' .. number)
  end
  parts.sample = nil
  redis.call('HSET', key('model', model), 'parts', cjson.encode(parts))
end
local kind, id, spared = ARGV[1], ARGV[2], tonumber(ARGV[3])
if kind == 'dataset' then
  local job = redis.call('SRANDMEMBER', key('users', id))
  if job then
    return refuse('dataset_in_use', 'Job ' .. job .. ' uses this dataset. Wait or cancel it.')
  end
  stamp()  -- An older store has no `samples` until this.
  for _, model in ipairs(redis.call('SMEMBERS', key('samples', id))) do drop_sample(model) end
  redis.call('DEL', key('samples', id))
  local files = redis.call('HGET', key(kind, id), 'files')
  if files then
    redis.call('ZADD', key('loose'), {files.DELETED}, id .. ' ' .. cjson.decode(files).place)
  end
  erase_from_log()
else
  for _, name in ipairs(redis.call('ZRANGE', key('index', 'name'), 0, -1)) do
    local targets = spared > 0 and redis.call('LRANGE', key('earlier', name), 0, spared - 1) or {{}}
    if redis.call('HGET', key('name', name), 'model') == id
        or string.find(table.concat(targets, ' '), id, 1, true) then
      return refuse('model_in_use',
        "The name '" .. name .. "' points at this model. Move or delete the name first.")
    end
  end
  announce()
  for _, dataset in ipairs(datasets_of(id)) do redis.call('SREM', key('samples', dataset), id) end
  forget_traffic(id)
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
    files: Document | None = None
    """`place` and `checksums`, when the parts are in an object store."""


class Repository:
    def __init__(self, connection: Connection, kind: str, files: files.Files | None = None) -> None:
        self._connection = connection
        self._kind = kind
        self._files = files

    def staged(self, quota: Quota) -> Stage[Entry]:
        """A context in which to write a new record. Leaving it unpublished leaves nothing."""
        connection, id_ = self._connection, new_id(self._kind)
        writer: Writer = (
            files.FileWriter(self._files, quota, id_)
            if self._files
            else chunks.ChunkWriter(connection, quota, id_)
        )

        def publish(
            document: Document, parts: dict[str, int], once: IdempotencyKey | None
        ) -> Entry:
            record, sealed = (to_json(document), to_json(parts)), writer.seal()
            quota.require(connection, sum(map(len, record)))
            rest: list[str | bytes] = [*idempotency.arguments(self._kind, once)]
            if sealed:
                rest.append(to_json(sealed))
            return self.get(connection.run(_ADD, self._kind, id_, *record, *rest).decode())

        return Stage(writer, publish)

    def add(
        self,
        document: Document,
        parts: chunks.Parts,
        quota: Quota,
        once: IdempotencyKey | None = None,
    ) -> Entry:
        with self.staged(quota) as stage:
            for name, pieces in parts.items():
                stage.write(name, b"".join(pieces))
            return stage.publish(document, once)

    def get(self, id_: str) -> Entry:
        values = self._connection.redis.hmget(key(self._kind, id_), _FIELDS)
        if values[0] is None:
            raise not_found(self._kind, id_)
        return Entry(
            id_, _document(id_, values), orjson.loads(values[2]), orjson.loads(values[3] or "null")
        )

    def read(self, entry: Entry, part: str) -> memoryview:
        data = None
        if not entry.files:
            data = chunks.read(self._connection, entry.id, part, entry.parts[part])
        elif self._files:
            data = self._files.read(entry.id, part, entry.files["checksums"][part])
        if data is None:
            raise self._why_unreadable(self.get(entry.id), part)
        return data

    def _why_unreadable(self, entry: Entry, part: str) -> StoreError:
        if self._kind == "model":
            return not_found(self._kind, entry.id)
        if entry.files and not (self._files and self._files.is_place(entry.files["place"])):
            return StoreError(
                "object_store_mismatch",
                f"The files of {entry.id} are in an object store that this process does not "
                "have. Give every API and worker the same HALFSPACE_OBJECT_STORE. After a "
                "restore, restore the datasets' files too.",
            )
        return StoreError(
            "dataset_damaged",
            f"The part {part!r} of {entry.id} is missing or is not as it was written. "
            "Restore it from a backup, or delete it and upload it again.",
        )

    def load[T](self, id_: str, build: Callable[[Document, Callable[[str], memoryview]], T]) -> T:
        """`build(document, read)`, where `read` fetches a part by name."""
        entry = self.get(id_)
        return build(entry.document, partial(self.read, entry))

    def read_json(self, entry: Entry, part: str) -> Any:
        return orjson.loads(self.read(entry, part))

    def page(self, limit: int, after: str | None = None) -> listing.Page:
        return listing.page(self._connection, self._kind, _FIELDS[:2], _document, limit, after)

    def delete(self, id_: str, *, spare_recent_targets: bool = False) -> None:
        entry = self.get(id_)
        self._connection.run(_DELETE, self._kind, id_, SPARED_TARGETS * spare_recent_targets)
        if entry.files and self._files:
            self._files.erase(id_, entry.files["place"])


def _document(id_: str, values: list[Any]) -> Document:
    return {"id": id_, **orjson.loads(values[1]), "created_at": timestamp(values[0])}
