"""The thread that keeps a claim alive, publishes progress and enforces the job's limits."""

import logging
import os
import threading
import time
from contextlib import suppress
from typing import Self

import psutil
from redis import RedisError

from halfspace.model.storage import dump_history
from halfspace.training.progress import Progress
from solvers.results import History
from store.claims import Claim, Heartbeat
from store.encoding import Document, to_json

log = logging.getLogger(__name__)

_PERIOD = 0.25
# Each copy of the history stays in Redis's log, so an older job sends fewer, down to one in this.
_HISTORY_SECONDS = 10
# One long matrix operation cannot be interrupted, so after this the process ends instead.
_GRACE_SECONDS = 1


class Released(Exception):
    """The job is no longer this worker's: cancelled, handed back, taken over or past a limit."""


class Lease:
    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        self._progress = Progress()
        self._copied: History | None = None
        self._history = b""
        self._history_due = False
        self._released = False
        self._done = threading.Event()

    def __enter__(self) -> Self:
        self._started = time.monotonic()
        self._process = psutil.Process()
        self._memory_at_start = self._process.memory_info().rss
        threading.Thread(target=self._keep, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def update(self, progress: Progress) -> None:
        """Training's callback. The job stops here once it has been released."""
        if self._released:
            raise Released
        self._progress = progress
        if self._history_due:  # Copying the history costs more than most iterations.
            self._history_due = False
            self._copy_history()

    def last_heartbeat(self) -> Heartbeat:
        self._copy_history()
        return self._heartbeat()

    def _copy_history(self) -> None:
        history = self._progress.history and self._progress.history()
        if history and history is not self._copied and len(history.iteration):
            self._copied, self._history = history, dump_history(history)

    def _heartbeat(self) -> Heartbeat:
        shown = {"phase": self._progress.phase, "fraction": self._progress.fraction}
        if history := self._copied:
            shown |= {
                n: getattr(history, n)[-1].item() for n in ("iteration", "criterion", "errors")
            }
        return Heartbeat(to_json(shown), self._history)

    def _keep(self) -> None:
        sent, resend_at = b"", 0.0
        while not self._released and not self._done.wait(_PERIOD):
            self._history_due = True
            heartbeat = self._heartbeat()
            # While Redis is away the work goes on; the fence decides later whether it counts.
            with suppress(RedisError):
                if excess := self._excess():
                    self._claim.fail(heartbeat, excess)
                    log.warning("job=%s failed: %s", self._claim.job, excess["code"])
                age = time.monotonic() - self._started
                whole = heartbeat.history is not sent and age >= resend_at
                news = heartbeat if whole else Heartbeat(heartbeat.progress)
                self._released = bool(excess) or not self._claim.renew(news)
                if whole:
                    sent, resend_at = heartbeat.history, age + min(age / 10, _HISTORY_SECONDS)
        if not self._done.wait(_GRACE_SECONDS):
            log.warning("job=%s did not stop in time; replacing its process", self._claim.job)
            os._exit(1)

    def _excess(self) -> Document | None:
        limits = self._claim.order.limits
        if time.monotonic() - self._started > limits.seconds:
            return {
                "code": "time_limit",
                "detail": f"The job ran past its limit of {limits.seconds:g} s "
                "(HALFSPACE_MAX_JOB_SECONDS). Give the solver max_seconds or max_iter to get the "
                "model that it has by then.",
            }
        if self._process.memory_info().rss - self._memory_at_start > limits.memory_bytes:
            return {
                "code": "memory_limit",
                "detail": f"The job used more than its {limits.memory_bytes:,} bytes of memory "
                "(HALFSPACE_MAX_JOB_MEMORY_BYTES). Use fewer rows or features.",
            }
        return None
