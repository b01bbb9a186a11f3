"""One row of numbers and categories, in plain Python: a call to numpy costs more than the sums.

This repeats what `Numbers` and `Categories` do, and is tested against them.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from halfspace.arrays import Floats
from halfspace.features.json_cells import JsonCells
from halfspace.features.row_readers import RowReader
from halfspace.features.used_columns import UNSEEN, UsedColumn


class RowCells(JsonCells):
    """The cells of one row, laid out by column only when they are first read."""

    rows = range(1)

    def __init__(self, row: Sequence[Any], places: Mapping[str, int], notes: list[str]) -> None:
        self._row, self._places, self.notes = row, places, notes

    @cached_property
    def _values(self) -> list[tuple[Any]]:
        return [*zip(self._row)]


class SingleRow:
    def __init__(self, reader: RowReader, width: int) -> None:
        self._reader, self._width = reader, width
        starts = accumulate((column.width for column in reader.columns), initial=0)
        self._steps = [
            (start, c, c.kind, c.centre, c.scale, *_unremarkable(c), c.spellings.exact)
            for start, c in zip(starts, reader.columns, strict=False)
        ]

    def is_array(self, row: Any) -> bool:
        return self._reader.all_numbers and self._reader.all_used and type(row) is list

    def encode(self, rows: Sequence[Any]) -> tuple[Floats, list[str], RowCells]:
        matrix, notes = np.zeros((1, self._width)), list[str]()
        features, (cells,) = matrix[0].data, self._reader.used_cells(rows, notes)
        for cell, (start, column, kind, centre, scale, low, high, known) in zip(
            cells, self._steps, strict=False
        ):
            if kind == "category":
                level = known.get(cell) if type(cell) is str else None
                level = column.level(cell, 0) if level is None else level
                if level >= 0:
                    features[start + level] = 1.0
                elif level == UNSEEN:
                    notes.append(column.unseen_note([cell]))
                continue
            if not (type(cell) in (float, int) and low <= cell <= high):
                cell = column.number(cell, 0)
                if cell != cell:
                    cell = column.fill
                elif note := column.range_note(cell):
                    notes.append(note)
            features[start] = (cell - centre) / scale
        return matrix, notes, RowCells(cells, self._reader.order, notes)


def _unremarkable(column: UsedColumn) -> tuple[float, float]:
    """The range of JSON numbers that need no check or note. For a date it is empty."""
    low, high = column.usual if column.kind == "number" else (1.0, 0.0)
    return (max(low, 1.0) if column.takes_percentages else low), high
