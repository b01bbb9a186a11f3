"""Products of features, up to a degree.

A term of degree k is one of degree k - 1 times a feature at or after its last factor. After a
one-hot factor the rest of its column is skipped: times itself it repeats, and times another level
it is zero. Terms are numbered by degree, then by their factors.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, hstack

from halfspace.arrays import Floats, Indices, Sparse

MAX_DEGREE = 20


def count_terms(numbers: int, levels: Sequence[int], degree: int) -> int:
    """How many terms so many numeric features and categories of these sizes give."""
    if degree == 1:
        return numbers + sum(levels)
    picks = [1] + [0] * degree  # the ways to pick one level from each of k categories
    for size in levels:
        for k in range(degree, 0, -1):
            picks[k] += picks[k - 1] * size
    return sum(ways * math.comb(numbers + degree - k, numbers) for k, ways in enumerate(picks)) - 1


def _spread(starts: Indices, stops: Indices | int) -> tuple[Indices, Indices]:
    """Every (i, j) with starts[i] <= j < stops[i], in order."""
    counts = stops - starts
    owners = np.repeat(np.arange(len(starts)), counts)
    return owners, np.arange(len(owners)) - (counts.cumsum() - counts - starts)[owners]


class Products:
    """`follower[j]` is the first feature that may multiply a term ending in feature j."""

    def __init__(self, follower: Indices, degree: int) -> None:
        self.follower = follower
        # For each degree from 2: each term's parent among the previous degree's, and last factor.
        self.steps: list[tuple[Indices, Indices]] = []
        last = np.arange(len(follower))
        for _ in range(degree - 1):
            parents, last = _spread(follower[last], len(follower))
            self.steps.append((parents, last))

    @cached_property
    def terms(self) -> Indices:
        """[terms, degree]: each term's factors, padded with -1."""
        groups = [np.arange(len(self.follower))[:, None]]
        for parents, last in self.steps:
            groups.append(np.column_stack([groups[-1][parents], last]))
        pads = (((0, 0), (0, len(groups) - group.shape[1])) for group in groups)
        return np.vstack(
            [
                np.pad(group, pad, constant_values=-1)
                for group, pad in zip(groups, pads, strict=True)
            ]
        )

    def fill(self, matrix: Floats) -> None:
        """Write the products into a dense matrix whose first columns hold the features."""
        start, stop = 0, len(self.follower)
        for parents, last in self.steps:
            out = matrix[:, stop : stop + len(last)]
            np.multiply(matrix[:, start + parents], matrix[:, last], out=out)
            start, stop = stop, stop + len(last)

    def expand(self, base: Sparse) -> Sparse:
        """The same for a CSR matrix with sorted indices, multiplying only its non-zeros."""
        rows = np.repeat(np.arange(base.shape[0]), np.diff(base.indptr))
        is_one_hot = self.follower[base.indices] != base.indices
        # For each non-zero of the present degree: its last factor's entry in `base`, and its term.
        entries, terms, values = np.arange(base.nnz), base.indices, base.data
        parts, previous = [base], np.arange(len(self.follower))
        for parents, last in self.steps:
            first_child = np.searchsorted(parents, np.arange(len(previous)))
            shift = first_child - self.follower[previous]
            owners, entries = _spread(entries + is_one_hot[entries], base.indptr[rows[entries] + 1])
            terms = shift[terms[owners]] + base.indices[entries]
            values = values[owners] * base.data[entries]
            pointers = np.searchsorted(rows[entries], np.arange(base.shape[0] + 1))
            parts.append(csr_array((values, terms, pointers), shape=(base.shape[0], len(last))))
            previous = last
        return hstack(parts, format="csr")
