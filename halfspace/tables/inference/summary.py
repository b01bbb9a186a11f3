"""What a pass over the rows shows of a column of numbers or dates."""

import math

import numpy as np
import polars as pl

from halfspace.arrays import Floats
from halfspace.tables.columns import Column
from halfspace.tables.inference.tally import Tally
from halfspace.tables.values.packing import unpack

MOST_FRACTIONAL_CLASSES = 20


class NumberSummary:
    def __init__(self, tally: Tally) -> None:
        self.rows = self.missing = self.strays = 0
        self.first_stray: tuple[int, str] | None = None  # its row and its cell
        self.low, self.high = math.inf, -math.inf
        self.whole = self.counts_up = True
        self.tally: Tally | None = tally  # None once they are seen to be measurements
        self._last = math.nan

    @property
    def present(self) -> int:
        return self.rows - self.missing - self.strays

    def add(self, column: Column) -> None:
        if self._is_measured(column):
            return
        numbers = present = column.numbers(column.notation)
        low, high = numbers.min(), numbers.max()
        if not np.isfinite(low + high):
            strays = np.flatnonzero(np.isinf(numbers))
            if len(strays) and not self.strays:
                self.first_stray = self.rows + int(strays[0]), column.cell(int(strays[0])).strip()
            present = numbers[np.isfinite(numbers)]
            self.strays += len(strays)
            self.missing += len(numbers) - len(present) - len(strays)
            low, high = present.min(initial=math.inf), present.max(initial=-math.inf)
        self.low, self.high = min(self.low, low), max(self.high, high)
        follows = self.counts_up and (not self.rows or numbers[0] == self._last + 1)
        spans = high - low == len(numbers) - 1
        self.counts_up = bool(follows and spans and (np.diff(numbers) == 1).all())
        self.whole = self.whole and (column.divisor == 1 or _are_whole(present))
        if self.tally and not self.whole and _are_measurements(present):
            self.tally = None
        if self.tally:
            self.tally.add(pl.Series(present + 0.0))  # Which turns −0 into 0.
        self.rows, self._last = self.rows + len(numbers), numbers[-1]

    def _is_measured(self, column: Column) -> bool:
        """Add packed measurements with no blanks, of which the range is all that is wanted."""
        if self.tally or not column.divisor:
            return False
        values = np.asarray(column.values)
        low, high = unpack(np.array([values.min(), values.max()]), column.divisor).tolist()
        if not math.isnan(low):
            self.low, self.high = min(self.low, low), max(self.high, high)
            self.rows += len(values)
        return not math.isnan(low)


def _are_whole(numbers: Floats) -> bool:
    return all((part == np.floor(part)).all() for part in (numbers[:256], numbers))


def _are_measurements(numbers: Floats) -> bool:
    return len(set(numbers[:256].tolist())) > MOST_FRACTIONAL_CLASSES
