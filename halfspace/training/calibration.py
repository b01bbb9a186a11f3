"""Turning scores into probabilities by one temperature, which never changes a label."""

import math

import numpy as np
from scipy.optimize import brentq

from halfspace.arrays import Floats, Indices

_REACH = math.log(1e3)  # The temperature stays within this factor of 1, as a logarithm.
_MOST_CELLS = 40_000  # One number needs no more.


def fit_temperature(logits: Floats, y: Indices) -> float:
    """The T that minimises the log loss of softmax(logits / T).

    A row of a class with n rows has the target (n + 1)/(n + 2), as in Platt's scaling. With
    targets of 1, separated classes would drive T to zero and every probability to 0 or 1.
    """
    if len(y) == 0:
        return 1.0
    stride = math.ceil(logits.size / _MOST_CELLS)
    by_class, y = logits[::stride].T.copy(), y[::stride]
    by_class -= by_class.max(axis=0)
    smoothing = 1 / (np.bincount(y)[y] + 2)
    own = by_class[y, np.arange(len(y))]
    others = (by_class.sum(axis=0) - own) / (len(by_class) - 1)
    target = ((1 - smoothing) * own + smoothing * others).sum()

    def slope(log_sharpness: float) -> float:
        """The loss's derivative by 1/T, in which it is convex."""
        shares = np.exp(math.exp(log_sharpness) * by_class)
        return float(((shares * by_class).sum(axis=0) / shares.sum(axis=0)).sum() - target)

    if not by_class.any():
        return 1.0
    if slope(-_REACH) >= 0 or slope(_REACH) <= 0:
        return math.exp(math.copysign(_REACH, slope(0.0)))
    return math.exp(-brentq(slope, -_REACH, _REACH, xtol=1e-4))
