"""Lay numbers and category levels out as the feature matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from halfspace.arrays import Floats, Indices, Matrix, Sparse
from halfspace.errors import HalfspaceError
from halfspace.features.products import Products, count_terms
from halfspace.features.used_columns import UsedColumn


@dataclass(frozen=True)
class Encoded:
    X: Matrix
    notes: tuple[str, ...] = ()


class Assembly:
    """Features come in the order of their columns, and their products after them."""

    def __init__(self, columns: Sequence[UsedColumn], degree: int, sparse: bool) -> None:
        self.degree, self.sparse = degree, sparse
        self.numeric = [column for column in columns if column.kind != "category"]
        self.categories = [column for column in columns if column.kind == "category"]
        self.widths = np.array([column.width for column in columns], np.int64)
        self.is_category = np.array([column.kind == "category" for column in columns], np.bool_)
        self.starts = self.widths.cumsum() - self.widths
        self.number_places = self.starts[~self.is_category]
        self.category_places = self.starts[self.is_category]
        self.base_width = sum(column.width for column in columns)
        levels = [column.width for column in self.categories]
        self.width = count_terms(len(self.numeric), levels, degree)
        self.fill = np.array([column.fill for column in self.numeric])
        self.centre = np.array([column.centre for column in self.numeric])
        self.scale = np.array([column.scale for column in self.numeric])
        self.is_plain = not self.categories and degree == 1 and not sparse

    @cached_property
    def products(self) -> Products:
        return Products(
            np.repeat(self.starts + self.widths * self.is_category, self.widths), self.degree
        )

    def standardized(self, numbers: Floats, complete: bool, out: Floats | None = None) -> Floats:
        """[rows, numeric columns], filled unless known to be `complete`, centred and scaled."""
        if not complete:
            numbers = np.where(np.isnan(numbers), self.fill, numbers)
        result: Floats = np.subtract(numbers, self.centre, out=out, order="C")
        result /= self.scale
        return result

    def matrix(self, numbers: Floats, levels: Indices | None, rows: Sequence[int]) -> Matrix:
        """The matrix of standardized `numbers` and `levels`. `rows` numbers them for refusals."""
        if self.is_plain:
            return numbers
        if self.sparse:
            return self.with_products(self._sparse(numbers, levels), rows)
        matrix = np.zeros((len(numbers), self.width))
        matrix[:, self.number_places] = numbers
        if levels is not None:
            row, column = np.nonzero(levels >= 0)
            matrix[row, self.category_places[column] + levels[row, column]] = 1.0
        return self.with_products(matrix, rows)

    def with_products(self, matrix: Matrix, rows: Sequence[int]) -> Matrix:
        """A dense matrix must have room for the products; a sparse one is widened."""
        if self.degree == 1:
            return matrix
        with np.errstate(over="ignore", invalid="ignore"):
            if self.sparse:
                matrix = self.products.expand(matrix)
            else:
                self.products.fill(matrix)
            finite = np.isfinite(matrix.sum(axis=1))
        if not finite.all():
            raise HalfspaceError(
                "bad_cell",
                f"Row {rows[int(finite.argmin())] + 1} has a value too large to raise to degree "
                f"{self.degree}.",
            )
        return matrix

    def _sparse(self, numbers: Floats, levels: Indices | None) -> Sparse:
        values = np.empty((len(numbers), len(self.starts)))
        values[:, ~self.is_category] = numbers
        places = np.tile(self.starts.astype(np.int32), (len(numbers), 1))
        if levels is not None:
            values[:, self.is_category] = levels >= 0
            places[:, self.is_category] += levels
        filled = values != 0
        pointers = np.zeros(len(numbers) + 1, np.int32)
        filled.sum(axis=1).cumsum(out=pointers[1:])
        shape = len(numbers), self.base_width
        return csr_array((values[filled], places[filled], pointers), shape=shape)
