"""The Ho-Kashyap procedure (section 5.9): J_s(a, b) = ‖Ya − b‖² over a and the margins b > 0.

Loss: the squared error from b. Optimiser: from b = 1, repeat a = Y†b; e = Ya − b; b += η(e + |e|).
Stops: when every a·y > 0, or when J_s levels out and the classes prove not to be separable.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from solvers.criteria.criterion import Criterion, Iterate
from solvers.criteria.kesler import margins
from solvers.criteria.losses import HINGE
from solvers.errors import invalid
from solvers.linalg.conditioning import well_posed
from solvers.linalg.gram import pseudoinverse
from solvers.linalg.hessians import exact_inverse
from solvers.procedures.procedure import LIMITS, TOLERANCE, Context, Pairing, Separating
from solvers.spec import SolverSpec
from solvers.stopping import Separation, affordable_passes, extended_passes


class HoKashyap(Separating):
    minimises = "J_s = ‖Ya − b‖² over a and b > 0"
    choose_when = (
        "You want a separating hyperplane if there is one, and a usable model if there is none."
    )
    loss = HINGE  # Only the test of separability evaluates it: `iterate` works out J_s itself.
    streams = False
    defaults = {"rate": 0.5, "keep": "last"} | LIMITS | {"tol": TOLERANCE}

    def pair(self, context: Context) -> Pairing:
        spec, criterion = context.spec, context.criterion
        shape, tick = criterion.problem.shape, criterion.tick
        coordinates = well_posed(criterion.problem, tick, exact=True)
        inner = coordinates.problem
        rule = Separation(
            criterion,
            lambda point: point.least > 0 and point.least > inner.rounding(point.weights, tick),
            spec.max_iter or affordable_passes(shape, 1e9, 50, 1000),
            extension=None if spec.max_iter else extended_passes(shape, 100_000, context.quick),
            tol=context.tol,
        )
        return Pairing(iterate(criterion.on(inner), spec.rate or 0.0), coordinates, rule, spec.rate)

    def check(self, spec: SolverSpec) -> None:
        if (spec.rate or 0) > 1:
            raise invalid("ho_kashyap converges only for a rate of at most 1. Lower rate.")
        if spec.keep == "average":
            raise invalid("ho_kashyap has no noise to average away. Set keep to last or best.")


def iterate(criterion: Criterion, rate: float) -> Iterator[Iterate]:
    """Yield each a. For more than two classes, Y is Kesler's."""
    problem, tick, y = criterion.problem, criterion.tick, criterion.terms.y
    binary, own = problem.classes == 2, (np.arange(len(y)), y)
    # What each margin's squared error counts for. A class is no rival of its own.
    amounts = np.ones((len(y), problem.shape.functions))
    if criterion.factors is not None:
        amounts *= criterion.factors[:, None]
    if binary:
        solve = pseudoinverse(problem, 0.0, tick)
    else:
        amounts[own] = 0.0
        weighted = criterion.evaluate(criterion.zero())._replace(curvatures=amounts)
        solve = exact_inverse(criterion, weighted).solve  # of Σ amount · y yᵀ over Kesler's rows y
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


PROCEDURE = HoKashyap()
