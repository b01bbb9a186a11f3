"""The inverse Hessian of a criterion: exact, or as much of it as is worth its cost."""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import pairwise
from operator import iadd
from typing import NamedTuple

import numpy as np

from solvers.criteria.criterion import Criterion, Evaluation
from solvers.linalg import gram
from solvers.linalg.gram import Solve
from solvers.problem import Matrix, augmented
from solvers.results import Floats, Integers
from solvers.shape import hessian_form
from solvers.threads import ordered_map

_Chunks = Iterator[tuple[slice, Matrix]]
_FEW_PRODUCTS = 1_000_000  # Choosing among so few would cost more than it saves.
_RUN_PRODUCTS = 1_000_000_000

_STREAMED_PASSES = 2  # Its rows are read once more, which costs more than what is done with them.


class InverseHessian(NamedTuple):
    """An approximation to H⁻¹."""

    solve: Solve
    whole: bool  # whether it couples all the unknowns, and so has the right scale
    passes: float  # what it cost, in passes over the data


def exact_inverse(criterion: Criterion, here: Evaluation) -> InverseHessian:
    if criterion.loss.quadratic:
        solve = gram.pseudoinverse(criterion.problem, criterion.penalty.l2 / 2, criterion.tick)
        return InverseHessian(lambda gradient: solve(gradient) / 2, True, np.inf)
    return _full(criterion, here, _Effort())


