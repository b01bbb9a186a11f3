"""A worker's hold on a job: the claim, its lease, and the one commit that ends it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from store import chunks
from store.connection import Connection
from store.encoding import Document, new_id, to_json
from store.jobs import TRANSITIONS, JobRequest
from store.names import MOVE, Names
from store.quota import Quota
from store.repository import PUBLISH

LEASE_SECONDS = 8

# The fence: a worker that was frozen, cut off or cancelled gets no further than this.
_HELD = """
local id, token = ARGV[1], ARGV[2]
local job = key('job', id)
local held = redis.call('HMGET', job, 'token', 'status')
if held[1] ~= token or held[2] == 'cancelled' then return false end
if held[2] ~= 'running' then return held[2] end
if ARGV[3] ~= '' then redis.call('HSET', job, 'progress', ARGV[3]) end
if ARGV[4] ~= '' then redis.call('HSET', job, 'history', ARGV[4]) end
"""

_RENEW = (
    _HELD
    + f"""
redis.call('ZADD', key('leases'), now() + {LEASE_SECONDS * 10**6}, id)
return 'running'
"""
)

_FAIL = TRANSITIONS + _HELD + "finish(id, 'failed', 'error', ARGV[5])"

_COMMIT = (
    TRANSITIONS
    + PUBLISH
    + MOVE
    + _HELD
    + """
local model, document, parts, result, judged, promote, reason = unpack(ARGV, 5)
local name, turn = unpack(redis.call('HMGET', job, 'name', 'stamp'))
local present = redis.call('HMGET', key('name', name), 'model', 'turn')
if name ~= '' and (present[1] or '') ~= judged then return 'moved' end
local refusal = publish('model', model, document, parts)
if refusal then return refusal end
if name ~= '' then
  if tonumber(present[2] or 0) > tonumber(turn) then
    promote, reason = '', 'A later job or PUT has moved the name since this job was submitted.'
  end
  if promote ~= '' then move(name, model, turn) end
  redis.call('HSET', job, 'promotion', cjson.encode({name = name, promoted = promote ~= '',
    reason = reason, previous = present[1] or cjson.null}))
end
finish(id, 'succeeded', 'model', model, 'result', result)
return 'succeeded'
"""
)


@dataclass(frozen=True)
class Heartbeat:
    """What watchers see of a running job. An empty field leaves the stored one as it is."""

    progress: bytes = b""
    history: bytes = b""


@dataclass(frozen=True)
class JobResult:
    model: Document
    parts: chunks.Parts
    job_fields: Document


@dataclass(frozen=True)
class Verdict:
    promote: bool
    reason: str


@dataclass(frozen=True)
class Claim:
    connection: Connection
    job: str
    token: str
    order: JobRequest

    def renew(self, heartbeat: Heartbeat) -> bool:
        """False when the job is no longer this worker's."""
        return self._run(_RENEW, heartbeat) in ("running", "succeeded")

    def fail(self, heartbeat: Heartbeat, error: Document) -> None:
        self._run(_FAIL, heartbeat, to_json(error))

    def commit(
        self,
        heartbeat: Heartbeat,
        result: JobResult,
        judge: Callable[[str | None], Verdict],
        redis_folder: Path | None = None,
    ) -> str | None:
        """Store the model, move the name and end the job, in one step or not at all.

        `judge` is given the name's present model, and is asked again should that change
        before the commit. Returns the job's status, or None when it is no longer this worker's.
        """
        model, name = new_id("model"), self.order.spec["name"]
        quota = Quota(self.order.limits.storage_bytes, redis_folder)
        with chunks.staged(self.connection, quota, model, result.parts) as sizes:
            stored = (model, to_json(result.model), to_json(sizes), to_json(result.job_fields))
            status: str | None = "moved"
            while status == "moved":
                present = Names(self.connection).target(name) if name else None
                verdict = judge(present) if name else Verdict(False, "")
                decision = (present or "", "yes" * verdict.promote, verdict.reason)
                status = self._run(_COMMIT, heartbeat, *stored, *decision)
        return status

    def _run(self, source: str, heartbeat: Heartbeat, *arguments: str | bytes) -> str | None:
        reply = self.connection.run(
            source, self.job, self.token, heartbeat.progress, heartbeat.history, *arguments
        )
        return reply.decode() if reply else None
