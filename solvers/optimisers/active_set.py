"""Goldfarb and Idnani's dual method for min ‖x‖ subject to n·x ≥ 1 for every normal n."""

import numpy as np
from scipy.linalg import qr_delete
from scipy.linalg.blas import dtrsv

from solvers.results import Floats

# A normal lies in the span of the others if no more than this share of any coordinate is left.
_DEPENDENT = 2e-13

# A row, and the class that it must beat.
Constraint = tuple[int, int]


class ActiveSet:
    """The constraints that hold with equality, and the shortest x that meets them.

    Their normals are kept as the columns of N = QR, so that x = N·multipliers.
    """

    def __init__(self, sizes: Floats) -> None:
        """`sizes` is how large each coordinate of a normal can be."""
        unknowns = len(sizes)
        self.x = np.zeros(unknowns)
        self.constraints: list[Constraint] = []
        self.multipliers = np.empty(0)
        self._sizes = sizes
        self._q = np.empty((unknowns, unknowns), order="F")
        self._normals = np.empty((unknowns, unknowns))
        self._r = np.empty((0, 0), order="F")

    def enforce(self, constraint: Constraint, normal: Floats) -> dict[Constraint, float] | None:
        """Take in a violated constraint, and drop those that it makes slack.

        If no x meets them all, returns Farkas's proof: positive amounts of normals that sum to 0.
        """
        entering = 0.0
        while True:
            inside, outside = self._split(normal)
            shares = dtrsv(self._r, inside) if len(inside) else inside
            distance = float(np.linalg.norm(outside))
            floor = _DEPENDENT * self._sizes * (1 + np.abs(shares).sum())
            free = (np.abs(outside) > floor).any() and len(inside) < len(normal)
            full = max(1 - float(normal @ self.x), 0.0) / distance**2 if free else np.inf
            blocking = np.flatnonzero(shares > 1e-13 * np.abs(shares).max(initial=0.0))
            limits = self.multipliers[blocking] / shares[blocking]
            length = min(full, limits.min(initial=np.inf))
            if length == np.inf:
                proof = zip(self.constraints, (-shares).tolist(), strict=True)
                return {key: amount for key, amount in proof if amount > 0} | {constraint: 1.0}
            self.multipliers = np.maximum(self.multipliers - length * shares, 0.0)
            entering += length
            if length == full:
                self._append(normal, inside, outside)
                self.constraints.append(constraint)
                self.multipliers = np.append(self.multipliers, entering)
                return None
            if free:
                self.x = self.x + length * outside
            self._drop(int(blocking[limits.argmin()]))

    def _split(self, normal: Floats) -> tuple[Floats, Floats]:
        """The coordinates of a normal in Q, and the rest of it. Twice makes that orthogonal."""
        q = self._q[:, : len(self.constraints)]
        inside = normal @ q
        outside = normal - q @ inside
        again = outside @ q
        return inside + again, outside - q @ again

    def _append(self, normal: Floats, inside: Floats, outside: Floats) -> None:
        held, size = len(inside), np.linalg.norm(outside)
        r = np.zeros((held + 1, held + 1), order="F")
        r[:held, :held], r[:held, held], r[held, held] = self._r, inside, size
        self._normals[held], self._q[:, held], self._r = normal, outside / size, r
        # Solving Nᵀx = 1 afresh keeps rounding from piling up in x. The second round recovers the
        # coordinates that are tiny in x because they are huge in the normals.
        self.x = np.zeros_like(normal)
        for _ in range(2):
            missing = 1 - self._normals[: held + 1] @ self.x
            self.x += self._q[:, : held + 1] @ dtrsv(r, missing, trans=1)

    def _drop(self, index: int) -> None:
        held = len(self.constraints) - 1
        q, r = qr_delete(
            self._q[:, : held + 1], self._r, index, 1, "col", overwrite_qr=True, check_finite=False
        )
        self._q[:, :held], self._r = q[:, :held], np.asfortranarray(r[:held])
        self._normals[index:held] = self._normals[index + 1 : held + 1]
        del self.constraints[index]
        self.multipliers = np.delete(self.multipliers, index)
