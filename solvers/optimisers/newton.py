"""Newton's method, and the preconditioned L-BFGS behind `step: auto`."""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from solvers.criteria.criterion import Criterion, Evaluation, Iterate
from solvers.linalg.hessians import approximate_inverse, exact_inverse
from solvers.optimisers.lbfgs import Memory
from solvers.optimisers.line_search import backtrack, extend
from solvers.results import Floats


def newton(criterion: Criterion, start: Floats) -> Iterator[Iterate]:
    """a ← a − H⁻¹∇J, halving the step where J would rise."""
    here, length = criterion.evaluate(start), 0.0
    inverse = exact_inverse(criterion, here)
    before = here
    for updates in count():
        direction = -inverse.solve(here.gradient)
        gap, factor = _decrement(here, direction), safety_factor(criterion, before, here)
        yield here.at._replace(step=length, updates=updates, gap=gap, safety_factor=factor)
        if (found := backtrack(criterion, here, direction, halve=True)) is None:
            return
        before, (here, length) = here, found
        if not criterion.loss.quadratic:
            inverse = exact_inverse(criterion, here)


def quasi_newton(criterion: Criterion, start: Floats) -> Iterator[Iterate]:
    """L-BFGS around an approximate Hessian, which is renewed whenever that pays.

    On a small problem this is Newton's method. On least squares the first step is the
    pseudoinverse, and any others are iterative refinement.
    """
    here, length = criterion.evaluate(start), 0.0
    memory, values = Memory(start.size), []
    inverse = approximate_inverse(criterion, here, 1)
    before, age, effort, previous = here, 0, 1, np.inf
    for updates in count():
        direction = memory.direction(inverse, here.gradient)
        gap = _decrement(here, direction)
        slow = age >= inverse.passes and gap > previous / 100
        ending = inverse.whole and age and gap < 1e-4 * here.at.criterion
        # In these cases the curvature may have collapsed since the Hessian was factored.
        unconfirmed = ending and (criterion.vanishes or _unstable_hessian(criterion, here))
        if slow or unconfirmed:
            if inverse.whole and (length < 1 or updates > 8):  # the sample was too small
                effort = min(2 * effort, criterion.problem.shape.rows)
            inverse, age = approximate_inverse(criterion, here, effort), 0
            if inverse.whole:
                memory.clear()
            direction = memory.direction(inverse, here.gradient)
            gap = _decrement(here, direction)
        values.append(here.at.criterion)
        if inverse.whole:
            factor = safety_factor(criterion, before, here)
        else:  # part of a Hessian misses the flattest directions, but the recent fall shows them
            fall = values[-1 - updates // 16] - values[-1]
            factor = max(1.0, fall / gap) if gap else 1.0
        yield here.at._replace(step=length, updates=updates, gap=gap, safety_factor=factor)

        if (solution := _scaled_to_margin(criterion, here.at)) is not None:
            yield solution._replace(updates=updates + 1, gap=0.0)
            return
        found = backtrack(criterion, here, direction, halve=False)
        if found is None and (age or len(memory)):
            memory.clear()
            inverse, age = approximate_inverse(criterion, here, effort), 0
            direction = -inverse.solve(here.gradient)
            found = backtrack(criterion, here, direction, halve=False)
        if found is None:
            return
        is_newton = inverse.whole and not age
        there, length = extend(criterion, here, direction, *found) if is_newton else found
        if inverse.passes > 1 or not inverse.whole:  # else a new Hessian is cheaper than a memory
            memory.add(length * direction, there.gradient - here.gradient)
        before, here, age, previous = here, there, age + 1, gap


def minimise(criterion: Criterion, start: Floats, tol: float, limit: int) -> tuple[Iterate, bool]:
    """Run L-BFGS without recording its history. Also returns whether it reached the minimum."""
    for point in islice(quasi_newton(criterion, start), limit):
        allowed = tol * max(point.criterion, 1e-9 * criterion.unit)
        if point.gap is not None and point.gap * point.safety_factor <= allowed:
            return point, True
    return point, point.gap is not None and point.gap <= 1e-9 * point.criterion


def subsample_start(criterion: Criterion) -> Floats:
    """The fit to an eighth of the rows, where they are many enough to land near the optimum."""
    shape = criterion.problem.shape
    held = len(criterion.terms.y)
    stride = max(1, 8 * held // shape.rows)  # Of rows that are streamed, few are held.
    size = held // stride
    if criterion.loss.quadratic or size < max(1000, 10 * shape.unknowns):
        return criterion.zero()
    rows = stride * np.arange(size) + np.random.default_rng(0).integers(stride, size=size)
    if np.bincount(criterion.terms.y[rows], minlength=shape.classes).min() < 10:
        return criterion.zero()
    part = criterion.subset(rows)
    point, _ = minimise(part, subsample_start(part), shape.unknowns / (4 * size), 20)
    # With no penalty, a hyperplane that separates a few rows can be far off for the rest.
    return criterion.zero() if part.vanishes and point.least > 0 else point.weights


def _decrement(here: Evaluation, direction: Floats) -> float:
    """½ ∇JᵀH⁻¹∇J: what the step would gain if J were quadratic."""
    return abs(float(np.vdot(here.gradient, direction))) / 2


def _unstable_hessian(criterion: Criterion, here: Evaluation) -> bool:
    """Whether so few margins are violated, or so slightly, that the Hessian turns on each one."""
    if not criterion.loss.kinked:
        return False
    parts = criterion.problem.shape.rows / len(here.curvatures)  # 1 unless they are streamed
    few = parts * np.count_nonzero(here.curvatures != 0) < 100 + 5 * here.gradient.size
    mass = parts * here.curvatures.sum()
    return bool(few or here.at.criterion < 0.05 * criterion.terms.margin**2 * mass)


def safety_factor(criterion: Criterion, before: Evaluation, here: Evaluation) -> float:
    """How far the decrement may understate the distance from the minimum.

    A row just inside its margin adds curvature that the next step takes away. The decrement is
    exact only once a step leaves the same rows inside.
    """
    if not _unstable_hessian(criterion, here):
        return 1.0
    settled = before is not here and np.array_equal(before.curvatures, here.curvatures)
    return 1.0 if settled else 1e6


def _scaled_to_margin(criterion: Criterion, point: Iterate) -> Iterate | None:
    """A separating vector, scaled up until it clears the margin, is a minimum of J_q and J_r."""
    b = criterion.terms.margin
    if not (criterion.vanishes and criterion.loss.kinked and point.least > b / 100):
        return None
    return criterion.evaluate(point.weights * ((1 + 1e-9) * b / point.least)).at
