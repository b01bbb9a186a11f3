"""Second-order routes: Newton's method, and the quasi-Newton route behind `step: auto`."""

from collections import deque
from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from solvers.capacity import MEMORY
from solvers.criteria import Criterion, Evaluation, Iterate
from solvers.hessians import Metric, affordable_metric, exact_metric
from solvers.kernels import SQUARED_ERROR, SQUARED_HINGE
from solvers.problem import EPSILON
from solvers.results import Floats

# A step s, the change y that it made in the gradient, and s·y.
Pair = tuple[Floats, Floats, float]


def newton(criterion: Criterion, start: Floats) -> Iterator[Iterate]:
    """a ← a − H⁻¹∇J, halving the step where J would rise."""
    here, length = criterion.evaluate(start), 0.0
    metric = exact_metric(criterion, here.curvatures)
    for updates in count():
        direction = -metric.solve(here.gradient)
        yield here.at._replace(step=length, updates=updates, gap=_decrement(here, direction))
        if (found := backtrack(criterion, here, direction)) is None:
            return
        here, length = found
        if criterion.loss.kind != SQUARED_ERROR:
            metric = exact_metric(criterion, here.curvatures)


def quasi_newton(criterion: Criterion, start: Floats) -> Iterator[Iterate]:
    """L-BFGS around an approximate Hessian, which is renewed whenever that pays.

    On a small problem this is Newton's method. On least squares the first step is the
    pseudoinverse, and any others are iterative refinement.
    """
    here, length = criterion.evaluate(start), 0.0
    pairs: deque[Pair] = deque(maxlen=MEMORY)
    metric = affordable_metric(criterion, here.curvatures, 1)
    age, effort, previous = 0, 1, np.inf
    for updates in count():
        direction = _two_loop(metric, pairs, here.gradient)
        gap = _decrement(here, direction)
        slow = age >= metric.passes and gap > previous / 100
        # With no penalty, the curvature may have collapsed since the metric was made.
        unconfirmed = criterion.vanishes and metric.whole and age and gap < 1e-5 * here.at.criterion
        if slow or unconfirmed:
            effort *= 2 if metric.whole and (length < 1 or updates > 8) and effort < 1024 else 1
            metric, age = affordable_metric(criterion, here.curvatures, effort), 0
            if metric.whole:
                pairs.clear()
            direction = _two_loop(metric, pairs, here.gradient)
            gap = _decrement(here, direction)
        yield here.at._replace(step=length, updates=updates, gap=gap)

        if (solution := _stretched(criterion, here.at)) is not None:
            yield solution._replace(updates=updates + 1, gap=0.0)
            return
        found = backtrack(criterion, here, direction, interpolate=True)
        if found is None and (age or pairs):
            pairs.clear()
            metric, age = affordable_metric(criterion, here.curvatures, effort), 0
            direction = -metric.solve(here.gradient)
            found = backtrack(criterion, here, direction, interpolate=True)
        if found is None:
            return
        there, length = found
        step, change = length * direction, there.gradient - here.gradient
        if (bend := float(np.vdot(step, change))) > 0:
            pairs.append((step, change, bend))
        here, age, previous = there, age + 1, gap


def minimise(criterion: Criterion, start: Floats, tol: float, limit: int) -> tuple[Iterate, bool]:
    """Run the quasi-Newton route out of sight. Also returns whether it reached the minimum."""
    for point in islice(quasi_newton(criterion, start), limit):
        if point.gap is not None and point.gap <= tol * max(point.criterion, criterion.unit):
            return point, True
    return point, False


def rough_start(criterion: Criterion) -> Floats:
    """The fit to an eighth of the rows, where they are many enough to land near the optimum."""
    shape = criterion.problem.shape
    size = shape.rows // 8
    if criterion.loss.kind == SQUARED_ERROR or size < max(1000, 10 * shape.unknowns):
        return criterion.zero()
    rows = 8 * np.arange(size) + np.random.default_rng(0).integers(8, size=size)
    if np.bincount(criterion.loss.y[rows], minlength=shape.classes).min() < 10:
        return criterion.zero()
    part = criterion.subset(rows)
    point, _ = minimise(part, rough_start(part), shape.unknowns / (4 * size), 20)
    # With no penalty, a hyperplane that separates a few rows can be far off for the rest.
    return criterion.zero() if part.vanishes and point.least > 0 else point.weights


def backtrack(
    criterion: Criterion, here: Evaluation, direction: Floats, *, interpolate: bool = False
) -> tuple[Evaluation, float] | None:
    """Shorten a step until J falls. Returns the share taken, or None if rounding hides any fall."""
    value = here.at.criterion
    slope, length = float(np.vdot(here.gradient, direction)), 1.0
    while -slope * length > EPSILON * value:
        there = criterion.evaluate(here.at.weights + length * direction)
        rise = there.at.criterion - value
        if rise < (1e-4 * length * slope if interpolate else 0.0):
            return there, length
        # The minimum of the parabola through both values and the first slope.
        vertex = -slope * length / (2 * (rise - slope * length)) if interpolate else 0.5
        length *= min(vertex, 0.5) if vertex > 0.1 else 0.1
    return None


def _decrement(here: Evaluation, direction: Floats) -> float:
    """½ ∇JᵀH⁻¹∇J: what the step would gain if J were quadratic."""
    return abs(float(np.vdot(here.gradient, direction))) / 2


def _two_loop(metric: Metric, pairs: deque[Pair], gradient: Floats) -> Floats:
    """The L-BFGS direction."""
    residual, shares = -gradient, []
    for step, change, bend in reversed(pairs):
        shares.append(np.vdot(step, residual) / bend)
        residual -= shares[-1] * change
    direction = metric.solve(residual)
    if pairs and not metric.whole:
        _, change, bend = pairs[-1]
        direction *= bend / np.vdot(change, metric.solve(change))
    for step, change, bend in pairs:
        direction += (shares.pop() - np.vdot(change, direction) / bend) * step
    return direction


def _stretched(criterion: Criterion, point: Iterate) -> Iterate | None:
    """A separating vector, scaled up until it clears the margin, is a minimum of J_q and J_r."""
    loss = criterion.loss
    if not (criterion.vanishes and loss.kind == SQUARED_HINGE and point.least > loss.margin / 100):
        return None
    return criterion.evaluate(point.weights * ((1 + 1e-9) * loss.margin / point.least)).at
