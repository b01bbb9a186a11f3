"""Dual coordinate ascent, for the soft margin and plain least squares on wide sparse data."""

from collections.abc import Iterator

import numpy as np

from solvers.criteria.arguments import Schedule
from solvers.criteria.criterion import Criterion, Iterate
from solvers.optimisers.descent import initial_state, passes
from solvers.optimisers.newton import quasi_newton
from solvers.shape import hessian_form

# The gap must fall this many times over in the recent passes, or L-BFGS does better.
_LEAST_PROGRESS = 1.5


def suits_dual(criterion: Criterion) -> bool:
    """Whether the loss has a dual here, on two classes with fewer rows than sparse columns."""
    shape = criterion.problem.shape
    soft = criterion.loss.kinked if criterion.penalty.l2 else criterion.loss.quadratic
    wide = shape.features > shape.rows and hessian_form(shape, shared=True) == "diagonal"
    return (
        soft and wide and shape.classes == 2 and shape.nonzeros is not None and not shape.streamed
    )


def dual_ascent(criterion: Criterion) -> Iterator[Iterate]:
    """Maximise D(α) = l2 (Σ (bα − slack·α²/2) − ‖w‖²/2), where w = Σ α·sign·x, a row at a time.

    A row's slack is l2/2 over its weight. With no penalty this is Kaczmarz's method, which keeps w
    among the combinations of the rows and so finds the solution of least ‖w‖. The free bias is the
    multiplier of the constraint Σ α·sign = 0, found by the method of multipliers. J − D bounds the
    distance from the optimum.
    """
    problem, terms, l2 = criterion.problem, criterion.terms, criterion.penalty.l2
    duals = np.zeros((3, problem.shape.rows))
    alphas, lengths, slacks = duals
    lengths[:] = problem.squared_lengths(criterion.tick)
    factors = 1.0 if criterion.factors is None else np.maximum(criterion.factors, 1e-100)
    slacks[:] = l2 / 2 / factors
    signs, targets = 2.0 * terms.y - 1.0, terms.targets if len(terms.targets) else terms.margin
    state = initial_state(criterion, criterion.zero(), seed=0)._replace(duals=duals)
    # Where rows are long, the sum responds only weakly to the bias, which must then move further.
    stride = max(1.0, 0.5 / float((1 / (lengths + slacks)).sum()))
    gaps: list[float] = []
    warm_up = 4 if l2 else 20  # passes before progress is judged
    schedule = Schedule(rate=1.0, decreasing=False, shuffle=True, l2=0.0)
    for k, point in enumerate(passes(criterion, schedule, state, ahead=False)):
        imbalance = float(alphas @ signs)
        bound = l2 * float(alphas @ (targets - slacks * alphas / 2))
        bound -= criterion.penalty.value(state.weights)
        gaps.append(abs(point.criterion - bound + l2 * state.weights[0, 0] * imbalance))
        # The bound holds for this bias, which is the optimal one only once the sum is balanced.
        gap = gaps[-1] + (l2 or 1.0) * stride * imbalance**2
        yield point._replace(step=0.0, updates=k, gap=gap)
        recent = 3 if l2 else k // 2  # Without a penalty, J swings widely as it falls.
        if k > warm_up and not min(gaps[-recent:]) * _LEAST_PROGRESS < min(gaps[:-recent]):
            break
        state.weights[0, 0] += stride * imbalance
    # Balance the sum outright, so that w is a combination of the centred rows.
    even = np.full((len(alphas), 1), imbalance / len(alphas))
    state.weights[:, 1:] -= problem.combine(even, criterion.tick)[:, 1:]
    for point in quasi_newton(criterion, state.weights):
        yield point._replace(updates=point.updates + k + 1)
