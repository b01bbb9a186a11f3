"""The training data, read in blocks so that it is never copied whole."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, cast

import numpy as np
from scipy.sparse import csr_array

from solvers.results import Floats, Integers
from solvers.shape import Shape
from solvers.threads import ordered_map

# A C-ordered array of floats, or a csr_array. scipy has no type hints to say so with.
Matrix = Any
# Called often during long work. It reports progress, and raises to interrupt.
Tick = Callable[[], None]

EPSILON = float(np.finfo(np.float64).eps)
# A dense block stays in the processor's cache between its scores and its gradient.
_DENSE_BLOCK = 1 << 17
_SPARSE_BLOCK = 1 << 20


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows X with class indices y. For two classes, class 1 is the side where g(x) > 0."""

    X: Matrix
    y: Integers
    classes: int
    row_weights: Floats | None = None
    class_counts: Floats | None = None  # of all the rows, where these are only some or are weighted
    signs: Floats | None = None  # for each feature, the sign that its weight must keep, or 0
    _memo: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def shape(self) -> Shape:
        rows, features = self.X.shape
        nonzeros = None if isinstance(self.X, np.ndarray) else int(self.X.nnz)
        return Shape(
            rows,
            features,
            self.classes,
            nonzeros,
            weighted=self.row_weights is not None,
            float32=self.X.dtype == np.float32,
            signed=self.signs is not None,
        )

    @property
    def origin(self) -> Floats:
        """What has been subtracted from each column."""
        return np.zeros(self.shape.features)

    def remember[Value](self, key: str, compute: Callable[[], Value]) -> Value:
        """Compute something about this data once, for all the fits on it."""
        if key not in self._memo:
            self._memo[key] = compute()
        return cast(Value, self._memo[key])

    def alike(self, values: Floats) -> Any:
        """The values in X's precision, so that a product does not convert X instead."""
        return values.astype(np.float32) if self.shape.float32 else values

    def take(self, rows: slice | Integers) -> Matrix:
        X = self.X
        if not isinstance(rows, slice):
            return X.take(rows, axis=0) if self.shape.nonzeros is None else X[rows]
        if self.shape.nonzeros is None:
            return X[rows]
        start, stop, _ = rows.indices(X.shape[0])
        return X if stop - start == X.shape[0] else _sparse_view(X, start, stop)

    def blocks(
        self, tick: Tick, at_least: int = 16, within: slice | None = None
    ) -> Iterator[tuple[slice, Matrix]]:
        """Yield each block's rows and their part of X."""
        start, stop, _ = (within or slice(None)).indices(self.shape.rows)
        size = self._block_rows(at_least)
        for first in range(start, stop, size):
            tick()
            rows = slice(first, min(first + size, stop))
            yield rows, self.take(rows)

    def in_runs[Value](
        self,
        work: Callable[[Iterator[tuple[slice, Matrix]]], Value],
        tick: Tick,
        at_least: int = 16,
    ) -> Iterator[Value]:
        """What `work` makes of each run of blocks. Several threads may be at it."""
        rows, size = self.shape.rows, self._block_rows(at_least)
        if rows <= (1 if self.shape.nonzeros else 2) * size:
            return iter([work(self.blocks(tick, at_least))])
        runs = 2 * math.ceil(rows / size / (2 if self.shape.nonzeros else 16))
        edges = [rows * run // runs for run in range(runs + 1)]
        blocks = (self.blocks(lambda: None, at_least, slice(*ends)) for ends in pairwise(edges))
        return ordered_map(work, blocks, tick)

    def _block_rows(self, at_least: int) -> int:
        shape = self.shape
        if shape.nonzeros is None:
            size = (_DENSE_BLOCK << shape.float32) // max(shape.features, shape.functions)
        else:  # Each block's gradient is as long as the weights.
            load = (shape.nonzeros + shape.rows) * shape.functions
            size = shape.rows * max(_SPARSE_BLOCK, 6 * shape.unknowns) // load + 1
        return max(at_least, size)

    def parts(self) -> Iterator[Problem]:
        """Problems in memory that have all the rows between them."""
        yield self

    def scores(self, weights: Floats, tick: Tick) -> Floats:
        """g(x) for every row, as [n, k], from weights [k, d + 1]."""
        scores = np.empty((self.shape.rows, len(weights)))
        normals = self.alike(weights[:, 1:].T)

        def fill(blocks: Iterator[tuple[slice, Matrix]]) -> None:
            for rows, block in blocks:
                scores[rows] = product(block, normals)

        deque(self.in_runs(fill, tick), maxlen=0)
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


def _sparse_view(X: Matrix, start: int, stop: int) -> Matrix:
    """Some rows, without the copy that slicing or scipy's constructor would make."""
    view, entries = csr_array((stop - start, X.shape[1])), slice(X.indptr[start], X.indptr[stop])
    view.data, view.indices = X.data[entries], X.indices[entries]
    view.indptr = X.indptr[start : stop + 1] - X.indptr[start]
    return view


def product(left: Matrix, right: Matrix) -> Any:
    """left @ right. For a short result, `@` would keep the GIL from the other threads."""
    both_dense = isinstance(left, np.ndarray) and isinstance(right, np.ndarray)
    return np.dot(left, right) if both_dense else left @ right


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
