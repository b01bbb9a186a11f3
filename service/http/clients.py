"""Finding out that a client has hung up while its request is being worked on.

Granian gives a request neither its socket nor its client's port. So the client counts as there
for as long as any open connection could be its own: one from its address, which has received the
whole body and is quietly awaiting a reply. Where two could be, abandoned work goes on for longer.
"""

import time
from contextlib import suppress

from service.http.connections import Connection, connections
from service.http.problems import ApiError
from service.http.replies import Environ

_TICK_SECONDS = 0.03  # The kernel's times are coarse.
_PIPELINING_SECONDS = 1  # Another request may follow close behind on the same connection.
_BUFFERED_BYTES = 1 << 20  # A body of less may have arrived whole before it was asked for.


class Client:
    def __init__(self, environ: Environ) -> None:
        """Once the body has been read."""
        self._port, self._address = int(environ["SERVER_PORT"]), environ["REMOTE_ADDR"]
        self._size = int(environ.get("CONTENT_LENGTH") or 0)
        self._read = time.monotonic()
        self._likely: list[int] = []
        # Only a small body can have been followed by an earlier request's reply, or by a
        # 100 Continue. Unless it may have been, a connection that spoke last is not this one.
        self._in_turn = self._size >= _BUFFERED_BYTES
        if not self._in_turn and "HTTP_EXPECT" not in environ:
            with suppress(OSError):
                self._in_turn = self._find(None, in_turn=True)

    def require(self) -> None:
        """Raise if the client has gone."""
        with suppress(OSError):  # There is no telling, as on other systems than Linux.
            if not any(self._find(among, self._in_turn) for among in (self._likely, None)):
                raise ApiError(400, "client_gone", "The client hung up before the reply.")

    def _find(self, among: list[int] | None, in_turn: bool) -> bool:
        waited = time.monotonic() - self._read
        for found in connections(self._port, among):
            if self._could_be(found, waited, in_turn):
                self._likely = [found.descriptor]
                return True
        return False

    def _could_be(self, found: Connection, waited: float, in_turn: bool) -> bool:
        if not found.received_bytes:  # Some sandboxes keep no figures.
            return True
        return (
            found.peer.partition("%")[0].endswith(self._address)
            and found.received_bytes > self._size
            and found.since_sent > waited - _TICK_SECONDS
            and found.since_received > waited - _PIPELINING_SECONDS
            and not (in_turn and found.since_sent < found.since_received)
        )
