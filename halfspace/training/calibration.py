"""Turning scores into probabilities by one temperature, which never changes a label."""

import math

import numpy as np

from halfspace.model.discriminant import Floats, softmax
from halfspace.training.task import Indices

_BOUNDS = (1e-3, 1e3)
_MOST_CELLS = 40_000  # One number needs no more.
_STEPS = 50


def fit_temperature(logits: Floats, y: Indices) -> float:
    """The T that minimises the log loss of softmax(logits / T).

    A row of a class with n rows has the target (n + 1)/(n + 2), as in Platt's scaling. With
    targets of 1, separated classes would drive T to zero and every probability to 0 or 1.
    """
    if len(y) == 0:
        return 1.0
    stride = math.ceil(logits.size / _MOST_CELLS)
    logits, y = logits[::stride], y[::stride]
    doubt = 1 / (np.bincount(y)[y] + 2)
    own = logits[np.arange(len(y)), y]
    others = (logits.sum(axis=1) - own) / (logits.shape[1] - 1)
    target = float(((1 - doubt) * own + doubt * others).sum())

    # Newton's method on 1/T, in which the loss is convex, kept inside a shrinking bracket.
    (low, high), sharpness = _BOUNDS, 1.0
    for _ in range(_STEPS):
        weighted = softmax(sharpness * logits) * logits
        mean = weighted.sum(axis=1)
        slope = float(mean.sum()) - target
        curvature = float(np.vdot(weighted, logits) - mean @ mean)
        low, high = (low, sharpness) if slope > 0 else (sharpness, high)
        step = sharpness - slope / curvature if curvature > 0 else 0.0
        step = step if low <= step <= high else math.sqrt(low * high)
        if abs(step - sharpness) <= 1e-3 * sharpness:
            return 1 / step
        sharpness = step
    return 1 / sharpness
