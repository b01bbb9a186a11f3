"""A lingering close: refuse at once, then take the rest of the request's body and discard it.

Closing with bytes unread resets the connection. A client that is still sending, nginx among them,
then sees a broken pipe and never reads the refusal.
"""

import threading
from collections.abc import Iterator
from contextlib import suppress
from time import perf_counter

from service.http.bodies import READ_BYTES
from service.http.replies import Environ
from service.http.stalls import READING, Stalls

SECONDS = 30  # As nginx's own lingering_time.
_MOST_AT_ONCE = 64  # Each holds a thread, and its client may not even have a key.


def has_body(environ: Environ) -> bool:
    return environ.get("CONTENT_LENGTH", "0") != "0" or "HTTP_TRANSFER_ENCODING" in environ


class Lingering:
    def __init__(self, stalls: Stalls) -> None:
        self._in_progress = stalls.requests
        self._free = threading.Semaphore(_MOST_AT_ONCE)

    def reply(self, environ: Environ, body: bytes) -> Iterator[bytes]:
        """The reply must state its length, or the client would wait for this to end."""
        yield body
        if not self._free.acquire(blocking=False):
            return
        started, environ[READING] = perf_counter(), True
        self._in_progress[id(environ)] = (started, environ)
        try:
            with suppress(OSError, RuntimeError):
                while environ["wsgi.input"].read(READ_BYTES) and perf_counter() < started + SECONDS:
                    pass
        finally:
            del self._in_progress[id(environ)]
            self._free.release()
