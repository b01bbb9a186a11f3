"""Bin the training rows, as the reference by which a model's later rows are judged."""

import numpy as np
from msgspec import structs

from halfspace.arrays import Floats, Indices, distinct, some_rows
from halfspace.features.learnt.binning import thresholds
from halfspace.features.roles import moves_on
from halfspace.features.table_cells import TableCells
from halfspace.features.used_columns import UsedColumn
from halfspace.model.drift import BINS, OWN_BINS, UNSEEN, Binning, Reference, values_of
from halfspace.model.model import Model
from halfspace.training.metrics import Predictions
from halfspace.training.task import Task

_MOST_CELLS, _FEWEST_ROWS, _MOST_ROWS, _MOST_SCORED = 500_000, 500, 10_000, 2000
_INTERVALS = 10
_FEWEST_OF_A_LEVEL = 5
_ROWS_PER_WEIGHT = 10  # With fewer, the training rows' scores are bolder than others' will be.


def make_reference(task: Task, model: Model, answers: Predictions | None) -> Reference:
    """`answers` are the predictions that validation made, if there was any."""
    return Reference(
        columns=_columns(task, model),
        score=_score(task, model, answers),
        commonest=task.commonest,
        every_class=task.plan.every_class,
        weight=task.plan.weight,
        typical=_typical(task, model),
    )


def _typical(task: Task, model: Model) -> list[list[float]]:
    training, size = task.training, len(model.discriminant.bias) * len(model.encoder.used)
    most = _FEWEST_ROWS if model.discriminant.basis or model.encoder.worded else _MOST_ROWS
    some = some_rows(len(training.y), min(most, _MOST_CELLS // size + 50), training.weights)
    X = model.encoder.encode_table(training.table, training.rows[some]).X
    means: list[list[float]] = model.contributions(X).mean(axis=0).tolist()
    return means


def _columns(task: Task, model: Model) -> list[Binning]:
    encoder, training = model.encoder, task.training
    if encoder.indexes:
        return []
    size = int(np.clip(_MOST_CELLS // len(encoder.columns), _FEWEST_ROWS, _MOST_ROWS))
    samples = [
        training.rows[some] for some in _samples(task, len(training.y), size, training.weights)
    ]
    every = (values_of(TableCells(training.table, rows), encoder) for rows in samples)
    profiles, found = {each.name: each for each in task.plan.profile.columns}, []
    for column, *sets in zip(encoder.columns, *every, strict=True):
        if column.kind == "category":
            binning = _by_level(np.asarray(sets[0], np.intp))
        elif column.range and moves_on(profiles[column.name], *column.range):
            binning = Binning(moves_on=True)
        else:
            binning = _by_quantile(sets[0])
        bins = (_bins(binning, column, values) for values in sets)
        counts = [*map(_counts, bins, samples, strict=True)]
        found.append(structs.replace(binning, name=column.name, counts=counts))
    return found


def _bins(binning: Binning, column: UsedColumn, values: Floats | Indices) -> Indices:
    bins = binning.of_cells(column, values)
    if column.kind == "category":
        # The Good-Turing estimate: levels seen once stand for those that are not yet seen.
        levels = np.asarray(values, np.intp)
        bins[(levels >= 0) & (np.bincount(levels + 2)[levels + 2] == 1)] = UNSEEN
    return bins


def _score(task: Task, model: Model, answers: Predictions | None) -> Binning:
    training, discriminant, sets = task.training, model.discriminant, []
    if answers:
        samples = _samples(task, len(answers.y), _MOST_ROWS, answers.weights)
        sets += [(answers.probabilities[some], some) for some in samples]
    for some in _samples(task, len(training.y), _MOST_SCORED, training.weights):
        X = model.encoder.encode_table(training.table, training.rows[some]).X
        sets.append((discriminant.probabilities(discriminant.scores(X)), some))
    chances = sets[0][0]
    if len(model.classes) > 2:
        binning = _by_level(chances.argmax(axis=1))
    elif answers or task.rows > _ROWS_PER_WEIGHT * discriminant.weights.size:
        binning = _by_quantile(chances[:, 1])
    else:
        binning = Binning(edges=[0.5])
    counts = [_counts(binning.of_probabilities(own), some) for own, some in sets]
    return structs.replace(binning, counts=counts)


def _samples(task: Task, count: int, size: int, weights: Floats | None) -> list[Indices]:
    """A sample drawn by the rows' weights and, if the job gave any, one that ignores them."""
    kinds = [weights, None] if task.plan.weight and weights is not None else [weights]
    return [np.arange(count)[some_rows(count, size, each)] for each in kinds]


def _by_quantile(values: Floats | Indices) -> Binning:
    ordered = np.sort(values[values == values]).astype(float)
    return Binning(edges=thresholds(ordered, _INTERVALS).tolist() if len(ordered) else [])


def _by_level(levels: Indices) -> Binning:
    counts = np.bincount(levels[levels >= 0])
    commonest = np.argsort(-counts, kind="stable")[: OWN_BINS - 1]
    return Binning(levels=sorted(commonest[counts[commonest] >= _FEWEST_OF_A_LEVEL].tolist()))


def _counts(bins: Indices, rows: Indices) -> list[float]:
    """The count in each bin, scaled to the distinct rows, since weights draw some repeatedly."""
    share = len(distinct(rows)) / len(rows)
    counts: list[float] = (np.bincount(bins, minlength=BINS) * share).round(3).tolist()
    return counts
