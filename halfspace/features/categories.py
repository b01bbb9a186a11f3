"""Categories: a one-hot feature for each level, all zero where the cell is missing or unseen."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from halfspace.arrays import Matrix
from halfspace.features.block import (
    Cells,
    Extent,
    Graph,
    TrainingRows,
    flags_as_numbers,
)
from halfspace.features.by_column import ByColumn
from halfspace.features.encoder import Encoder
from halfspace.features.selection import Selection
from halfspace.features.used_columns import UsedColumn
from halfspace.tables.values.spelling import rare_spellings

_FEW_CELLS = 1 << 14  # Below this, a dense matrix is quicker to make than a sparse one.


class Categories(ByColumn):
    kinds = ("category",)
    one_hot = True

    def __init__(self, columns: Sequence[UsedColumn]) -> None:
        super().__init__(columns)
        self._starts = np.cumsum([0, *(each.width for each in columns)], dtype=np.int32)

    @classmethod
    def size(cls, selection: Selection) -> Extent:
        return Extent(levels=selection.levels)

    @classmethod
    def fit(cls, encoder: Encoder, data: TrainingRows) -> Self:
        names, learnt = data.selection.names("category"), []
        totals = [Counter[str]() for _ in names]
        for table, rows, _ in data.parts(names):
            for column, counts in zip(table.find(names), totals, strict=True):
                counts.update(column.counts(rows, as_written=True))
        for column, counts in zip(data.table.find(names), totals, strict=True):
            joined = {} if column.notation.exact else rare_spellings(counts)
            levels = tuple(sorted(counts.keys() - joined.keys()))
            decimal = column.notation.decimal
            learnt.append(UsedColumn(column.name, "category", levels=levels, decimal=decimal))
        return cls(learnt)

    def transform(self, cells: Cells) -> Matrix:
        levels = cells.levels(self.columns)
        known, shape = levels >= 0, (len(levels), int(self._starts[-1]))
        places = (levels + self._starts[:-1])[known]
        if shape[0] * shape[1] < _FEW_CELLS:
            features = np.zeros(shape)
            features[known.nonzero()[0], places] = 1.0
            return features
        pointers = np.zeros(len(levels) + 1, np.int32)
        known.sum(axis=1).cumsum(out=pointers[1:])
        return csr_array((np.ones(len(places)), places, pointers), shape=shape)

    def onnx(self, graph: Graph) -> str:
        matches = []
        for column in self.columns:
            codes = list(range(column.width))
            code = graph(
                "LabelEncoder",
                column.name,
                domain="ai.onnx.ml",
                keys_strings=column.levels or [""],
                values_int64s=codes or [-1],
                default_int64=-1,
            )
            matches.append(graph("Equal", code, np.array(codes, np.int64)))
        return flags_as_numbers(graph, graph("Concat", *matches, axis=1))


BLOCK = Categories
