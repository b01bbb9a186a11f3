"""Job records as the API sees them. `store.claims` is the worker's side.

The record is the truth about a job; a message in the queue only wakes a worker. Its fields:

stamp, status, attempts     always there
order                       JSON: the `JobRequest`
datasets, name              what it reads and the name that it may move
small, least                1 for a small job; the memory that it needs of a worker
token, worker, slot         of the present attempt
started                     when that began
progress, history           JSON, written while it runs
finished, error             when it has ended; `error` is JSON
model, result, promotion    when it has succeeded; the last two are JSON
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from store import idempotency, listing
from store.connection import Connection
from store.encoding import Document, new_id, timestamp, to_json
from store.errors import not_found
from store.idempotency import IdempotencyKey
from store.keys import ENDED_CHANNEL, key
from store.requirements import has_channel

UNFINISHED = ("queued", "running")
ENDINGS = ("succeeded", "failed", "cancelled")
MAX_ATTEMPTS = 3

_FIELDS = (
    *("stamp", "status", "attempts", "order", "progress", "model", "result", "promotion"),
    *("error", "started", "finished"),
)

# The only two ways out of `running`.
TRANSITIONS = f"""
local function requeue(id)
  local job = key('job', id)
  redis.call('HSET', job, 'status', 'queued')
  redis.call('HDEL', job, 'token', 'worker', 'progress')
  redis.call('ZREM', key('leases'), id)
  redis.call('ZADD', key('queued'), redis.call('HGET', job, 'stamp'), id)
end
local function finish(id, status, ...)
  local job = key('job', id)
  redis.call('HSET', job, 'status', status, 'finished', now(), ...)
  redis.call('HDEL', job, 'worker')
  redis.call('ZREM', key('queued'), id)
  redis.call('ZREM', key('leases'), id)
  for dataset in string.gmatch(redis.call('HGET', job, 'datasets'), '%S+') do
    redis.call('SREM', key('users', dataset), id)
  end
  redis.call('HINCRBY', key('outcomes'), status, 1)
  redis.pcall('PUBLISH', '{ENDED_CHANNEL}', id)  -- An ACL may forbid it.
end
"""

_CREATE = (
    idempotency.ONCE
    + """
local id, order, datasets, name, small, least, most, once, fingerprint = unpack(ARGV)
if redis.call('EXISTS', key('job', id)) == 1 then return id end
local reply = earlier('job', once, fingerprint)
if reply then return reply end
if redis.call('ZCARD', key('queued')) >= tonumber(most) then
  return refuse('queue_full', most .. ' jobs are waiting (HALFSPACE_MAX_QUEUED_JOBS). Try later.')
end
for dataset in string.gmatch(datasets, '%S+') do
  if redis.call('EXISTS', key('dataset', dataset)) == 0 then
    return refuse('unknown_dataset', 'The dataset ' .. dataset .. ' has just been deleted.')
  end
end
for dataset in string.gmatch(datasets, '%S+') do redis.call('SADD', key('users', dataset), id) end
local at = stamp()
redis.call('HSET', key('job', id), 'stamp', at, 'status', 'queued', 'attempts', 0,
  'order', order, 'datasets', datasets, 'name', name, 'small', small, 'least', least)
redis.call('ZADD', key('index', 'job'), at, id)
redis.call('ZADD', key('queued'), at, id)
remember(once, fingerprint, id)
return id
"""
)

_CANCEL = (
    TRANSITIONS
    + """
local status = redis.call('HGET', key('job', ARGV[1]), 'status')
if status == 'queued' or status == 'running' then
  finish(ARGV[1], 'cancelled')
elseif status and status ~= 'cancelled' then
  return refuse('job_ended', 'The job has already ' .. status .. '.')
end
"""
)

_DELETE = """
local status = redis.call('HGET', key('job', ARGV[1]), 'status')
if status == 'queued' or status == 'running' then
  return refuse('job_unfinished', 'The job is ' .. status .. '. Cancel it first.')
end
redis.call('DEL', key('job', ARGV[1]))
redis.call('ZREM', key('index', 'job'), ARGV[1])
"""

_RECLAIM = (
    TRANSITIONS
    + f"""
local overdue = redis.call('ZRANGEBYSCORE', key('leases'), 0, now())
for _, id in ipairs(overdue) do
  if tonumber(redis.call('HGET', key('job', id), 'attempts')) >= {MAX_ATTEMPTS} then
    finish(id, 'failed', 'error', ARGV[1])
  else
    requeue(id)
  end
