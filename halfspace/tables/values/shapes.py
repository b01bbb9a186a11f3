"""Group cells by their shape: what is left when every digit is a 0, as in `$0,000.00`.

A million amounts or timestamps have a few shapes. The rule for one cell says where a shape's
fields are, and numpy then reads them for all its cells at once.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from halfspace.arrays import Indices

ZERO = np.uint8(ord("0"))


class Shape(NamedTuple):
    rows: Indices
    text: str  # of its first cell. Like them all, it is without outer spaces.
    cells: NDArray[np.uint8]  # [rows, bytes]

    @property
    def digit_places(self) -> Indices:
        return np.flatnonzero(self.cells[0] - ZERO < 10)

    def integers(self, places: Indices | range) -> Indices:
        """The digits at these bytes of each cell, read as one number."""
        total: Any = np.zeros(len(self.rows), np.int32 if len(places) < 8 else np.int64)
        for place in places:
            total *= 10
            total += self.cells[:, place] - ZERO
        return np.asarray(total)


def shapes_of(cells: pl.Series) -> Iterator[Shape]:
    """`cells` has no nulls. A first digit of 0 makes a shape of its own: 0,123 is no thousand."""
    lengths = cells.str.len_bytes().to_numpy().astype(np.int64)
    data = np.frombuffer(cells.str.join("").cast(pl.Binary).item(), np.uint8)
    starts = lengths.cumsum() - lengths
    for alike in _groups(lengths):
        if not (length := lengths[alike[0]]):
            yield Shape(alike, "", np.empty((len(alike), 0), np.uint8))
            continue
        matrix = sliding_window_view(data, length)[starts[alike]]
        is_digit = matrix - ZERO < 10
        shapes = matrix * ~is_digit
        if (shapes == shapes[0]).all():
            keys = matrix[:, is_digit[0].argmax()] == ZERO
        else:
            keys = shapes @ np.random.default_rng(0).integers(2**63, size=length)
            keys += matrix[np.arange(len(alike)), is_digit.argmax(axis=1)] == ZERO
        for rows in _groups(keys):
            own = matrix if len(rows) == len(matrix) else matrix[rows]
            text = own[0].tobytes().decode()
            start, stripped = length - len(text.lstrip().encode()), text.strip()
            yield Shape(alike[rows], stripped, own[:, start : start + len(stripped.encode())])


def _groups(keys: NDArray[Any]) -> list[Indices]:
    """The positions of equal keys."""
    if (keys == keys[0]).all():
        return [np.arange(len(keys))]
    ordered = np.sort(keys)
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    # The narrowest type gets numpy's radix sort.
    keys = np.searchsorted(distinct, keys).astype(np.min_scalar_type(len(distinct)))
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    return np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1)
