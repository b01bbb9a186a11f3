"""The threads that share a pass over the rows.

Each takes a run of rows, which scales better than BLAS's threads do on a block at a time. The runs
depend on the data alone and are summed in order, so the number of threads never changes a result.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401 (A library must be loaded to be found.)
from threadpoolctl import ThreadpoolController


class _State:
    count = 0  # until it is set, as many as BLAS has
    pins = 0


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(pid: int, count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count)


def set_count(count: int) -> None:
    """For the whole process, from the next pass on."""
    _State.count = count


def count() -> int:
    if not _State.count:
        _State.count = max((each.num_threads for each in _blas().lib_controllers), default=1)
    return _State.count


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads spin while they wait, which slows all else many times over."""
    count()
    limit, _State.pins = None if _State.pins else _blas().limit(limits=1), _State.pins + 1
    try:
        yield
    finally:
        _State.pins -= 1
        if limit:
            limit.restore_original_limits()


def ordered_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], tick: Callable[[], None] = lambda: None
) -> Iterator[Result]:
    """As `map`. `tick` is called for each item, and on the caller's thread."""
    items, pending = [*items], deque[Future[Result]]()
    if len(items) < 2 or (threads := count()) < 2:
        for item in items:
            tick()
            yield work(item)
        return
    pool, errors = _pool(os.getpid(), threads), np.geterr()

    def run(item: Item) -> Result:
        with np.errstate(**errors):  # Each thread has its own.
            return work(item)

    try:
        for item in items:
            if len(pending) > threads:
                yield pending.popleft().result()
            tick()
            pending.append(pool.submit(run, item))
        while pending:
            yield pending.popleft().result()
    finally:
        wait(pending)
