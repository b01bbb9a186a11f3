"""The inverse Hessian of a criterion: exact, or as much of it as is worth its cost."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from solvers.criteria.criterion import Criterion
from solvers.linalg import gram
from solvers.linalg.gram import Solve
from solvers.problem import Matrix, augmented
from solvers.results import Floats, Integers
from solvers.shape import hessian_form


class InverseHessian(NamedTuple):
    """An approximation to H⁻¹."""

    solve: Solve
    whole: bool  # whether it couples all the unknowns, and so has the right scale
    passes: float  # what it cost, in passes over the data


def exact_inverse(criterion: Criterion, curvatures: Floats) -> InverseHessian:
    if criterion.loss.quadratic:
        solve = gram.pseudoinverse(
            criterion.problem, criterion.factors, criterion.penalty.l2 / 2, criterion.tick
        )
        return InverseHessian(lambda gradient: solve(gradient) / 2, True, np.inf)
    return _full(criterion, curvatures, len(curvatures))


def approximate_inverse(criterion: Criterion, curvatures: Floats, effort: int) -> InverseHessian:
    """An approximation for about the price of a few passes. More `effort` samples more rows."""
    problem, l2, tick = criterion.problem, criterion.penalty.l2, criterion.tick
    shape = problem.shape
    if shape.single:
        return _shared(criterion, curvatures)
    constant = criterion.loss.quadratic
    form = hessian_form(shape, shared=constant)
    if constant and form == "full":
        return exact_inverse(criterion, curvatures)
    if constant:
        if not l2 and shape.features > shape.rows:
            return InverseHessian(gram.uniform(problem, curvatures[:, :1], tick), False, np.inf)
        return InverseHessian(gram.diagonal(problem, curvatures[:, :1], l2, tick), False, np.inf)
    if form == "diagonal":
        solve = gram.diagonal(problem, _own_curvatures(criterion, curvatures), l2, tick)
        return InverseHessian(_balanced(solve, criterion), False, 20)
    order = shape.unknowns if form == "full" else shape.features
    # With no penalty, a sample's Hessian may be singular where the true one is not.
    size = effort * max(1500, 8 * order, shape.rows // 10) if l2 else shape.rows
    return (_full if form == "full" else _by_class)(criterion, curvatures, size)


def _full(criterion: Criterion, curvatures: Floats, size: int) -> InverseHessian:
    shape = criterion.problem.shape
    functions, width = shape.functions, shape.features + 1
    if functions == 1:
        hessian, used = _sampled_gram(criterion, curvatures[:, 0], size)
        products = used * width**2
    else:
        rows, importance = _sample(_own_curvatures(criterion, curvatures).sum(axis=1), size)
        softmax = criterion.loss.multiclass == "softmax"
        assemble = _softmax_hessian if softmax else _kesler_hessian
        blocks = assemble(criterion, rows, curvatures[rows] * importance[:, None])
        # J is flat along a shift of all the biases. Curvature there changes no step.
        blocks[:, 0, :, 0] += blocks[:, 0, :, 0].trace() / functions**2
        hessian = blocks.reshape(shape.unknowns, shape.unknowns)
        products = len(rows) * width * shape.unknowns * (functions if softmax else 4)
    solve = _factor(hessian, width, criterion.penalty.l2)
    flat = _balanced(lambda g: solve(g.reshape(1, -1)).reshape(g.shape), criterion)
    return InverseHessian(flat, True, (products + shape.unknowns**3) / (20 * shape.work))


def _by_class(criterion: Criterion, curvatures: Floats, size: int) -> InverseHessian:
    """Leave out the blocks that couple one class with another."""
    shape = criterion.problem.shape
    width, solves, products = shape.features + 1, [], 0
    for amounts in _own_curvatures(criterion, curvatures).T:
        hessian, used = _sampled_gram(criterion, amounts, size)
        solves.append(_factor(hessian, width, criterion.penalty.l2))
        products += (used + width) * width**2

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


def _sample(mass: Floats, size: int) -> tuple[Integers, Floats]:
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


def _sampled_gram(criterion: Criterion, amounts: Floats, size: int) -> tuple[Floats, int]:
    rows, importance = _sample(amounts, size)
    amounts = amounts[rows] * importance
    blocks = ((block, amounts[part]) for part, block in _chunks(criterion, rows))
    return gram.gram(blocks, criterion.problem.shape.features), len(rows)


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
