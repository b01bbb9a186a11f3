"""Holding numbers that were written with few digits as small integers, without changing a bit.

The double nearest to 12.34 is exactly 1234 / 100, since division rounds correctly. Most columns of
most files therefore need a half to an eighth of the memory, in Redis and in the worker.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabular.arrays import Floats

_DIVISORS = 10.0 ** np.arange(10)
_FEWEST_ROWS = 1000
_BLOCK = 1 << 15  # Stays in the processor's cache from one step to the next.


def pack(numbers: Floats) -> tuple[NDArray[Any], int]:
    """Integers and their divisor, or else the numbers as they are and 0.

    The least integer of the type stands for a missing value.
    """
    if len(numbers) < _FEWEST_ROWS:
        return numbers, 0
    sample = numbers[:: len(numbers) // 256]
    while (divisor := _divisor(sample)) is not None:
        largest = max(np.fmax.reduce(numbers), -np.fmin.reduce(numbers)) * divisor
        kind = next((t for t in (np.int8, np.int16, np.int32) if largest < np.iinfo(t).max), None)
        if kind is None:
            break
        packed = np.empty(len(numbers), kind)
        for start in range(0, len(numbers), _BLOCK):
            block = numbers[start : start + _BLOCK]
            whole = np.rint(block * divisor)
            if (differs := whole / divisor != block).any():
                if len(finer := block[differs & ~np.isnan(block)]):
                    sample = np.append(sample, finer[:256])
                    break
                whole[differs] = np.iinfo(kind).min
            packed[start : start + _BLOCK] = whole
        else:
            return packed, int(divisor)
    return numbers, 0


def unpack(packed: NDArray[Any], divisor: int) -> Floats:
    numbers: Floats = packed / float(divisor)
    missing = np.iinfo(packed.dtype).min
    if packed.min(initial=0) == missing:
        numbers[packed == missing] = np.nan
    return numbers


def _divisor(sample: Floats) -> float | None:
    """The least power of ten that makes every number of the sample whole."""
    present = sample[~np.isnan(sample)]
    fitting = (d for d in _DIVISORS if (np.rint(present * d) / d == present).all())
    return next(fitting, None)
