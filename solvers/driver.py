"""The loop that runs every optimiser: history, progress, the best weights, and stopping."""

import math
import time
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from solvers.criteria.criterion import Iterate
from solvers.history import HistoryRecorder
from solvers.results import History, Stop
from solvers.stopping import StoppingRule

Watch = Callable[[Callable[[], History], float], None]

_WATCH_SECONDS = 0.02
# How far the first step may overrun max_seconds, so that there is a model to return.
_GRACE_SECONDS = 1.0
# No criterion that is still of use is this large, and its square is still finite.
_BLOWN_UP = 1e150


class Run(NamedTuple):
    """`stalled` means that the optimiser could go no further, yet the rule was not met."""

    stop: Stop | Literal["diverged", "stalled"]
    iterations: int
    first: Iterate
    last: Iterate
    best: Iterate
    best_iteration: int


class _OutOfTime(Exception):
    pass


class Driver:
    def __init__(self, max_seconds: float | None, watch: Watch | None) -> None:
        self._began = time.perf_counter()
        self._allowed = math.inf if max_seconds is None else max_seconds
        self._deadline = math.inf
        self._watch, self._watched = watch, self._began
        self._recorder = HistoryRecorder(None)
        self._share = 0.0

    def seconds(self) -> float:
        return time.perf_counter() - self._began

    def history(self) -> History:
        return self._recorder.history()

    def tick(self) -> None:
        """Let the caller look, or interrupt, in the middle of an iteration."""
        now = time.perf_counter()
        if now > self._deadline:
            raise _OutOfTime
        if self._watch is not None and now - self._watched > _WATCH_SECONDS:
            self._watched = now
            self._watch(self.history, self._share)

    def run(
        self, optimiser: Iterable[Iterate], rule: StoppingRule, recorder: HistoryRecorder
    ) -> Run:
        self._recorder = recorder
        points = iter(optimiser)
        first = last = best = next(points)
        if not math.isfinite(first.criterion):
            raise FloatingPointError("the criterion is not finite at the start")
        iteration = best_iteration = 0
        stop: Stop | Literal["diverged", "stalled"] | None
        try:
            while True:
                now = time.perf_counter()
                recorder.add(iteration, last, (last.clock or now) - self._began)
                # Zero weights are no model, however few errors their tie-break makes.
                if last.cost <= best.cost or (iteration == 1 and not first.weights.any()):
                    best, best_iteration = last, iteration
                if self._watch is not None:
                    spent = (now - self._began) / self._allowed
                    self._share = min(1.0, max(spent, rule.share(iteration, last)))
                    self._watch(self.history, self._share)
                if stop := rule(iteration, last):
                    break
                self._deadline = self._began + self._allowed + (0 if iteration else _GRACE_SECONDS)
                if now > self._deadline:
                    raise _OutOfTime
                if (point := next(points, None)) is None:
                    stop = rule.stalled(last) or "stalled"
                    break
                if not point.criterion < _BLOWN_UP:
                    stop = "diverged"
                    break
                iteration, last = iteration + point.passes, point
        except _OutOfTime:
            stop = "max_seconds"
        self._deadline = math.inf
        return Run(stop, iteration, first, last, best, best_iteration)
