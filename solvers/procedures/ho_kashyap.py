"""The Ho-Kashyap procedure: least squares over the margins b as well as the weights."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from solvers.criteria.criterion import Criterion, Iterate
from solvers.linalg.gram import pseudoinverse
from solvers.linalg.hessians import kesler_solve
from solvers.problem import margins


def ho_kashyap(criterion: Criterion, rate: float) -> Iterator[Iterate]:
    """From b = 1, repeat a = Y†b; e = Ya − b; b += η(e + |e|). Y is Kesler's for c classes."""
    problem, tick, y = criterion.problem, criterion.tick, criterion.loss.y
    binary, own = problem.classes == 2, (np.arange(len(y)), y)
    # What each margin's squared error counts for. A class is no rival of its own.
    amounts = np.ones((len(y), problem.shape.functions))
    if criterion.factors is not None:
        amounts *= criterion.factors[:, None]
    if binary:
        solve = pseudoinverse(problem, criterion.factors, 0.0, tick)
    else:
        amounts[own] = 0.0
        solve = kesler_solve(criterion, amounts)
    signs = (2.0 * y - 1.0)[:, None]
    weights, b = criterion.zero(), np.ones_like(amounts)
    for k in count():
        scores = problem.scores(weights, tick)
        reached = margins(scores, y)
        wrong = (scores[:, 0] > 0 if binary else scores.argmax(axis=1)) != y
        least = float(reached.min())
        if not binary:
            reached[own] = 1.0
        e = reached - b
        errors = int(np.count_nonzero(wrong))
        cost = errors if criterion.factors is None else float(criterion.factors @ wrong)
        value = float(np.vdot(amounts * e, e))
        yield Iterate(weights, value, errors, cost, least, rate if k else 0.0, k)

        b += rate * (e + np.abs(e))
        # Y†b is reached as a + Y†(b − Ya), which also corrects the last solve's rounding.
        pulls = amounts * (b - reached)
        if binary:
            pulls *= signs
        else:
            pulls[own] = -pulls.sum(axis=1)
            pulls *= -1.0
        weights = weights + solve(problem.combine(pulls, tick))
