"""The metrics of a model's predictions on labelled rows."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import UNSET
from numpy.typing import NDArray

from halfspace.arrays import Floats, Indices
from halfspace.model.report import Band, ClassMetrics, Lift, Method, Threshold, Validation
from halfspace.records import Label
from halfspace.tables.values.cells import cell_text

_THRESHOLDS = np.arange(1, 20) / 20
_SHARES = np.array([0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5])
_RARE = 0.2
_BAND_EDGES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_LEAST_PROBABILITY = 1e-15


class Predictions(NamedTuple):
    y: Indices
    predicted: Indices
    probabilities: Floats

    @property
    def losses(self) -> Floats:
        own = self.probabilities[np.arange(len(self.y)), self.y]
        return -np.log(np.maximum(own, _LEAST_PROBABILITY))


class Ranking:
    """Rows ordered by their probability of one class, and those among them that are of it."""

    def __init__(self, probability: Floats, wanted: NDArray[np.bool_]) -> None:
        self.all, self.wanted = np.sort(probability), np.sort(probability[wanted])

    def flagged(self, thresholds: Floats) -> tuple[Indices, Indices]:
        """How many rows, and how many wanted ones, have at least each probability."""
        rows, wanted = (len(v) - np.searchsorted(v, thresholds) for v in (self.all, self.wanted))
        return rows, wanted

    def auc(self) -> float:
        """The chance that a wanted row ranks above another, with a tie counting half."""
        ranks = sum(np.searchsorted(self.all, self.wanted, s).mean() for s in ("left", "right"))
        return float((ranks - len(self.wanted)) / 2 / (len(self.all) - len(self.wanted)))

    def average_precision(self) -> float:
        rows, wanted = self.flagged(self.wanted)
        return float(np.mean(wanted / rows))


def rankings(y: Indices, probabilities: Floats, positive: int | None) -> list[Ranking]:
    """Of the positive class, or of each class against the rest. None with only one class."""
    present = np.flatnonzero(np.bincount(y))
    ranked = () if len(present) < 2 else present if positive is None else [positive]
    return [Ranking(probabilities[:, c], y == c) for c in ranked]


def measure(
    method: Method,
    classes: Sequence[Label],
    positive: int | None,
    commonest: int,
    answers: Predictions,
    groups: Indices | None,
) -> Validation:
    (y, predicted, probabilities), count, losses = answers, len(classes), answers.losses
    confusion = np.bincount(y * count + predicted, minlength=count**2).reshape(count, count)
    hits, actual, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    present, ranked = np.flatnonzero(actual), rankings(y, probabilities, positive)
    if positive is None:
        ranking = Ranking(probabilities.max(axis=1), probabilities.argmax(axis=1) == y)
    else:
        ranking = ranked[0] if ranked else Ranking(probabilities[:, positive], y == positive)
    return Validation(
        method=method,
        rows=len(y),
        groups=None if groups is None else int(groups.max()) + 1,
        accuracy=float(hits.sum() / len(y)),
        baseline_accuracy=float(actual[commonest] / len(y)),
        balanced_accuracy=float(np.mean(hits[present] / actual[present])),
        log_loss=float(losses.mean()),
        log_loss_error=standard_error(losses, groups),
        auc=_ratio(sum(each.auc() for each in ranked), len(ranked)),
        average_precision=_ratio(sum(each.average_precision() for each in ranked), len(ranked)),
        confusion=[[*row] for row in confusion.tolist()],
        per_class={
            cell_text(name): ClassMetrics(
                precision=_ratio(hits[c], called[c]),
                recall=_ratio(hits[c], actual[c]),
                f1=_ratio(2 * hits[c], actual[c] + called[c]),
                rows=int(actual[c]),
            )
            for c, name in enumerate(classes)
        },
        thresholds=UNSET if positive is None else _thresholds(ranking),
        lift=UNSET if positive is None else _lift(ranking),
        calibration=_bands(ranking),
    )


def standard_error(values: Floats, groups: Indices | None) -> float:
    """Of their mean. The rows of a group count as one observation."""
    deviations = values - values.mean()
    sums = deviations if groups is None else np.bincount(groups, deviations)
    return float(np.linalg.norm(sums) / len(values))


def ranks_above_chance(validation: Validation) -> bool:
    """Whether the AUC is more than two standard errors above that of guessing."""
    sizes = [sum(row) for row in validation.confusion if any(row)]
    if validation.auc is None:
        return False
    rows = sum(sizes)
    variances = [(rows + 1) / (12 * n * (rows - n)) for n in sizes]  # Mann and Whitney's
    variance = np.mean(variances) / (len(sizes) - 1) * rows / (validation.groups or rows)
    return validation.auc > 0.5 + 2 * math.sqrt(variance)


def _rows_at(ranking: Ranking, thresholds: Floats) -> list[Threshold]:
    total, wanted = len(ranking.all), len(ranking.wanted)
    return [
        Threshold(float(threshold), float(n / total), _ratio(right, n), _ratio(right, wanted))
        for threshold, n, right in zip(thresholds, *ranking.flagged(thresholds), strict=True)
    ]


def _flagging(ranking: Ranking, shares: Floats) -> Floats:
    """The thresholds that flag these shares of the rows, or more where rows tie."""
    return ranking.all.take(-np.ceil(shares * len(ranking.all) - 1e-9).astype(int))


def _thresholds(ranking: Ranking) -> list[Threshold]:
    """A rare class's probabilities all lie below the usual steps, so it gets steps of its own."""
    rate, more = len(ranking.wanted) / len(ranking.all), np.empty(0)
    if rate < _RARE:
        more = np.array([float(f"{p:.2g}") for p in _flagging(ranking, _SHARES)])
    elif rate > 1 - _RARE:
        more = np.array([1 - float(f"{1 - p:.2g}") for p in _flagging(ranking, 1 - _SHARES)])
    return _rows_at(ranking, np.union1d(_THRESHOLDS, more))


def _lift(ranking: Ranking) -> list[Lift]:
    rate = len(ranking.wanted) / len(ranking.all)
    return [
        Lift(row.threshold, row.flagged, row.precision, row.recall, _ratio(row.precision, rate))
        for row in _rows_at(ranking, np.unique(_flagging(ranking, _SHARES))[::-1])
    ]


def _bands(ranking: Ranking) -> list[Band]:
    """Tenths of the rows, with the top one halved. Equal probabilities share a band."""
    edges = np.unique([ranking.all[0], *_flagging(ranking, 1 - np.array(_BAND_EDGES))])
    above, wanted = ranking.flagged(edges)
    sizes, hits = -np.diff(above, append=0), -np.diff(wanted, append=0)
    sums = np.add.reduceat(ranking.all, len(ranking.all) - above)
    return [
        Band(int(n), float(p / n), float(k / n)) for n, p, k in zip(sizes, sums, hits, strict=True)
    ]


def _ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None
