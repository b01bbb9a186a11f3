"""Each update of a small fit, for those who want to follow it by hand."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from solvers.criteria.criterion import Criterion, Iterate
from solvers.optimisers.descent import single_updates
from solvers.results import Fit, Floats, Trace
from solvers.spec import SolverSpec

MAX_UPDATES = 5000


class Tracer:
    """Keeps a batch optimiser's points as they pass. Single-sample descent is run again for its."""

    def __init__(self, to_original: Callable[[Floats], Floats]) -> None:
        self._to_original = to_original
        self._points: list[tuple[int, int, Floats]] = []

    def follow(self, optimiser: Iterable[Iterate]) -> Iterator[Iterate]:
        iteration = -1
        for point in optimiser:
            iteration += point.passes
            if iteration and len(self._points) <= MAX_UPDATES:
                self._points.append((iteration, -1, self._to_original(point.weights)))
            yield point

    def added_to(self, fit: Fit, criterion: Criterion, spec: SolverSpec, seed: int) -> Fit:
        updates: Iterable[tuple[int, int, Floats]]
        if spec.update == "single" and fit.rate:
            updates = single_updates(criterion, spec, fit.rate, seed, fit.iterations)
        else:
            updates = (each for each in self._points if each[0] <= fit.iterations)
        found = [*islice(updates, MAX_UPDATES + 1)]
        kept = found[:MAX_UPDATES]
        numbers, rows = (np.array([each[n] for each in kept], np.int64) for n in (0, 1))
        weights = np.array([each[2] for each in kept]).reshape(-1, *criterion.zero().shape)
        notes = [f"The trace has only the first {MAX_UPDATES:,} updates."] * (
            len(found) > len(kept)
        )
        history = replace(fit.history, trace=Trace(numbers, rows, weights))
        return replace(fit, history=history, notes=(*fit.notes, *notes))
