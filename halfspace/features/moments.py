"""The means, spreads and ranges of columns of numbers, which add up over parts of a table."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from halfspace.arrays import Floats, Indices
from halfspace.features.table_cells import read_numbers
from halfspace.tables.columns import Column
from halfspace.tables.table import Table
from solvers.threads import ordered_map

# Short columns are stacked, to spare calls to numpy. Long ones are cut, to stay in the cache.
_BLOCK_CELLS = 1 << 17
_TINY = 1e-300


class Moments(NamedTuple):
    """Each array has an entry for each column, and leaves its blanks out."""

    rows: float
    counts: Floats
    means: Floats
    squares: Floats  # the sum of squared distances from the mean
    lows: Floats
    highs: Floats

    @classmethod
    def of(
        cls, table: Table, rows: Indices | None, weights: Floats | None, names: list[str]
    ) -> Moments:
        columns, count = table.find(names), table.rows if rows is None else len(rows)
        step = max(1, _BLOCK_CELLS // max(1, count))
        spans = [slice(n, min(n + _BLOCK_CELLS, count)) for n in range(0, count or 1, _BLOCK_CELLS)]

        def of_span(group: Sequence[Column], span: slice) -> Moments:
            some = span if rows is None else rows[span]
            block = np.array([read_numbers(table, c, c.notation, some) for c in group], np.float64)
            return cls(0, *_of_block(block, None if weights is None else weights[span]))

        def of_group(start: int) -> Sequence[Any]:
            parts = (of_span(columns[start : start + step], span) for span in spans)
            return reduce(cls.merged, parts)[1:]

        found: list[Any] = [np.empty((5, 0)), *ordered_map(of_group, range(0, len(columns), step))]
        return cls(count if weights is None else weights.sum(), *np.hstack(found))

    def merged(self, other: Moments) -> Moments:
        """The pairwise update of Chan, Golub and LeVeque, which is stable for large means."""
        counts, gaps = self.counts + other.counts, other.means - self.means
        shares = other.counts / np.maximum(counts, _TINY)
        return Moments(
            self.rows + other.rows,
            counts,
            self.means + gaps * shares,
            self.squares + other.squares + gaps**2 * self.counts * shares,
            np.fmin(self.lows, other.lows),
            np.fmax(self.highs, other.highs),
        )


def _of_block(block: Floats, weights: Floats | None) -> list[Floats]:
    """The arrays of `Moments`, from a [columns, rows] block, which is overwritten."""

    def summed(values: Any) -> Any:
        return values.sum(axis=1) if weights is None else values @ weights

    lows, highs = (each.reduce(block, axis=1, initial=np.nan) for each in (np.fmin, np.fmax))
    total = block.shape[1] if weights is None else weights.sum()
    counts, sums = np.full(len(block), float(total)), summed(block)
    if has_blanks := np.isnan(sums).any():
        missing = np.isnan(block)
        block[missing] = 0.0
        counts, sums = 1.0 * summed(~missing), summed(block)
    means = sums / np.maximum(counts, _TINY)
    # Centring first keeps the variance exact where the mean dwarfs the spread.
    block -= means[:, None]
    if has_blanks:
        block[missing] = 0.0
    weighted = block if weights is None else block * weights
    return [counts, means, np.einsum("ij,ij->i", weighted, block), lows, highs]
