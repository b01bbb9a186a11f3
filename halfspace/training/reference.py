"""Bin the training rows, as the reference by which a model's later rows are judged."""

import numpy as np
from msgspec import structs

from halfspace.arrays import Floats, Indices, some_rows
from halfspace.features.learnt.binning import thresholds
from halfspace.features.roles import is_event_date
from halfspace.features.table_cells import TableCells
from halfspace.model.drift import BINS, OWN_BINS, UNSEEN, Binning, Reference, values_of
from halfspace.model.model import Model
from halfspace.training.metrics import Predictions
from halfspace.training.task import Task

_MOST_CELLS, _FEWEST_ROWS, _MOST_ROWS, _MOST_SCORED = 500_000, 500, 10_000, 2000
_INTERVALS = 10
_FEWEST_OF_A_LEVEL = 5
_ROWS_PER_WEIGHT = 10  # With fewer, the training rows' scores are bolder than others' will be.


def make_reference(task: Task, model: Model, answers: Predictions | None) -> Reference:
    """`answers` are validation's."""
    columns, score = _columns(task, model), _score(task, model, answers)
    return Reference(columns, score, task.commonest, task.plan.every_class, task.plan.weight)


def _columns(task: Task, model: Model) -> list[Binning]:
    columns, training = () if model.encoder.indexes else model.encoder.columns, task.training
    size = int(np.clip(_MOST_CELLS // max(1, len(columns)), _FEWEST_ROWS, _MOST_ROWS))
    rows = training.rows[some_rows(len(training.y), size, training.weights)]
    dates = {each.name for each in task.plan.profile.columns if is_event_date(each)}
    found, share = [], len(np.unique(rows)) / len(rows)
    every = values_of(TableCells(training.table, rows), columns)
    for column, values in zip(columns, every, strict=True):
        if column.kind == "category":
            binning = _by_level(levels := np.asarray(values, np.intp))
            bins = binning.of_cells(column, values)
            # As Good and Turing have it, levels seen once stand for those that are still to come.
            bins[(levels >= 0) & (np.bincount(levels + 2)[levels + 2] == 1)] = UNSEEN
        else:
            binning = Binning(moves_on=True) if column.name in dates else _by_quantile(values)
            bins = binning.of_cells(column, values)
        found.append(structs.replace(binning, name=column.name, counts=[_counts(bins, share)]))
    return found


def _score(task: Task, model: Model, answers: Predictions | None) -> Binning:
    some = some_rows(len(task.training.y), _MOST_SCORED, task.training.weights)
    examples, discriminant = task.training.take(some), model.discriminant
    X = model.encoder.encode_table(examples.table, examples.rows).X
    sets = [(discriminant.probabilities(discriminant.scores(X)), examples.rows)]
    if answers:
        rows = np.arange(len(answers.y))[some_rows(len(answers.y), _MOST_ROWS, answers.weights)]
        sets.append((answers.probabilities[rows], rows))
    chances = sets[-1][0]
    if len(model.classes) > 2:
        binning = _by_level(chances.argmax(axis=1))
    elif answers or task.rows > _ROWS_PER_WEIGHT * discriminant.weights.size:
        binning = _by_quantile(chances[:, 1])
    else:
        binning = Binning(edges=[0.5])
    counts = [
        _counts(binning.of_probabilities(own), len(np.unique(rows)) / len(rows))
        for own, rows in sets
    ]
    return structs.replace(binning, counts=counts)


def _by_quantile(values: Floats | Indices) -> Binning:
    ordered = np.sort(values[values == values]).astype(float)
    return Binning(edges=thresholds(ordered, _INTERVALS).tolist() if len(ordered) else [])


def _by_level(levels: Indices) -> Binning:
    counts = np.bincount(levels[levels >= 0])
    commonest = np.argsort(-counts, kind="stable")[: OWN_BINS - 1]
    return Binning(levels=sorted(commonest[counts[commonest] >= _FEWEST_OF_A_LEVEL].tolist()))


def _counts(bins: Indices, share: float) -> list[float]:
    """`share` of the rows are distinct. The rest are repeats that a weight has made."""
    counts: list[float] = (np.bincount(bins, minlength=BINS) * share).round(3).tolist()
    return counts
