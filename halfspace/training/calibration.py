"""Turning scores into probabilities: by a temperature, and for a learnt basis by a shift too."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from halfspace.arrays import Floats, Indices
from halfspace.training.weights import loss_weights

_REACH = math.log(1e3)  # The temperature stays within this factor of 1, as a logarithm.
_PRIOR, _MOST_STEPS = 0.5, 12
_FEW_MISTAKES = 10
_MOST_CELLS = 40_000  # Enough to fit one temperature.


class Calibration(NamedTuple):
    temperature: float = 1.0
    shift: Floats | None = None  # by class; a temperature alone never changes a label

    def apply(self, logits: Floats) -> Floats:
        return logits / self.temperature + (0.0 if self.shift is None else self.shift)

    def faded(self, share: float, gain: float) -> Calibration:
        """With only a share of its effect, on logits that were already multiplied by `gain`."""
        if share >= 1 or self.shift is None:
            return self
        sharpness = 1 + share * (gain / self.temperature - 1)
        return Calibration(gain / sharpness, share * self.shift)


def fit_calibration(
    logits: Floats,
    y: Indices,
    class_weights: Floats | None,
    row_weights: Floats | None,
    class_totals: Floats,
) -> Calibration:
    """Temperature scaling with a bias for each class, without which a rare class's rate would move.

    `class_totals` are those of the training rows. The scored rows may have other class shares,
    which is no fault of the model's. So each shift is the median of three: as it was fitted,
    corrected for those shares, and 0.
    """
    if len(y) == 0:
        return Calibration()
    weights = loss_weights(y, class_weights, row_weights)
    temperature, shift = _fit_affine(logits, y, weights / weights.mean())
    scored = np.bincount(y, row_weights, len(class_totals))
    expected, found = (each * len(y) / each.sum() for each in (class_totals, scored))
    other = shift + np.log((expected + 0.5) / (found + 0.5))
    readings = [shift - shift.mean(), other - other.mean(), np.zeros(len(shift))]
    return Calibration(temperature, np.sort(readings, axis=0)[1])


def _fit_affine(logits: Floats, y: Indices, weights: Floats) -> tuple[float, Floats]:
    """The T and shift that minimise the log loss.

    With few mistakes to learn T from, the targets are as in `fit_temperature`, and with more they
    move to 1. A row's doubt goes to its nearest rival, since remote classes would inflate T.
    """
    classes, centre = logits.shape[1], weights @ logits / len(y)
    # By class, [classes, rows], since numpy is slow along a short last axis.
    spread = np.ascontiguousarray((logits - centre).T)
    own, counts = spread[y, np.arange(len(y))], np.bincount(y, minlength=classes)
    mistakes = np.count_nonzero(logits.argmax(axis=1) != y)
    smoothing = 1 / (counts[y] + 2) / (1 + (mistakes / _FEW_MISTAKES) ** 2)
    rivals = np.where(np.arange(classes) == y[:, None], -np.inf, logits).argmax(axis=1)
    pull = weights @ (own + smoothing * (spread[rivals, np.arange(len(y))] - own))
    start, wanted = np.append(centre, 1.0), np.append(np.bincount(y, weights, classes), pull)

    def evaluate(point: Floats) -> tuple[float, Floats]:
        """The loss, with a weak pull towards no change, and the probabilities."""
        shares = point[-1] * spread + point[:-1, None]
        shares -= (top := shares.max(axis=0))
        shares /= (total := np.exp(shares, out=shares).sum(axis=0))
        prior = _PRIOR / 2 * np.sum((point - start) ** 2)
        return float(weights @ (top + np.log(total)) - point @ wanted + prior), shares

    point, (loss, shares) = start, evaluate(start)
    for _ in range(_MOST_STEPS):  # Newton's method on the biases and 1/T.
        weighted, mean = shares * weights, (shares * spread).sum(axis=0)
        slopes = np.vstack([shares, mean])
        hessian = _PRIOR * np.eye(classes + 1) - (slopes * weights) @ slopes.T
        hessian[range(classes), range(classes)] += weighted.sum(axis=1)
        hessian[-1, :-1] += (cross := np.vecdot(weighted, spread))
        hessian[:-1, -1] += cross
        hessian[-1, -1] += np.vdot(weighted * spread, spread)
        gradient = slopes @ weights - wanted + _PRIOR * (point - start)
        step = np.linalg.solve(hessian, gradient)
        if point[-1] - step[-1] < point[-1] / 10:  # 1/T must stay positive, even for noise.
            step[-1] = 0.9 * point[-1]
            step[:-1] = np.linalg.solve(
                hessian[:-1, :-1], gradient[:-1] - hessian[:-1, -1] * step[-1]
            )
        while (fall := step @ gradient) > 1e-3 and (found := evaluate(point - step))[0] > loss:
            step /= 2
        if not fall > 1e-3:
            break
        point, (loss, shares) = point - step, found
    return 1 / float(point[-1]), point[:-1] - point[-1] * centre


def fit_temperature(
    logits: Floats,
    y: Indices,
    class_weights: Floats | None = None,
    row_weights: Floats | None = None,
) -> float:
    """The T that minimises the log loss of softmax(logits / T).

    A row of a class with n rows has the target (n + 1)/(n + 2), as in Platt's scaling. With
    targets of 1, separated classes would drive T to zero and every probability to 0 or 1.
    """
    if len(y) == 0:
        return 1.0
    counts = np.maximum(np.bincount(y), np.bincount(y, row_weights))
    weights = loss_weights(y, class_weights, row_weights)
    stride = math.ceil(logits.size / _MOST_CELLS)
    if stride > 1:  # Evenly through the rows by their fit, so that the file's order has no say.
        rows = np.argsort(logits[np.arange(len(y)), y])[stride // 2 :: stride]
        logits, y, weights = logits[rows], y[rows], weights[rows]
    by_class = logits.T - logits.max(axis=1)
    by_class, smoothing = np.ascontiguousarray(by_class), 1 / (counts[y] + 2)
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
