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
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import cache
from multiprocessing.util import Finalize
from queue import LifoQueue
from typing import Any, TypeVar

from service.http.problems import ApiError, as_problem
from service.processes.reaper import end_with_parent
from service.settings import Settings

T = TypeVar("T")


class ProcessPool:
    """Each process has an executor to itself: one that dies fails all that its executor holds."""

    def __init__(self, settings: Settings, processes: int) -> None:
        self._settings = settings
        self._idle: LifoQueue[ProcessPoolExecutor | None] = LifoQueue()
        for _ in range(processes):
            self._idle.put(None)

    def fork_first(self) -> None:
        """Spare the first task a second of imports. Only safe before any thread has started."""
        if sys.platform == "linux":
            self._idle.queue[-1] = executor = self._start("fork")
            executor.submit(int)

    def run(self, task: Callable[..., T], *arguments: Any) -> T:
        """`task(backend, *arguments)`, with a backend of that process's own."""
        executor = self._idle.get()
        try:
            executor = executor or self._start("spawn")
            try:
                future = executor.submit(_call, self._settings, task, *arguments)
            except BrokenExecutor:  # Its process died while idle.
                executor = self._start("spawn")
                future = executor.submit(_call, self._settings, task, *arguments)
            return future.result()
        except BrokenExecutor:
            detail = "The process doing this work died, most likely for lack of memory."
            raise ApiError(503, "work_interrupted", detail) from None
        finally:
            self._idle.put(executor)

    def _start(self, method: str) -> ProcessPoolExecutor:
        executor = ProcessPoolExecutor(1, multiprocessing.get_context(method), _set_up)
        # A process that multiprocessing started waits for its children before executors stop.
        Finalize(executor, executor.shutdown, exitpriority=100)
        return executor


def _set_up() -> None:
    end_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.nice(10)


@cache
def _backend(settings: Settings) -> Any:
    from service.backend import Backend

    backend = Backend(settings)
    gc.freeze()
    return backend


def _call(settings: Settings, task: Callable[..., T], *arguments: Any) -> T:
    try:
        return task(_backend(settings), *arguments)
    except Exception as error:  # Not every exception survives pickling.
        raise as_problem(error) or RuntimeError(traceback.format_exc()) from None
