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
_FEWEST_ROWS = 256  # In smaller batches, as of very wide tables, packing costs more than it saves.


class Packer:
    """A growing column: integers and a divisor for as long as that is exact, and then floats.

    The least integer of the type stands for a missing value, and a divisor of 0 for floats.
    """

    def __init__(self) -> None:
        # A bytearray grows in place, where joining arrays at the end would double the memory.
        self._buffer = bytearray()
        self._type: np.dtype[Any] = _INTEGERS[0]
        self.divisor = 1

    @property
    def values(self) -> NDArray[Any]:
        return np.frombuffer(self._buffer, self._type)

    def add(self, numbers: Floats) -> None:
        worthwhile = self._buffer or len(numbers) >= _FEWEST_ROWS
        packed = self._pack(numbers) if worthwhile else None
        if packed is None:
            numbers = np.concatenate([unpack(self.values, self.divisor), numbers])
            self._buffer = bytearray()
            self._type, self.divisor = _form(numbers) if worthwhile else _FLOATS
            packed = self._pack(numbers)
        assert packed is not None
        self._buffer += packed.data

    def _pack(self, numbers: Floats) -> NDArray[Any] | None:
        if not self.divisor:
            return numbers
        whole, most = np.rint(numbers * self.divisor), _MOST[self._type]
        if np.fmax.reduce(whole) > most or np.fmin.reduce(whole) < -most:
            return None
        if (differs := whole / self.divisor != numbers).any():
            if not np.isnan(numbers[differs]).all():
                return None
            whole[differs] = -most - 1
        return whole.astype(self._type)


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
