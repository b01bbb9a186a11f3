"""The array types that the package passes around, and a few operations on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, issparse

type Floats = NDArray[np.float64]
type Indices = NDArray[np.signedinteger[Any]]
# scipy ships no types, so these two only document intent.
type Sparse = Any  # a scipy.sparse.csr_array
type Matrix = Any  # Floats in C order, or Sparse


def shared_out(X: Matrix, weights: Floats, shares: Sparse) -> Floats:
    """X @ weights.T, split among groups of features: [rows, functions, groups].

    `shares` is a [features, groups] matrix whose rows sum to 1.
    """
    if issparse(X) and X.nnz < weights.size:  # Only the features that occur need laying out.
        used, renumbered = np.unique(X.indices, return_inverse=True)
        X = csr_array((X.data, renumbered, X.indptr), (X.shape[0], len(used)))
        weights, shares = weights[:, used], shares[used]
    shares, functions, groups = shares.tocoo(), len(weights), shares.shape[1]
    columns = shares.col + groups * np.arange(functions)[:, None]
    values = shares.data * weights[:, shares.row]
    places = (np.tile(shares.row, functions), columns.ravel())
    parts = X @ csr_array((values.ravel(), places), (shares.shape[0], functions * groups))
    dense = np.asarray(parts.toarray() if issparse(parts) else parts)
    return np.asarray(dense.reshape(len(dense), functions, groups))


def side_by_side(parts: Sequence[Matrix]) -> Sparse:
    """`hstack` of dense or sparse matrices, as a sparse one."""
    if len(parts) == 1 and issparse(parts[0]):
        return parts[0]
    if parts[0].shape[0] != 1:
        return hstack([*map(csr_array, parts)], "csr")
    values, places, width = [], [], 0  # scipy would take many times as long as scoring one row.
    for part in parts:
        own = part.indices if issparse(part) else np.flatnonzero(part)
        values.append(part.data if issparse(part) else part[0, own])
        places.append(own + width)
        width += part.shape[1]
    entries = np.concatenate(values), np.concatenate(places, dtype=np.int32)
    return csr_array((*entries, np.array([0, len(entries[0])], np.int32)), (1, width))


def first_columns(X: Matrix, count: int) -> Matrix:
    """X[:, :count]. A single row comes back dense, even if X is sparse."""
    if X.shape[0] != 1 or not issparse(X):
        return X if count == X.shape[1] else X[:, :count]
    row, kept = np.zeros((1, count)), X.indices < count
    row[0, X.indices[kept]] = X.data[kept]
    return row


def some_rows(count: int, size: int, weights: Floats | None = None) -> Indices | slice:
    """A seeded random sample of up to `size` positions. Even steps could alias a periodic file.

    With `weights`, rows are drawn with replacement, in proportion to them. Whole weights that sum
    to at most `size` repeat each row exactly that often.
    """
    if weights is None:
        if count <= size:
            return slice(None)
        return np.sort(np.random.default_rng(0).choice(count, size, replace=False))
    if (ends := weights.cumsum())[-1] <= size and not (weights % 1).any():
        return np.repeat(np.arange(count), weights.astype(int))
    draws = min(count, size)
    points = (np.arange(draws) + np.random.default_rng(0).random(draws)) * (ends[-1] / draws)
    return np.asarray(np.searchsorted(ends[:-1], points))


def weight_scale(weights: Floats | None) -> float:
    """Σw² / Σw: the total weight over Kish's effective sample size."""
    return 1.0 if weights is None else float(weights @ weights / weights.sum())


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """As `np.unique`, which hashes integers, and takes fifty times as long if many differ."""
    if values.dtype.kind == "f":
        return np.unique(values)
    ordered: NDArray[Any] = np.sort(values)
    return ordered.compress(np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)])
