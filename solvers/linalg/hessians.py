"""The inverse Hessian of a criterion: exact, or as much of it as is worth its cost."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from solvers.criteria.criterion import Criterion, Evaluation
from solvers.linalg import gram
from solvers.linalg.gram import Solve
from solvers.problem import Matrix, augmented
from solvers.results import Floats, Integers
from solvers.shape import hessian_form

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
    return _full(criterion, here, 1.0)


def approximate_inverse(criterion: Criterion, here: Evaluation, effort: int) -> InverseHessian:
    """An approximation for about the price of a few passes. More `effort` samples more rows."""
    l2, tick, shape = criterion.penalty.l2, criterion.tick, criterion.problem.shape
    if shape.single:
        return _shared(criterion, here.curvatures)
    constant = criterion.loss.quadratic
    form = hessian_form(shape, shared=constant)
    if constant and form == "full":
        return exact_inverse(criterion, here)
    if form == "diagonal":
        weighted = (
            (part.problem, own[:, :1] if constant else _own_curvatures(part, own))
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
    return (_full if form == "full" else _by_class)(criterion, here, share)


def _full(criterion: Criterion, here: Evaluation, share: float) -> InverseHessian:
    """From about this share of the rows."""
    shape = criterion.problem.shape
    functions, width = shape.functions, shape.features + 1
    hessian, products = np.zeros((shape.unknowns, shape.unknowns)), 0
    softmax = criterion.loss.multiclass == "softmax"
    for part, curvatures in criterion.curved(here):
        if functions == 1:
            products += _add_sampled_gram(hessian, part, curvatures[:, 0], share) * width**2
            continue
        size = share * len(curvatures)
        rows, importance = _sample(_own_curvatures(part, curvatures).sum(axis=1), size)
        assemble = _softmax_hessian if softmax else _kesler_hessian
        hessian += assemble(part, rows, curvatures[rows] * importance[:, None]).reshape(
            hessian.shape
        )
        products += len(rows) * width * shape.unknowns * (functions if softmax else 4)
    if functions > 1:  # J is flat along a shift of all the biases. Curvature there changes no step.
        hessian[::width, ::width] += hessian[::width, ::width].trace() / functions**2
    solve = _factor(hessian, width, criterion.penalty.l2)
    flat = _balanced(lambda g: solve(g.reshape(1, -1)).reshape(g.shape), criterion)
    passes = (products + shape.unknowns**3) / (20 * shape.work)
    return InverseHessian(flat, True, passes + _STREAMED_PASSES * shape.streamed)


def _by_class(criterion: Criterion, here: Evaluation, share: float) -> InverseHessian:
    """Leave out the blocks that couple one class with another."""
    shape = criterion.problem.shape
    width = shape.features + 1
    hessians, products = (
        [np.zeros((width, width)) for _ in here.gradient],
        shape.unknowns * width**2,
    )
    for part, curvatures in criterion.curved(here):
        for hessian, amounts in zip(hessians, _own_curvatures(part, curvatures).T, strict=True):
            products += _add_sampled_gram(hessian, part, amounts, share) * width**2
    solves = [_factor(hessians.pop(0), width, criterion.penalty.l2) for _ in here.gradient]

    def solve(gradient: Floats) -> Floats:
        return np.vstack([block(row[None]) for block, row in zip(solves, gradient, strict=True)])

    return InverseHessian(_balanced(solve, criterion), False, 5 + products / (5 * shape.work))


def _shared(criterion: Criterion, curvatures: Floats) -> InverseHessian:
    """One block for all classes, in single precision and from a sample of the rows."""
    problem, shape = criterion.problem, criterion.problem.shape
    amounts = _own_curvatures(criterion, curvatures).sum(axis=1) / max(1, shape.functions - 1)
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

    def balanced(gradient: Floats) -> Floats:
        common = gradient.mean(axis=0)
        answer = solve(gradient - common)
        answer -= answer.mean(axis=0)
        if criterion.penalty.l2 > 1e-9:
            answer[:, 1:] += common[1:] / criterion.penalty.l2
        return answer

    return balanced


def _own_curvatures(criterion: Criterion, curvatures: Floats) -> Floats:
    """The second derivative of each row's loss by each single score."""
    if curvatures.shape[1] == 1:
        return curvatures
    total = curvatures.sum(axis=1)
    if criterion.loss.multiclass == "softmax":
        others: Floats = 1 - curvatures / np.maximum(total, 1e-300)[:, None]
        return curvatures * others
    own = curvatures.copy()
    own[np.arange(len(own)), criterion.terms.y] = total
    return own


