"""Count a column's distinct values in bounded memory."""

import math
from functools import cached_property

import numpy as np
import polars as pl

from halfspace.arrays import Indices
from halfspace.tables.columns import as_text, compacted

_MOST_VALUES, _MOST_BYTES = 100_000, 32 << 20  # for one column
_COLUMNS_IN_FULL = 16  # More columns share what so many may hold.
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
        cells = self._sampled(cells.to_frame("value"))["value"]
        counts = cells.unique_counts().cast(pl.Int64)
        piece = {"value": compacted(cells.unique(maintain_order=True)), "count": counts}
        self._pieces.append(pl.DataFrame(piece))
        if self._excess(self._pieces) > 1 + (len(self._pieces) > 1) or len(self._pieces) > 64:
            whole = self._merged()
            if (excess := self._excess([whole])) > 1:
                self.share /= 1.5 * excess
                whole = self._sampled(whole)
                whole = whole.with_columns(value=compacted(whole["value"]))
            self._pieces = [whole]

    def _sampled(self, frame: pl.DataFrame) -> pl.DataFrame:
        if self.share == 1:
            return frame
        return frame.filter(frame["value"].hash() < int(self.share * _HASHES))

    def _excess(self, pieces: list[pl.DataFrame]) -> float:
        values, size = sum(map(len, pieces)), sum(piece.estimated_size() for piece in pieces)
        share = max(values / _MOST_VALUES, size / _MOST_BYTES) / self._room
        return min(share, values / (2 * self._fewest))

    def _merged(self) -> pl.DataFrame:
        if len(self._pieces) == 1:
            return self._pieces[0]
        return pl.concat(self._pieces).group_by("value", maintain_order=True).sum()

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
