"""Group cells by their shape: what is left when every digit is a 0, as in `$0,000.00`.

A million amounts or timestamps have a few shapes. The rule for one cell says where a shape's
fields are, and numpy then reads them for all its cells at once.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from halfspace.arrays import Indices

ZERO = np.uint8(ord("0"))
_WORD = 8  # bytes
_FEW_GROUPS = 16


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
    data = cells.str.join("").cast(pl.Binary).item() + bytes(_WORD)
    starts = lengths.cumsum() - lengths
    for alike in _groups(lengths):
        length = lengths[alike[0]]
        matrix = _windows(data, starts[alike], _WORD * (1 + length // _WORD))
        for same in _groups(_shape_hashes(matrix, length)):
            first_digit = (matrix[same[0], : max(length, 1)] - ZERO < 10).argmax()
            is_zero = matrix[:, first_digit][same] == ZERO
            for rows in filter(len, (same[~is_zero], same[is_zero])):
                own = matrix if len(rows) == len(matrix) else matrix.take(rows, axis=0)
                text = own[0, :length].tobytes().decode()
                start, stripped = length - len(text.lstrip().encode()), text.strip()
                yield Shape(alike[rows], stripped, own[:, start : start + len(stripped.encode())])


def _windows(data: bytes, starts: Indices, width: int) -> NDArray[np.uint8]:
    """[starts, width]. numpy gathers whole records several times faster than rows of bytes."""
    records = np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))
    return records[starts].view(np.uint8).reshape(-1, width)


def _shape_hashes(matrix: NDArray[np.uint8], length: int) -> NDArray[np.uint64]:
    """Of the first `length` bytes of each row, with every digit a 0."""
    digits = matrix - ZERO
    digits *= digits < 10
    words: NDArray[np.uint64] = np.subtract(matrix, digits, out=digits).view("<u8")
    words[:, -1] &= np.uint64((1 << 8 * int(length % _WORD)) - 1)
    if words.shape[1] == 1:
        return words[:, 0]
    # In halves, since a product would lose most of a whole word's last bytes.
    halves: NDArray[np.uint32] = words.view("<u4")
    return halves @ np.random.default_rng(0).integers(2**63, size=halves.shape[1], dtype=np.uint64)


def _groups(keys: NDArray[Any]) -> list[Indices]:
    """The positions of equal keys."""
    # Most cells have one of a few shapes, and picking those out is quicker than sorting them.
    groups: list[Indices] = []
    is_left = np.ones(len(keys), np.bool_)
    while len(groups) < _FEW_GROUPS and is_left[first := is_left.argmax()]:
        groups.append(np.flatnonzero(is_same := keys == keys[first]))
        is_left ^= is_same
    if not len(rest := np.flatnonzero(is_left)):
        return groups
    order = rest[np.argsort(keys[rest], kind="stable")]
    return groups + np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
