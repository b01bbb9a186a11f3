"""The hard-margin quadratic program, by an active set over a working set of rows."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import helmert

from solvers.criteria.criterion import Criterion, Iterate
from solvers.criteria.kesler import margins
from solvers.optimisers.active_set import ActiveSet, Constraint
from solvers.problem import Problem, Tick, augmented
from solvers.results import Floats, Integers

# The bias is free. It enters the norm divided by this many radii of the data, which moves the
# answer by about the inverse square.
_BIAS_REACH = 1e5


class MarginSearch:
    """Minimises Σ‖w_i‖² with every margin at least 1.

    Each pass over the data picks the rows with the least margins, and the active-set method meets
    all their constraints. With `rescale`, ‖w‖ is taken with every column at unit size: the same
    data is separable, and rounding matters less.
    """

    def __init__(self, criterion: Criterion, tol: float, *, rescale: bool) -> None:
        self._criterion, self._tol = criterion, max(tol, 1e-10)
        problem = criterion.problem
        sizes = column_sizes(problem, criterion.tick)
        units = np.where(sizes > 0, sizes, 1.0) if rescale else np.ones_like(sizes)
        radius = float(np.linalg.norm(sizes / units)) or 1.0
        self._stretch = np.concatenate([[_BIAS_REACH * radius], 1 / units])
        # The functions of a machine sum to zero at the optimum, so c − 1 of them are unknown.
        binary = problem.classes == 2
        self._basis = np.ones((1, 1)) if binary else helmert(problem.classes).T
        reach = np.concatenate([self._stretch[:1], np.where(sizes > 0, sizes / units, radius)])
        self._active = ActiveSet(np.tile(reach, self._basis.shape[1]))
        self.proof: dict[Constraint, float] | None = None

    def __iter__(self) -> Iterator[Iterate]:
        """Yield a point for each pass. The criterion is ‖w‖, and the gap is 0 at the optimum."""
        criterion, problem = self._criterion, self._criterion.problem
        size = max(1000, 4 * len(self._active.x))
        updates, moves = 0, 1
        while moves and self.proof is None:
            weights = self._weights()
            point = criterion.evaluate(weights).at
            slack = min(self._tol + 16 * problem.rounding(weights, criterion.tick), 0.25)
            norm = float(np.linalg.norm(weights[:, 1:]))
            gap = 0.0 if point.least >= 1 - 2 * slack else None
            yield point._replace(criterion=norm, updates=updates, gap=gap)
            if updates:
                least = margins(problem.scores(weights, criterion.tick), problem.y).min(axis=1)
            else:  # every margin is 0, and the first rows may be all of one class
                least = np.random.default_rng(0).random(problem.shape.rows)
            moves = self._satisfy(np.argpartition(least, min(size, len(least)) - 1)[:size], slack)
            updates += moves
            if updates > 1000 * len(self._active.x):  # only rounding can make the method cycle
                return

    def support(self) -> Integers:
        """The rows that hold the hyperplane in place."""
        return np.unique(np.array([row for row, _ in self._active.constraints], dtype=np.int64))

    def _weights(self) -> Floats:
        unknowns = self._active.x.reshape(-1, len(self._stretch))
        weights: Floats = self._basis @ unknowns * self._stretch
        return weights

    def _satisfy(self, rows: Integers, slack: float) -> int:
        """Enforce the worst constraint among these rows until none is violated."""
        problem, active = self._criterion.problem, self._active
        pool, y = augmented(problem.take(rows)), problem.y[rows]
        most = 20 * len(active.x)
        for moves in range(most):
            self._criterion.tick()
            reached = margins(pool @ self._weights().T, y)
            place, rival = divmod(int(reached.argmin()), reached.shape[1])
            constraint = int(rows[place]), rival
            if reached[place, rival] >= 1 - slack or constraint in active.constraints:
                return moves
            if problem.classes == 2:
                sides = 2.0 * y[place] - 1.0
            else:
                sides = self._basis[y[place]] - self._basis[rival]
            normal = np.outer(sides, pool[place] * self._stretch).ravel()
            self.proof = active.enforce(constraint, normal)
            if self.proof is not None:
                return moves + 1
        return most


def column_sizes(problem: Problem, tick: Tick) -> Floats:
    """The largest magnitude in each column."""

    def measure() -> Floats:
        sizes = np.zeros(problem.shape.features)
        for _, block in problem.blocks(tick):
            if isinstance(block, np.ndarray):
                np.maximum(sizes, np.abs(block).max(axis=0), out=sizes)
            else:
                np.maximum.at(sizes, block.indices, np.abs(block.data))
        return sizes

    return problem.remember("column_sizes", measure)
