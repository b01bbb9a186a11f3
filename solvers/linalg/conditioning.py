"""Changes of coordinates that leave scores and ‖w‖ as they are, but make the algebra sound.

Only optimisers that do not depend on the coordinates use them. Plain descent sees X as it is given.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import solve_triangular
from scipy.sparse import csr_array

from solvers.linalg.gram import lower_factor
from solvers.problem import EPSILON, Matrix, Problem, Tick, dense
from solvers.results import Floats, Integers
from solvers.shape import in_sample_space
from solvers.streaming import StreamedProblem
from solvers.threads import ordered_map

_SVD_ENTRIES = 1 << 22
_INDEPENDENT = 1e-3  # The least squared distance of a row from the span of the others before it.


@dataclass(frozen=True)
class Coordinates:
    """A problem in other coordinates, and the way back to the caller's for its weights."""

    problem: Problem
    to_original: Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Shifted(Problem):
    """A problem less an offset in each column. Dense blocks are shifted as they are read."""

    offset: Floats = field(kw_only=True)
    varies: Floats = field(kw_only=True)  # 0 for a column that is constant but for rounding

    @property
    def origin(self) -> Floats:
        return self.offset

    def take(self, rows: slice | Integers) -> Matrix:
        if self.shape.nonzeros is not None:
            return super().take(rows)
        block = self.X[rows] - self.offset
        block *= self.varies
        return block


def as_given(problem: Problem) -> Coordinates:
    return Coordinates(problem, np.copy)


def well_posed(problem: Problem, tick: Tick, *, exact: bool) -> Coordinates:
    """The centred coordinates, reduced to the span of the rows where that is smaller."""
    if problem.shape.float32:  # Its caller has scaled it, and these steps need more digits.
        return as_given(problem)
    coordinates = centred(problem)
    if not in_sample_space(problem.shape, exact=exact):
        return coordinates
    inner = problem.remember("row_space", lambda: _row_space(coordinates.problem, tick))
    return Coordinates(
        inner.problem, lambda weights: coordinates.to_original(inner.to_original(weights))
    )


def centred(problem: Problem) -> Coordinates:
    """Move columns that lie far from zero, whose products would cancel, back to it."""
    shifted = problem.remember("shifted", lambda: _shift(problem))
    if shifted is None:
        return as_given(problem)
    return Coordinates(shifted, lambda weights: translated(weights, -shifted.origin))


def translated(weights: Floats, origin: Floats) -> Floats:
    """The weights that give x − origin the score that these give x."""
    moved = weights.copy()
    moved[:, 0] += weights[:, 1:] @ origin
    return moved


def _shift(problem: Problem) -> Problem | None:
    if isinstance(problem, StreamedProblem):
        found = _shift(problem.sample)
        return found and replace(problem, offset=found.origin)
    X, shape = problem.X, problem.shape
    columns = _far_columns(problem)
    if not len(columns):
        return None
    if shape.nonzeros is None and 8 * len(columns) > shape.features:  # too many to copy
        low, high = X.min(axis=0)[columns], X.max(axis=0)[columns]
    else:
        part = X[:, columns]
        low, high = dense(part.min(axis=0)), dense(part.max(axis=0))
    # A column that also holds zeros stays: it is an indicator, or the zeros are not stored.
    moved = (low > 0) | (high < 0)
    if not moved.any():
        return None
    offset, varies = np.zeros(shape.features), np.ones(shape.features)
    offset[columns[moved]] = dense(X[:1])[0, columns[moved]]
    varies[columns] = high - low > 8 * EPSILON * np.abs(high)
    if shape.nonzeros is not None:
        values = (X.data - offset[X.indices]) * varies[X.indices]
        X = csr_array((values, X.indices, X.indptr), shape=X.shape)
    return Shifted(X, problem.y, problem.classes, problem.row_weights, offset=offset, varies=varies)


