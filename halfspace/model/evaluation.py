"""Score a model on labelled rows, a part at a time, with the metrics of validation."""

import math
from collections import Counter
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import structs

from halfspace.arrays import Floats
from halfspace.errors import HalfspaceError
from halfspace.model import drift
from halfspace.model.batch import Outcomes, encoded_chunks, read_batch
from halfspace.model.drift import Drift
from halfspace.model.model import Model
from halfspace.model.report import Decision, Validation
from halfspace.tables.dataset import Dataset
from halfspace.tables.parts import Storage
from halfspace.tables.profile import ColumnProfile
from halfspace.tables.source import Opener, ReadContext
from halfspace.tables.values.cells import is_missing_number
from halfspace.training.classes import unknown_labels
from halfspace.training.labels import labelled_rows, match_labels, spelt_apart
from halfspace.training.metrics import Predictions, measure, of_labels
from halfspace.training.weights import read_weights
from solvers.spec import about

_MOST_SCORES = 4_000_000  # that are held, to rank rows by
_MOST_NOTES = 20

NO_REFERENCE = (
    "This model is from a release that kept no training distribution, so its drift is not known. "
    "Train it again."
)


class Evaluation(Validation, frozen=True, kw_only=True):
    model: Annotated[str, about("Its id.")]
    decision: Annotated[Decision | None, about("The model's, with its figures on these rows.")]
    drift: Annotated[Drift | None, about("Null for a model that has no reference.")]
    notes: list[str]


class Scored(NamedTuple):
    answers: Predictions  # of the labelled rows, or of a sample whose weights make up for the rest
    share: float  # of the rows, in that sample
    confusion: Floats  # of all the rows
    loss: float  # their sum
    counts: drift.Counts | None  # of those with no label too
    notes: list[str]


def evaluate_file(
    model: Model, opener: Opener, context: ReadContext, storage: Storage
) -> Evaluation:
    outcomes = Outcomes(model.encoder.label, model.weight)
    batch = read_batch(opener, context, storage, model.encoder, (), outcomes)
    found = evaluate(model, batch.dataset)
    return structs.replace(found, notes=[*batch.notes, *found.notes])


def evaluate(model: Model, dataset: Dataset) -> Evaluation:
    reference, classes, positive = model.reference, model.classes, model.discriminant.positive
    absent = dataset.profile.absence_notes(model.encoder.used, model.weight)
    scored = score(model, _with_labels(model, dataset), model.encoder.label, model.weight)
    answers, share, confusion, loss, counts, notes = scored
    if not len(answers.y):
        raise HalfspaceError("no_rows", "No row has both a label and a weight above 0.")
    commonest = reference.commonest if reference else int(confusion.sum(axis=1).argmax())
    figures = structs.asdict(measure("dataset", classes, positive, commonest, answers, None))
    figures |= of_labels(classes, commonest, confusion)
    figures["log_loss"] = loss / float(confusion.sum())
    if share < 1:
        figures["log_loss_error"] *= math.sqrt(share)
        figures["groups"] = None
        notes.append(
            f"The figures that rank rows, such as auc and lift, are from {len(answers.y):,} drawn "
            "at random. The others are from all."
        )
    found, decision = Validation(**figures), model.report.decision or None
    if decision and positive is not None:
        decision = decision.measured(found, positive)
    if not reference:
        notes.append(NO_REFERENCE)
    moved = drift.compare(reference, counts) if reference and counts else None
    return Evaluation(
        **figures, model=model.id, decision=decision, drift=moved, notes=absent + notes
    )


def score(model: Model, dataset: Dataset, label: str, weight: str | None) -> Scored:
    """Predict every row. Any sample kept is the same for all models with as many classes."""
    encoder, reference, classes = model.encoder, model.reference, len(model.classes)
    share, rng = min(1.0, _MOST_SCORES / (dataset.rows * classes)), np.random.default_rng(0)
    counts = drift.Counts.none(reference) if reference else None
    confusion, loss, kept, notes = np.zeros((classes, classes)), 0.0, [], list[str]()
    noted: set[str] = set()
    needed = [label, *encoder.used, *filter(None, [weight])]
    for table in dataset.only(needed, bool(encoder.indexes)).tables():
        labelled, y = labelled_rows(table, label, model.classes), np.full(table.rows, -1)
        y[labelled.rows], drawn = labelled.y, rng.random(table.rows) < share
        weights = np.ones(table.rows)
        if (given := read_weights(table, weight, labelled.rows)) is not None:
            weights[labelled.rows] = given
        notes += labelled.notes
        for rows, (X, more, cells) in encoded_chunks(encoder, table, noted):
            scores = model.scores(X, int(table.origin[rows.start]))
            chances = model.discriminant.probabilities(scores)
            if reference and counts:
                counts.add(drift.count(reference, encoder, cells, chances, weights[rows]))
            whole = Predictions(y[rows], model.choose(scores), chances, weights[rows])
            own = whole.take(is_scored := (y[rows] >= 0) & (weights[rows] > 0))
            confusion += own.confusion()
            loss += float(own.losses @ weights[rows][is_scored])
            kept.append(own.take(drawn[rows][is_scored]))
            notes = [*dict.fromkeys([*notes, *more])][:_MOST_NOTES]
    y, predicted, chances, weights = map(np.concatenate, zip(*kept, strict=True))
    is_even = share == 1 and (weights == 1).all()
    answers = Predictions(y, predicted, chances, None if is_even else weights / share)
    return Scored(answers, share, confusion, loss, counts, notes)


def _with_labels(model: Model, dataset: Dataset) -> Dataset:
    """The dataset with its labels counted in its profile. Refuses labels that are no class."""
    label, classes, counts = model.encoder.label, model.classes, Counter[str]()
    numbers = {each.name for each in model.encoder.columns if each.kind == "number"}
    for column in dataset.profile.columns:
        if column.problem and column.name in numbers:
            raise HalfspaceError(*column.problem)
    for table in dataset.only([label]).tables():
        (read,) = table.find([label])
        counts.update(read.counts())
        if len(counts) > 10 * len(classes) + 1000:
            break
    matches = match_labels(counts, classes, spelt_apart(classes))
    unknown = {t: n for t, n in counts.items() if t not in matches and not is_missing_number(t)}
    if not matches or (unknown and (not model.reference or model.reference.every_class)):
        raise unknown_labels(label, unknown, classes, "leave those rows out")
    known = {text: counts[text] for text in (*matches, *unknown)}
    columns = (ColumnProfile(read.name, "category", counts=known),)
    profile = structs.replace(dataset.profile, rows=dataset.rows, columns=columns)
    return replace(dataset, profile=profile)
