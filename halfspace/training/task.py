"""A completed spec with its labelled rows."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from halfspace.arrays import Floats, weight_scale
from halfspace.errors import HalfspaceError, in_validation_dataset, listing
from halfspace.features.encoder import Encoder
from halfspace.limits import Limits
from halfspace.tables.dataset import Dataset
from halfspace.training.copies import repeated_share
from halfspace.training.defaults import complete
from halfspace.training.examples import Examples, Stream
from halfspace.training.labels import labelled_rows
from halfspace.training.memory import held_rows, most_scored_rows, needed_columns
from halfspace.training.plan import Plan, check_compatible, make_plan
from halfspace.training.spec import TrainingSpec

_MOST_COUNTED_ROWS, _MOST_CASES = 5000, 40_000
_LEAST_REPEATED = 0.2  # of the rows, whose inputs an earlier row has too


@dataclass(frozen=True)
class Task:
    spec: TrainingSpec
    plan: Plan  # for the rows of `training`
    limits: Limits
    training: Examples
    stream: Stream | None  # all the rows, where `training` is a sample of them
    second: Examples | None  # the validation dataset
    class_weights: Floats | None
    notes: tuple[str, ...]
    class_totals: Floats  # of all the rows, each as its weight
    frequency_weights: bool = False  # whether its weights count independent cases

    @property
    def commonest(self) -> int:
        return int(self.class_totals.argmax())

    @cached_property
    def penalty_scale(self) -> float:
        """What `auto` multiplies its penalties by, so that scaling all weights changes nothing."""
        scale = 1.0 if self.frequency_weights else weight_scale(self.training.weights)
        return float(2.0 ** round(math.log2(scale)))

    @property
    def rows(self) -> int:
        """The number of training rows, streamed ones included."""
        return (self.stream or self).plan.rows

    def fit_encoder(self, plan: Plan) -> Encoder:
        return self.training.fit_encoder(plan, self.stream)


def make_task(dataset: Dataset, spec: TrainingSpec, second: Dataset | None, limits: Limits) -> Task:
    whole = plan = make_plan(dataset.profile, spec, limits)
    spec, notes = complete(spec, plan, limits)
    notes += plan.notes
    dataset = dataset.only(needed_columns(plan, dataset.profile))
    if (held := held_rows(spec, plan, limits)) == plan.rows:
        training, stream = Examples.of(dataset.load(), plan), None
        plan, totals = _without_zero_weights(plan, [training])
        frequency_weights = _are_frequencies(plan, training)
        has_targets = any(isinstance(each.targets, tuple) for each in spec.named_solvers)
        if frequency_weights and spec.method and not (second or has_targets):
            training = _as_cases(training)
            plan = plan.with_counts(np.bincount(training.y).tolist())
    else:
        parts = Stream(dataset, plan).labelled([]) if plan.weight else ()
        plan, totals = _without_zero_weights(plan, parts)
        stream, frequency_weights = Stream(dataset, plan), False
        training = stream.even_sample(held, spec.seed)
        plan = plan.with_counts(np.bincount(training.y, minlength=len(plan.classes)).tolist())
        notes.append("The rows do not fit in the job's memory, so they were streamed.")
        if spec.method and (spec.compares or not second):
            notes.append(
                f"Validation learnt from a sample of {plan.rows:,} rows, so the model may do "
                "better than its figures say."
            )
    scored = None
    if second:
        check_compatible(whole, second.profile)
        scored, more = _validation_examples(second, whole, most_scored_rows(whole, held, limits))
        notes += map(in_validation_dataset, more)
    weights = _class_weights(spec, whole, totals)
    return Task(
        spec, plan, limits, training, stream, scored, weights, (*notes,), totals, frequency_weights
    )


def _without_zero_weights(plan: Plan, parts: Iterable[Examples]) -> tuple[Plan, Floats]:
    """The plan for the rows whose weight is not 0, and each class's total weight."""
    if not plan.weight:
        return plan, np.array(plan.class_counts, float)
    counts, totals = np.zeros((2, classes := len(plan.classes)))
    for part in parts:
        counts += np.bincount(part.y, None, classes)
        totals += np.bincount(part.y, part.weights, classes)
    if empty := [name for name, count in zip(plan.classes, counts, strict=True) if not count]:
        detail = f"Every row of the class {listing(empty)} has the weight 0."
        raise HalfspaceError("bad_weight", f"{detail} List the others in classes.")
    return plan.with_counts(counts.astype(int).tolist()), totals


def _are_frequencies(plan: Plan, examples: Examples) -> bool:
    """Whether the weights are frequencies: each row counts identical cases, as from GROUP BY.

    To hold out such a row whole would take away every case like it, and leave the opposite ones.
    """
    weights, rows = examples.weights, examples.rows
    if weights is None or len(rows) > _MOST_COUNTED_ROWS or (weights % 1).any():
        return False
    return repeated_share(examples.table, plan.used_names, rows) >= _LEAST_REPEATED


def _as_cases(examples: Examples) -> Examples:
    """Each row as often as its weight says or, if that is too often, in fewer heavier pieces."""
    assert examples.weights is not None
    pieces = np.minimum(examples.weights, _MOST_CASES // len(examples.y)).astype(int)
    order = np.random.default_rng(0).permutation(np.repeat(np.arange(len(pieces)), pieces))
    weights = (examples.weights / pieces)[order]
    table, rows = examples.table.take(examples.rows[order]), np.arange(len(order))
    return Examples(table, rows, examples.y[order], None if weights.max() == 1 else weights)


def _validation_examples(second: Dataset, plan: Plan, most: int) -> tuple[Examples, list[str]]:
    notes = second.profile.absence_notes({*plan.used_names}, plan.weight)
    second = second.only(needed_columns(plan, second.profile), plan.indexed)
    if second.rows <= most:
        table = second.load()
    else:
        rng = np.random.default_rng(0)
        table = second.sample(lambda t: np.flatnonzero(rng.random(t.rows) < most / second.rows))
        notes.append(f"Its rows do not fit in memory, so a sample of {table.rows:,} was scored.")
    labelled = labelled_rows(table, plan.label, plan.classes, plan.exact_labels)
    if not len((examples := Examples.of(table, plan)).y):
        raise HalfspaceError("bad_weight", in_validation_dataset("Every row has the weight 0."))
    return examples, [*labelled.notes, *notes]


def _class_weights(spec: TrainingSpec, plan: Plan, totals: Floats) -> Floats | None:
    if spec.class_weight is None:
        return None
    if isinstance(spec.class_weight, str):
        return np.asarray(totals.sum() / (len(totals) * totals))
    weights = np.ones(len(plan.classes))
    for name, weight in spec.class_weight.items():
        weights[plan.class_index(name)] = weight
    return weights
