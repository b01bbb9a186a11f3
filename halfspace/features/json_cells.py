"""The cells of rows that arrive as JSON values or as tensors. This is the hot path of /predict."""

import math
import struct
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, Self

import numpy as np

from halfspace.arrays import Floats, Indices, Sparse
from halfspace.features.block import Cells
from halfspace.features.used_columns import UNSEEN, UsedColumn


class JsonCells(Cells):
    """`values` holds the cells of each column, at the position that `places` gives its name."""

    def __init__(
        self, values: Any, count: int, places: Mapping[str, int], notes: list[str]
    ) -> None:
        self.rows, self.notes, self._values, self._places = range(count), notes, values, places

    def numbers(self, columns: Sequence[UsedColumn]) -> Floats:
        if type(self._values) is np.ndarray and len(columns) == len(self._values):
            return self._values.T
        numbers = np.empty((len(columns), len(self.rows)))
        for place, column in enumerate(columns):
            numbers[place] = _numbers(column, self._values[self._places[column.name]])
        return numbers.T

    def levels(self, columns: Sequence[UsedColumn]) -> Indices:
        levels = [_levels(c, self._values[self._places[c.name]], self.notes) for c in columns]
        return np.array(levels, np.int32).T

    def texts(self, column: UsedColumn) -> list[str]:
        cells = enumerate(self._values[self._places[column.name]])
        return [cell if type(cell) is str else column.text(cell, row) for row, cell in cells]

    def take(self, positions: Indices) -> Cells:
        if type(self._values) is np.ndarray:
            return JsonCells(self._values[:, positions], len(positions), self._places, [])
        values = [[column[n] for n in positions.tolist()] for column in self._columns]
        return JsonCells(values, len(positions), self._places, [])

    def joined(self, parts: Sequence[Self]) -> Cells:
        count = sum(len(part.rows) for part in parts)
        if all(type(part._values) is np.ndarray for part in parts):
            return JsonCells(np.hstack([part._values for part in parts]), count, self._places, [])
        columns = zip(*(part._columns for part in parts), strict=False)
        return JsonCells([[*chain(*each)] for each in columns], count, self._places, [])

    @property
    def _columns(self) -> Iterable[Any]:
        return self._values if self._places else ()


class SparseCells(JsonCells):
    def indexed(self, indexes: range) -> Sparse:
        return self._values


def _numbers(column: UsedColumn, cells: Any) -> Floats:
    if column.kind == "number":
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
            return cells
        try:
            filled = (math.nan if cell is None else cell for cell in cells)
            return np.frombuffer(struct.pack(f"{len(cells)}d", *filled))
        except struct.error:
            pass
    return np.array([column.number(cell, row) for row, cell in enumerate(cells)])


def _levels(column: UsedColumn, cells: Any, notes: list[str]) -> list[int]:
    cells = cells.tolist() if isinstance(cells, np.ndarray) else cells
    known, levels = column.spellings.exact, []
    for row, cell in enumerate(cells):
        level = known.get(cell) if type(cell) is str else None
        levels.append(column.level(cell, row) if level is None else level)
    if UNSEEN in levels:
        pairs = zip(cells, levels, strict=True)
        notes.append(column.unseen_note(cell for cell, level in pairs if level == UNSEEN))
    return levels
