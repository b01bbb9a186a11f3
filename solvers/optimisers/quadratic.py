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
_SAMPLED_ROWS, _ROWS_PER_UNKNOWN = 2000, 6
_SLOW = 8  # Unless a step gains this many times less than the last, the Hessian is renewed.
_MOST_ROUNDS, _PASSES_IN_A_ROUND = 200, 25
_MOST_PASSES, _LENGTHS_TRIED = 200, 16
_CRAWLING = 0.005  # If one more pass gains this share of a round's, descent is far from its end.
_FAR = 1e-3  # Where a step gains this share of the criterion, a close solution would be wasted.


class WorkingSet(NamedTuple):
    places: Integers  # among the weights [k, d + 1], laid flat
    functions: Integers
    features: Integers  # 0 for a bias
    signs: Floats


def _unknowns(criterion: Criterion, here: Evaluation, working: WorkingSet) -> Unknowns:
    from solvers.criteria.proximal_kernels import Unknowns

    values, slopes = (each.flat[working.places] for each in (here.at.weights, here.gradient))
    l1 = np.where(working.features > 0, float(criterion.penalty.l1), 0.0)
    return Unknowns(values, slopes, l1, working.signs)


class ByMatrix:
    """Solves exactly, from the working set's Hessian, which is reused with BFGS updates."""

    def __init__(self, criterion: Criterion) -> None:
        self._criterion, self._effort = criterion, 1
        self._places, self._hessian = np.empty(0, np.int64), np.empty((0, 0))
        self._falls = [np.inf]

    def minimum(self, here: Evaluation, working: WorkingSet) -> tuple[Floats, float]:
        """The unknowns, and how many times more than the model the true criterion may fall."""
        criterion, places = self._criterion, working.places
        kept = self._places.searchsorted(places)
        is_covered = kept[-1] < len(self._places) and (self._places[kept] == places).all()
        if not (is_covered and (criterion.loss.quadratic or self._is_quick(here))):
            size = self._effort * (_SAMPLED_ROWS + _ROWS_PER_UNKNOWN * len(places))
            is_exact = criterion.loss.quadratic or criterion.problem.shape.nonzeros is not None
            hessian = partial_hessian(criterion, here, *working[1:3], np.inf if is_exact else size)
            self._places, self._hessian = places, hessian
        hessian = self._hessian if len(places) == len(self._places) else _block(self._hessian, kept)
        own = _unknowns(criterion, here, working)
        return own.values, _solve(hessian, own, working.features, _FAR * here.at.criterion)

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
        """Whether the run converges fast enough, near its end, for the Hessian to be reused."""
        if self._criterion.loss.kinked or len(self._falls) < 2:
            return False
        earlier, last = self._falls[-2:]
        return bool(last < 0.02 * here.at.criterion and _SLOW * last < earlier)


def _inverse_corner(corner: Floats) -> Floats:
    """The pseudoinverse of the biases' Hessian. J may be flat along a shift of them all."""
    if len(corner) == 1:
        return 1 / (corner + 1e-300)
    return np.asarray(np.linalg.pinv(corner, 1e-10, hermitian=True), float)


def _solve(hessian: Floats, own: Unknowns, features: Integers, plenty: float) -> float:
    """Minimise in place, with the biases eliminated. Returns the factor that `minimum` gives."""
    from solvers.criteria.proximal_kernels import Unknowns

    biases, rest = np.flatnonzero(features == 0), np.flatnonzero(features)
    crosses = hessian[biases]
    inverse, crosses = _inverse_corner(crosses[:, biases]), crosses[:, rest]
    follows, shifts = -inverse @ crosses, -inverse @ own.slopes[biases]
    reduced = _block(hessian, rest)
    diagonal = reduced.reshape(-1)[:: len(rest) + 1]
    least = _DAMPING * (diagonal + 1e-3 * hessian.trace() / len(hessian) + _DAMPING)
    reduced += crosses.T @ follows
    diagonal[:] = np.maximum(diagonal, 0.0) + least
    inner = Unknowns(*(each[rest] for each in own))
    inner.slopes[:] += shifts @ crosses
    caution = _solve_lasso(reduced, inner, plenty)
    own.values[biases] += shifts + follows @ (inner.values - own.values[rest])
    own.values[rest] = inner.values
    return caution


def _block(matrix: Floats, places: Integers) -> Floats:
    return matrix.take(places, 0).take(places, 1)


def _solve_lasso(hessian: Floats, own: Unknowns, plenty: float) -> float:
    """Coordinate descent finds the zeros. Unless it gains `plenty`, Cholesky finds the rest."""
    from solvers.criteria.proximal_kernels import descend_on_matrix

    values, slopes, l1, signs = own
    gain = descend_on_matrix(hessian, own, _PASSES_IN_A_ROUND)
    if gain > plenty and descend_on_matrix(hessian, own, 1) < _CRAWLING * gain:
        return np.inf
    settled = None
    for _ in range(_MOST_ROUNDS):
        used = (sides := np.sign(values)).nonzero()[0]
        if not len(used) or (settled is not None and (sides == settled).all()):
            return 2.0
        pulls, settled = (slopes + l1 * sides)[used], None
        _, step, failed = dposv((block := _block(hessian, used)).T, -pulls)
        if failed:
            descend_on_matrix(hessian, own, _PASSES_IN_A_ROUND)
            continue
        # A weight stops at 0, if anything would hold it there.
        shares = -values[used] / step
        shares[~(shares > 0) | ((l1 == 0) & (signs == 0))[used]] = np.inf
        if (share := shares.min()) < 1:
            lengths = np.geomspace(max(share, 1e-300), 1, _LENGTHS_TRIED)[:, None]
            steps = np.where(shares <= lengths, -values[used], lengths * step)
            step = steps[np.vecdot(steps, pulls + steps @ block / 2).argmin()]
        values[used] += step
        slopes += step @ hessian[used]
        settled = np.sign(values) if share >= 1 else None
        descend_on_matrix(hessian, own, 2 if share >= 1 else _PASSES_IN_A_ROUND)
    return 2.0 * _MOST_ROUNDS


class ByColumns:
    """Solves roughly, by coordinate descent on the columns. For large working sets."""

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
            np.empty((len(own.values), functions := curvatures.shape[1])),
            np.empty((len(own.values), functions)),
            np.empty(functions),
        )
        biases, rest = np.flatnonzero(working.features == 0), np.flatnonzero(working.features)
        kernels.measure(model, biases)
        inverse = _inverse_corner(model.crosses[biases])
        model.follows[:], model.shifts[:] = -model.crosses @ inverse, -inverse @ own.slopes[biases]
        centred = model.diagonal + np.vecdot(model.crosses, model.follows)
        model.diagonal[:] = np.maximum(centred, _DAMPING * model.diagonal)
        gains = [-float(model.shifts @ own.slopes[biases])]
        for _ in range(_MOST_PASSES):
            criterion.tick()
            gains.append(kernels.descend_on_columns(model, own, self._rng.permutation(rest)))
            enough = 0.01 if sum(gains) > _FAR * here.at.criterion else 0.002
            if gains[-1] <= enough * sum(gains):
                break
        own.values[biases] += model.shifts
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
