"""Count a column's distinct values in bounded memory."""

import math
from functools import cached_property
from typing import cast

import numpy as np
import polars as pl

from halfspace.arrays import Indices
from halfspace.tables.columns import as_text, compacted

_MOST_VALUES, _MOST_BYTES = 100_000, 32 << 20  # for one column
_COLUMNS_IN_FULL = 16  # More columns share what so many may hold.
_SAMPLE_FACTOR = 3  # A sample need not be as large as what is counted exactly.
_HASHES = 2**64


class Tally:
    """Values with their exact counts, in order of appearance.

    Where there are too many, it keeps those whose hash is below a ceiling. They are a random
    `share` of the distinct values, whatever their counts.
    """

    def __init__(self, columns: int, fewest: int) -> None:
        """One of so many `columns`, which is exact up to `fewest` values at the least."""
        self._room = min(1.0, _COLUMNS_IN_FULL / columns)
        self._fewest, self._pieces = fewest, list[pl.DataFrame]()
        self.share, self.rows, self.text_bytes = 1.0, 0, 0

    def add(self, cells: pl.Series) -> None:
        self.rows += len(cells)
        self.text_bytes += int(cells.estimated_size())
        piece = self._sampled(cells.to_frame("value"))
        if (excess := self._excess([piece])) > 1:  # Most of them may never need counting.
            self._shrink(0.95 * excess * cast(int, piece["value"].approx_n_unique()) / len(piece))
            piece = self._sampled(piece)
        self._pieces.append(_compacted(_counted(piece)))
        if self._excess(self._pieces) > 1 + (len(self._pieces) > 1) or len(self._pieces) > 64:
            self._shrink(self._excess([whole := self._merged()]))
            self._pieces = [_compacted(self._sampled(whole))]

    def _shrink(self, excess: float) -> None:
        if excess > 1:
            factor = _SAMPLE_FACTOR if self.share == 1 else 1
            self._room, self.share = self._room / factor, self.share / (1.5 * excess * factor)

    def _sampled(self, frame: pl.DataFrame) -> pl.DataFrame:
        if self.share == 1:
            return frame
        return frame[np.flatnonzero(frame["value"].hash().to_numpy() < int(self.share * _HASHES))]

    def _excess(self, pieces: list[pl.DataFrame]) -> float:
        values, size = sum(map(len, pieces)), sum(piece.estimated_size() for piece in pieces)
        share = max(values / _MOST_VALUES, size / _MOST_BYTES) / self._room
        return min(share, values / (2 * self._fewest))

    def _merged(self) -> pl.DataFrame:
        if len(self._pieces) == 1:
            return self._sampled(self._pieces[0])
        return self._sampled(pl.concat(self._pieces)).group_by("value", maintain_order=True).sum()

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

    def distinct(self, counts: Indices, present: int) -> int:
        """How many values so many rows have, from the counts of those among them that were kept."""
        if self.share == 1 or not len(counts):
            return len(counts)
        # Unless a few values fill many rows, the second is closer, and exact where all differ.
        by_share, by_rows = len(counts) / self.share, present * len(counts) / counts.sum()
        agree = abs(by_rows / by_share - 1) < 4 / math.sqrt(len(counts))
        return min(round(by_rows if agree else by_share), present)


def _counted(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.group_by("value", maintain_order=True).agg(count=pl.len().cast(pl.Int64))


def _compacted(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([compacted(cells) for cells in frame.get_columns()])
