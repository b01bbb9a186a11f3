"""Ending pool processes that are frozen, which Celery then replaces."""

import logging
from collections import Counter
from contextlib import suppress

import psutil

log = logging.getLogger(__name__)


class Watchdog:
    """It asks the kernel. A missed heartbeat could also mean a long native call, or no Redis."""

    def __init__(self, parent: psutil.Process, patience: int) -> None:
        self._parent, self._patience = parent, patience
        self._stopped = Counter[psutil.Process]()

    def check(self) -> None:
        """Kill each child that has been found stopped `patience` times in a row."""
        earlier, self._stopped = self._stopped, Counter()
        for child in self._parent.children():
            with suppress(psutil.NoSuchProcess):
                if child.status() == psutil.STATUS_STOPPED:
                    self._stopped[child] = earlier[child] + 1
                if self._stopped[child] >= self._patience:
                    log.warning("process %d is frozen; replacing it", child.pid)
                    child.kill()
