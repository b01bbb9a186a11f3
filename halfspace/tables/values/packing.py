"""Holding numbers that were written with few digits as small integers, without changing a bit.

The double nearest to 12.34 is exactly 1234 / 100, since division rounds correctly. Most columns of
most files therefore need a half to an eighth of the memory, from the upload to the worker.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from halfspace.arrays import Floats

_DIVISORS = [10**digits for digits in range(10)]
_INTEGERS: list[np.dtype[Any]] = [np.dtype(kind) for kind in ("i1", "i2", "i4")]
_MOST = {kind: int(np.iinfo(kind).max) for kind in _INTEGERS}
_FLOATS = (np.dtype(np.float64), 0)
_FEWEST_ROWS = 256  # In a shorter table, packing costs more than it saves.


class Packer:
    """Packs one column's batches: as integers and a divisor where that is exact, else as floats.

    The least integer of the type stands for a missing value, and a divisor of 0 for floats. A
    batch takes the form of the one before it if it can.
    """

    def __init__(self) -> None:
        self._type: np.dtype[Any] = _INTEGERS[0]
        self._divisor, self._rows = 1, 0

    def pack(self, numbers: Floats) -> tuple[NDArray[Any], int]:
        self._rows += len(numbers)
        if self._rows == len(numbers) < _FEWEST_ROWS:
            return numbers, 0
        if (packed := self._packed(numbers)) is None:
            self._type, self._divisor = _form(numbers)
            packed = self._packed(numbers)
        assert packed is not None
        return packed, self._divisor

    def _packed(self, numbers: Floats) -> NDArray[Any] | None:
        if not self._divisor:
            return numbers
        whole, most = numbers * self._divisor, _MOST[self._type]
        np.rint(whole, out=whole)
        if np.fmax.reduce(whole) > most or np.fmin.reduce(whole) < -most:
            return None
        if (differs := whole / self._divisor != numbers).any():
            if not np.isnan(numbers[differs]).all():
                return None
            whole[differs] = -most - 1
        return whole.astype(self._type)


class Joiner:
    """Lays packed pieces end to end, and keeps them packed for as long as they have one form."""

    def __init__(self, rows: int) -> None:
        self._rows, self._filled = rows, 0
        self.values: NDArray[Any] = np.empty(0)
        self.divisor = 0

    def add(self, values: NDArray[Any], divisor: int) -> None:
        start, self._filled = self._filled, self._filled + len(values)
        if len(values) == self._rows:
            self.values, self.divisor = values, divisor
            return
        if not start:
            self.values, self.divisor = np.empty(self._rows, values.dtype), divisor
        elif (values.dtype, divisor) != (self.values.dtype, self.divisor):
            values = unpack(values, divisor)
            if self.divisor:
                earlier = unpack(self.values[:start], self.divisor)
                self.values, self.divisor = np.empty(self._rows), 0
                self.values[:start] = earlier
        self.values[start : self._filled] = values


def unpack(values: NDArray[Any], divisor: int) -> Floats:
    if not divisor:
        return values
    numbers: Floats = values / float(divisor)
    missing = -_MOST[values.dtype] - 1
    if values.min(initial=0) == missing:
        numbers[values == missing] = np.nan
    return numbers


def _form(numbers: Floats) -> tuple[np.dtype[Any], int]:
    """The narrowest type and least divisor that hold the numbers exactly."""
    present = numbers[~np.isnan(numbers)]
    for divisor in _DIVISORS:
        if all(
            (np.rint(part * divisor) / divisor == part).all() for part in (present[:16], present)
        ):
            largest = np.rint(np.abs(present).max(initial=0) * divisor)
            return next(((kind, divisor) for kind in _INTEGERS if largest <= _MOST[kind]), _FLOATS)
    return _FLOATS
