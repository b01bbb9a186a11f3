"""A completed spec with its labelled rows."""

from dataclasses import dataclass

import numpy as np

from halfspace.arrays import Floats
from halfspace.errors import in_validation_dataset
from halfspace.features.encoder import Encoder
from halfspace.limits import Limits
from halfspace.tables.dataset import Dataset
from halfspace.training.defaults import complete
from halfspace.training.examples import Examples, Stream
from halfspace.training.labels import labelled_rows
from halfspace.training.memory import held_rows, most_scored_rows, needed_columns
from halfspace.training.plan import Plan, check_compatible, make_plan
from halfspace.training.spec import TrainingSpec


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

    @property
    def rows(self) -> int:
        """All that there are to train on."""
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
    else:
        stream = Stream(dataset, plan)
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
        scored, more = _scored(second, whole, most_scored_rows(whole, held, limits))
        notes += map(in_validation_dataset, more)
    weights = _class_weights(spec, whole)
    return Task(spec, plan, limits, training, stream, scored, weights, tuple(notes))


def _scored(second: Dataset, plan: Plan, most: int) -> tuple[Examples, list[str]]:
    second, notes = second.only(needed_columns(plan, second.profile), plan.indexed), []
    if second.rows <= most:
        table = second.load()
    else:
        rng = np.random.default_rng(0)
        table = second.sample(lambda t: np.flatnonzero(rng.random(t.rows) < most / second.rows))
        notes.append(f"Its rows do not fit in memory, so a sample of {table.rows:,} was scored.")
    labelled = labelled_rows(table, plan.label, plan.classes, plan.exact_labels)
    return Examples(table, labelled.rows, labelled.y), [*labelled.notes, *notes]


def _class_weights(spec: TrainingSpec, plan: Plan) -> Floats | None:
    if spec.class_weight is None:
        return None
    if isinstance(spec.class_weight, str):
        return np.array([plan.rows / (len(plan.classes) * n) for n in plan.class_counts])
    weights = np.ones(len(plan.classes))
    for name, weight in spec.class_weight.items():
        weights[plan.class_index(name)] = weight
    return weights
