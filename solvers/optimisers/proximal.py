"""The proximal Newton method, for an L1 penalty and for weights that must keep a sign.

Each step minimises the penalty plus a quadratic model of the loss, over a working set: the weights
that are not 0, and those that most want to move. Rotating the features, or balancing the classes'
weights, would change the L1 norm, so neither is done here.
"""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from solvers.criteria.criterion import Criterion, Evaluation, Iterate
from solvers.optimisers.line_search import backtrack_towards
from solvers.optimisers.newton import safety_factor
from solvers.optimisers.quadratic import MOST_FOR_MATRIX, ByColumns, ByMatrix, WorkingSet
from solvers.results import Floats
from solvers.shape import hessian_form

_FEWEST_WORKING = 64
_PATIENCE = 20  # steps by coordinate descent, which crawls where columns are nearly collinear


def proximal_newton(criterion: Criterion, start: Floats) -> Iterator[Iterate]:
    shape, penalty = criterion.problem.shape, criterion.penalty
    is_narrow = shape.nonzeros is None or hessian_form(shape, shared=False) != "diagonal"
    by_matrix, by_columns = ByMatrix(criterion), ByColumns(criterion)
    before = here = criterion.evaluate(np.where(start * penalty.sides(start) < 0, 0.0, start))
    length = 0.0
    for updates in count():
        working, is_whole = _working_set(criterion, here)
        fits = len(working.places) <= MOST_FOR_MATRIX
        solver = (
            by_matrix
            if shape.streamed or (fits and (is_narrow or updates >= _PATIENCE))
            else by_columns
        )
        aim = here.at.weights.copy()
        aim.flat[working.places], caution = solver.minimum(here, working)
        promise = float(np.vdot(here.gradient, aim - here.at.weights))
        promise += penalty.l1 * float((np.abs(aim) - np.abs(here.at.weights))[:, 1:].sum())
        # The model falls by between half of that and all of it.
        gap = abs(promise) * caution if is_whole and caution < math.inf else math.inf
        factor = safety_factor(criterion, before, here)
        yield here.at._replace(step=length, updates=updates, gap=gap, safety_factor=factor)
        if (found := backtrack_towards(criterion, here, aim, promise)) is None:
            return
        before, (here, length) = here, found
        by_matrix.learn(before, here, length)


def _working_set(criterion: Criterion, here: Evaluation) -> tuple[WorkingSet, bool]:
    """The working set, and whether it has every weight that violates the optimality conditions."""
    weights, gradient, penalty = here.at.weights, here.gradient, criterion.penalty
    signs, in_use = penalty.sides(weights), weights != 0
    urges = np.where(signs * gradient > 0, 0.0, np.abs(gradient) - penalty.l1)
    urges[in_use] = np.abs(gradient[in_use] + penalty.l1 * np.sign(weights[in_use]))
    in_use[:, 0] = True
    moving = in_use | (urges > 0)
    size = max(_FEWEST_WORKING, 2 * int(in_use.sum()))
    if criterion.problem.shape.streamed and size > MOST_FOR_MATRIX:  # They must take turns.
        size, in_use[:, 1:] = MOST_FOR_MATRIX, False
    places = np.arange(weights.size) if weights.size <= size else np.flatnonzero(moving)
    if not (is_whole := len(places) <= size):
        ranks = np.where(in_use.flat[places], np.inf, urges.flat[places])
        places = places[np.sort(np.argpartition(-ranks, size)[:size])]
    functions, features = np.divmod(places, weights.shape[1])
    return WorkingSet(places, functions, features, signs.flat[places]), is_whole
