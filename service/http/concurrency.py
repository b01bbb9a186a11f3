"""A cap on one slow kind of request, so that /predict always has threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from service.http.problems import ApiError


class ConcurrencyLimit:
    def __init__(self, count: int, what: str) -> None:
        self._free = threading.Semaphore(count)
        self._detail = f"There are already {count} {what}. Try again shortly."

    @contextmanager
    def take(self) -> Iterator[None]:
        if not self._free.acquire(blocking=False):
            raise ApiError(429, "too_many_requests", self._detail)
        try:
            yield
        finally:
            self._free.release()
