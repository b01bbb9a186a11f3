"""Dual coordinate ascent, the quickest route to the soft margin on wide sparse data."""

from collections.abc import Iterator

import numpy as np

from solvers.capacity import hessian_form
from solvers.criteria import Criterion, Iterate
from solvers.descent import begin_walk, passes
from solvers.kernels import SQUARED_HINGE, Schedule
from solvers.newton import quasi_newton

# The gap must fall this many times over in three passes, or L-BFGS does better.
_LEAST_PROGRESS = 1.5


def suits_dual(criterion: Criterion) -> bool:
    """Whether this is the soft margin on two classes, with fewer rows than sparse columns."""
    shape = criterion.problem.shape
    soft = criterion.loss.kind == SQUARED_HINGE and criterion.l2 > 0
    wide = shape.features > shape.rows and hessian_form(shape, shared=True) == "diagonal"
    return soft and wide and shape.classes == 2 and shape.nonzeros is not None


def dual_ascent(criterion: Criterion) -> Iterator[Iterate]:
    """Maximise D(α) = Σ (α − α²/4) − (l2/2)‖w‖², where w = Σ α·sign·x / l2, a row at a time.

    The free bias is the multiplier of the constraint Σ α·sign = 0, found by the method of
    multipliers. J − D bounds the distance from the optimum.
    """
    problem, loss, l2 = criterion.problem, criterion.loss, criterion.l2
    duals = np.zeros((2, problem.shape.rows))
    duals[1] = problem.squared_lengths(criterion.tick)
    alphas, signs = duals[0], 2.0 * loss.y - 1.0
    factors = 1.0 if criterion.factors is None else np.maximum(criterion.factors, 1e-300)
    walk = begin_walk(criterion, criterion.zero(), seed=0)._replace(duals=duals)
    schedule = Schedule(1 / l2, False, True, 0.0)
    gaps: list[float] = []
    for k, point in enumerate(passes(criterion, schedule, walk, ahead=False)):
        imbalance = float(alphas @ signs)
        bound = float(alphas @ (1 - alphas / (4 * factors))) - criterion.penalty(walk.weights)
        gaps.append(abs(point.criterion - bound + walk.weights[0, 0] * imbalance))
        # The bound holds for this bias, which is the optimal one only once the sum is balanced.
        yield point._replace(step=0.0, updates=k, gap=gaps[-1] + imbalance**2 / l2)
        if k > 4 and not gaps[-1] * _LEAST_PROGRESS < gaps[-4]:
            break
        walk.weights[0, 0] += imbalance / l2
    for point in quasi_newton(criterion, walk.weights):
        yield point._replace(updates=point.updates + k + 1)
