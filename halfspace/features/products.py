"""Products of features, up to a degree.

A term of degree k is one of degree k - 1 times a feature at or after its last factor. After a
one-hot factor the rest of its column is skipped: times itself it repeats, and times another level
it is zero. Terms are numbered by degree, then by their factors.
"""

import math
from collections.abc import Sequence
from functools import cached_property, partial, reduce
from itertools import groupby
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack, issparse

from halfspace.arrays import Floats, Indices, Matrix, Sparse
from halfspace.errors import HalfspaceError
from halfspace.features.block import DerivedBlock, Extent, Graph, TrainingRows
from halfspace.features.encoder import Encoder
from halfspace.features.plain import PlainFeatures
from halfspace.features.selection import Selection


def count_products(plain: Extent, degree: int) -> int:
    """The number of terms from degree 2 up."""
    if degree == 1:
        return 0
    numbers, levels = plain.numbers, plain.levels
    picks = [1] + [0] * degree  # the ways to pick one level from each of k categories
    for size in levels:
        for k in range(degree, 0, -1):
            picks[k] += picks[k - 1] * size
    terms = sum(ways * math.comb(numbers + degree - k, numbers) for k, ways in enumerate(picks))
    return terms - 1 - numbers - sum(levels)


def _spread(starts: Indices, stops: Indices | int) -> tuple[Indices, Indices]:
    """Every (i, j) with starts[i] <= j < stops[i], in order."""
    counts = stops - starts
    owners = np.repeat(np.arange(len(starts)), counts)
    return owners, np.arange(len(owners)) - (counts.cumsum() - counts - starts)[owners]


class Products(DerivedBlock):
    def __init__(self, plain: PlainFeatures, degree: int) -> None:
        self._plain, self._degree = plain, degree
        self.width = count_products(plain.extent, degree)

    @classmethod
    def size(cls, selection: Selection, plain: Extent) -> int:
        return count_products(plain, selection.degree)

    @classmethod
    def fit(cls, encoder: Encoder, data: TrainingRows) -> Self | None:
        return cls.load(encoder.replace(degree=data.selection.degree))

    def save(self, encoder: Encoder) -> Encoder:
        return encoder.replace(degree=self._degree)

    @classmethod
    def load(cls, encoder: Encoder) -> Self | None:
        return cls(encoder.plain, encoder.degree) if encoder.degree > 1 else None

    def filled(self, plain: Extent) -> int:
        return count_products(plain, self._degree)

    def names(self) -> list[str]:
        names = self._plain.names

        def name(factors: list[int]) -> str:
            powers = ((names[n], len(list(run))) for n, run in groupby(factors) if n >= 0)
            return "*".join(name if power == 1 else f"{name}^{power}" for name, power in powers)

        return [name(factors) for factors in self.factors().tolist()]

    def factors(self) -> Indices:
        terms = np.full((self._plain.width, self._degree), -1)
        terms[:, 0] = np.arange(len(terms))
        groups = []
        for place, (parents, last) in enumerate(self._steps, 1):
            groups.append(terms := terms[parents])
            terms[:, place] = last
        return np.vstack(groups)

    def transform(self, plain: Matrix, rows: Sequence[int] | Indices) -> Matrix:
        with np.errstate(over="ignore", invalid="ignore"):
            products = self._sparse(plain) if issparse(plain) else self._dense(plain)
            finite = np.isfinite(products.sum(axis=1))
        if not finite.all():
            row = rows[int(finite.argmin())] + 1
            detail = f"Row {row} has a value too large to raise to degree {self._degree}."
            raise HalfspaceError("bad_cell", detail)
        return products

    def onnx(self, graph: Graph, plain: str) -> str:
        # A last column of ones, which is where the -1 that pads a short term points.
        padded = graph("Pad", plain, [0, 0, 0, 1], 1.0)
        factors = (graph("Gather", padded, places, axis=1) for places in self.factors().T)
        return reduce(partial(graph, "Mul"), factors)

    @cached_property
    def _follower(self) -> Indices:
        """For each plain feature, the first that may multiply a term which ends in it."""
        plain = self._plain
        return np.where(plain.group_ends, plain.group_ends, np.arange(plain.width))

    @cached_property
    def _steps(self) -> list[tuple[Indices, Indices]]:
        """For each degree from 2: each term's parent in the previous degree, and last factor."""
        steps, last = [], np.arange(self._plain.width)
        for _ in range(self._degree - 1):
            parents, last = _spread(self._follower[last], self._plain.width)
            steps.append((parents, last))
        return steps

    def _dense(self, plain: Floats) -> Floats:
        products, previous, start = np.empty((len(plain), self.width)), plain, 0
        for parents, last in self._steps:
            out = products[:, start : (start := start + len(last))]
            previous = np.multiply(previous[:, parents], plain[:, last], out=out)
        return products

    def _sparse(self, base: Sparse) -> Sparse:
        """Multiply only the non-zeros of a CSR matrix with sorted indices."""
        rows = np.repeat(np.arange(base.shape[0]), np.diff(base.indptr))
        is_one_hot = self._follower[base.indices] != base.indices
        # For each non-zero of the present degree: its last factor's entry in `base`, and its term.
        entries, terms, values = np.arange(base.nnz), base.indices, base.data
        parts, previous = [], np.arange(len(self._follower))
        for parents, last in self._steps:
            first_child = np.searchsorted(parents, np.arange(len(previous)))
            shift = first_child - self._follower[previous]
            owners, entries = _spread(entries + is_one_hot[entries], base.indptr[rows[entries] + 1])
            terms = shift[terms[owners]] + base.indices[entries]
            values = values[owners] * base.data[entries]
            pointers = np.searchsorted(rows[entries], np.arange(base.shape[0] + 1))
            parts.append(csr_array((values, terms, pointers), shape=(base.shape[0], len(last))))
            previous = last
        return hstack(parts, format="csr")


BLOCK = Products
