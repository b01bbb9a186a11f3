"""How many threads BLAS uses. The count is the whole process's."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401 (A library must be loaded to be found.)
from threadpoolctl import ThreadpoolController

_pins: list[object] = []


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread(wanted: object) -> Iterator[None]:
    """For learning a basis, which calls numpy's and scipy's own copies of BLAS in turn.

    With threads, each copy's spin while the other works, and the search takes many times as long.
    """
    if not wanted:
        yield
        return
    with _blas().limit(limits=1):
        _pins.append(wanted)
        try:
            yield
        finally:
            _pins.pop()


def set_blas_threads(count: int) -> bool:
    """False, and nothing changes, while `one_blas_thread` is in force."""
    for library in () if _pins else _blas().lib_controllers:
        if library.num_threads != count:  # Setting it starts the threads, which spin for a while.
            library.set_num_threads(count)
    return not _pins
