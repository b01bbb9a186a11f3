"""The rules by which a run ends."""

import math
from collections.abc import Callable
from functools import cached_property

from solvers.criteria.criterion import Criterion, Iterate
from solvers.linalg.conditioning import well_posed
from solvers.optimisers.newton import minimise, subsample_start
from solvers.results import Stop
from solvers.separability import Separability, decide_separability
from solvers.shape import Shape

SECOND_ORDER_PASSES = 2000


def affordable_passes(shape: Shape, work: float, least: int, most: int) -> int:
    """The passes that a budget of multiply-adds pays for. Unlike time, it is reproducible."""
    return min(max(int(work / shape.work), least), most)


def extended_passes(shape: Shape, most: int, quick: bool) -> int:
    """The passes granted to data that is known to be separable."""
    share = 0.02 if quick else 1.0
    return affordable_passes(shape, share * 1e10, 0, int(share * most))


class StoppingRule:
    """Stops at the limit, or where the optimiser says that it has the answer."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.separability = Separability(None)

    def __call__(self, iteration: int, point: Iterate) -> Stop | None:
        stop = self.reached(iteration, point)
        return "max_iter" if stop is None and iteration >= self.limit else stop

    def reached(self, iteration: int, point: Iterate) -> Stop | None:
        return "separated" if point.gap == 0 else None

    def share(self, iteration: int, point: Iterate) -> float:
        """How much of the run seems to be done."""
        return iteration / self.limit

    def stalled(self, point: Iterate) -> Stop | None:
        """How the run ends if the optimiser can take no further step."""
        return None


class Separation(StoppingRule):
    """For the procedures that end only on separable data: the perceptron and Ho-Kashyap.

    A plateau proves nothing, since thinly separable data looks the same. With an `extension`, the
    exact test is asked at the limit, and separable data gets that many passes in all. With a
    `tol`, it is also asked when the criterion levels out.
    """

    def __init__(
        self,
        criterion: Criterion,
        clears: Callable[[Iterate], bool],
        limit: int,
        *,
        extension: int | None,
        tol: float | None = None,
    ) -> None:
        super().__init__(limit)
        self._criterion, self._clears = criterion, clears
        self._extension, self._tol = extension, tol
        self._previous = math.inf

    def share(self, iteration: int, point: Iterate) -> float:
        return iteration / max(self.limit, self._extension or 0)

    def reached(self, iteration: int, point: Iterate) -> Stop | None:
        if self._clears(point):
            return "separated"
        fall, self._previous = self._previous - point.criterion, point.criterion
        level = self._tol is not None and fall <= self._tol * point.criterion
        if level or (self._extension is not None and iteration >= self.limit):
            self.separability = decide_separability(self._criterion)
            if self.separability.separable is False:
                return "not_separable"
            if self.separability.separable and self._extension is not None:
                self.limit = max(self.limit, self._extension)
            self._extension = self._tol = None
        return None


class Optimality(StoppingRule):
    """For the smooth criteria: stops within `tol` of the minimum.

    Newton's method and L-BFGS know their distance from it. Plain descent does not, and small steps
    prove nothing, so once it slows down the minimum is found by L-BFGS and compared.
    """

    def __init__(self, criterion: Criterion, inner: Criterion, limit: int, tol: float) -> None:
        """`inner` is the criterion in the coordinates of the points."""
        super().__init__(limit)
        self._criterion, self._inner, self._tol = criterion, inner, max(tol, 1e-14)
        self._previous = math.inf
        loss, margin = criterion.loss, criterion.terms.margin
        hinged = criterion.vanishes and loss.kinked
        self._unit = criterion.unit * (min(1.0, margin**2) if hinged else 1.0)
        # Only least squares can have an optimum of zero that is not a separating vector. For the
        # others, a small criterion may still be many times the least.
        is_penalised = criterion.penalty.l2 or criterion.penalty.l1
        self._floor = self._unit if loss.quadratic and not is_penalised else 0.0
        self._marginless = hinged and margin == 0

    def reached(self, iteration: int, point: Iterate) -> Stop | None:
        if self._marginless and iteration == 0:
            self._floor = 1e-12 * point.criterion
        change, self._previous = abs(self._previous - point.criterion), point.criterion
        return self._within(self._tol, point, change)

    def share(self, iteration: int, point: Iterate) -> float:
        """The gap shrinks by a like factor in each pass, so its digits tell how far the run is."""
        gap = point.gap / point.criterion if point.gap and point.criterion > 0 else 1.0
        digits = math.log(gap) / math.log(self._tol) if 0 < gap < 1 and self._tol < 1 else 0.0
        return max(digits, iteration / self.limit)

    def stalled(self, point: Iterate) -> Stop | None:
        # A second-order optimiser stalls only where its step would gain less than rounding.
        tol = max(self._tol, 1e-7)
        if self._criterion.penalty.l2 > 0 and point.criterion <= tol * self._unit:
            return "converged"
        return self._within(tol, point._replace(safety_factor=1), 0.0)

    def _within(self, tol: float, point: Iterate, change: float) -> Stop | None:
        inner = self._inner
        small = inner.vanishes and point.least > 0 and point.criterion <= 2 * tol * self._unit
        if small and point.least > inner.problem.rounding(point.weights, inner.tick):
            return "separated"
        allowed = tol * max(point.criterion, self._floor)
        if point.gap is not None:
            return "converged" if point.gap * point.safety_factor <= allowed else None
        near = change <= allowed and point.criterion - self._minimum <= allowed
        return "converged" if near else None

    @cached_property
    def _minimum(self) -> float:
        """The least value of the criterion, or 0, which bounds it, if that cannot be found."""
        criterion = self._criterion
        posed = criterion.on(well_posed(criterion.problem, criterion.tick, exact=False).problem)
        point, found = minimise(posed, subsample_start(posed), max(self._tol / 100, 1e-14), 1000)
        return point.criterion if found else 0.0
