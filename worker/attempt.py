"""One attempt at a job, which ends in a commit, a failure, or nothing at all."""

import logging
import os
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
from redis import RedisError

from halfspace.errors import HalfspaceError
from halfspace.limits import Limits
from halfspace.model.report import Failure
from halfspace.model.storage import dump_model, load_model
from halfspace.tables.dataset import Dataset
from halfspace.tables.union import union
from halfspace.training.promotion import judge
from halfspace.training.spec import Ids, JobSpec, listed
from halfspace.training.train import train
from store.claims import Claim, JobResult, Verdict
from store.errors import UNREACHABLE, StoreError, explain
from store.memory import Share
from store.store import Store
from worker.lease import Lease, Released

log = logging.getLogger(__name__)

_SHOWN = ("training", "validation", "decision", "notes")  # of the model, in its job
_RETRY_SECONDS = 0.25
_OBJECT_STORE_PATIENCE_SECONDS = 120


def attempt(store: Store, claim: Claim, share: Share) -> None:
    ids = f"request={claim.order.request} job={claim.job}"
    log.info("%s started", ids)
    try:
        with Lease(claim, share) as lease:
            log.info("%s %s", ids, _work(store, claim, lease) or "is no longer this worker's")
        return
    except Released:
        log.info("%s stopped", ids)
        return
    except Exception as error:
        failure = _failure(error, claim.job)
        log.warning("%s failed: %s", ids, failure.code, exc_info=failure.code == "internal_error")
        heartbeat = lease.last_heartbeat()
        traceback.clear_frames(error.__traceback__)  # They hold the job's memory.
    _persistently(partial(claim.fail, heartbeat, msgspec.to_builtins(failure)))


def _work(store: Store, claim: Claim, lease: Lease) -> str | None:
    order = claim.order
    spec = msgspec.convert(order.spec, JobSpec)
    limits = Limits(**order.table_limits | {"job_memory_bytes": order.limits.memory_bytes})

    def read(dataset: str) -> Dataset:
        entry = _persistently(partial(store.datasets.get, dataset))
        return Dataset.open(
            entry.parts, lambda n: _persistently(partial(store.datasets.read, entry, n))
        )

    def joined(ids: Ids) -> Dataset:
        return union({each: read(each) for each in listed(ids)}, limits, exact=True)

    second = joined(spec.method.dataset) if spec.method and spec.method.dataset else None
    model = train(joined(spec.dataset), spec, lease.update, second, limits)
    document, parts = dump_model(model.with_notes(order.notes + model.report.notes))
    shown = {name: document[name] for name in _SHOWN if name in document}
    if model.leaderboard:
        shown["leaderboard"] = msgspec.to_builtins(model.leaderboard)
    result = JobResult({"job": claim.job, "dataset": spec.dataset} | document, parts, shown)

    def verdict(present: str | None) -> Verdict:
        try:
            rival = store.models.load(present, load_model) if present else None
            return Verdict(*judge(spec, model, rival, second))
        except (HalfspaceError, StoreError) as error:
            return Verdict(False, f"The present model could not be scored: {error.detail}")

    heartbeat = lease.last_heartbeat()
    return _persistently(partial(claim.commit, heartbeat, result, verdict, _redis_folder()))


def _redis_folder() -> Path | None:
    """When it can be seen from here. A model that its disk has no room for would stop Redis."""
    folder = os.environ.get("HALFSPACE_REDIS_FOLDER")
    return Path(folder) if folder and Path(folder).is_dir() else None


def _persistently[T](step: Callable[[], T]) -> T:
    """Outlast a restart of Redis or the object store rather than throw the work away."""
    give_up = time.monotonic() + _OBJECT_STORE_PATIENCE_SECONDS
    while True:
        try:
            return step()
        except UNREACHABLE:
            pass
        except StoreError as error:
            if error.code != "object_store_unavailable" or time.monotonic() > give_up:
                raise
        time.sleep(_RETRY_SECONDS)


def _failure(error: Exception, job: str) -> Failure:
    match error:
        case HalfspaceError():
            return Failure.of(error)
        case StoreError():
            return Failure(error.code, error.detail)
        case RedisError() if explained := explain(error):
            return _failure(explained, job)
        case MemoryError():
            detail = "The worker ran out of memory. Use fewer rows or features, or a larger worker."
            return Failure("memory_limit", detail)
    return Failure("internal_error", f"Halfspace failed; the worker's log has {job}.")
