"""The metrics of a model's predictions on labelled rows."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import UNSET
from numpy.typing import NDArray

from halfspace.arrays import Floats, Indices
from halfspace.model.report import Band, ClassMetrics, Count, Lift, Method, Threshold, Validation
from halfspace.records import Label
from halfspace.tables.values.cells import cell_text, json_number

_THRESHOLDS = np.arange(1, 20) / 20
_SHARES = np.array([0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5])
_RARE = 0.2
_BAND_EDGES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_LEAST_PROBABILITY = 1e-15


class Predictions(NamedTuple):
    y: Indices
    predicted: Indices
    probabilities: Floats
    weights: Floats | None = None  # how many rows each counts as

    @property
    def losses(self) -> Floats:
        own = self.probabilities[np.arange(len(self.y)), self.y]
        return -np.log(np.maximum(own, _LEAST_PROBABILITY))

    def take(self, rows: NDArray[np.bool_] | slice) -> Predictions:
        weights = None if self.weights is None else self.weights[rows]
        return Predictions(self.y[rows], self.predicted[rows], self.probabilities[rows], weights)

    def confusion(self) -> NDArray[Any]:
        count = self.probabilities.shape[1]
        cells = np.bincount(self.y * count + self.predicted, self.weights, count**2)
        return cells.reshape(count, count)


class Sorted:
    """Values in rising order, each with a weight."""

    def __init__(self, values: Floats, weights: Floats | None) -> None:
        if weights is None:
            self.values, self.weights = np.sort(values), np.ones(len(values))
        else:
            order = np.argsort(values)
            self.values, self.weights = values[order], weights[order]
        self.after = np.append(self.weights[::-1].cumsum()[::-1], 0.0)  # from each place on
        self.total = float(self.after[0])

    def at_least(self, thresholds: Floats, side: Literal["left", "right"] = "left") -> Floats:
        """The weight from each threshold on. With `right`, the weight above it."""
        return self.after[np.searchsorted(self.values, thresholds, side)]

    def mean(self, figures: Floats) -> float:
        """The weighted mean of `figures`, which has an entry for each value."""
        return float(figures @ self.weights / self.total)


class Ranking:
    """Rows ordered by their probability of one class, and those among them that are of it."""

    def __init__(self, chances: Floats, wanted: NDArray[np.bool_], weights: Floats | None) -> None:
        self.all = Sorted(chances, weights)
        self.wanted = Sorted(chances[wanted], None if weights is None else weights[wanted])
        self.rate = self.wanted.total / self.all.total

    @classmethod
    def of(cls, answers: Predictions, own: int) -> Ranking:
        return cls(answers.probabilities[:, own], answers.y == own, answers.weights)

    def flagged(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """How many rows, and how many wanted ones, have at least each probability."""
        return self.all.at_least(thresholds), self.wanted.at_least(thresholds)

    def auc(self) -> float:
        """The chance that a wanted row ranks above another, with a tie counting half."""
        every, wanted = self.all, self.wanted
        above = wanted.mean(every.at_least(wanted.values) + every.at_least(wanted.values, "right"))
        return 1 - (above - wanted.total) / 2 / (every.total - wanted.total)

    def average_precision(self) -> float:
        rows, wanted = self.flagged(self.wanted.values)
        return self.wanted.mean(wanted / rows)


def rankings(answers: Predictions, positive: int | None) -> Iterator[Ranking]:
    """The positive class's ranking, or each class's against the rest. Empty for one class."""
    present = np.flatnonzero(np.bincount(answers.y))
    if len(present) < 2:
        return iter(())
    ranked = present.tolist() if positive is None else [positive]
    return (Ranking.of(answers, own) for own in ranked)


def measure(
    method: Method,
    classes: Sequence[Label],
    positive: int | None,
    commonest: int,
    answers: Predictions,
    groups: Indices | None,
) -> Validation:
    (y, _, probabilities, weights), losses = answers, answers.losses
    if positive is None:
        ranking = Ranking(probabilities.max(axis=1), probabilities.argmax(axis=1) == y, weights)
    else:
        ranking = Ranking.of(answers, positive)
    ranked = [(each.auc(), each.average_precision()) for each in rankings(answers, positive)]
    auc, average_precision = np.mean(ranked, axis=0).tolist() if ranked else (None, None)
    independent = None if weights is None else len(y)
    return Validation(
        method=method,
        groups=independent if groups is None else int(groups.max()) + 1,
        log_loss=float(np.average(losses, weights=weights)),
        log_loss_error=standard_error(losses, groups, weights),
        auc=auc,
        average_precision=average_precision,
        thresholds=UNSET if positive is None else _thresholds(ranking),
        lift=UNSET if positive is None else _lift(ranking),
        calibration=_bands(ranking),
        **of_labels(classes, commonest, answers.confusion()),
    )


def of_labels(classes: Sequence[Label], commonest: int, confusion: NDArray[Any]) -> dict[str, Any]:
    """The fields of a `Validation` that follow from its confusion matrix."""
    hits, actual, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    present, rows = np.flatnonzero(actual), actual.sum()
    is_whole = rows < 2**53 and not (confusion % 1).any()
    return {
        "rows": _count(rows),
        "accuracy": float(hits.sum() / rows),
        "baseline_accuracy": float(actual[commonest] / rows),
        "balanced_accuracy": float(np.mean(hits[present] / actual[present])),
        "confusion": (confusion.astype(int) if is_whole else confusion).tolist(),
        "per_class": {
            cell_text(name): ClassMetrics(
                precision=_ratio(hits[c], called[c]),
                recall=_ratio(hits[c], actual[c]),
                f1=_ratio(2 * hits[c], actual[c] + called[c]),
                rows=_count(actual[c]),
            )
            for c, name in enumerate(classes)
        },
    }


def standard_error(values: Floats, groups: Indices | None, weights: Floats | None = None) -> float:
    """The standard error of the mean, clustered by group. A weighted row is one observation."""
    deviations = values - np.average(values, weights=weights)
    deviations *= 1.0 if weights is None else weights / weights.mean()
    sums = deviations if groups is None else np.bincount(groups, deviations)
    return float(np.linalg.norm(sums) / len(values))


def ranks_above_chance(validation: Validation) -> bool:
    """Whether the AUC is more than two standard errors above that of guessing."""
    sizes = [sum(row) for row in validation.confusion if any(row)]
    if validation.auc is None:
        return False
    rows = sum(sizes)
    count = validation.groups or rows
    variances = [(1 + 1 / count) / (12 * count * n / rows * (1 - n / rows)) for n in sizes]
    variance = np.mean(variances) / (len(sizes) - 1)  # Mann and Whitney's
    return validation.auc > 0.5 + 2 * math.sqrt(variance)


def _rows_at(ranking: Ranking, thresholds: Floats) -> list[Threshold]:
    total, wanted = ranking.all.total, ranking.wanted.total
    return [
        Threshold(float(threshold), float(n / total), _ratio(right, n), _ratio(right, wanted))
        for threshold, n, right in zip(thresholds, *ranking.flagged(thresholds), strict=True)
    ]


def _flagging(ranking: Ranking, shares: Floats) -> Floats:
    """The thresholds that flag these shares of the rows, or more where rows tie."""
    every = ranking.all
    return every.values[np.searchsorted(-every.after, -shares * every.total * (1 - 1e-12)) - 1]


def _thresholds(ranking: Ranking) -> list[Threshold]:
    """A rare class's probabilities all lie below the usual steps, so it gets steps of its own."""
    rate, more = ranking.rate, np.empty(0)
    if rate < _RARE:
        more = np.array([float(f"{p:.2g}") for p in _flagging(ranking, _SHARES)])
    elif rate > 1 - _RARE:
        more = np.array([1 - float(f"{1 - p:.2g}") for p in _flagging(ranking, 1 - _SHARES)])
    return _rows_at(ranking, np.union1d(_THRESHOLDS, more))


def _lift(ranking: Ranking) -> list[Lift]:
    rate = ranking.rate
    return [
        Lift(row.threshold, row.flagged, row.precision, row.recall, _ratio(row.precision, rate))
        for row in _rows_at(ranking, np.unique(_flagging(ranking, _SHARES))[::-1])
    ]


def _bands(ranking: Ranking) -> list[Band]:
    """Tenths of the rows, with the top one halved. Equal probabilities share a band."""
    every = ranking.all
    edges = np.unique([every.values[0], *_flagging(ranking, 1 - np.array(_BAND_EDGES))])
    starts = np.searchsorted(every.values, edges)
    hits = np.abs(np.diff(ranking.flagged(edges)[1], append=0))
    sizes = np.add.reduceat(every.weights, starts)
    sums = np.add.reduceat(every.weights * every.values, starts)
    bands = zip(sizes, sums, hits, strict=True)
    return [Band(_count(n), float(p / n), float(k / n)) for n, p, k in bands]


def _count(rows: Any) -> Count:
    return json_number(float(rows))


def _ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None
