"""Count a column's distinct values in bounded memory."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from halfspace.arrays import Indices, some_rows
from halfspace.tables.columns import as_text, compacted

_MOST_VALUES, _MOST_BYTES = 100_000, 32 << 20  # for one column
_COLUMNS_IN_FULL = 16  # More columns share what so many may hold.
_SAMPLE_FACTOR = 4  # A sample need not be as large as what is counted exactly.
_FEW_CELLS = 20_000  # So many are quicker counted than sampled.
_HASHES = 2**64
# A value is common if it is so many of so many cells.
_COMMON, _CELLS_JUDGED, _MOST_COMMON = 6, 1000, 200


class Tally:
    """Values with their counts. Texts are in order of appearance.

    Where there are too many, it keeps those whose hash is below a ceiling, which are a random
    `share` of the distinct values, and beside them the common ones from when they were seen to be.
    """

    def __init__(
        self, columns: int, fewest: int, reread: Callable[[], Iterable[pl.Series]] = tuple
    ) -> None:
        """One of so many `columns`, which is exact up to `fewest` values at the least."""
        self._room = min(1.0, _COLUMNS_IN_FULL / columns)
        self._fewest, self._reread, self._pieces = fewest, reread, list[pl.DataFrame]()
        self._common = np.empty(0, np.uint64)  # their hashes
        self.share, self.rows, self.text_bytes = 1.0, 0, 0

    def add(self, cells: pl.Series) -> None:
        self.rows += len(cells)
        self.text_bytes += int(cells.estimated_size())
        piece = cells.to_frame("value")
        is_long = len(piece) > _FEW_CELLS
        if self.share < 1 or (is_long and self._excess([piece]) > 1):
            self._note_common(_counted(piece[some_rows(len(piece), _CELLS_JUDGED)]))
            piece = self._sampled(piece)
        if is_long and (excess := self._excess([piece])) > 1:  # Most may never need counting.
            self._shrink(0.95 * excess * cast(int, piece["value"].approx_n_unique()) / len(piece))
            piece = self._sampled(piece)
        self._pieces.append(_compacted(_counted(piece)))
        if self._excess(self._pieces) > 1 + (len(self._pieces) > 1) or len(self._pieces) > 64:
            self._pieces = [self._merged()]
            self._shrink(self._excess(self._pieces))
            self._pieces = [_compacted(self._merged())]

    def _note_common(self, counted: pl.DataFrame) -> None:
        counts = counted["count"].to_numpy()
        common = counts >= _COMMON * max(1, counts.sum() / _CELLS_JUDGED)
        if common.any() and len(self._common) < _MOST_COMMON:
            self._common = np.union1d(self._common, counted["value"].filter(common).hash())

    def _shrink(self, excess: float) -> None:
        if excess <= 1:
            return
        for piece in self._pieces if self.share == 1 else ():
            self._note_common(piece)
        factor = _SAMPLE_FACTOR if self.share == 1 else 1
        self._room, self.share = self._room / factor, self.share / (1.5 * excess * factor)

    def _sampled(self, frame: pl.DataFrame) -> pl.DataFrame:
        if self.share == 1:
            return frame
        hashes = frame["value"].hash().to_numpy()
        kept = hashes < int(self.share * _HASHES)
        return frame[np.flatnonzero(kept | np.isin(hashes, self._common))]

    def _excess(self, pieces: list[pl.DataFrame]) -> float:
        values, size = sum(map(len, pieces)), sum(piece.estimated_size() for piece in pieces)
        share = max(values / _MOST_VALUES, size / _MOST_BYTES) / self._room
        return min(share, values / (2 * self._fewest + len(self._common)))

    def _merged(self) -> pl.DataFrame:
        if len(self._pieces) == 1:
            return self._sampled(self._pieces[0])
        return _by_value(self._sampled(pl.concat(self._pieces)), pl.sum("count"))

    @cached_property
    def _whole(self) -> pl.DataFrame:
        return self._merged()

    @property
    def values(self) -> pl.Series:
        """Once all cells are added."""
        return self._whole["value"]

    @cached_property
    def texts(self) -> pl.Series:
        return as_text(self.values)

    @property
    def counts(self) -> Indices:
        return np.asarray(self._whole["count"].to_numpy())

    @cached_property
    def is_common(self) -> NDArray[np.bool_]:
        """Whether each value was kept for that, and so stands for no others."""
        if self.share == 1:
            return np.zeros(len(self._whole), np.bool_)
        return np.isin(self.values.hash().to_numpy(), self._common)

    def every_text(self) -> Iterator[pl.Series]:
        """For what a single cell can settle: those that were kept and then, if need be, all."""
        yield self.texts
        yield from map(as_text, self._reread() if self.share < 1 else ())

    def distinct(self, present: int) -> int:
        """How many values the cells have, of which so many are not blank."""
        if self.share == 1:
            return len(self.counts)
        others, common = self.counts[~self.is_common], self.counts[self.is_common]
        # The second is the closer, and is exact where all differ. Uneven counts can spoil it.
        by_share = len(others) / self.share
        by_rows = (self.rows - common.sum()) * len(others) / max(1, int(others.sum()))
        agree = abs(by_rows - by_share) < 4 * math.sqrt(len(others)) / self.share
        return min(len(common) + round(by_rows if agree else by_share), present)


def _counted(frame: pl.DataFrame) -> pl.DataFrame:
    if frame["value"].dtype == pl.Float64:  # A wide table has many, and polars is slow to start.
        values, counts = np.unique(frame["value"].to_numpy(), return_counts=True)
        return pl.DataFrame([pl.Series("value", values), pl.Series("count", counts)])
    return _by_value(frame, pl.len().cast(pl.Int64))


def _by_value(frame: pl.DataFrame, count: pl.Expr) -> pl.DataFrame:
    """Grouping by a hash is three times as fast as by text."""
    groups = frame.group_by(hash=pl.col("value").hash(), maintain_order=True)
    return groups.agg(pl.first("value"), count=count).drop("hash")


def _compacted(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([compacted(cells) for cells in frame.get_columns()])