def approximate_inverse(criterion: Criterion, here: Evaluation, effort: int) -> InverseHessian:
    """An approximation for about the price of a few passes. More `effort` samples more rows."""
    l2, tick, shape = criterion.penalty.l2, criterion.tick, criterion.problem.shape
    if shape.float32 and shape.nonzeros is None:
        return _shared(criterion, here.curvatures)
    constant = criterion.loss.quadratic
    form = hessian_form(shape, shared=constant)
    if constant and form == "full":
        return exact_inverse(criterion, here)
    if form == "diagonal":
        weighted = (
            (part.problem, own[:, :1] if constant else own_curvatures(part, own))
            for part, own in criterion.curved(here)
        )
        if constant and not l2 and shape.features > shape.rows:
            return InverseHessian(gram.uniform(weighted, shape, tick), False, np.inf)
        solve = gram.diagonal(weighted, shape, l2, tick)
        if constant:
            return InverseHessian(solve, False, np.inf)
        return InverseHessian(_balanced(solve, criterion), False, 20)
    order = shape.unknowns if form == "full" else shape.features
    # With no penalty, a sample's Hessian may be singular where the true one is not.
    share = effort * max(1500, 8 * order, shape.rows // 10) / shape.rows if l2 else 1.0
    # Rounding does no harm while it is small beside the penalty, which no eigenvalue is below.
    slack = l2 / (min(share, 1) * shape.rows)
    return (_full if form == "full" else _by_class)(criterion, here, _Effort(share, slack))


def partial_hessian(
    criterion: Criterion, here: Evaluation, functions: Integers, features: Integers, size: float
) -> Floats:
    """The Hessian of some of the unknowns, from about `size` rows. A bias's feature is 0."""
    shape, count = criterion.problem.shape, len(features)
    columns, places = np.unique(features, return_inverse=True)
    owns = [np.flatnonzero(functions == function) for function in range(shape.functions)]
    hessian, coupled = np.zeros((count, count)), np.zeros((count, count))
    for part, curvatures in criterion.curved(here):
        own = own_curvatures(part, curvatures)
        rows, importance = _sample(_row_sums(own), size * len(own) / shape.rows)
        for span, block in _chunks(part, rows, range(len(rows))):
            criterion.tick()
            block = block if len(columns) > shape.features else block[:, columns[1:] - 1]
            amounts = own[rows[span]] * importance[span, None]
            if shape.functions == 1:
                hessian += gram.gram([(block, amounts[:, 0])], count)
                continue
            cells = augmented(block)[:, places]
            for function, members in enumerate(owns):
                weighted = cells[:, members] * np.sqrt(amounts[:, [function]])
                hessian[np.ix_(members, members)] += weighted.T @ weighted
            pulls = curvatures[rows[span]] * importance[span, None]
            if criterion.loss.multiclass == "softmax":
                cells *= (pulls / np.sqrt(_row_sums(pulls))[:, None])[:, functions]
                coupled += cells.T @ cells
            elif criterion.loss.multiclass == "kesler":
                is_own = part.terms.y[rows[span], None] == functions
                products = (cells * is_own).T @ (cells * pulls[:, functions])
                coupled += products + products.T
    if shape.functions > 1:
        hessian -= coupled * (functions[:, None] != functions)
    hessian.reshape(-1)[:: count + 1] += criterion.penalty.l2 * (features > 0)
    return hessian


class _Effort(NamedTuple):
    """How closely a Hessian is worked out."""

    share: float = 1.0  # of the rows
    slack: float = 0.0  # the rounding that each of them may add to an eigenvalue


def _full(criterion: Criterion, here: Evaluation, effort: _Effort) -> InverseHessian:
    shape = criterion.problem.shape
    functions, width = shape.functions, shape.features + 1
    hessian, products = np.zeros((shape.unknowns, shape.unknowns)), 0
    softmax = criterion.loss.multiclass == "softmax"
    for part, curvatures in criterion.curved(here):
        if functions == 1:
            products += _add_sampled_gram(hessian, part, curvatures[:, 0], effort) * width**2
            continue
        size = effort.share * len(curvatures)
        rows, importance = _sample(_total_curvatures(part, curvatures), size)
        amounts = curvatures[rows] * importance[:, None]
        if softmax:
            blocks = _softmax_hessian(part, rows, amounts, effort.slack)
        else:
            blocks = _kesler_hessian(part, rows, amounts)
        hessian += blocks.reshape(hessian.shape)
        products += len(rows) * width * shape.unknowns * (functions if softmax else 4)
    if functions > 1:  # J is flat along a shift of all the biases. Curvature there changes no step.
        hessian[::width, ::width] += hessian[::width, ::width].trace() / functions**2
    solve = _factor(hessian, width, criterion.penalty.l2)
    flat = _balanced(lambda g: solve(g.reshape(1, -1)).reshape(g.shape), criterion)
    speed = min(20 + shape.unknowns / 10, 80)  # of matrix products, against that of a pass
    passes = (products + shape.unknowns**3 / 2) / (speed * shape.work)
    return InverseHessian(flat, True, passes + _STREAMED_PASSES * shape.streamed)


def _by_class(criterion: Criterion, here: Evaluation, effort: _Effort) -> InverseHessian:
    """Leave out the blocks that couple one class with another."""
    shape = criterion.problem.shape
    width = shape.features + 1
    hessians = [np.zeros((width, width)) for _ in here.gradient]
    products = shape.unknowns * width**2
    for part, curvatures in criterion.curved(here):
        for hessian, amounts in zip(hessians, own_curvatures(part, curvatures).T, strict=True):
            products += _add_sampled_gram(hessian, part, amounts, effort) * width**2
    solves = [_factor(hessians.pop(0), width, criterion.penalty.l2) for _ in here.gradient]

    def solve(gradient: Floats) -> Floats:
        return np.vstack([block(row[None]) for block, row in zip(solves, gradient, strict=True)])

    return InverseHessian(_balanced(solve, criterion), False, 5 + products / (5 * shape.work))


def _shared(criterion: Criterion, curvatures: Floats) -> InverseHessian:
    """One block for all classes, in single precision and from a sample of the rows."""
    problem, shape = criterion.problem, criterion.problem.shape
    amounts = _total_curvatures(criterion, curvatures) / max(1, shape.functions - 1)
    rows, importance = _sample(amounts, 2 * shape.features + 200)
    solve = gram.rough_inverse(problem.take(rows), amounts[rows] * importance, criterion.penalty.l2)
    return InverseHessian(_balanced(solve, criterion), False, 20)


def _factor(hessian: Floats, width: int, l2: float) -> Solve:
    entries = hessian.reshape(-1)[:: len(hessian) + 1]
    entries.reshape(-1, width)[:, 1:] += l2
    return gram.cholesky(hessian)


def _balanced(solve: Solve, criterion: Criterion) -> Solve:
    """Treat the mean of the classes' weights apart: only the penalty depends on it."""
    if criterion.problem.classes == 2:
        return solve

    shares = np.full(criterion.problem.classes, 1 / criterion.problem.classes)

    def balanced(gradient: Floats) -> Floats:
        common = shares @ gradient  # On small problems `mean` would be a twentieth of the fit.
        answer = solve(gradient - common)
        answer -= shares @ answer
        if criterion.penalty.l2 > 1e-9:
            answer[:, 1:] += common[1:] / criterion.penalty.l2
        return answer

    return balanced


def own_curvatures(criterion: Criterion, curvatures: Floats) -> Floats:
    """The second derivative of each row's loss by each single score."""
    if curvatures.shape[1] == 1:
        return curvatures
    total = _row_sums(curvatures)
    if criterion.loss.multiclass == "softmax":
        others: Floats = 1 - curvatures / np.maximum(total, 1e-300)[:, None]
        return curvatures * others
    own = curvatures.copy()
    own[np.arange(len(own)), criterion.terms.y] = total
    return own


def _total_curvatures(criterion: Criterion, curvatures: Floats) -> Floats:
    """The sum of each row's `own_curvatures`, without making them."""
    total = _row_sums(curvatures)
    if curvatures.shape[1] == 1:
        return total
    if criterion.loss.multiclass != "softmax":
        return 2 * total
    squares = np.einsum("nk,nk->n", curvatures, curvatures)
    found: Floats = total - squares / np.maximum(total, 1e-300)
    sure = np.flatnonzero(found < 1e-12 * total)  # There the difference is lost in rounding.
    found[sure] = _row_sums(own_curvatures(criterion, curvatures[sure]))
    return found


def _row_sums(values: Floats) -> Floats:
    """numpy is slow to sum along a short last axis."""
    return values @ np.ones(values.shape[1])


def _sample(mass: Floats, size: float) -> tuple[Integers, Floats]:
    """About `size` rows, drawn in proportion to their mass, and the importance weight of each."""
    if np.count_nonzero(has_mass := mass != 0) <= size:
        rows = np.flatnonzero(has_mass)
        return rows, np.ones(len(rows))
    chance = np.minimum(mass * (size / mass.sum()), 1.0)
    drawn = np.cumsum(chance).astype(np.int64)
    rows = np.flatnonzero(drawn > np.concatenate([[0], drawn[:-1]]))
    return rows, 1 / chance[rows]


def _chunks(criterion: Criterion, rows: Integers, run: range) -> Iterator[tuple[slice, Matrix]]:
    for start in run[:: gram.BLOCK_ROWS]:
        part = slice(start, min(start + gram.BLOCK_ROWS, run.stop))
        yield part, criterion.problem.take(rows[part])


def _summed(
    criterion: Criterion, rows: Integers, width: int, work: Callable[[_Chunks], Floats]
) -> Floats:
    """The sum of what `work` makes of runs of the rows, each of which costs `width`² products."""
    runs = 1
    if (products := len(rows) * width**2) > _RUN_PRODUCTS // 100:
        runs = 2 * math.ceil(min(products / _RUN_PRODUCTS, len(rows) / 2 / gram.BLOCK_ROWS))
    edges = (len(rows) * run // runs for run in range(runs + 1))
    chunks = (_chunks(criterion, rows, range(*ends)) for ends in pairwise(edges))
    return reduce(iadd, ordered_map(work, chunks, criterion.tick))


def _add_sampled_gram(total: Floats, criterion: Criterion, amounts: Floats, effort: _Effort) -> int:
    """Add the Gram matrix of a sample of rows to `total`. Returns the size of the sample."""
    if criterion.problem.shape.rows * len(total) ** 2 < _FEW_PRODUCTS:
        total += gram.gram([(criterion.problem.take(slice(None)), amounts)], len(total))
        return len(amounts)
    rows, importance = _sample(amounts, effort.share * len(amounts))
    amounts, width = amounts[rows] * importance, len(total)

    def work(chunks: _Chunks) -> Floats:
        return gram.gram(((block, amounts[part]) for part, block in chunks), width, effort.slack)

    total += _summed(criterion, rows, width, work)
    return len(rows)


def _kronecker(amounts: Floats, rows: Floats) -> Floats:
    """Each row's Kronecker product amounts ⊗ (1, x)."""
    return np.asarray(np.einsum("ni,nj->nij", amounts, rows).reshape(len(rows), -1))


def _softmax_hessian(
    criterion: Criterion, rows: Integers, curvatures: Floats, slack: float
) -> Floats:
    """Σ (diag p − p pᵀ) ⊗ (1, x)(1, x)ᵀ, as [k, d + 1, k, d + 1]."""
    shape = criterion.problem.shape
    roots = curvatures / np.sqrt(_row_sums(curvatures))[:, None]

    def work(chunks: _Chunks) -> Floats:
        total = np.zeros((shape.unknowns, shape.unknowns))
        for part, block in chunks:
            total -= gram.cross_products(_kronecker(roots[part], augmented(block)), slack)
        return total

    total = _summed(criterion, rows, shape.unknowns, work)
    return _with_diagonal(total.reshape(2 * (shape.functions, shape.features + 1)))


def _kesler_hessian(criterion: Criterion, rows: Integers, curvatures: Floats) -> Floats:
    """Σ curvature · (e_own − e_rival)(e_own − e_rival)ᵀ ⊗ (1, x)(1, x)ᵀ, in the same shape."""
    shape = criterion.problem.shape
    width = shape.features + 1
    labels = criterion.terms.y[rows]

    def of_class(own: int) -> Floats:
        members, total = rows[labels == own], np.zeros((width, shape.functions, width))
        amounts = curvatures[labels == own]
        for part, block in _chunks(criterion, members, range(len(members))):
            ones = augmented(block)
            total -= (ones.T @ _kronecker(amounts[part], ones)).reshape(total.shape)
        return total

    classes = range(shape.functions)
    is_long = len(rows) * width**2 > _RUN_PRODUCTS // 500
    total = np.array(
        [*(ordered_map(of_class, classes, criterion.tick) if is_long else map(of_class, classes))]
    )
    return _with_diagonal(total + total.transpose(2, 1, 0, 3))


def _with_diagonal(blocks: Floats) -> Floats:
    """Fill in the diagonal blocks: the loss ignores a common shift, so block rows sum to zero."""
    for own in range(len(blocks)):
        blocks[own, :, own] = 0.0
        blocks[own, :, own] = -blocks[own].sum(axis=1)
    return np.ascontiguousarray(blocks)
