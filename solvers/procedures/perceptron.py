"""The perceptron (section 5.5): J_p(a) = Σ (b − a·y) over the rows with a·y ≤ b.

Loss: the hinge. Optimiser: a ← a + η·y for each such row, singly or in batch; by default this is
the fixed-increment rule. Stops: when every a·y > b, which happens if the classes are separable.
"""

from solvers.criteria.losses import HINGE
from solvers.linalg.conditioning import as_given
from solvers.optimisers.descent import gradient_descent
from solvers.procedures.procedure import (
    BATCH,
    DESCENT,
    LIMITS,
    SINGLE,
    Context,
    Pairing,
    Separating,
)
from solvers.stopping import Separation, affordable_passes, extended_passes


class Perceptron(Separating):
    minimises = "J_p = Σ (b − a·y) over a·y ≤ b"
    choose_when = "The classes may be separable and any separating hyperplane will do."
    loss = HINGE
    defaults = DESCENT | LIMITS | {"rate": 1.0, "margin": 0.0}
    combinations = SINGLE + BATCH

    def pair(self, context: Context) -> Pairing:
        spec, criterion = context.spec, context.criterion
        shape, b = criterion.problem.shape, criterion.terms.margin
        # The exact test of separability costs about the cube of the unknowns, and a few passes.
        order = shape.functions * (min(shape.features, shape.rows) + 1)
        testable = spec.max_iter is None and order <= 300 and shape.work <= 2e7
        testable = testable and not shape.streamed
        most = 1_000_000 if spec.update == "single" else 50_000
        rule = Separation(
            criterion,
            lambda point: point.least > b,
            spec.max_iter or affordable_passes(shape, 3e8, 10, 100),
            extension=extended_passes(shape, most, context.quick) if testable else None,
        )
        optimiser, rate = gradient_descent(
            criterion, spec, context.seed, lambda k, least: (least > b) | (k >= rule.limit)
        )
        return Pairing(optimiser, as_given(criterion.problem), rule, rate)


PROCEDURE = Perceptron()
