"""L-BFGS: an inverse Hessian, corrected by the last few steps."""

import numpy as np

from solvers.linalg.hessians import InverseHessian
from solvers.results import Floats
from solvers.shape import memory_length


class Memory:
    """Steps s, and the changes y that they made in the gradient, as rows of S and Y.

    The two-loop recursion is written as matrix products, since on a million unknowns its
    temporary vectors would cost more than a pass over the data.
    """

    def __init__(self, unknowns: int) -> None:
        length = memory_length(unknowns)
        self._steps, self._changes = np.empty((2, length, unknowns))
        # s_i·y_j where pair i is no later than pair j, else 0: a permuted triangle.
        self._products = np.zeros((length, length))
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, len(self._steps))

    def clear(self) -> None:
        self._added = 0

    def add(self, step: Floats, change: Floats) -> None:
        if not np.vdot(step, change) > 0:
            return
        slot = self._added % len(self._steps)
        self._steps[slot], self._changes[slot] = step.ravel(), change.ravel()
        self._added += 1
        self._products[slot] = 0.0
        self._products[: len(self), slot] = self._steps[: len(self)] @ self._changes[slot]

    def direction(self, inverse: InverseHessian, gradient: Floats) -> Floats:
        """−H⁻¹∇J."""
        if not (held := len(self)):
            return -inverse.solve(gradient)
        steps, changes = self._steps[:held], self._changes[:held]
        products = self._products[:held, :held]
        inverted = np.linalg.inv(products)
        alphas = inverted @ (steps @ gradient.ravel())
        residual = alphas @ changes
        residual -= gradient.ravel()
        direction = inverse.solve(residual.reshape(gradient.shape)).ravel()
        if not inverse.whole:
            latest = (self._added - 1) % len(self._steps)
            change = changes[latest].reshape(gradient.shape)
            direction *= products[latest, latest] / np.vdot(change, inverse.solve(change))
        direction -= ((products.diagonal() * alphas + changes @ direction) @ inverted) @ steps
        return direction.reshape(gradient.shape)
