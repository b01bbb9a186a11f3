"""Hanging up on clients that stop sending in the middle of a request.

Granian's reads have no timeout and cannot be abandoned: replying while another thread still reads
freezes the whole process. Nor does it say which socket a request came on. So this asks the kernel
how long each connection has been silent, and shuts those that no working request can own. The
blocked read then ends short, like any body that was cut off.
"""

import socket
import sys
import time
from contextlib import suppress

from service.http.connections import connections
from service.http.replies import Environ

READING = "halfspace.reading"
_QUEUEING_SECONDS = 5  # Between a request's last byte and its start here.


class Stalls:
    def __init__(self, port: int, seconds: float) -> None:
        self._port = port
        self._seconds = seconds
        self.requests: dict[int, tuple[float, Environ]] = {}
        """Those in progress, and when each began by `time.perf_counter`."""

    def watch(self) -> None:
        while sys.platform == "linux":
            time.sleep(min(self._seconds, 1))
            now = time.perf_counter()
            ages = [(now - began, e.get(READING)) for began, e in self.requests.copy().values()]
            if any(reading and age > self._seconds for age, reading in ages):
                working = [age + _QUEUEING_SECONDS for age, reading in ages if not reading]
                self._hang_up(max([self._seconds, *working]))

    def _hang_up(self, silent_for: float) -> None:
        with suppress(OSError):
            for found in connections(self._port):
                if min(found.since_sent, found.since_received) > silent_for:
                    found.copy.shutdown(socket.SHUT_RD)
