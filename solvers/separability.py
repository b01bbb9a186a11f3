"""The exact test of linear separability, and the certificate that proves a "no"."""

from typing import NamedTuple

import numpy as np

from solvers.criteria.criterion import Criterion
from solvers.linalg.conditioning import centred, well_posed
from solvers.optimisers.active_set import Constraint
from solvers.optimisers.hard_margin import MarginSearch, column_sizes
from solvers.problem import Problem, Tick, dense
from solvers.results import Certificate

# The weighted rows of a certificate must cancel to this share of each column's size.
_CANCELS = 1e-11


class Separability(NamedTuple):
    """`separable` is None where the question turns on rounding."""

    separable: bool | None
    certificate: Certificate | None = None


def decide_separability(criterion: Criterion) -> Separability:
    """Decide whether any linear machine separates the data, and check the answer against it."""
    problem, tick = criterion.problem, criterion.tick

    def decide() -> Separability:
        inner = well_posed(problem, tick, exact=True).problem
        search = MarginSearch(criterion.on(inner), 0.1, rescale=True)
        for point in search:
            if point.least > inner.rounding(point.weights, tick):
                return Separability(True)
        certificate = certify(problem, search.proof, tick)
        return Separability(None) if certificate is None else Separability(False, certificate)

    return problem.remember("separability", decide)


def certify(
    problem: Problem, proof: dict[Constraint, float] | None, tick: Tick
) -> Certificate | None:
    """Turn a proof into a certificate, if it holds on the data in every column."""
    if proof is None:
        return None
    cutoff = 1e-15 * max(proof.values())
    constraints = sorted(key for key, amount in proof.items() if amount > cutoff)
    rows, rivals = np.array(constraints, dtype=np.int64).T
    amounts = np.array([proof[key] for key in constraints])
    amounts /= amounts.sum()
    own = problem.y[rows]
    binary = problem.classes == 2
    flows = np.zeros((problem.classes, len(rows)))
    flows[own, np.arange(len(rows))] = amounts
    flows[1 - own if binary else rivals, np.arange(len(rows))] = -amounts
    shifted = centred(problem).problem
    allowed = _CANCELS * column_sizes(shifted, tick)
    if (np.abs(dense(flows @ shifted.take(rows))) > allowed).any():
        return None
    if np.abs(flows.sum(axis=1)).max() > _CANCELS:
        return None
    if binary:
        return Certificate(rows, amounts / np.bincount(own, amounts)[own], None)
    return Certificate(rows, amounts, rivals)
