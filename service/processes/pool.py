"""Low-priority processes for the API's heavy work: files, large replies and plots.

In the API's own process such work would hold the GIL while /predict waits, could not be stopped,
and by running out of memory would take every other request with it.
"""

import gc
import pickle
import random
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any

import psutil

from service.http.clients import Client
from service.http.problems import ApiError, as_problem
from service.processes.allowance import Allowance, for_reply
from service.processes.forker import Child, Forker
from service.settings import MIB, Settings
from store.memory import MemoryBudget, Share, for_jobs

_POLL_SECONDS = 0.1
# A child's first share, and the least that it grows by. One that is left with more is replaced,
# after a few seconds in which more work may come: memory is slow the first time it is touched.
_STEP_BYTES = 128 * MIB
_LINGER_SECONDS, _LINGERING_SHARE = 5, 1 / 24  # of the budget
_MOST_IDLE = 2
_PAUSE_SECONDS = 60  # A child that waits for more memory holds what it has, so not for ever.
_OVERTIME = 10  # How far a deadline stretches for a child that a busy machine gives no CPU.


def make_forker(settings: Settings) -> Forker:
    return Forker(partial(_serve, settings))


class ProcessPool:
    def __init__(self, settings: Settings, forker: Forker, at_once: int) -> None:
        """Each task has a queue for quick work and one for the rest; `at_once` of each may run."""
        self._settings, self._forker = settings, forker
        self._budget = MemoryBudget(settings.scratch, settings.memory_bytes)
        self._queues = defaultdict[object, threading.Semaphore](
            partial(threading.Semaphore, at_once)
        )
        self._idle: list[Child] = []
        self._lock = threading.Lock()

    def prepare(self) -> None:
        """Have a child ready for the next task."""
        if not self._idle:
            with suppress(EOFError, OSError, psutil.Error):  # Then that task will try again.
                self._idle.append(self._forker.fork())

    def run[T](
        self,
        task: Callable[..., T],
        *arguments: Any,
        allowance: Allowance | None = None,
        client: Client | None = None,
    ) -> T:
        """`task(backend, *arguments)`, with a backend of that process's own."""
        allowance = allowance or for_reply(self._settings)
        check = client.require if client else lambda: None
        with self._lock:
            queue = self._queues[task.__qualname__, allowance.quick]
        with ExitStack() as stack:
            while not queue.acquire(timeout=_POLL_SECONDS):
                check()
            stack.callback(queue.release)
            share = stack.enter_context(self._budget.share("request", allowance.memory_bytes))
            beside_jobs = self._budget.size - for_jobs(self._budget.size)
            _grow(share, min(_STEP_BYTES, allowance.memory_bytes, beside_jobs), check)
            outcome = self._in_child((task, arguments), allowance, share, check)
        if isinstance(outcome, Exception):
            raise outcome
        result: T = outcome
        return result

    def _in_child(
        self, call: object, allowance: Allowance, share: Share, check: Callable[[], None]
    ) -> Any:
        child, reusable, message = None, False, pickle.dumps(call, pickle.HIGHEST_PROTOCOL)
        try:
            child = self._take(allowance)
            child.pipe.send_bytes(message)
            _supervise(child, allowance, share, check)
            child.limit(None)  # Or it might be stopped halfway through its answer.
            outcome = child.pipe.recv()
            most = max(_STEP_BYTES, _LINGERING_SHARE * self._budget.size)
            reusable = len(self._idle) < _MOST_IDLE and (grown := child.growth()) <= most
            return outcome
        except EOFError, OSError, psutil.NoSuchProcess:
            detail = "The process doing this work died, most likely for lack of memory."
            raise ApiError(503, "work_interrupted", detail) from None
        finally:
            if child and reusable:
                self._idle.append(child)
                if grown > _STEP_BYTES:
                    timer = threading.Timer(_LINGER_SECONDS, self._retire, [child, child.tasks])
                    timer.daemon = True
                    timer.start()
            elif child:
                child.close()
                self.prepare()

    def _retire(self, child: Child, tasks: int) -> None:
        with suppress(ValueError):  # It is at work.
            if child.tasks == tasks:
                self._idle.remove(child)
                child.close()
                self.prepare()

    def _take(self, allowance: Allowance) -> Child:
        """What an idle child holds would count against the next task, so it must be little."""
        most = max(_STEP_BYTES, allowance.memory_bytes // 3)
        while self._idle:
            with suppress(IndexError):
                child = self._idle.pop()
                with suppress(psutil.NoSuchProcess):  # It may have died while idle.
                    if not wait([child.pipe, child.guard], 0) and child.growth() <= most:
                        child.tasks += 1
                        return child
                child.close()
        return self._forker.fork()


def _supervise(child: Child, allowance: Allowance, share: Share, check: Callable[[], None]) -> None:
    """Until the child has its answer, raising its share of the memory as it needs more."""
    most = min(allowance.memory_bytes, share.budget.size)
    started, used_before = time.monotonic(), _cpu_seconds(child)
    child.limit(share.size)
    while child.pipe not in (ready := wait([child.pipe, child.guard], _POLL_SECONDS)):
        check()
        if ready:
            child.guard.recv()
            if (grown := child.growth()) > most or share.size >= most:
                raise _out_of_memory(most, most == share.budget.size)
            paused = time.monotonic()
            size = min(max(grown, share.size) + max(_STEP_BYTES, grown // 4), most)
            _grow(share, size, check, paused + _PAUSE_SECONDS)
            started += time.monotonic() - paused
            child.limit(share.size)
        elapsed = time.monotonic() - started
        worked = max(_cpu_seconds(child) - used_before, elapsed / _OVERTIME)
        if min(elapsed, worked) > allowance.seconds:
            raise ApiError(
                413,
                "time_limit",
                f"This request takes longer than the {allowance.seconds:.3g} s that it may "
                f"({allowance.seconds_setting}). Send or ask for less, or raise the limit.",
            )


def _grow(share: Share, size: int, check: Callable[[], None], until: float = float("inf")) -> None:
    check()
    while not share.try_grow(size):
        if time.monotonic() > until:
            detail = "Other work holds the memory that this needs (HALFSPACE_MEMORY_BYTES)."
            raise ApiError(503, "memory_busy", f"{detail} Try again later.")
        time.sleep(random.uniform(0, _POLL_SECONDS))
        check()


def _cpu_seconds(child: Child) -> float:
    return sum(child.process.cpu_times()[:2])


def _out_of_memory(most: int, whole_budget: bool) -> ApiError:
    setting = "HALFSPACE_MEMORY_BYTES" if whole_budget else "HALFSPACE_MAX_READ_MEMORY_BYTES"
    return ApiError(
        413,
        "memory_limit",
        f"This request needs more than the {most:,} bytes of memory that it may use ({setting}). "
        "Send the table as CSV or Parquet, ask for less, or raise the limit.",
    )


def _serve(settings: Settings, pipe: Connection) -> None:
    """A child's life."""
    from service.backend import Backend

    backend = Backend(settings)
    with suppress(OSError):  # The disk may be full.
        backend.warm_up()
    gc.freeze()
    while True:
        pipe.send(_call(backend, *pipe.recv()))


def _call(backend: Any, task: Callable[..., object], arguments: tuple[Any, ...]) -> object:
    try:
        return task(backend, *arguments)
    except Exception as error:  # Not every exception survives pickling.
        return as_problem(error) or RuntimeError(traceback.format_exc())
