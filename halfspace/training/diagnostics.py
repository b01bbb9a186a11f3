"""The notes that tell a user what a model's metrics mean, and what they hide."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from halfspace.errors import quote
from halfspace.features.roles import is_event_date
from halfspace.model.model import Model
from halfspace.model.report import Validation
from halfspace.tables.inference.profiling import names_identifier
from halfspace.training.leakage import leak_notes, run_note
from halfspace.training.metrics import ranks_above_chance
from halfspace.training.outliers import outlier_notes
from halfspace.training.task import Task
from solvers.catalog import SOLVERS

_LISTED = 10
_ROWS_JUDGED = 200
_FEW_LEVELS = 20
_RELIED_ON = 0.1  # of the importance


def diagnose(task: Task, model: Model) -> list[str]:
    validation, importance = model.report.validation, model.report.importance
    notes = leak_notes(task, validation, importance)
    if task.class_weights is not None:
        notes.append("With class weights, the probabilities are not real rates.")
    dates = {column.name for column in task.plan.profile.columns if is_event_date(column)}
    notes += [
        f"The model relies on the date {quote(each.name)}, whose trend will not carry on past the "
        "training rows. An age or a gap in days, worked out for each row, would."
        for each in importance
        if each.name in dates
        and each.importance >= _RELIED_ON
        and (not validation or ranks_above_chance(validation))
        and _is_by_trend(model, each.name)
    ]
    notes += [
        f"The model relies on {quote(each.name)}, so the figures hold for the values that training "
        "saw. For figures on new ones, name it in validation.group."
        for each in importance
        if each.importance >= _RELIED_ON and each.name in _identifiers(model) and validation
    ]
    if not model.discriminant.basis:
        notes += outlier_notes(task, model.encoder)
    if validation is None:
        return notes
    notes += _on_labels(task, validation)
    tempered = not SOLVERS[model.report.training.solver].gives_probabilities
    if tempered and task.class_weights is None and not validation.time:
        notes += _on_calibration(validation)
    if not (validation.group or validation.time or task.second) and (note := run_note(task)):
        notes.append(note)
    return notes


def _identifiers(model: Model) -> list[str]:
    many = (each.name for each in model.encoder.columns if len(each.levels) > _FEW_LEVELS)
    return list(filter(names_identifier, many))


def _is_by_trend(model: Model, name: str) -> bool:
    """Whether a date counts as itself, more than by its hour, weekday and month."""
    if not (basis := model.discriminant.basis) or not model.sample:
        return True
    parts = basis.by_signal(model.sample.plain[:_ROWS_JUDGED], model.discriminant.weights)
    trend, *cycles = parts[:, :, basis.owners == model.encoder.used.index(name)].T
    return not cycles or bool(trend.var(axis=1).sum() > np.sum(cycles, axis=0).var(axis=1).sum())


def _on_labels(task: Task, validation: Validation) -> Iterator[str]:
    plan, confusion = task.plan, np.array(validation.confusion)
    called, actual = confusion.sum(axis=0), confusion.sum(axis=1)
    ranks = ranks_above_chance(validation)
    name, achieved, baseline = "accuracy", validation.accuracy, validation.baseline_accuracy or 0
    if task.class_weights is not None:  # Such a model gives up accuracy on purpose.
        name, achieved = "balanced accuracy", validation.balanced_accuracy or 0
        baseline = 1 / np.count_nonzero(actual)
    against = f"{name} {achieved:.1%} against {baseline:.1%}"
    use = "Act on the probabilities" + ", or send a threshold" * (plan.positive is not None)
    # Within two standard errors, a lead may well be luck.
    error = math.sqrt(achieved * (1 - achieved) / (validation.groups or actual.sum()))
    # A decision's labels do not aim at accuracy.
    is_poor = not ranks if task.spec.decision else achieved <= baseline + 2 * error
    if is_poor and ranks:
        yield (
            f"The model ranks rows usefully (AUC {validation.auc:.2f}), though its labels are "
            f"about as accurate as always choosing the commonest class: {against}. {use}."
        )
    elif is_poor:
        yield (
            f"The model is {'not clearly' if achieved > baseline else 'no'} better than the "
            f"baseline of always choosing the commonest class: {against}."
        )
    if never := [plan.classes[c] for c in np.flatnonzero((actual > 0) & (called == 0))]:
        remedy = f" {use}, to find such rows." * ranks
        yield f"Validation never predicted {_listed(never)}.{remedy}"
    unscored = [plan.classes[c] for c in np.flatnonzero(actual == 0)]
    if unscored and not task.second:
        what = "group" if validation.groups else "row"
        why = "no later rows have it" if validation.time else f"a class's only {what} must train"
        yield f"Validation could not score {_listed(unscored)}: {why}."


def _on_calibration(validation: Validation) -> Iterator[str]:
    """One temperature cannot mend scores that are skewed, as a rare class's are."""
    rows = sum(map(sum, validation.confusion))
    copies = rows / (validation.groups or rows)  # for each independent row
    for band in reversed(validation.calibration or []):
        given, count = band.predicted, band.rows / copies
        error = math.sqrt(max(given * (1 - given), 1 / count) / count)
        if abs(band.actual - given) > max(4 * error, min(given, 1 - given) / 2):
            yield (
                f"This solver's probabilities are off: rows that were given {given:.1%} came true "
                f"in {band.actual:.1%}. For probabilities, choose logistic."
            )
            return


def _listed(classes: Sequence[object]) -> str:
    more = f" and {len(classes) - _LISTED} more" * (len(classes) > _LISTED)
    return f"the class{'es' * (len(classes) > 1)} {', '.join(map(repr, classes[:_LISTED]))}{more}"
