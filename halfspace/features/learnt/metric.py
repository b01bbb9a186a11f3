"""The metric of radial features, learnt as in recursive feature machines (Radhakrishnan et al.).

Directions in which a kernel fit of the label changes fast are stretched, and the rest shrunk.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

Array = NDArray[Any]

_ROUNDS = 3
_RIDGE = 0.02
_ROUNDING = 0.05  # Near zero, a square root would magnify the errors of single precision.
_DIAGONAL_SHARE = 0.75
_POWER = 0.4
_MEDIAN_DISTANCE = 1.5
_MOST_DIRECTIONS = 48


def distances(points: Array, centres: Array, rounding: float = 0.0) -> Array:
    """√(‖p − c‖² + rounding²)."""
    squares = points @ (-2 * centres.T)
    squares += np.vecdot(centres, centres) + rounding**2
    squares += np.vecdot(points, points)[:, None]
    return np.asarray(np.sqrt(np.abs(squares, out=squares), out=squares))


def learn_metric(rows: Array, y: Array, classes: int) -> Array:
    """[signals, directions]: the map into the space where distance is measured."""
    targets = (y[:, None] == np.arange(classes == 2, classes)).astype(rows.dtype)
    targets -= targets.mean(axis=0)
    rows = rows - rows.mean(axis=0)
    metric = _normalised(np.eye(rows.shape[1], dtype=rows.dtype), rows)
    for _ in range(_ROUNDS):
        try:
            moments = metric @ _gradient_moments(rows @ metric, targets) @ metric.T
        except np.linalg.LinAlgError:  # Rounding outweighs the ridge, so the last metric stands.
            break
        # The diagonal steadies it, where rows are few for the number of signals.
        values, vectors = np.linalg.eigh(
            (1 - _DIAGONAL_SHARE) * moments + _DIAGONAL_SHARE * np.diag(moments.diagonal())
        )
        if not values[-1] > 0:
            break
        metric = _normalised(vectors * (values.clip(min=0) / values[-1]) ** _POWER, rows)
    return metric[:, ::-1][:, :_MOST_DIRECTIONS]


def _gradient_moments(points: Array, targets: Array) -> Array:
    """Σ ∇f ∇fᵀ over the points and the targets, for f fitted by kernel least squares."""
    apart = distances(points, points, _ROUNDING)
    kernel = np.exp(-apart)
    slopes = kernel / np.maximum(apart, _ROUNDING, out=apart)
    np.fill_diagonal(slopes, 0)
    np.fill_diagonal(kernel, np.exp(-_ROUNDING) + _RIDGE)
    factor = cho_factor(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    total = np.zeros((points.shape[1],) * 2, points.dtype)
    amounts = cho_solve(factor, targets, check_finite=False)
    some = slice(None, None, 1 + targets.shape[1] // 4)  # Many classes give enough from fewer.
    slopes = np.ascontiguousarray(slopes[some])
    for own in amounts.T:
        gradients = slopes @ (own[:, None] * points) - (slopes @ own)[:, None] * points[some]
        total += gradients.T @ gradients
    return total


def _normalised(metric: Array, rows: Array) -> Array:
    some = rows[:100] @ metric
    apart = distances(some, some)
    typical = np.median(apart[apart > 1e-2 * apart.max()]) if apart.max() > 0 else 1.0
    return np.asarray(metric * (_MEDIAN_DISTANCE / max(float(typical), 1e-2)))
