"""Writing a record's parts in the background, before it is published."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Protocol, Self

from redis import RedisError

from store.chunks import Bytes
from store.encoding import Document
from store.errors import StoreError
from store.idempotency import IdempotencyKey

INTERRUPTED = "The write was interrupted and nothing was kept. Try again."

_THREADS = 4
_BYTES_IN_FLIGHT = 64 << 20
_RENEW_SECONDS = 2


class Writer(Protocol):
    """Where the parts go. They are swept away unless they are renewed or published."""

    def renew(self) -> None: ...
    def put(self, name: str, data: Bytes) -> None: ...
    def get(self, name: str, size: int) -> memoryview | None: ...
    def clear(self) -> None: ...
    def close(self, published: bool) -> None: ...
    def seal(self) -> Document | None:
        """Make all that was put durable, and return the record's `files`."""


class Stage[T]:
    """For use by one thread. A write that fails raises from a later call."""

    def __init__(
        self,
        writer: Writer,
        publish: Callable[[Document, dict[str, int], IdempotencyKey | None], T],
    ) -> None:
        self._writer = writer
        self._publish = publish
        self._sizes: dict[str, int] = {}
        self._writes: deque[tuple[str, Future[None]]] = deque()
        self._threads = ThreadPoolExecutor(_THREADS)
        self._published = False
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._renew, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._closed.set()
        with suppress(RedisError, StoreError):  # Then the lease runs out.
            self._writer.close(self._published)

    def write(self, name: str, data: Bytes) -> None:
        """`data` is not copied, so it must not change afterwards. A name is written once."""
        if name in self._sizes:
            raise ValueError(f"the part {name} is already written")
        view = memoryview(data)
        view = view.cast("B") if view.nbytes else memoryview(b"")
        while self._writes and (
            self._writes[0][1].done()
            or len(view) + sum(self._sizes[each] for each, _ in self._writes) > _BYTES_IN_FLIGHT
        ):
            self._writes.popleft()[1].result()
        self._sizes[name] = len(view)
        self._writes.append((name, self._threads.submit(self._writer.put, name, view)))

    def read(self, name: str) -> memoryview:
        for each, write in self._writes:
            if each == name:
                write.result()
        data = self._writer.get(name, self._sizes[name])
        if data is None:
            raise StoreError("write_interrupted", INTERRUPTED)
        return data

    def clear(self) -> None:
        wait([write for _, write in self._writes])
        self._writes.clear()
        self._sizes.clear()
        self._writer.clear()

    def publish(self, document: Document, once: IdempotencyKey | None = None) -> T:
        for _, write in self._writes:
            write.result()
        published = self._publish(document, self._sizes, once)
        self._published = True
        return published

    def _renew(self) -> None:
        while not self._closed.wait(_RENEW_SECONDS):
            with suppress(RedisError, StoreError):
                self._writer.renew()
