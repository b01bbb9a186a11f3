"""Turning scores into probabilities by one temperature, which never changes a label."""

import math

import numpy as np
from scipy.optimize import brentq

from halfspace.arrays import Floats, Indices

_REACH = math.log(1e3)  # The temperature stays within this factor of 1, as a logarithm.
_MOST_CELLS = 40_000  # One number needs no more.


def fit_temperature(logits: Floats, y: Indices, class_weights: Floats | None = None) -> float:
    """The T that minimises the log loss of softmax(logits / T).

    A row of a class with n rows has the target (n + 1)/(n + 2), as in Platt's scaling. With
    targets of 1, separated classes would drive T to zero and every probability to 0 or 1.
    """
    if len(y) == 0:
        return 1.0
    counts, stride = np.bincount(y), math.ceil(logits.size / _MOST_CELLS)
    if stride > 1:  # Evenly through the rows by their fit, so that the file's order has no say.
        rows = np.argsort(logits[np.arange(len(y)), y])[stride // 2 :: stride]
        logits, y = logits[rows], y[rows]
    by_class = logits.T - logits.max(axis=1)
    by_class, smoothing = np.ascontiguousarray(by_class), 1 / (counts[y] + 2)
    weights = np.ones(len(y)) if class_weights is None else class_weights[y]
    own = by_class[y, np.arange(len(y))]
    others = (by_class.sum(axis=0) - own) / (len(by_class) - 1)
    target = (1 - smoothing) * own + smoothing * others

    def slope(log_sharpness: float) -> float:
        """The loss's derivative by 1/T, in which it is convex."""
        shares = np.exp(math.exp(log_sharpness) * by_class)
        return float(weights @ ((shares * by_class).sum(axis=0) / shares.sum(axis=0) - target))

    if not by_class.any():
        return 1.0
    if slope(-_REACH) >= 0 or slope(_REACH) <= 0:
        return math.exp(math.copysign(_REACH, slope(0.0)))
    return math.exp(-brentq(slope, -_REACH, _REACH, xtol=1e-4))
