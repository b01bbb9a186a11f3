"""Two ways to minimise a quadratic model of the loss, plus the L1 penalty, over a working set."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.sparse import csr_array

from solvers.criteria.arguments import Rows, frozen
from solvers.criteria.criterion import Criterion, Evaluation
from solvers.linalg.hessians import own_curvatures, partial_hessian
from solvers.results import Floats, Integers

if TYPE_CHECKING:
    from solvers.criteria.proximal_kernels import Unknowns

MOST_FOR_MATRIX = 2500

_DAMPING = 1e-11  # of the diagonal, so that collinear columns have a solution
_SAMPLED_ROWS, _ROWS_PER_UNKNOWN = 3000, 12
_SLOW = 30  # If a step's promise falls by less, the Hessian is renewed.
_MOST_ROUNDS, _PASSES_IN_A_ROUND = 200, 4
_MOST_PASSES = 200


class WorkingSet(NamedTuple):
    places: Integers  # among the weights [k, d + 1], laid flat
    functions: Integers
    features: Integers  # 0 for a bias
    signs: Floats


def _unknowns(criterion: Criterion, here: Evaluation, working: WorkingSet) -> "Unknowns":
    from solvers.criteria.proximal_kernels import Unknowns

    values, slopes = (each.flat[working.places] for each in (here.at.weights, here.gradient))
    l1 = np.where(working.features > 0, float(criterion.penalty.l1), 0.0)
    return Unknowns(values, slopes, l1, working.signs)


class ByMatrix:
    """Exactly, from the working set's Hessian. That is kept, with BFGS updates, while it serves."""

    def __init__(self, criterion: Criterion) -> None:
        self._criterion, self._effort = criterion, 1
        self._places, self._hessian = np.empty(0, np.int64), np.empty((0, 0))
        self._falls = [np.inf]

    def minimum(self, here: Evaluation, working: WorkingSet) -> tuple[Floats, float]:
        """The unknowns, and how many times more than the model the true criterion may fall."""
        criterion, places = self._criterion, working.places
        is_covered = np.isin(places, self._places).all()
        if not (is_covered and (criterion.loss.quadratic or self._is_quick(here))):
            size = self._effort * (_SAMPLED_ROWS + _ROWS_PER_UNKNOWN * len(places))
            is_exact = criterion.loss.quadratic or criterion.problem.shape.nonzeros is not None
            hessian = partial_hessian(criterion, here, *working[1:3], np.inf if is_exact else size)
            self._places, self._hessian = places, hessian
        kept = np.searchsorted(self._places, places)
        hessian = self._hessian[np.ix_(kept, kept)]
        diagonal = hessian.reshape(-1)[:: len(hessian) + 1]
        diagonal += _DAMPING * np.maximum(diagonal, 1e-3 * diagonal.mean() + _DAMPING)
        return _solve(hessian, _unknowns(criterion, here, working), working.features == 0), 2.0

    def learn(self, before: Evaluation, here: Evaluation, length: float) -> None:
        self._falls.append(before.at.criterion - here.at.criterion)
        if length < 1:  # The sample may lack the rows that a rare column has.
            self._effort, self._places = 8 * self._effort, self._places[:0]
        step = (here.at.weights - before.at.weights).flat[self._places]
        change = (here.gradient - before.gradient).flat[self._places]
        if len(step) and not self._criterion.loss.quadratic:
            guess = self._hessian @ step
            if min(step @ change, step @ guess) > 0:
                pair = np.array([change / np.sqrt(step @ change), guess / np.sqrt(step @ guess)])
                self._hessian += (pair.T * [1, -1]) @ pair

    def _is_quick(self, here: Evaluation) -> bool:
        """Near the end, where the curvature has settled, and while each step gains much."""
        if self._criterion.loss.kinked or len(self._falls) < 2:
            return False
        earlier, last = self._falls[-2:]
        return bool(last < 0.02 * here.at.criterion and _SLOW * last < earlier)


