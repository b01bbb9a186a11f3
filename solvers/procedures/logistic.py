"""Logistic discrimination: Σ log(1 + exp(−a·y)) + (l2/2)‖w‖².

Loss: the logistic, or softmax for more classes. Optimiser: any. Stops: at the minimum.
"""

from collections.abc import Iterator

from solvers.criteria.losses import LOGISTIC
from solvers.driver import Run
from solvers.procedures.smooth import SMOOTH, Smooth
from solvers.spec import SolverSpec


class Logistic(Smooth):
    minimises = "Σ log(1 + exp(−a·y)) + (l2/2)‖w‖²"
    choose_when = "You need probabilities, or have no reason to choose another."
    loss = LOGISTIC
    defaults = SMOOTH | {"l2": 1.0, "l1": 0.0}
    gives_probabilities = True

    def notes(self, spec: SolverSpec, run: Run) -> Iterator[str]:
        if run.stop == "separated":
            yield (
                "The classes are separable, so with l2 0 there is no optimum and the probabilities "
                "are overconfident. Give a positive l2."
            )


PROCEDURE = Logistic()
