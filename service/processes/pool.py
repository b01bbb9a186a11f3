"""Low-priority processes for the API's heavy work: large files and plots.

In the API's own process such work would hold the GIL while /predict waits, and running out of
memory would take every other request with it.
"""

import gc
import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import LifoQueue
from typing import TYPE_CHECKING, Any, TypeVar, cast

from service.http.problems import ApiError, as_problem
from service.processes.orphans import end_with_parent
from service.settings import Settings

if TYPE_CHECKING:
    from service.backend import Backend

T = TypeVar("T")


class _Helper:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: Any = None

    def start(self, method: str = "spawn") -> None:
        if self._process is None or not self._process.is_alive():
            context: Any = multiprocessing.get_context(method)
            self._pipe, theirs = context.Pipe()
            self._process = context.Process(
                target=_serve, args=(self._settings, theirs), daemon=True
            )
            self._process.start()
            theirs.close()

    def run(self, task: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        self.start()
        try:
            self._pipe.send((task, arguments))
            return self._pipe.recv()
        except (EOFError, OSError):
            self._process.join()
            detail = "The process doing this work died, most likely for lack of memory."
            raise ApiError(503, "work_interrupted", detail) from None


class ProcessPool:
    """Requests take turns at its processes, which start when first needed."""

    def __init__(self, settings: Settings, processes: int) -> None:
        self._idle: LifoQueue[_Helper] = LifoQueue()
        for _ in range(processes):
            self._idle.put(_Helper(settings))

    def fork_first(self) -> None:
        """Spare the first task a second of imports. Only safe before any thread has started."""
        if sys.platform == "linux":
            self._idle.queue[-1].start("fork")

    def run(self, task: Callable[..., T], *arguments: Any) -> T:
        """`task(backend, *arguments)`, with a backend of that process's own."""
        helper = self._idle.get()
        try:
            outcome = helper.run(task, arguments)
        finally:
            self._idle.put(helper)
        if isinstance(outcome, Exception):
            raise outcome
        return cast(T, outcome)


def _serve(settings: Settings, pipe: Connection) -> None:
    end_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(10)
    from service.backend import Backend

    backend = Backend(settings)
    gc.freeze()
    with suppress(EOFError):
        while True:
            pipe.send(_outcome(backend, *pipe.recv()))


def _outcome(backend: "Backend", task: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    try:
        return task(backend, *arguments)
    except Exception as error:
        return as_problem(error) or RuntimeError(traceback.format_exc())