def _solve(hessian: Floats, own: "Unknowns", is_bias: np.ndarray) -> Floats:
    """With the biases eliminated, which centres the columns."""
    from solvers.criteria.proximal_kernels import Unknowns

    biases, rest = np.flatnonzero(is_bias), np.flatnonzero(~is_bias)
    coupling, corner = hessian[np.ix_(biases, rest)], hessian[np.ix_(biases, biases)]
    if len(biases) > 1 and np.abs(corner.sum(axis=1)).max() < 1e-6 * corner.trace():
        corner += corner.trace() / len(biases) ** 2  # J is flat along a shift of them all.
    solved = np.linalg.solve(corner, np.column_stack([own.slopes[biases], coupling]))
    reduced = hessian[np.ix_(rest, rest)] - coupling.T @ solved[:, 1:]
    np.fill_diagonal(reduced, np.maximum(reduced.diagonal(), _DAMPING * hessian.diagonal()[rest]))
    inner = Unknowns(*(each[rest] for each in own))
    inner.slopes[:] -= coupling.T @ solved[:, 0]
    _active_set(reduced, inner)
    own.values[biases] -= solved[:, 0] + solved[:, 1:] @ (inner.values - own.values[rest])
    own.values[rest] = inner.values
    return own.values


def _active_set(hessian: Floats, own: "Unknowns") -> None:
    """Coordinate descent finds which weights are 0, and a linear solve finds the others."""
    from solvers.criteria.proximal_kernels import descend_on_matrix

    values, slopes, l1, signs = own
    settled, passes = np.empty(0), _PASSES_IN_A_ROUND + 1000 // (len(values) + 100)
    for _ in range(_MOST_ROUNDS):
        descend_on_matrix(hessian, own, passes)
        sides = np.sign(values)
        if np.array_equal(sides, settled) or not len(used := np.flatnonzero(sides)):
            return
        block, pulls = hessian[np.ix_(used, used)], slopes[used] + (l1 * sides)[used]
        _, step, failed = dposv(block.T, -pulls, overwrite_a=True)
        if failed:
            continue
        # It stops where the first weight reaches 0, if anything would hold it there.
        crosses = (step * values[used] < 0) & ((l1 != 0) | (signs != 0))[used]
        shares = np.where(crosses, -values[used] / step, np.inf)
        if (share := shares.min()) < 1:
            step *= share
            step[shares == share] = -values[used][shares == share]
        values[used] += step
        slopes += step @ hessian[used]
        settled = np.sign(values) if share >= 1 else np.empty(0)


class ByColumns:
    """Roughly, by coordinate descent that reads the columns, where the working set is large."""

    def __init__(self, criterion: Criterion) -> None:
        self._criterion, self._rng = criterion, np.random.default_rng(0)

    def minimum(self, here: Evaluation, working: WorkingSet) -> tuple[Floats, float]:
        from solvers.criteria import proximal_kernels as kernels

        criterion, curvatures = self._criterion, here.curvatures
        own, coupling = _unknowns(criterion, here, working), kernels.SEPARATE
        if curvatures.shape[1] > 1 and not criterion.loss.quadratic:
            coupling = kernels.KESLER if criterion.loss.kinked else kernels.SOFTMAX
        model = kernels.Quadratic(
            criterion.problem.remember("columns", self._columns),
            working.features,
            working.functions,
            own.values.copy(),
            criterion.penalty.l2 * (working.features > 0) + _DAMPING * criterion.unit,
            np.empty(len(own.values)),
            coupling,
            criterion.terms.y,
            curvatures.T.copy(),
            own_curvatures(criterion, curvatures).T.copy(),
            (curvatures @ np.ones(curvatures.shape[1])).clip(1e-300),
            np.zeros(curvatures.shape[::-1]),
        )
        kernels.fill_diagonal(model)
        gains = [0.0]
        for _ in range(_MOST_PASSES):
            criterion.tick()
            order = self._rng.permutation(len(own.values))
            gains.append(kernels.descend_on_columns(model, own, order))
            # Far from the minimum, a close solution would be wasted.
            enough = 0.01 if sum(gains) > 1e-3 * here.at.criterion else 0.002
            if gains[-1] <= enough * sum(gains):
                break
        return own.values, 4.0 * len(gains)

    def _columns(self) -> Rows:
        problem = self._criterion.problem
        X = csr_array(problem.take(slice(None))).tocsc()
        rows = np.arange(problem.shape.rows, dtype=np.uint32)
        return Rows(
            frozen(np.concatenate([np.ones(len(rows)), X.data])),
            frozen(np.concatenate([rows, X.indices], dtype=np.uint32, casting="unsafe")),
            frozen(np.append(0, X.indptr.astype(np.int64) + len(rows))),
        )
