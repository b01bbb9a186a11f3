"""Results that never change, such as a model's plots, kept so that each is made once."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from weakref import WeakValueDictionary


class Memo:
    """Holds up to `most_bytes`, and drops what was used longest ago."""

    def __init__(self, most_bytes: int) -> None:
        self._free_bytes, self._lock = most_bytes, threading.Lock()
        self._results = OrderedDict[Hashable, bytes]()
        self._making = WeakValueDictionary[Hashable, threading.Semaphore]()

    def peek(self, key: Hashable) -> bytes | None:
        with self._lock:
            if key in self._results:
                self._results.move_to_end(key)
            return self._results.get(key)

    def get(self, key: Hashable, make: Callable[[], bytes]) -> bytes:
        """Callers with one key take turns, so if the first fails or hangs up, the next makes it."""
        with self._lock:
            turn = self._making.setdefault(key, threading.Semaphore())
        with turn:
            if (result := self.peek(key)) is None:
                self._keep(key, result := make())
            return result

    def _keep(self, key: Hashable, result: bytes) -> None:
        with self._lock:
            self._results[key] = result
            self._free_bytes -= len(result)
            while self._free_bytes < 0:
                self._free_bytes += len(self._results.popitem(last=False)[1])
