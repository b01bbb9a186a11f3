"""Turn rows into features, in the same way for training and for prediction."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, Self, overload

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from halfspace.arrays import Floats, Indices, Sparse
from halfspace.features.json_cells import RowEncoder, SparseRowEncoder
from halfspace.features.numbers import learn_columns
from halfspace.features.plain import Assembly, Encoded
from halfspace.features.stored import read_encoder_fields
from halfspace.features.table_cells import encode_columns, index_block
from halfspace.features.used_columns import UsedColumn
from halfspace.tables.options import Limits
from halfspace.tables.table import Table
from halfspace.training.plan import Ignored, Input, Plan

__all__ = ["Encoded", "Encoder", "UsedColumn", "fit_encoder"]


class IndexNames(Sequence[str]):
    """The names of a wide block's features, made only as they are asked for."""

    def __init__(self, indexes: range) -> None:
        self._indexes = indexes

    def __len__(self) -> int:
        return len(self._indexes)

    def __iter__(self) -> Iterator[str]:
        return map(str, self._indexes)

    @overload
    def __getitem__(self, place: int) -> str: ...
    @overload
    def __getitem__(self, place: slice) -> list[str]: ...
    def __getitem__(self, place: int | slice) -> str | list[str]:
        found = self._indexes[place]
        return list(map(str, found)) if isinstance(found, range) else str(found)


