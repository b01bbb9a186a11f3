"""What a user would want to know about a model beyond its metrics."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.sparse import issparse

from halfspace.model.discriminant import Discriminant
from halfspace.model.report import Importance, Validation
from halfspace.training import splits
from halfspace.training.fitting import Trainer
from halfspace.training.task import Task

_MOST_CELLS = 2_000_000
_SAMPLE_ROWS = 2000
_LISTED = 10


def importance(trainer: Trainer, discriminant: Discriminant) -> list[Importance]:
    """Inputs ranked by how widely their contributions vary over the rows; the shares sum to 1."""
    names, shares = trainer.encoder.used, trainer.encoder.attribution
    rows = np.clip(_MOST_CELLS // (len(names) * len(discriminant.bias)), 50, _SAMPLE_ROWS)
    contributions = discriminant.contributions(trainer.sample(int(rows))[0], shares)
    if contributions.shape[1] > 1:
        contributions = contributions - contributions.mean(axis=1, keepdims=True)
    spread = np.sqrt(contributions.var(axis=0).sum(axis=0))
    spread /= spread.sum() or 1
    order = np.argsort(-spread, kind="stable")
    return [Importance(names[i], float(spread[i])) for i in order]


def diagnose(task: Task, validation: Validation | None) -> list[str]:
    notes = [
        f"The column {name!r} alone gives the label away. If it is not known before the label is, "
        "add it to features.drop."
        for name in _leaks(task)[:_LISTED]
    ]
    if task.class_weights is not None:
        notes.append("With class weights, the probabilities are not real rates.")
    return notes + (_from_validation(task, validation) if validation else [])


def _from_validation(task: Task, validation: Validation) -> list[str]:
    notes, plan = [], task.plan
    confusion = np.array(validation.confusion)
    called, actual = confusion.sum(axis=0), confusion.sum(axis=1)
    name, achieved, baseline = "accuracy", validation.accuracy, validation.baseline_accuracy or 0
    if task.class_weights is not None:  # Such a model gives up accuracy on purpose.
        scored = np.count_nonzero(actual)
        name, achieved, baseline = (
            "balanced accuracy",
            validation.balanced_accuracy or 0,
            1 / scored,
        )
    # Within two standard errors, a lead may well be luck.
    if achieved <= baseline + 2 * math.sqrt(achieved * (1 - achieved) / actual.sum()):
        notes.append(
            f"The model is {'not clearly' if achieved > baseline else 'no'} better than the "
            f"baseline of always choosing the commonest class: {name} {achieved:.1%} against "
            f"{baseline:.1%}."
        )
    if never := [plan.classes[c] for c in np.flatnonzero((actual > 0) & (called == 0))]:
        remedy = ' "class_weight": "balanced" may help.' * (task.class_weights is None)
        notes.append(f"Validation never predicted {_listed(never)}.{remedy}")
    alone = [c for c, count in zip(plan.classes, plan.class_counts, strict=True) if count == 1]
    if alone and validation.method != "dataset":
        notes.append(f"Validation could not score {_listed(alone)}: a class's only row must train.")
    return notes


def _listed(classes: Sequence[object]) -> str:
    more = f" and {len(classes) - _LISTED} more" * (len(classes) > _LISTED)
    return f"the class{'es' * (len(classes) > 1)} {', '.join(map(repr, classes[:_LISTED]))}{more}"


def _leaks(task: Task) -> list[str]:
    """Detect label leakage: columns that alone predict the label almost perfectly."""
    plan, training = task.plan, task.training
    size = max(200, min(_SAMPLE_ROWS, _MOST_CELLS // 20 // len(plan.inputs)))
    examples = training.take(splits.sample(training.y, size, 0))
    rows = len(examples.y)
    by_chance = rows * (1 - np.sum((np.bincount(examples.y) / rows) ** 2))
    if by_chance < 15 or len(plan.used) == 1:
        return []
    encoder = examples.fit_encoder(plan.with_degree(1))
    names, shares = encoder.used, encoder.attribution
    # One number for each cell: its value, or a code for its category.
    codes = shares.multiply(np.arange(1.0, encoder.width + 1)[:, None]).tocsr()
    values = examples.encode(encoder).X @ codes
    values = values.toarray() if issparse(values) else values
    shuffle = np.random.default_rng(0).permutation(rows)  # Files are often sorted by class.
    values, y = values[shuffle], examples.y[shuffle]
    order = np.argsort(values, axis=0, kind="stable")
    changes = np.diff(y[order], axis=0) != 0
    same = np.diff(np.take_along_axis(values, order, axis=0), axis=0) == 0
    # The label may change from one of a few values to the next, or once between two classes.
    few_values = (~same).sum(axis=0) < rows / 10
    unexplained = np.where(
        few_values, (changes & same).sum(axis=0), changes.sum(axis=0) - (len(plan.classes) - 1)
    )
    return [
        name for name, count in zip(names, unexplained, strict=True) if count <= 0.02 * by_chance
    ]
