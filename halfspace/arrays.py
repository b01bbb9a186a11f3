"""The array types that the package passes around, and two operations on them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.signedinteger[Any]]
# scipy ships no types, so these two only document intent.
Sparse: TypeAlias = Any  # a scipy.sparse.csr_array
Matrix: TypeAlias = Any  # Floats in C order, or Sparse


def shared_out(X: Matrix, weights: Floats, shares: Sparse) -> Floats:
    """X @ weights.T, split among groups of features: [rows, functions, groups].

    `shares` is a [features, groups] matrix whose rows sum to 1.
    """
    shares, functions, groups = shares.tocoo(), len(weights), shares.shape[1]
    columns = shares.col + groups * np.arange(functions)[:, None]
    values = shares.data * weights[:, shares.row]
    places = (np.tile(shares.row, functions), columns.ravel())
    parts = X @ csr_array((values.ravel(), places), (shares.shape[0], functions * groups))
    dense = np.asarray(parts.toarray() if issparse(parts) else parts)
    return np.asarray(dense.reshape(-1, functions, groups))


def some_rows(count: int, size: int) -> Indices | slice:
    """Up to `size` positions. Even steps would fall in with a file that repeats a pattern."""
    if count <= size:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(count, size, replace=False))
