"""Relaxation (section 5.6): J_r(a) = ½ Σ (b − a·y)² / ‖y‖² over the rows with a·y ≤ b.

Loss: the squared hinge, over each row's squared length. Optimiser: any; a single-sample step is
a ← a + η (b − a·y) y / ‖y‖², which at η = 1 lands on the plane a·y = b. Stops: at the minimum.
"""

from solvers.criteria.losses import SQUARED_HINGE
from solvers.problem import Problem, Tick
from solvers.procedures.procedure import BATCH, SECOND_ORDER, SINGLE
from solvers.procedures.smooth import SMOOTH, Smooth
from solvers.results import Floats


class Relaxation(Smooth):
    minimises = "J_r = ½ Σ (b − a·y)² / ‖y‖² over a·y ≤ b"
    choose_when = "As squared_perceptron, where the longest rows should not dominate."
    loss = SQUARED_HINGE
    defaults = SMOOTH | {"margin": 1.0}
    combinations = SECOND_ORDER + SINGLE + BATCH

    def factors(self, problem: Problem, tick: Tick) -> Floats:
        # Kesler's y holds the row twice: once for its own class and once for the rival.
        lengths = problem.squared_lengths(tick) * (1 if problem.classes == 2 else 2)
        return (1.0 if problem.row_weights is None else problem.row_weights) / (2 * lengths)


PROCEDURE = Relaxation()
