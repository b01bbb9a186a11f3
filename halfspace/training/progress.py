"""Telling the caller how far training has come."""

from collections.abc import Callable
from typing import Any, NamedTuple

from solvers.results import History


class Progress(NamedTuple):
    phase: str = "loading"
    fraction: float = 0.0  # an estimate, which never falls
    history: Callable[[], History] | None = None  # of the final fit so far; costs a copy to call


class Reporter:
    """Calls back at least once a pass. Whatever the callback raises ends the training."""

    def __init__(self, callback: Callable[[Progress], object] | None) -> None:
        self._callback, self._progress = callback, Progress()
        self._done, self._fits_left = 0.0, 1

    def update(self, **changes: Any) -> None:
        if changes:
            self._progress = self._progress._replace(**changes)
        if self._callback:
            self._callback(self._progress)

    def expect(self, fits: int) -> None:
        """So many fits of validation are still to come, beside the final one."""
        self._fits_left = fits + 1

    def within_fit(self, share: float) -> None:
        reached = self._done + share * self._step()
        self.update(**{"fraction": reached} if reached > self._progress.fraction else {})

    def fit_done(self) -> None:
        self._done = max(self._done + self._step(), self._progress.fraction)
        self._fits_left = max(2, self._fits_left - 1)
        self.within_fit(0)

    def _step(self) -> float:
        """What is left, shared among the fits that are left. The report is still to be made."""
        return (0.98 - self._done) / self._fits_left
