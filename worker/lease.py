"""The threads that keep a claim alive, publish progress and hold the job to its share."""

import logging
import os
import threading
import time
from contextlib import suppress
from typing import Self

import psutil
from redis import RedisError

from halfspace import machine
from halfspace.errors import HalfspaceError
from halfspace.model.storage import dump_history
from halfspace.training.progress import Progress
from solvers import threads
from solvers.results import History
from store.claims import Claim, Heartbeat
from store.encoding import to_json
from store.memory import Share

log = logging.getLogger(__name__)

_PERIOD = 0.25
# Each copy of the history stays in Redis's log, so an older job sends fewer, down to one in this.
_HISTORY_SECONDS = 10
# One long matrix operation cannot be interrupted, so after this the process ends instead.
_GRACE_SECONDS = 1
_CORES = machine.cores()


def _set_threads(jobs: int) -> None:
    """With so many jobs running on this machine."""
    threads.set_count(
        int(os.environ.get("HALFSPACE_JOB_THREADS") or max(1, _CORES // max(1, jobs)))
    )


class Released(Exception):
    """The job is no longer this worker's: cancelled, handed back or taken over."""


class Lease:
    def __init__(self, claim: Claim, share: Share) -> None:
        self._claim = claim
        self._share = share
        self._progress = Progress()
        self._copied: History | None = None
        self._history = b""
        self._history_due = False
        self._stop: Exception | None = None
        self._done = threading.Event()

    def __enter__(self) -> Self:
        self._started = time.monotonic()
        self._process = psutil.Process()
        self._memory_at_start = machine.own_memory(self._process)
        _set_threads(self._share.budget.jobs())
        for task in (self._renew, self._watch):
            threading.Thread(target=task, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def update(self, progress: Progress) -> None:
        """Training's callback. The job stops here once it is released or past a limit."""
        if self._stop:
            raise self._stop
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

    def _renew(self) -> None:
        sent, resend_at = b"", 0.0
        while not self._done.wait(_PERIOD):
            self._history_due = True
            heartbeat, age = self._heartbeat(), time.monotonic() - self._started
            whole = heartbeat.history is not sent and age >= resend_at
            # While Redis is away the work goes on; the fence decides later whether it counts.
            with suppress(RedisError):
                if not self._claim.renew(heartbeat if whole else Heartbeat(heartbeat.progress)):
                    self._stop = self._stop or Released()
                    return
                if whole:
                    sent, resend_at = heartbeat.history, age + min(age / 10, _HISTORY_SECONDS)

    def _watch(self) -> None:
        """Apart from renewing, so that a call to an absent Redis cannot hold up the limits."""
        while not self._stop and not self._done.wait(_PERIOD):
            used = machine.own_memory(self._process) - self._memory_at_start
            if self._progress.phase != "done" and (excess := self._excess(used)):
                self._stop = excess
            with suppress(OSError, ValueError):  # The job may have ended, and its share with it.
                self._share.resize(max(used, self._share.size))
                _set_threads(self._share.budget.jobs())
        if self._done.wait(_GRACE_SECONDS):
            return
        log.warning("job=%s did not stop in time; replacing its process", self._claim.job)
        if isinstance(error := self._stop, HalfspaceError):
            failure = {"code": error.code, "detail": error.detail}
            last_word = threading.Thread(target=self._claim.fail, args=(self._heartbeat(), failure))
            last_word.start()
            last_word.join(_GRACE_SECONDS)
        os._exit(1)

    def _excess(self, used: int) -> HalfspaceError | None:
        limits = self._claim.order.limits
        if time.monotonic() - self._started > limits.seconds:
            return HalfspaceError(
                "time_limit",
                f"The job ran past its limit of {limits.seconds:g} s (HALFSPACE_MAX_JOB_SECONDS). "
                "Give the solver max_seconds or max_iter to get the model that it has by then.",
            )
        if used > limits.memory_bytes:
            return HalfspaceError(
                "memory_limit",
                f"The job used more than its {limits.memory_bytes:,} bytes of memory "
                "(HALFSPACE_MAX_JOB_MEMORY_BYTES). Use fewer rows or features.",
            )
        return None
