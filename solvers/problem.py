"""The training data, read in blocks so that it is never copied whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
from scipy.sparse import csr_array

from solvers.results import Floats, Integers
from solvers.shape import Shape

# A C-ordered array of floats, or a csr_array. scipy has no type hints to say so with.
Matrix = Any
# Called often during long work. It reports progress, and raises to interrupt.
Tick = Callable[[], None]
Value = TypeVar("Value")

EPSILON = float(np.finfo(np.float64).eps)
# A dense block stays in the processor's cache between its scores and its gradient.
_DENSE_BLOCK = 1 << 17
_SPARSE_BLOCK = 1 << 24


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows X with class indices y. For two classes, class 1 is the side where g(x) > 0."""

    X: Matrix
    y: Integers
    classes: int
    row_weights: Floats | None = None
    class_counts: Integers | None = None  # of all the rows, where these are only some
    _memo: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def shape(self) -> Shape:
        rows, features = self.X.shape
        nonzeros = None if isinstance(self.X, np.ndarray) else int(self.X.nnz)
        weighted, single = self.row_weights is not None, self.X.dtype == np.float32
        return Shape(rows, features, self.classes, nonzeros, weighted, single=single)

    @property
    def origin(self) -> Floats:
        """What has been subtracted from each column."""
        return np.zeros(self.shape.features)

    def remember(self, key: str, compute: Callable[[], Value]) -> Value:
        """Compute something about this data once, for all the fits on it."""
        if key not in self._memo:
            self._memo[key] = compute()
        return cast(Value, self._memo[key])

    def alike(self, values: Floats) -> Any:
        """In X's precision, so that a product does not convert X instead."""
        return values.astype(np.float32) if self.shape.single else values

    def take(self, rows: slice | Integers) -> Matrix:
        return self.X[rows]

    def blocks(self, tick: Tick, at_least: int = 16) -> Iterator[tuple[slice, Matrix]]:
        """Yield each block's rows and their part of X."""
        shape = self.shape
        if shape.nonzeros is None:
            size = max(
                at_least, (_DENSE_BLOCK << shape.single) // max(shape.features, shape.functions)
            )
        else:
            load = (shape.nonzeros + shape.rows) * shape.functions
            size = max(at_least, shape.rows * _SPARSE_BLOCK // load)
            if size >= shape.rows:  # slicing a sparse matrix copies it
                tick()
                yield slice(0, shape.rows), self.X
                return
        for start in range(0, shape.rows, size):
            tick()
            rows = slice(start, min(start + size, shape.rows))
            yield rows, self.take(rows)

    def parts(self) -> Iterator["Problem"]:
        """Problems in memory that have all the rows between them."""
        yield self

    def scores(self, weights: Floats, tick: Tick) -> Floats:
        """g(x) for every row, as [n, k], from weights [k, d + 1]."""
        scores = np.empty((self.shape.rows, len(weights)))
        normals = self.alike(weights[:, 1:].T)
        for rows, block in self.blocks(tick):
            scores[rows] = block @ normals
        scores += weights[:, 0]
        return scores

    def combine(self, amounts: Floats, tick: Tick) -> Floats:
        """Σ amount · (1, x) for each column of amounts [n, k]: the transpose of `scores`."""
        total = np.zeros((amounts.shape[1], self.shape.features + 1))
        total[:, 0] = amounts.sum(axis=0)
        for rows, block in self.blocks(tick):
            total[:, 1:] += amounts[rows].T @ block
        return total

    def squared_lengths(self, tick: Tick) -> Floats:
        """‖(1, x)‖² for every row."""

        def measure() -> Floats:
            ones = np.ones(self.shape.features)
            parts = [squared(block) @ ones for _, block in self.blocks(tick)]
            return finite(1 + np.concatenate(parts))

        return self.remember("squared_lengths", measure)

    def rounding(self, weights: Floats, tick: Tick) -> float:
        """A margin so small that rounding alone could have made it positive."""
        lengths = (part.squared_lengths(tick).max() for part in self.parts())
        longest = self.remember("longest", lambda: max(lengths) - 1)
        reach = np.sqrt(longest) * np.linalg.norm(weights[:, 1:]) + np.abs(weights[:, 0]).max()
        return float(4 * EPSILON * reach)


def finite(values: Floats) -> Floats:
    """Pass the values on, unless they have overflowed."""
    if not np.isfinite(values).all():
        raise FloatingPointError("overflow")
    return values


def squared(block: Matrix) -> Matrix:
    """Square each entry. scipy's own `power` would sort the caller's matrix in place."""
    if isinstance(block, np.ndarray):
        return block * block
    return csr_array((block.data * block.data, block.indices, block.indptr), shape=block.shape)


def dense(block: Matrix) -> Floats:
    return cast(Floats, block if isinstance(block, np.ndarray) else block.toarray())


def augmented(block: Matrix) -> Floats:
    """The rows (1, x), dense."""
    rows = np.empty((block.shape[0], block.shape[1] + 1))
    rows[:, 0] = 1.0
    rows[:, 1:] = dense(block)
    return rows


def shifted(block: Matrix, offset: Floats) -> Matrix:
    """Each row less an offset, of which few entries are not zero if the rows are sparse."""
    if isinstance(block, np.ndarray):
        return block - offset
    return block - csr_array(np.ones((block.shape[0], 1))) @ csr_array(offset[None])
