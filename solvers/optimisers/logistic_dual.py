"""Dual coordinate ascent for the logistic criterion on sparse rows, such as those of text.

Each row has a distribution q over the classes, and w = Σ (e_own − q) x / l2. The dual is the sum
of their entropies less (l2/2)‖w‖², and at its maximum each q is its row's predicted probabilities.
A pass costs what one gradient does, and a handful of them do the work of dozens of L-BFGS steps.
"""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from solvers.criteria.arguments import EMPTY_TALLY, Rows, frozen
from solvers.criteria.criterion import Criterion, Iterate
from solvers.optimisers.newton import quasi_newton
from solvers.results import Floats
from solvers.shape import hessian_form

_CALL_WORK = 100_000_000  # between two chances to interrupt
_PASSES_UNSEEN = 4
# The gap must fall this many times over in so many passes, or L-BFGS does better.
_LEAST_PROGRESS, _RECENT = 1.5, 6
_CAUTION = 10  # What is left then lies in flat directions, where L-BFGS understates its gap.
_BIAS_SHARE = 0.125  # of a typical row's squared length
_TRIFLING = 0.02  # of the mean row's gap


def suits_logistic_dual(criterion: Criterion) -> bool:
    """Rough fits of sparse rows, and exact ones of many classes with fewer rows than columns."""
    shape = criterion.problem.shape
    wide = shape.features > shape.rows and hessian_form(shape, shared=False) == "diagonal"
    applies = criterion.loss.multiclass == "softmax" and criterion.penalty.l2 > 0
    held = bool(shape.nonzeros) and not shape.streamed
    return applies and held and (shape.float32 or (wide and shape.classes > 2))


def logistic_dual(criterion: Criterion, tol: float, limit: int, seed: int) -> Iterator[Iterate]:
    """Yields only every few passes, and at `tol` or `limit`, since measuring J takes half a pass.

    The free bias is the multiplier of Σ (e_own − q) = 0, found by the method of multipliers.
    """
    from solvers.criteria.dual_kernels import GAP, LOSS, Dual, sweep
    from solvers.criteria.intrinsics import LANES

    problem, terms, l2 = criterion.problem, criterion.terms, criterion.penalty.l2
    X, shape, rng = problem.X, problem.shape, np.random.default_rng(seed)
    rows = Rows(frozen(X.data), frozen(X.indices, np.int32).view(np.uint32), frozen(X.indptr, int))
    lengths = problem.squared_lengths(criterion.tick) - 1
    bias_square = _BIAS_SHARE * float(lengths.mean())
    flat = np.zeros(shape.unknowns + LANES, X.dtype)
    weights = flat[: shape.unknowns].reshape(-1, shape.functions)  # A feature's lie together.
    start = np.eye(shape.classes, dtype=X.dtype)[terms.y], np.zeros(shape.rows)
    room = np.empty(shape.functions + LANES, X.dtype), np.empty((3, shape.classes))
    dual = Dual(flat, shape.functions, *start, lengths + bias_square, bias_square, l2, *room)

    def run(order: np.ndarray, least_gap: float) -> Floats:
        tally = EMPTY_TALLY.copy()
        for some in np.array_split(order, 1 + shape.work // _CALL_WORK):
            criterion.tick()
            sweep(rows, terms, dual, some, least_gap, tally)
        tally[LOSS] += l2 / 2 * float(np.vdot(weights[1:], weights[1:]))
        return tally

    yield (point := _at_zero(criterion))
    multiplier, gaps, shown = np.zeros(shape.functions), [0.0], 0
    for done in count(1):
        tally = run(rng.permutation(shape.rows), _TRIFLING * gaps[-1] / shape.rows)
        stride = weights[0] - multiplier
        imbalance = l2 / bias_square * float(stride @ stride)
        gaps.append(tally[GAP] + imbalance)
        recent, earlier = gaps[-_RECENT:], gaps[1:-_RECENT]
        stalled = earlier and not min(recent) * _LEAST_PROGRESS < min(earlier)
        is_due = stalled or done == limit or done - shown >= _PASSES_UNSEEN
        # A gap that is tallied on the way is about twice the one that the pass leaves.
        if is_due or gaps[-1] <= 2 * tol * tally[LOSS]:
            value, errors, cost, least, gap = run(np.arange(shape.rows), math.inf).tolist()
            found = weights.astype(float).T
            point = Iterate(found, value, int(errors), cost, least, 0.0, done, abs(gap) + imbalance)
            yield point._replace(passes=done - shown)
            shown = done
        if stalled:
            break
        multiplier += stride
        weights[0] += stride
    for point in quasi_newton(criterion, np.ascontiguousarray(found)):
        yield point._replace(updates=point.updates + done, gap=point.gap and _CAUTION * point.gap)


def _at_zero(criterion: Criterion) -> Iterate:
    """The iterate at zero weights, where every class is as likely and the first is chosen."""
    terms, shape = criterion.terms, criterion.problem.shape
    mass = shape.rows if criterion.factors is None else float(criterion.factors.sum())
    errors = int(np.count_nonzero(terms.y))
    cost = float(terms.costs @ (terms.y > 0)) if len(terms.costs) else errors
    value = mass * math.log(shape.classes)
    return Iterate(criterion.zero(), value, errors, cost, 0.0, gap=value)
