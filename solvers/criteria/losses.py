"""The pointwise losses and the penalty, with the properties that optimisers ask of them.

The losses' formulas are in `kernels.margin_loss`.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from solvers.results import Floats


@dataclass(frozen=True)
class Loss:
    """A function of one margin a·y and its target b."""

    code: int  # selects the formula in the compiled loops
    curvature: float  # the largest second derivative
    multiclass: Literal["kesler", "one_hot", "softmax"] = "kesler"
    quadratic: bool = False  # its Hessian is constant, and shared by all classes
    kinked: bool = False  # its second derivative jumps at the margin b

    def curvature_bound(self, classes: int, *, single: bool) -> float:
        """The largest eigenvalue of a row's Hessian by the scores."""
        if classes == 2 or self.multiclass == "one_hot":
            return self.curvature
        # A single-sample step has one rival; a batch step has them all.
        return self.curvature * (2 if single or self.multiclass == "softmax" else classes)


HINGE = Loss(0, 0.0)  # max(0, b − a·y)
SQUARED_HINGE = Loss(1, 2.0, kinked=True)  # max(0, b − a·y)²
SQUARED_ERROR = Loss(2, 2.0, "one_hot", quadratic=True)  # (b − a·y)²
LOGISTIC = Loss(3, 0.25, "softmax")  # log(1 + exp(−a·y))


@dataclass(frozen=True)
class Penalty:
    """(l2/2)‖w‖² + l1‖w‖₁, of weights [k, d + 1] whose first column, the bias, is left out."""

    l2: float
    l1: float = 0.0
    signs: Floats | None = None  # for each feature, the sign that its weight must keep, or 0

    @property
    def is_smooth(self) -> bool:
        return not self.l1 and self.signs is None

    def value(self, weights: Floats) -> float:
        value = 0.5 * self.l2 * float(np.vdot(weights[:, 1:], weights[:, 1:])) if self.l2 else 0.0
        return value + self.l1 * float(np.abs(weights[:, 1:]).sum()) if self.l1 else value

    def sides(self, weights: Floats) -> Floats:
        """The sign that each weight must keep, or 0."""
        sides = np.zeros(weights.shape)
        sides[:, 1:] = 0.0 if self.signs is None else self.signs
        return sides

    def gradient(self, weights: Floats) -> Floats:
        """The gradient of the L2 term alone."""
        gradient = self.l2 * weights
        gradient[:, 0] = 0.0
        return gradient
