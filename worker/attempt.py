"""One attempt at a job, which ends in a commit, a failure, or nothing at all."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from halfspace.errors import HalfspaceError
from halfspace.training.fitting import FitFailed
from halfspace.training.promotion import judge
from halfspace.training.task import load_task
from halfspace.training.train import produce
from solvers.errors import SolverError
from store.claims import Claim
from store.encoding import Document
from store.errors import UNREACHABLE, StoreError
from store.store import Store
from worker.lease import Lease, Released

T = TypeVar("T")

log = logging.getLogger(__name__)

_RETRY_SECONDS = 0.25


def attempt(store: Store, claim: Claim) -> None:
    ids = f"request={claim.order.request} job={claim.job}"
    log.info("%s started", ids)
    with Lease(claim) as lease:
        try:
            log.info("%s %s", ids, _work(store, claim, lease) or "is no longer this worker's")
        except Released:
            log.info("%s stopped", ids)
        except Exception as error:
            failure = _failure(error, claim.job)
            unexpected = failure["code"] == "internal_error"
            log.warning("%s failed: %s", ids, failure["code"], exc_info=unexpected)
            _persistently(lambda: claim.fail(lease.report(), failure))


def _work(store: Store, claim: Claim, lease: Lease) -> str | None:
    task = _persistently(lambda: load_task(store, claim))
    product, figures = produce(task, lease)
    lease.update(phase="done", fraction=1.0)
    verdict = partial(judge, store, task, figures)
    return _persistently(lambda: claim.commit(lease.report(), product, verdict))


def _persistently(step: Callable[[], T]) -> T:
    """Outlast a restart of Redis rather than throw the work away."""
    while True:
        try:
            return step()
        except UNREACHABLE:
            time.sleep(_RETRY_SECONDS)


def _failure(error: Exception, job: str) -> Document:
    match error:
        case FitFailed():
            return error.document
        case SolverError() | HalfspaceError() | StoreError():
            return {"code": error.code, "detail": error.detail}
        case MemoryError():
            detail = "The worker ran out of memory. Use fewer rows or features, or a larger worker."
            return {"code": "memory_limit", "detail": detail}
    return {"code": "internal_error", "detail": f"Halfspace failed; the worker's log has {job}."}
