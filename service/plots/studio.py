"""The drawing process. In the API's own, matplotlib would hold the GIL while /predict waits."""

import multiprocessing
import os
import signal
import threading
from functools import cache
from multiprocessing.pool import Pool

from service.http.problems import Problem
from service.http.slots import Slots
from service.processes.orphans import end_with_parent
from store.encoding import Document
from store.errors import StoreError
from store.store import Store

_PATIENCE_SECONDS = 50
_MOST_WAITING = 32


class Studio:
    def __init__(self, url: str) -> None:
        self._url = url
        self._slots = Slots(_MOST_WAITING, "plots being drawn")
        self._pool: Pool | None = None
        self._starting = threading.Lock()

    def draw(self, model: str, plot: str, format_: str, options: Document) -> bytes:
        with self._slots.take():
            with self._starting:
                self._pool = self._pool or multiprocessing.get_context("spawn").Pool(1, _set_up)
                pool = self._pool
            drawing = pool.apply_async(_draw, (self._url, model, plot, format_, options))
            try:
                image = drawing.get(_PATIENCE_SECONDS)
            except multiprocessing.TimeoutError:
                raise Problem(503, "plot_timeout", "The plot took too long. Try again.") from None
        if isinstance(image, tuple):
            raise Problem(*image)
        return image


def _set_up() -> None:
    end_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(10)


_store = cache(Store)


def _draw(
    url: str, model: str, plot: str, format_: str, options: Document
) -> bytes | tuple[int, str, str]:
    from service.plots.render import render

    try:
        return render(_store(url), model, plot, format_, options)
    except Problem as problem:
        return problem.status, problem.code, problem.detail
    except StoreError as error:
        return 404, error.code, error.detail
