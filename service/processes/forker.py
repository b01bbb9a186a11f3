"""The process that forks the API's children, and stops each at its limit on memory.

The API cannot do either itself. It has threads, so a fork would not be safe and a new interpreter
takes a second; and while it waits for the GIL, a native reader can grow by gigabytes. Nor would
an rlimit do: that counts address space, of which polars reserves far more than it uses.
"""

import multiprocessing
import os
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import psutil

from halfspace.machine import own_memory

_CHECK_SECONDS = 0.005

Main = Callable[[Connection], None]


class Child:
    """`pipe` leads to its main function. `guard` is readable once it is stopped at its limit."""

    def __init__(self, pipe: Connection, guard: Connection) -> None:
        self.pipe, self.guard, self.tasks = pipe, guard, 0
        pid, self._inherited = guard.recv()
        self.process = psutil.Process(pid)

    def limit(self, size: int | None) -> None:
        """Let it run until it has grown by more than this since it was forked."""
        self.guard.send(size and size + self._inherited)

    def growth(self) -> int:
        return int(own_memory(self.process) - self._inherited)

    def close(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.pipe.close()
        self.guard.close()


class Forker:
    def __init__(self, main: Main) -> None:
        self._main = main
        self._requests: socket.socket | None = None
        self._lock = threading.Lock()

    def start(self) -> None:
        """Before any thread has started, so that it can be forked with all that is imported."""
        self._start("fork" if sys.platform == "linux" else "spawn")

    def fork(self) -> Child:
        pipe, their_pipe = multiprocessing.Pipe()
        guard, their_guard = multiprocessing.Pipe()
        with self._lock, their_pipe, their_guard:
            # It never writes, so its socket is readable only once it has died.
            alive = self._requests if self._requests and not wait([self._requests], 0) else None
            ends = [their_pipe.fileno(), their_guard.fileno()]
            socket.send_fds(alive or self._start("spawn"), [b"."], ends)
        return Child(pipe, guard)

    def _start(self, method: str) -> socket.socket:
        ours, theirs = socket.socketpair()
        context: Any = multiprocessing.get_context(method)
        with theirs:
            context.Process(target=_serve, args=(self._main, theirs, ours), daemon=True).start()
        self._requests = ours
        return ours


def _serve(main: Main, requests: socket.socket, other_end: socket.socket) -> None:
    """Until the API process ends, which ends every child too."""
    other_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # No zombies.
    children: dict[Connection, psutil.Process] = {}
    limits: dict[Connection, int] = {}

    def end(*_: object) -> None:
        """Not by SystemExit, which is ignored if the signal comes during a finaliser."""
        _kill(children.values())
        os._exit(0)

    signal.signal(signal.SIGTERM, end)
    try:
        while True:
            for ready in wait([requests, *children], _CHECK_SECONDS if limits else None):
                if isinstance(ready, Connection):
                    _obey(ready, children, limits)
                elif ends := socket.recv_fds(requests, 1, 2)[1]:
                    pipe: Connection = Connection(ends[0])
                    guard: Connection = Connection(ends[1])
                    with pipe, suppress(OSError, psutil.NoSuchProcess):
                        children[guard] = _fork(main, pipe, [requests, guard, *children])
                        guard.send((children[guard].pid, own_memory(psutil.Process())))
                    if guard not in children:
                        guard.close()
                else:
                    return
            for guard, limit in list(limits.items()):
                with suppress(OSError, psutil.NoSuchProcess):
                    if own_memory(children[guard]) > limit:
                        children[guard].suspend()
                        del limits[guard]
                        guard.send(None)
    finally:
        _kill(children.values())


def _kill(children: Iterable[psutil.Process]) -> None:
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()


def _obey(
    guard: Connection, children: dict[Connection, psutil.Process], limits: dict[Connection, int]
) -> None:
    limits.pop(guard, None)
    with suppress(psutil.NoSuchProcess):
        try:
            if limit := guard.recv():
                limits[guard] = limit
            children[guard].resume()
        except EOFError, OSError:
            guard.close()
            children.pop(guard).kill()


def _fork(main: Main, pipe: Connection, others: list[Any]) -> psutil.Process:
    if pid := os.fork():
        return psutil.Process(pid)
    try:
        for each in others:
            each.close()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.nice(10)
        with suppress(EOFError, ConnectionError):
            main(pipe)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)
