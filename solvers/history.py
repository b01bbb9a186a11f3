"""A history of bounded size, however long the run."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from solvers.criteria.criterion import Iterate
from solvers.results import Floats, History, Integers

MAX_POINTS = 2000
# The most weights for which the path is kept.
MAX_PATH_WEIGHTS = 64
MAX_TRACED_ROWS = 1000

# The iteration, criterion, errors, step and seconds; then the weights, if they are kept.
_Entry = tuple[tuple[int, float, int, float, float], Floats | None]


class HistoryRecorder:
    """Keeps every `stride`-th point and the latest. The stride doubles when the record is full."""

    def __init__(self, to_original: Callable[[Floats], Floats] | None) -> None:
        """`to_original` maps weights to the caller's coordinates. With None, they are not kept."""
        self._to_original = to_original
        self._stride = 1
        self._entries: list[_Entry] = []
        self._latest: tuple[int, Iterate, float] | None = None

    def add(self, iteration: int, point: Iterate, seconds: float) -> None:
        self._latest = iteration, point, seconds
        if iteration % self._stride == 0:
            if len(self._entries) == MAX_POINTS:
                self._entries, self._stride = self._entries[::2], 2 * self._stride
            self._entries.append(self._entry(iteration, point, seconds))

    def history(self) -> History:
        entries = self._entries
        if self._latest is not None and self._latest[0] % self._stride:
            entries = [*entries[: MAX_POINTS - 1], self._entry(*self._latest)]
        table = np.array([numbers for numbers, _ in entries], dtype=np.float64).reshape(-1, 5)
        iteration, criterion, errors, step, seconds = table.T.copy()
        has_path = self._to_original and entries
        path = np.array([weights for _, weights in entries]) if has_path else None
        return History(
            iteration.astype(np.int64), criterion, errors.astype(np.int64), step, seconds, path
        )

    def _entry(self, iteration: int, point: Iterate, seconds: float) -> _Entry:
        numbers = iteration, point.criterion, point.errors, point.step, seconds
        return numbers, self._to_original(point.weights) if self._to_original else None


def may_be_recorded(iterations: Integers) -> NDArray[np.bool_]:
    """A stride is a power of two, and at least the iteration over MAX_POINTS."""
    strides = 2 ** np.log2(np.maximum(iterations // (2 * MAX_POINTS), 1)).astype(np.int64)
    return np.asarray(iterations % strides == 0)
