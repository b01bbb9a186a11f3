"""Numbers, and dates as days since 1970: (value − centre) / scale. A blank is the training mean.

A learnt basis takes them in their own units instead, and a blank is the median.
"""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from halfspace.arrays import Floats, Indices, Matrix
from halfspace.features.block import Cells, ColumnBlock, Extent, Graph, TrainingRows, no_onnx
from halfspace.features.encoder import Encoder
from halfspace.features.selection import Selection
from halfspace.features.table_cells import read_numbers
from halfspace.features.used_columns import UsedColumn
from halfspace.tables.columns import Column
from halfspace.tables.inference.profiling import ROUNDING
from halfspace.tables.values.cells import LARGEST

# Short columns are stacked, so that a wide table costs few calls to numpy.
_GROUP_CELLS = 1 << 17


class Numbers(ColumnBlock):
    def __init__(self, columns: Sequence[UsedColumn]) -> None:
        self.columns = columns
        stats = np.array([(each.fill, each.centre, each.scale, *each.usual) for each in columns])
        self._fill, self._centre, self._scale, self._low, self._high = stats.reshape(-1, 5).T.copy()
        self._percentages = [n for n, each in enumerate(columns) if each.takes_percentages]
        self._middle, self._reach = (self._high + self._low) / 2, (self._high - self._low) / 2
        self._reach[self._percentages] = -1.0
        self._as_they_are = not self._centre.any() and bool((self._scale == 1).all())

    @classmethod
    def size(cls, selection: Selection) -> Extent:
        return Extent(0 if selection.indexed else len(selection.names("number", "date")))

    @classmethod
    def fit(cls, encoder: Encoder, data: TrainingRows) -> Self | None:
        selection, table, rows, _ = data
        if selection.indexed:
            return None
        columns = table.find(selection.names("number", "date"))
        return cls([*_learn_numbers(columns, table.rows, rows, selection)])

    def save(self, encoder: Encoder) -> Encoder:
        return encoder.with_columns(self.columns)

    @classmethod
    def load(cls, encoder: Encoder) -> Self | None:
        columns = [each for each in encoder.columns if each.kind != "category"]
        return cls(columns) if columns and encoder.indexes is None else None

    def widths(self) -> dict[str, int]:
        return {each.name: 1 for each in self.columns}

    def names(self) -> Sequence[str]:
        return [each.name for each in self.columns]

    def scaling(self) -> tuple[Floats | float, Floats | float]:
        return self._centre, self._scale

    def transform(self, cells: Cells) -> Matrix:
        numbers = cells.numbers(self.columns)
        features = numbers - self._middle
        # One comparison shows that nothing is missing, too large or worth a note.
        if np.count_nonzero(np.abs(features, features) <= self._reach) < features.size:
            numbers = self._checked(numbers, cells)
        if self._as_they_are:
            return numbers
        np.subtract(numbers, self._centre, features)
        features /= self._scale
        return features

    def _checked(self, numbers: Floats, cells: Cells) -> Floats:
        """The numbers with blanks filled, after any refusal or notes."""
        odd = (numbers < self._low) | (numbers > self._high)
        for place in self._percentages:
            odd[:, place] |= (numbers[:, place] > 0) & (numbers[:, place] < 1)
        if odd.any():
            for row, place in np.argwhere(abs(numbers) > LARGEST)[:1]:
                column = self.columns[place]
                raise column.notation.refusal(cells.rows[row], column.name, numbers[row, place])
            for place in np.flatnonzero(odd.any(axis=0)).tolist():
                cells.note_range(self.columns[place], numbers[odd[:, place].argmax(), place])
        return np.where(np.isnan(numbers), self._fill, numbers)

    def onnx(self, graph: Graph) -> str:
        if dates := [each.name for each in self.columns if each.kind == "date"]:
            raise no_onnx(f"the column {dates[0]!r} holds dates, which ONNX cannot read")
        numbers = graph("Concat", *self.names(), axis=1)
        filled = graph("Where", graph("IsNaN", numbers), self._fill, numbers)
        return graph("Div", graph("Sub", filled, self._centre), self._scale)


def _learn_numbers(
    columns: Sequence[Column], count: int, rows: Indices | None, selection: Selection
) -> Iterator[UsedColumn]:
    standardize = selection.features.standardize and not selection.basis
    count = count if rows is None else len(rows)
    step = max(1, _GROUP_CELLS // max(1, count))
    buffer = np.empty((min(step, len(columns)), count))
    for start in range(0, len(columns), step):
        group = columns[start : start + step]
        block = buffer[: len(group)]
        for place, column in enumerate(group):
            block[place] = read_numbers(
                column, column.notation, slice(None) if rows is None else rows
            )
        means = block.sum(axis=1) / max(1, count)
        if selection.basis or np.isnan(means).any():
            missing = np.isnan(block)
            block[missing] = 0.0
            means = block.sum(axis=1) / np.maximum(1, count - missing.sum(axis=1))
            if selection.basis:
                pairs = zip(block, missing, strict=True)
                means = np.array([0.0 if m.all() else np.median(row[~m]) for row, m in pairs])
            np.copyto(block, means[:, None], where=missing)
        ranges = zip(block.min(axis=1).tolist(), block.max(axis=1).tolist(), strict=True)
        # Centring first keeps the variance exact where the mean dwarfs the spread.
        block -= means[:, None]
        spreads = np.sqrt(np.einsum("ij,ij->i", block, block) / max(1, count))
        for column, mean, spread, seen in zip(
            group, means.tolist(), spreads.tolist(), ranges, strict=True
        ):
            is_constant = spread <= max(ROUNDING * abs(mean), 1 / LARGEST)
            scale = spread if standardize and not is_constant else 1.0
            yield UsedColumn.numeric(
                column, fill=mean, centre=mean if standardize else 0.0, scale=scale, range=seen
            )


BLOCK = Numbers
