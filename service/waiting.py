"""Holding `?wait=` requests until their job ends."""

import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from redis import RedisError

from service.http.concurrency import ConcurrencyLimit
from store.encoding import Document
from store.errors import StoreError
from store.jobs import UNFINISHED, Jobs

MAX_SECONDS = 50  # Under the 60 s after which common proxies give up.
_RECHECK_SECONDS = (1, 3)  # In case the announcement is missed, and not all at once.
_POLL_SECONDS = (0.05, 0.15)  # Where an ACL forbids announcements.


class Waiting:
    def __init__(self, jobs: Jobs, most: int) -> None:
        self._jobs = jobs
        self._limit = ConcurrencyLimit(most, "requests waiting on jobs (HALFSPACE_MAX_WAITERS)")
        self._waiters: dict[threading.Event, str] = {}
        self._draining = False
        self._recheck_seconds: tuple[float, float] = _POLL_SECONDS

    def job(self, find: Callable[[], str], seconds: float) -> Document:
        """The job that `find` names or makes. A refusal comes before `find` is called."""
        if not seconds:
            return self._jobs.get(find())
        deadline = time.monotonic() + min(seconds, MAX_SECONDS)
        with self._limit.take():
            id_, ended = find(), threading.Event()
            self._waiters[ended] = id_
            try:
                job = self._jobs.get(id_)
                while job["status"] in UNFINISHED and not self._draining:
                    if (left := deadline - time.monotonic()) <= 0:
                        break
                    ended.wait(min(left, random.uniform(*self._recheck_seconds)))
                    # The job exists, and a 503 would hide that from whoever has just made it.
                    with suppress(RedisError):
                        job = self._jobs.get(id_)
                    ended.clear()
                return job
            finally:
                del self._waiters[ended]

    def listen(self) -> None:
        while True:
            with suppress(RedisError, StoreError):
                if not self._jobs.has_announcements():
                    self._recheck_seconds = _POLL_SECONDS
                    return
                self._recheck_seconds = _RECHECK_SECONDS
                for id_ in self._jobs.endings():
                    for ended, awaited in self._waiters.copy().items():
                        if awaited == id_:
                            ended.set()
            time.sleep(0.5)

    def drain(self) -> None:
        """Answer every waiter now, with its job as it stands."""
        self._draining = True
        for ended in self._waiters.copy():
            ended.set()
