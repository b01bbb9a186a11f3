"""The metrics of a model's predictions on labelled rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import UNSET

from halfspace.arrays import Floats, Indices
from halfspace.model.report import ClassMetrics, Method, Threshold, Validation
from halfspace.records import Label
from halfspace.tables.values.cells import cell_text

_THRESHOLDS = np.arange(1, 20) / 20
_LEAST_PROBABILITY = 1e-15


def measure(
    method: Method,
    classes: Sequence[Label],
    positive: int | None,
    commonest: int,
    y: Indices,
    predicted: Indices,
    probabilities: Floats,
) -> Validation:
    count = len(classes)
    confusion = np.bincount(y * count + predicted, minlength=count**2).reshape(count, count)
    hits, actual, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    present = np.flatnonzero(actual)
    own = probabilities[np.arange(len(y)), y]
    ranked = () if len(present) < 2 else present if positive is None else [positive]
    aucs = [_auc(probabilities[:, c], y == c) for c in ranked]
    return Validation(
        method=method,
        rows=len(y),
        accuracy=float(hits.sum() / len(y)),
        baseline_accuracy=float(actual[commonest] / len(y)),
        balanced_accuracy=float(np.mean(hits[present] / actual[present])),
        log_loss=float(-np.log(np.maximum(own, _LEAST_PROBABILITY)).mean()),
        auc=_ratio(sum(aucs), len(aucs)),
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
        thresholds=UNSET
        if positive is None
        else _thresholds(probabilities[:, positive], y == positive),
    )


def _auc(probability: Floats, wanted: Any) -> float:
    """The chance that a wanted row ranks above another, with a tie counting half."""
    ours, others = np.sort(probability[wanted]), np.sort(probability[~wanted])
    below = np.searchsorted(others, ours, "left") + np.searchsorted(others, ours, "right")
    return float(below.mean() / (2 * len(others)))


def _thresholds(probability: Floats, wanted: Any) -> list[Threshold]:
    flagged, found = (
        len(values) - np.searchsorted(np.sort(values), _THRESHOLDS)
        for values in (probability, probability[wanted])
    )
    total = np.count_nonzero(wanted)
    return [
        Threshold(float(threshold), float(n / len(wanted)), _ratio(right, n), _ratio(right, total))
        for threshold, n, right in zip(_THRESHOLDS, flagged, found, strict=True)
    ]


def _ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None