@dataclass(frozen=True)
class Encoder:
    inputs: tuple[Input, ...]
    ignored: tuple[Ignored, ...]
    columns: tuple[UsedColumn, ...]  # in the order of their features; none for a wide block
    degree: int
    sparse: bool
    indexes: range | None  # those that a LIBSVM training file spanned
    label: str
    file_columns: tuple[str, ...]  # of the training file, by which one with no header is read

    @cached_property
    def _assembly(self) -> Assembly:
        return Assembly(self.columns, self.degree, self.sparse)

    @cached_property
    def _wide(self) -> range | None:
        return None if self.columns else self.indexes

    @cached_property
    def _rows(self) -> RowEncoder | SparseRowEncoder:
        if self._wide is not None:
            return SparseRowEncoder(self.inputs[0].name, self._wide)
        return RowEncoder(self._assembly, [each.name for each in self.inputs], self.indexes)

    @property
    def width(self) -> int:
        return self._assembly.width if self._wide is None else len(self._wide)

    @property
    def base_width(self) -> int:
        """The number of first-degree features, which come first in every matrix."""
        return self._assembly.base_width if self._wide is None else len(self._wide)

    def expand(self, base: Sparse) -> Sparse:
        """A CSR matrix of first-degree features, with their products after them."""
        return base if self.degree == 1 else self._assembly.products.expand(base.sorted_indices())

    def describe(self) -> dict[str, Any]:
        """What a model's public document says of its columns."""
        return {
            "label": self.label,
            "degree": self.degree,
            "inputs": [
                {key: value for key, value in vars(each).items() if value is not None}
                for each in self.inputs
            ],
            "ignored": [dict(vars(each)) for each in self.ignored],
        }

    @property
    def terms(self) -> Indices:
        """[width, degree]: each feature's factors among the first-degree ones, padded with -1."""
        if self.degree == 1:
            return np.arange(self.width)[:, None]
        return self._assembly.products.terms

    @cached_property
    def _base_names(self) -> list[str]:
        return [
            name
            for column in self.columns
            for name in (
                [f"{column.name}={level}" for level in column.levels]
                if column.kind == "category"
                else [column.name]
            )
        ]

    @cached_property
    def feature_names(self) -> Sequence[str]:
        if self._wide is not None:
            return IndexNames(self._wide)
        if self.degree == 1:
            return self._base_names
        return [self._term_name(factors) for factors in self.terms.tolist()]

    def _term_name(self, factors: list[int]) -> str:
        powers = ((self._base_names[n], len(list(run))) for n, run in groupby(factors) if n >= 0)
        return "*".join(name if power == 1 else f"{name}^{power}" for name, power in powers)

    def encode_table(self, table: Table, rows: Indices | None = None) -> Encoded:
        assembly, notes = self._assembly, list[str]()
        if self.indexes is not None:
            block, notes = index_block(table, rows, self.indexes)
            if self._wide is not None:
                return Encoded(block, tuple(notes))
            if not assembly.categories:
                numbers = range(table.rows) if rows is None else rows.tolist()
                return Encoded(self._from_block(block, self.indexes, numbers), tuple(notes))
        columns = table.find([each.name for each in (*assembly.numeric, *assembly.categories)])
        encoded = encode_columns(assembly, columns, table.rows, rows)
        return Encoded(encoded.X, (*notes, *encoded.notes))

    def _from_block(self, block: Sparse, indexes: range, rows: Sequence[int]) -> Sparse:
        if len(self.columns) < len(indexes):
            block = block[:, [int(column.name) - indexes.start for column in self.columns]]
            block.sort_indices()
        if not self.sparse:
            parts = block.data, block.indices, block.indptr
            block = csr_array(parts, shape=(len(rows), self.width)).toarray()
        return self._assembly.with_products(block, rows)

    def encode_rows(self, rows: Sequence[Any]) -> Encoded:
        """JSON rows: objects by name, or arrays in the order of `inputs`."""
        return self._rows.encode_rows(rows)

    def encode_numbers(self, matrix: NDArray[Any]) -> Encoded:
        """A [rows, inputs] tensor. NaN is a missing value."""
        return self._rows.encode_numbers(matrix)

    def encode_columns(self, columns: Mapping[str, NDArray[Any] | list[Any]]) -> Encoded:
        return self._rows.encode_columns(columns)

    def _centre_and_scale(self) -> tuple[Floats, Floats]:
        centre, scale, assembly = np.zeros(self.width), np.ones(self.width), self._assembly
        if self.degree == 1:
            centre[assembly.number_places] = assembly.centre
            scale[assembly.number_places] = assembly.scale
        return centre, scale

    def to_data_units(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        """At degree 1, the weights and bias that give the same scores from unscaled values."""
        centre, scale = self._centre_and_scale()
        weights = weights / scale
        return weights, bias - weights @ centre

    def from_data_units(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        centre, scale = self._centre_and_scale()
        return weights * scale, bias + weights @ centre

    def scaling(self) -> dict[str, dict[str, float]] | None:
        """Above degree 1, the centre and scale that come before the products."""
        if self.degree == 1:
            return None
        numeric = self._assembly.numeric
        return {each.name: {"centre": each.centre, "scale": each.scale} for each in numeric}

    def attribution(self) -> tuple[list[str], Sparse]:
        """The used inputs, and the [features, used inputs] share of each feature in each."""
        if self._wide is not None:
            parts = np.ones(self.width), np.zeros(self.width, np.int32), np.arange(self.width + 1)
            return [self.inputs[0].name], csr_array(parts, shape=(self.width, 1))
        terms, owners = self.terms, np.repeat(np.arange(len(self.columns)), self._assembly.widths)
        features, factors = np.nonzero(terms >= 0)
        shares = 1 / (terms >= 0).sum(axis=1)[features]
        cells = features, owners[terms[features, factors]]
        matrix = csr_array((shares, cells), shape=(self.width, len(self.columns)))
        return [column.name for column in self.columns], matrix

    def to_json(self) -> dict[str, Any]:
        fields = ("name", "kind", "fill", "centre", "scale", "decimal", "unit", "order")
        return {
            "inputs": [dict(vars(each)) for each in self.inputs],
            "ignored": [dict(vars(each)) for each in self.ignored],
            "columns": [
                {name: getattr(column, name) for name in fields} | {"levels": list(column.levels)}
                for column in self.columns
            ],
            "degree": self.degree,
            "sparse": self.sparse,
            "indexes": None if self.indexes is None else [self.indexes.start, self.indexes.stop],
            "label": self.label,
            "file_columns": list(self.file_columns),
        }

    @classmethod
    def from_json(cls, data: object, limits: Limits) -> Self:
        """The encoder that `to_json` wrote. `data` need not be trusted."""
        return cls(**read_encoder_fields(data, limits))


def fit_encoder(table: Table, plan: Plan, rows: Indices | None) -> Encoder:
    """Learn fills, centres, scales and categories from `rows` alone."""
    first, degree = table.profile.first_index, plan.features.degree
    return Encoder(
        inputs=plan.inputs,
        ignored=plan.ignored,
        columns=learn_columns(table, plan, rows),
        degree=degree,
        sparse=plan.size(degree).nonzeros is not None,
        indexes=None if table.block is None else range(first, table.block.shape[1]),
        label=plan.label,
        file_columns=tuple(column.name for column in table.profile.columns),
    )
