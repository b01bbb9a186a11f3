"""Weighted Gram matrices Σ q (1, x)(1, x)ᵀ, and how to solve with them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import chain
from operator import iadd
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dtrsv, ssyrk, strsv
from scipy.linalg.lapack import dpotrf, spotrf, spotrs

from solvers.problem import EPSILON, Matrix, Problem, Tick, dense, finite, product, squared
from solvers.results import Floats
from solvers.shape import Shape

# Applies an inverse matrix to each row of its argument.
Solve = Callable[[Floats], Floats]
# The parts of a problem, each with amounts for its rows.
Weighted = Iterable[tuple[Problem, Floats]]

# BLAS reaches its speed on a Gram product only with this many rows.
BLOCK_ROWS = 1024
# Below this share of its diagonal, a Gram matrix's eigenvalue is mostly rounding.
_SUSPECT = 1e-8
# How far single precision moves an eigenvalue, as a share of the diagonal; and the least width.
_SINGLE_ERROR, _WORTH_SINGLE = 2e-6, 48


def gram(blocks: Iterable[tuple[Matrix, Floats | None]], width: int, slack: float = 0.0) -> Floats:
    """Sum over blocks of rows, each with its weights q, or None for ones. `width` counts the 1."""
    total = np.zeros((width, width))
    for block, amounts in blocks:
        if amounts is None:
            roots = np.ones(block.shape[0])
        else:
            roots = np.sqrt(amounts)
            block = block * roots[:, None]
        total[0, 0] += roots @ roots
        total[0, 1:] += product(roots, block)
        total[1:, 1:] += cross_products(block, slack)
    total[1:, 0] = total[0, 1:]
    return total


def cross_products(block: Matrix, slack: float) -> NDArray[np.floating]:
    """XᵀX: in single precision, at twice the speed, if that errs by under `slack` for each row."""
    if slack and isinstance(block, np.ndarray) and block.shape[1] >= _WORTH_SINGLE:
        single = block.astype(np.float32)
        products: NDArray[np.floating] = single.T @ single
        if _SINGLE_ERROR * products.diagonal().max() < slack * len(block):
            return products
    return dense(product(block.T, block))


def cholesky(matrix: Floats) -> Solve:
    """Invert a positive semidefinite matrix, which is overwritten.

    The ridge is at the level of rounding, and lets a singular matrix through.
    """
    scale = _equilibrate(matrix)
    ridge = 16 * len(matrix) * EPSILON
    while True:
        matrix.flat[:: len(matrix) + 1] = 1 + ridge
        if (factor := lower_factor(matrix)) is not None:
            return _substitution(factor, scale)
        if ridge > 1:
            raise FloatingPointError("the Hessian is not finite")
        ridge *= 100


def lower_factor(matrix: Floats) -> Floats | None:
    """Cholesky's L, in Fortran's order, or None if the matrix is not positive definite.

    numpy's own would transpose the matrix twice, which takes as long as factoring it. This one
    holds the GIL, for up to a second at the largest order.
    """
    factor, failed = dpotrf(matrix.T, lower=True)
    return None if failed or not np.isfinite(factor.diagonal()).all() else np.asarray(factor)


def rough_inverse(rows: Matrix, amounts: Floats, ridge: float) -> Solve:
    """Invert the Gram matrix of float32 rows, which are overwritten, with a ridge on w."""
    mass = amounts.sum() + 1e-9
    mean = (amounts / mass).astype(np.float32) @ rows
    rows -= mean
    rows *= np.sqrt(amounts).astype(np.float32)[:, None]
    scatter = ssyrk(1.0, rows.T, lower=True)
    # The second term outweighs the rounding.
    scatter.flat[:: len(mean) + 1] += ridge + 1e-4 * scatter.diagonal()
    factor, failed = spotrf(scatter, lower=True, overwrite_a=True, clean=False)
    if failed:
        raise FloatingPointError("the Hessian is not finite")

    def solve(gradient: Floats) -> Floats:
        if len(gradient) == 1:
            half = strsv(factor, gradient[0], lower=True)
            return np.asarray(strsv(factor, half, lower=True, trans=1)[None], np.float64)
        return np.asarray(spotrs(factor, gradient.T, lower=True)[0].T, np.float64)

    return _eliminate_bias(mean, mass, solve)


def pseudoinverse(problem: Problem, ridge: float, tick: Tick) -> Solve:
    """Solve (YᵀQY + ridge on w) a = g for the a of least ‖w‖. Q holds the rows' weights."""

    width = problem.shape.features + 1

    block_rows = min(BLOCK_ROWS * min(4, 1 + width // 64), max(256, problem.shape.rows // 4 + 1))

    def total(work: Callable[[Iterable[tuple[Matrix, Floats | None]]], Floats]) -> Any:
        """The sum of `work` over all runs of blocks, each block with its rows' weights."""

        def weighted(amounts: Floats | None, blocks: Iterator[tuple[slice, Matrix]]) -> Floats:
            return work(
                (block, None if amounts is None else amounts[rows]) for rows, block in blocks
            )

        runs = (
            p.in_runs(partial(weighted, p.row_weights), tick, block_rows) for p in problem.parts()
        )
        return reduce(iadd, chain.from_iterable(runs))

    moments = problem.remember("gram", lambda: total(partial(gram, width=width)))
    mass = moments[0, 0]
    mean = moments[0, 1:] / mass
    scatter = moments[1:, 1:] - mass * mean[:, None] * mean
    scatter.flat[:: len(mean) + 1] += ridge
    scale = _equilibrate(scatter)
    # The data is known only to the rounding of its distance from zero.
    noise = 4 * EPSILON * np.abs(mean + problem.origin) * np.sqrt(mass) * scale
    factor = lower_factor(scatter)
    if factor is not None and (factor.diagonal() ** 2 > _SUSPECT + 100 * noise**2).all():
        return _eliminate_bias(mean, mass, _substitution(factor, scale))

    def remeasure(directions: Floats) -> Floats:
        def of_images(blocks: Iterable[tuple[Matrix, Floats | None]]) -> Floats:
            images = (
                (block @ directions - mean @ directions, amounts) for block, amounts in blocks
            )
            return gram(images, directions.shape[1] + 1)[1:, 1:]

        return np.asarray(ridge * directions.T @ directions + total(of_images))

    whitening = _whitening(scatter, scale, noise, remeasure)
    return _eliminate_bias(mean, mass, lambda rows: rows @ whitening @ whitening.T)


def diagonal(weighted: Weighted, shape: Shape, ridge: float, tick: Tick) -> Solve:
    """Invert only the diagonal of each centred Gram matrix, one for each column of amounts."""
    sums: Any = 0.0
    squares: Any = 0.0
    for part, amounts in weighted:
        sums += part.combine(amounts, tick)
        squares += sum(amounts[rows].T @ squared(block) for rows, block in part.blocks(tick))
    mass = np.where(sums[:, 0] > 0, sums[:, 0], 1.0)
    mean = sums[:, 1:] / mass[:, None]
    spread = finite(np.maximum(squares - mean * sums[:, 1:], 1e-12 * squares))
    used = spread > 0
    typical = float(spread[used].mean()) if used.any() else 1.0
    if shape.features > shape.rows:
        # Scaling up rare columns would lead out of the span of the rows, where the answer lies.
        spread = np.maximum(spread, 4 * typical)
    elif not ridge:
        spread[~used] = typical
    spread += ridge
    return _eliminate_bias(mean, mass, lambda rows: rows / spread)


def uniform(weighted: Weighted, shape: Shape, tick: Tick) -> Solve:
    """Centre but do not scale, so that descent from zero ends at the solution of least ‖w‖."""
    sums, squares = np.zeros(shape.features + 1), 0.0
    for part, amounts in weighted:
        sums += part.combine(amounts, tick)[0]
        squares += float(amounts[:, 0] @ (part.squared_lengths(tick) - 1))
    typical = squares / shape.rows or 1.0
    return _eliminate_bias(sums[1:] / sums[0], sums[0], lambda rows: rows / typical)


def _eliminate_bias(mean: Floats, mass: float | Floats, solve_scatter: Solve) -> Solve:
    """Eliminate the bias, which leaves a system in the centred rows."""

    def solve(gradient: Floats) -> Floats:
        answer = np.empty_like(gradient)
        answer[:, 1:] = normal = solve_scatter(gradient[:, 1:] - gradient[:, :1] * mean)
        answer[:, 0] = gradient[:, 0] / mass - np.vecdot(normal, mean)
        return answer

    return solve


def _equilibrate(matrix: Floats) -> Floats:
    """Scale rows and columns in place to a unit diagonal, and return the scale."""
    entries = finite(matrix.diagonal())
    scale: Floats = np.where(entries > 0, entries, 1.0) ** -0.5
    matrix *= scale
    matrix *= scale[:, None]
    return scale


def _substitution(factor: NDArray[np.floating], scale: Floats) -> Solve:
    def solve(rows: Floats) -> Floats:
        answer = rows * scale
        for row in answer if len(scale) else ():
            row[:] = dtrsv(factor, dtrsv(factor, row, lower=True), lower=True, trans=1)
        answer *= scale
        return answer

    return solve


def _whitening(
    scatter: Floats, scale: Floats, noise: Floats, remeasure: Callable[[Floats], Floats]
) -> Floats:
    """T such that TTᵀ is the pseudoinverse of the scatter matrix before it was scaled.

    Forming that matrix squared the condition number, so it cannot tell a small eigenvalue from
    zero. The directions in doubt are measured again on the data itself.
    """
    values, vectors = np.linalg.eigh(scatter)
    doubtful = values < _SUSPECT * max(values.max(initial=0.0), 1.0) + 100 * noise**2 @ vectors**2
    if doubtful.any():
        small, turn = np.linalg.eigh(remeasure(scale[:, None] * vectors[:, doubtful]))
        values[doubtful], vectors[:, doubtful] = small, vectors[:, doubtful] @ turn
    real = values > 1e-21 * max(values.max(initial=0.0), 1.0) + noise**2 @ vectors**2
    vectors *= scale[:, None]
    whitening: Floats = vectors[:, real] / np.sqrt(values[real])
    null = np.linalg.qr(vectors[:, ~real])[0]
    whitening -= null @ (null.T @ whitening)
    return whitening
