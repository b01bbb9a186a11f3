"""What the supervisor looks out for, besides a child that has ended."""

import shutil
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from redis import RedisError

from service.processes import aof
from store import workers
from store.connection import Connection
from store.errors import StoreError

_ROOM_TO_START = 2 << 20
_CHECK_SECONDS = 1
# In checks. Counting them, not the time, excuses a machine that was suspended.
_SILENT_CHECKS = 6
_STARTING_CHECKS = 300


def say(message: str) -> None:
    with suppress(OSError):  # Standard error may be a file on the full disk.
        print(message, file=sys.stderr, flush=True)


def has_room(folder: Path) -> bool:
    return not folder.exists() or shutil.disk_usage(folder).free >= _ROOM_TO_START


class DiskWatch:
    """The disk of a private Redis."""

    def __init__(self, data: Path, min_free_bytes: int) -> None:
        self._data = data
        self._min_free_bytes = min_free_bytes
        self._full = False

    def prepare(self) -> bool:
        """Make the log fit to load, and say whether Redis has room to start."""
        aof.repair(self._data)
        if not has_room(self._data):
            aof.release(self._data)
        return has_room(self._data)

    def check(self) -> None:
        aof.reserve(self._data, 2 * _ROOM_TO_START)
        free = shutil.disk_usage(self._data).free
        was_full, self._full = self._full, free < self._min_free_bytes
        if self._full and not was_full:
            say(
                f"The disk of {self._data} is full: {free:,} bytes are free, and "
                f"HALFSPACE_MIN_FREE_DISK_BYTES is {self._min_free_bytes:,}. Uploads and new jobs "
                "get 507 until you delete datasets or free some space."
            )
        elif was_full and not self._full:
            say(f"The disk of {self._data} has room again.")


class WorkerWatch:
    """Tells a worker that is frozen from one that is starting, or cannot reach Redis."""

    def __init__(self, url: str) -> None:
        self._connection = Connection(url, timeout=1)
        self._checked = 0.0
        self._others: set[str] = set()
        self._heard = False
        self._silent = self._stopped = 0

    def prepare(self) -> bool:
        """For a new worker, which the heartbeats of an earlier one must not vouch for."""
        with suppress(RedisError, StoreError):
            self._others = self._alive_here()
        self._heard, self._silent, self._stopped = False, 0, 0
        return True

    def is_frozen(self, pid: int) -> bool:
        if time.monotonic() - self._checked < _CHECK_SECONDS:
            return False
        self._checked = time.monotonic()
        self._silent += 1
        try:
            if self._alive_here() - self._others:
                self._heard, self._silent = True, 0
        except RedisError, StoreError:
            self._silent = 0
        stopped = psutil.Process(pid).status() == psutil.STATUS_STOPPED
        self._stopped = self._stopped + 1 if stopped else 0
        patience = _SILENT_CHECKS if self._heard else _STARTING_CHECKS
        return self._silent >= patience or self._stopped >= _SILENT_CHECKS

    def _alive_here(self) -> set[str]:
        host = f"{socket.gethostname()}:"
        return {slot for slot in workers.alive(self._connection) if slot.startswith(host)}