end
return overdue
"""
)

_WORKER_LOST = {
    "code": "worker_lost",
    "detail": f"The worker died or fell silent on each of {MAX_ATTEMPTS} attempts at this job. "
    "The usual cause is too little memory: use fewer rows or features, or a larger worker.",
}


@dataclass(frozen=True)
class JobLimits:
    seconds: float
    memory_bytes: int
    storage_bytes: int
    by_worker: bool = False
    """Whether the worker's own limit on memory stands in for `memory_bytes`."""


@dataclass(frozen=True)
class JobRequest:
    """All that a worker needs, so that workers have no settings to keep in step."""

    spec: Document
    notes: list[str]
    limits: JobLimits
    table_limits: Document
    request: str
    # As `halfspace.training.cost` estimates them. Without `memory`, the whole limit is reserved.
    memory: int | None = None
    least_memory: int = 0
    small: bool = False


@dataclass(frozen=True)
class Counts:
    queued: int
    running: int
    ended: dict[str, int]


class Jobs:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._redis = connection.redis

    def create(
        self, request: JobRequest, datasets: list[str], max_queued: int, once: IdempotencyKey | None
    ) -> str:
        fields = (to_json(request), " ".join(datasets), request.spec["name"] or "")
        needs = (int(request.small), request.least_memory)
        checks = (max_queued, *idempotency.arguments("job", once))
        id_: bytes = self._connection.run(_CREATE, new_id("job"), *fields, *needs, *checks)
        return id_.decode()

    def get(self, id_: str) -> Document:
        return _document(id_, self._fields(id_, *_FIELDS))

    def history(self, id_: str) -> Document | None:
        history = self._fields(id_, "stamp", "history")[1]
        return orjson.loads(history) if history else None

    def page(self, limit: int, after: str | None = None) -> listing.Page:
        return listing.page(self._connection, "job", _FIELDS, _document, limit, after)

    def cancel(self, id_: str) -> None:
        """End the job now. Its worker finds out when it next renews the lease."""
        self._connection.run(_CANCEL, id_)

    def delete(self, id_: str) -> None:
        self._fields(id_, "stamp")
        self._connection.run(_DELETE, id_)

    def reclaim(self) -> list[str]:
        """Take back the jobs whose lease has run out."""
        return [id_.decode() for id_ in self._connection.run(_RECLAIM, to_json(_WORKER_LOST))]

    def counts(self) -> Counts:
        pipe = self._redis.pipeline(transaction=False)
        pipe.zcard(key("queued")).zcard(key("leases")).hmget(key("outcomes"), ENDINGS)
        queued, running, ended = pipe.execute()
        return Counts(
            queued, running, {s: int(n or 0) for s, n in zip(ENDINGS, ended, strict=True)}
        )

    def has_announcements(self) -> bool:
        return has_channel(self._connection)

    def endings(self) -> Iterator[str]:
        """The id of each job as it ends, until the connection fails."""
        with self._redis.pubsub(ignore_subscribe_messages=True) as subscription:
            subscription.subscribe(ENDED_CHANNEL)
            while True:
                message = subscription.get_message(timeout=10)
                if message is None:
                    subscription.ping()
                elif message["type"] == "message":
                    yield message["data"].decode()

    def _fields(self, id_: str, *fields: str) -> list[Any]:
        values: list[Any] = self._redis.hmget(key("job", id_), fields)
        if values[0] is None:
            raise not_found("job", id_)
        return values


def certificate_of(job: Document) -> Document | None:
    """The proof that its classes cannot be split, whether that failed the job or not."""
    return (job["error"] or job["training"] or {}).get("certificate")


def _document(id_: str, values: list[Any]) -> Document:
    job = dict(zip(_FIELDS, values, strict=True))
    request = orjson.loads(job["order"])
    return {
        "id": id_,
        "status": job["status"].decode(),
        "spec": request["spec"],
        "attempts": int(job["attempts"]),
        "model": job["model"] and job["model"].decode(),
        "training": None,
        "validation": None,
        "notes": request["notes"],
        **orjson.loads(job["result"] or "{}"),
        **{name: orjson.loads(job[name] or "null") for name in ("progress", "promotion", "error")},
        "created_at": timestamp(job["stamp"]),
        "started_at": job["started"] and timestamp(job["started"]),
        "finished_at": job["finished"] and timestamp(job["finished"]),
    }
