"""This process's open connections, as Linux sees them. Granian shows a request none of this."""

import errno
import os
import socket
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_FILES = Path("/proc/self/fd")
# In tcp_info: the state, milliseconds since data was sent and received, and the bytes received.
_INFO = struct.Struct("B43xI4xI72xQ")
_ESTABLISHED = 1


class Connection(NamedTuple):
    descriptor: int
    copy: socket.socket  # Open until the next connection is asked for.
    peer: str
    since_sent: float
    since_received: float
    received_bytes: int


def connections(port: int, among: Iterable[int] | None = None) -> Iterator[Connection]:
    """Those on the port that neither side has closed."""
    for descriptor in (int(file.name) for file in _FILES.iterdir()) if among is None else among:
        if not (copy := _copy(descriptor)):
            continue
        with copy, suppress(OSError):
            raw = copy.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _INFO.size)
            state, sent, received, size = _INFO.unpack(raw.ljust(_INFO.size, b"\0"))
            if state == _ESTABLISHED and copy.getsockname()[1] == port:
                peer = copy.getpeername()[0]
                yield Connection(descriptor, copy, peer, sent / 1000, received / 1000, size)


def _copy(descriptor: int) -> socket.socket | None:
    """None for what is no socket, or has just been closed."""
    try:
        copy = os.dup(descriptor)
    except OSError as error:
        if error.errno == errno.EBADF:
            return None
        raise
    try:
        return socket.socket(fileno=copy)
    except OSError:
        os.close(copy)
        return None
