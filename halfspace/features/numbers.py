"""Numbers, and dates as days since 1970: (value − centre) / scale. A blank is the training mean.

A learnt basis takes them in their own units instead, and a blank is the median.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Self

import numpy as np

from halfspace.arrays import Floats, Matrix, some_rows
from halfspace.features.block import Cells, Extent, Graph, TrainingRows
from halfspace.features.by_column import ByColumn
from halfspace.features.encoder import Encoder
from halfspace.features.moments import Moments
from halfspace.features.selection import Selection
from halfspace.features.used_columns import UsedColumn
from halfspace.tables.inference.profiling import ROUNDING
from halfspace.tables.values.cells import LARGEST

_MOST_COPIES = 200_000


class Numbers(ByColumn):
    kinds = ("number", "date")

    def __init__(self, columns: Sequence[UsedColumn]) -> None:
        super().__init__(columns)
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
        return None if data.selection.indexed else cls([*_learn_numbers(data)])

    @classmethod
    def load(cls, encoder: Encoder) -> Self | None:
        return super().load(encoder) if encoder.indexes is None else None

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
                column = self.columns[place]
                cells.note(column, column.range_note(numbers[odd[:, place].argmax(), place]))
        return np.where(np.isnan(numbers), self._fill, numbers)

    def onnx(self, graph: Graph) -> str:
        numbers = graph("Concat", *self.names(), axis=1)
        filled = graph("Where", graph("IsNaN", numbers), self._fill, numbers)
        return graph("Div", graph("Sub", filled, self._centre), self._scale)


def _learn_numbers(data: TrainingRows) -> Iterator[UsedColumn]:
    selection, names = data.selection, data.selection.names("number", "date")
    standardize = selection.features.standardize and not selection.basis
    whole = reduce(Moments.merged, (Moments.of(*part, names) for part in data.parts(names)))
    spreads = np.sqrt(whole.squares / (whole.rows or 1))  # A blank will be at the mean.
    ranges = np.where(whole.counts > 0, [whole.lows, whole.highs], 0.0).T.tolist()
    learnt = zip(whole.means.tolist(), spreads.tolist(), ranges, strict=True)
    for column, (fill, spread, seen) in zip(data.table.find(names), learnt, strict=True):
        is_constant = spread <= max(ROUNDING * abs(fill), 1 / LARGEST)
        centre, scale = (fill, 1.0 if is_constant else spread) if standardize else (0.0, 1.0)
        if selection.basis:
            numbers = column.numbers(
                column.notation, slice(None) if data.rows is None else data.rows
            )
            if data.weights is not None:
                numbers = numbers[some_rows(len(numbers), _MOST_COPIES, data.weights)]
            fill = float(np.median(known)) if len(known := numbers[numbers == numbers]) else fill
        yield UsedColumn.numeric(column, fill=fill, centre=centre, scale=scale, range=(*seen,))


BLOCK = Numbers
