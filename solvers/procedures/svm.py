"""The soft-margin support vector machine (section 5.11): Σ max(0, 1 − a·y)² + (l2/2)‖w‖².

Loss: the squared hinge, with a penalty. Optimiser: any. Stops: at the minimum.
"""

from solvers.criteria.losses import SQUARED_HINGE
from solvers.procedures.smooth import SMOOTH, Smooth


class Svm(Smooth):
    minimises = "Σ max(0, 1 − a·y)² + (l2/2)‖w‖²"
    choose_when = "The classes overlap and accuracy matters most."
    loss = SQUARED_HINGE
    defaults = SMOOTH | {"l2": 1.0, "l1": 0.0}
    has_support_vectors = True


PROCEDURE = Svm()
