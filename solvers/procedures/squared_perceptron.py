"""The squared perceptron criterion (section 5.6): J_q(a) = Σ (b − a·y)² over the rows with a·y ≤ b.

Loss: the squared hinge, whose gradient is continuous. Optimiser: any. Stops: at the minimum.
"""

from solvers.criteria.losses import SQUARED_HINGE
from solvers.procedures.procedure import BATCH, SECOND_ORDER, SINGLE
from solvers.procedures.smooth import SMOOTH, Smooth


class SquaredPerceptron(Smooth):
    minimises = "J_q = Σ (b − a·y)² over a·y ≤ b"
    choose_when = (
        "You want the perceptron's aim with a smooth criterion, which has an optimum on any data."
    )
    loss = SQUARED_HINGE
    defaults = SMOOTH | {"margin": 1.0}
    combinations = SECOND_ORDER + BATCH + SINGLE


PROCEDURE = SquaredPerceptron()
