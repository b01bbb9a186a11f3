"""The figures that describe a model's predictions on labelled rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from halfspace.model.discriminant import Floats
from halfspace.tables.values.cells import cell_text
from halfspace.training.task import Indices
from store.encoding import Document

_THRESHOLDS = np.arange(1, 20) / 20
_LEAST_PROBABILITY = 1e-15


def measure(
    y: Indices,
    predicted: Indices,
    probabilities: Floats,
    classes: Sequence[Any],
    positive: int | None,
    commonest: int,
) -> Document:
    """A figure that is undefined, such as the recall of a class with no rows, is None."""
    count = len(classes)
    confusion = np.bincount(y * count + predicted, minlength=count**2).reshape(count, count)
    hits, actual, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    present = np.flatnonzero(actual)
    own = probabilities[np.arange(len(y)), y]
    ranked = present if positive is None else [positive]
    figures: Document = {
        "rows": len(y),
        "accuracy": _ratio(hits.sum(), len(y)),
        "baseline_accuracy": _ratio(actual[commonest], len(y)),
        "balanced_accuracy": float(np.mean(hits[present] / actual[present])),
        "log_loss": float(-np.log(np.maximum(own, _LEAST_PROBABILITY)).mean()),
        "auc": None
        if len(present) < 2
        else float(np.mean([_auc(probabilities[:, c], y == c) for c in ranked])),
        "confusion": confusion,
        "per_class": {
            cell_text(name): {
                "precision": _ratio(hits[c], called[c]),
                "recall": _ratio(hits[c], actual[c]),
                "f1": _ratio(2 * hits[c], actual[c] + called[c]),
                "rows": int(actual[c]),
            }
            for c, name in enumerate(classes)
        },
    }
    if positive is not None:
        figures["thresholds"] = _thresholds(probabilities[:, positive], y == positive)
    return figures


def _auc(probability: Floats, wanted: Any) -> float:
    """The chance that a wanted row ranks above another, with a tie counting half."""
    ours, others = np.sort(probability[wanted]), np.sort(probability[~wanted])
    below = np.searchsorted(others, ours, "left") + np.searchsorted(others, ours, "right")
    return float(below.mean() / (2 * len(others)))


def _thresholds(probability: Floats, wanted: Any) -> list[Document]:
    flagged, found = (
        len(values) - np.searchsorted(np.sort(values), _THRESHOLDS)
        for values in (probability, probability[wanted])
    )
    total = np.count_nonzero(wanted)
    return [
        {
            "threshold": float(threshold),
            "flagged": _ratio(n, len(wanted)),
            "precision": _ratio(right, n),
            "recall": _ratio(right, total),
        }
        for threshold, n, right in zip(_THRESHOLDS, flagged, found, strict=True)
    ]


def _ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None
