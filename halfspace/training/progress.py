"""Telling the caller how far training has come."""

from collections.abc import Callable
from typing import Any, NamedTuple

from solvers.results import History


class Progress(NamedTuple):
    phase: str = "loading"
    fraction: float = 0.0  # the share of the fits that are done
    history: Callable[[], History] | None = None  # of the final fit so far; costs a copy to call


class Reporter:
    """Calls back at least once a pass. Whatever the callback raises ends the training."""

    def __init__(self, callback: Callable[[Progress], object] | None) -> None:
        self._callback, self._progress = callback, Progress()
        self._done, self.fits = 0, 1

    def update(self, **changes: Any) -> None:
        if changes:
            self._progress = self._progress._replace(**changes)
        if self._callback:
            self._callback(self._progress)

    def fit_done(self) -> None:
        self._done += 1
        self.update(fraction=max(self._done / self.fits, self._progress.fraction))