def _far_columns(problem: Problem) -> Integers:
    """The columns whose distance from zero is many times their range, in a few rows."""
    sample = problem.X[:: max(1, problem.shape.rows // 32)]
    if problem.shape.nonzeros is None:
        columns = np.arange(problem.shape.features)
    else:
        columns, counts = np.unique(sample.indices, return_counts=True)
        columns = columns[counts == sample.shape[0]]
        sample = dense(sample[:, columns])
    low, high = sample.min(axis=0), sample.max(axis=0)
    far: Integers = columns[np.abs(low + high) > 16 * (high - low)]
    return far


def _row_space(problem: Problem, tick: Tick) -> Coordinates:
    """Coordinates in an orthonormal basis of the centred rows: X − mean = U S Vᵀ becomes U S."""
    shape = problem.shape
    count = shape.rows
    products = _row_products(problem, tick)
    if independent := _independent_rows(problem, products):
        return independent
    mean = problem.combine(np.full((count, 1), 1 / count), tick)[0, 1:]
    products -= products.mean(axis=0)
    products -= products.mean(axis=1)[:, None]
    squares, left = np.linalg.eigh(products)
    lengths, basis = np.sqrt(np.maximum(squares, 0)), None
    kept = squares > count * EPSILON * squares[-1]
    kept[0] = False  # centring removes one dimension
    # The products square the condition number. Where that tells, the slower SVD is sound.
    if squares[1] <= 1e-6 * squares[-1] and count * shape.features <= _SVD_ENTRIES:
        rows = dense(problem.take(slice(None))) - mean
        left, lengths, right = np.linalg.svd(rows, full_matrices=False)
        kept = lengths > 64 * EPSILON * max(lengths[0], np.linalg.norm(mean))
        basis = right[kept]
    left, lengths = left[:, kept], lengths[kept]

    def to_original(weights: Floats) -> Floats:
        if basis is not None:
            normal = weights[:, 1:] @ basis
        else:
            amounts = left @ (weights[:, 1:] / lengths).T
            normal = problem.combine(amounts - amounts.mean(axis=0), lambda: None)[:, 1:]
        return translated(np.column_stack([weights[:, 0], normal]), -mean)

    reduced = np.ascontiguousarray(left * lengths)
    return Coordinates(
        Problem(reduced, problem.y, problem.classes, problem.row_weights), to_original
    )


def _independent_rows(problem: Problem, products: Floats) -> Coordinates | None:
    """Where the rows are far from dependent, Cholesky gives a basis many times sooner.

    The other rows less the first are L Q, with Q orthonormal, so L holds their coordinates.
    """
    differences = products[1:, 1:] - products[1:, :1] - products[:1, 1:] + products[0, 0]
    if (factor := lower_factor(differences)) is None:
        return None
    if factor.diagonal().min(initial=np.inf) ** 2 < _INDEPENDENT * products.diagonal().max():
        return None
    first = dense(problem.take(slice(1)))[0]

    def to_original(weights: Floats) -> Floats:
        amounts = solve_triangular(
            factor, weights[:, 1:].T, trans=1, lower=True, check_finite=False
        )
        normal = problem.combine(np.vstack([-amounts.sum(axis=0), amounts]), lambda: None)[:, 1:]
        return translated(np.column_stack([weights[:, 0], normal]), -first)

    reduced = np.zeros((len(products), len(factor)))
    reduced[1:] = factor
    return Coordinates(
        Problem(reduced, problem.y, problem.classes, problem.row_weights), to_original
    )


def _row_products(problem: Problem, tick: Tick) -> Floats:
    """X Xᵀ."""
    count = problem.shape.rows
    products = np.empty((count, count))
    bands = [slice(start, start + 256) for start in range(0, count, 256)]

    def fill(pair: tuple[slice, slice]) -> None:
        rows, others = pair
        products[rows, others] = dense(problem.take(rows) @ problem.take(others).T)
        products[others, rows] = products[rows, others].T

    deque(ordered_map(fill, combinations_with_replacement(bands, 2), tick), maxlen=0)
    return products