def _sample(mass: Floats, size: float) -> tuple[Integers, Floats]:
    """About `size` rows, drawn in proportion to their mass, and the importance weight of each."""
    if np.count_nonzero(mass) <= size:
        rows = np.flatnonzero(mass)
        return rows, np.ones(len(rows))
    chance = np.minimum(mass * (size / mass.sum()), 1.0)
    rows = np.flatnonzero(np.diff(np.floor(np.cumsum(chance)), prepend=0.0))
    return rows, 1 / chance[rows]


def _chunks(criterion: Criterion, rows: Integers) -> Iterator[tuple[slice, Matrix]]:
    for start in range(0, len(rows), gram.BLOCK_ROWS):
        criterion.tick()
        part = slice(start, start + gram.BLOCK_ROWS)
        yield part, criterion.problem.take(rows[part])


def _add_sampled_gram(total: Floats, criterion: Criterion, amounts: Floats, share: float) -> int:
    """Returns the number of rows that it used."""
    rows, importance = _sample(amounts, share * len(amounts))
    amounts = amounts[rows] * importance
    gram.add_gram(total, ((block, amounts[part]) for part, block in _chunks(criterion, rows)))
    return len(rows)


def _kronecker(amounts: Floats, rows: Floats) -> Floats:
    """Each row's Kronecker product amounts ⊗ (1, x)."""
    return (amounts[:, :, None] * rows[:, None, :]).reshape(len(rows), -1)


def _softmax_hessian(criterion: Criterion, rows: Integers, curvatures: Floats) -> Floats:
    """Σ (diag p − p pᵀ) ⊗ (1, x)(1, x)ᵀ, as [k, d + 1, k, d + 1]."""
    shape = criterion.problem.shape
    total = np.zeros((shape.unknowns, shape.unknowns))
    roots = curvatures / np.sqrt(curvatures.sum(axis=1))[:, None]
    for part, block in _chunks(criterion, rows):
        products = _kronecker(roots[part], augmented(block))
        total -= products.T @ products
    return _with_diagonal(total.reshape(2 * (shape.functions, shape.features + 1)))


def _kesler_hessian(criterion: Criterion, rows: Integers, curvatures: Floats) -> Floats:
    """Σ curvature · (e_own − e_rival)(e_own − e_rival)ᵀ ⊗ (1, x)(1, x)ᵀ, in the same shape."""
    shape = criterion.problem.shape
    width = shape.features + 1
    total = np.zeros(2 * (shape.functions, width))
    labels = criterion.terms.y[rows]
    for own in range(shape.functions):
        members = labels == own
        amounts = curvatures[members]
        for part, block in _chunks(criterion, rows[members]):
            ones = augmented(block)
            total[own] -= (ones.T @ _kronecker(amounts[part], ones)).reshape(width, -1, width)
    return _with_diagonal(total + total.transpose(2, 1, 0, 3))


def _with_diagonal(blocks: Floats) -> Floats:
    """Fill in the diagonal blocks: the loss ignores a common shift, so block rows sum to zero."""
    for own in range(len(blocks)):
        blocks[own, :, own] = 0.0
        blocks[own, :, own] = -blocks[own].sum(axis=1)
    return np.ascontiguousarray(blocks)
