"""Minimum squared error (section 5.8): J_s(a) = ‖Ya − b‖².

Loss: the squared error. Optimiser: by default the pseudoinverse a = Y†b, which is one Newton step;
with `update: single`, the Widrow-Hoff (LMS) rule a ← a + 2η (b − a·y) y. Stops: at the minimum.
"""

import numpy as np

from solvers.criteria.losses import SQUARED_ERROR
from solvers.problem import Problem
from solvers.procedures.smooth import SMOOTH, Smooth
from solvers.results import Floats
from solvers.shape import Shape
from solvers.spec import SolverSpec
from solvers.stopping import SECOND_ORDER_PASSES, affordable_passes


class LeastSquares(Smooth):
    minimises = "J_s = ‖Ya − b‖²"
    choose_when = (
        "You want the quickest fit, or Fisher's direction. It can miss a separating hyperplane."
    )
    loss = SQUARED_ERROR
    defaults = SMOOTH | {"targets": "ones", "l2": 0.0, "l1": 0.0}

    def targets(self, spec: SolverSpec, problem: Problem) -> Floats | None:
        if spec.targets == "fisher":  # b = n/n_class gives Fisher's linear discriminant.
            counts = (
                np.bincount(problem.y) if problem.class_counts is None else problem.class_counts
            )
            return np.asarray(counts.sum() / counts[problem.y])
        return np.array(spec.targets) if isinstance(spec.targets, tuple) else None

    def second_order_passes(self, spec: SolverSpec, shape: Shape) -> int:
        # Iterating to an exact fit of every row, as on wide sparse data, can take thousands.
        most = SECOND_ORDER_PASSES
        return most if spec.l2 or spec.l1 else affordable_passes(shape, 4e9, 50, most)


PROCEDURE = LeastSquares()
