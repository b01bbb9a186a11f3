"""A completed spec with its labelled rows."""

from dataclasses import dataclass

import numpy as np

from halfspace.arrays import Floats, Indices
from halfspace.errors import in_validation_dataset
from halfspace.features.block import TrainingRows
from halfspace.features.encoder import Encoded, Encoder
from halfspace.limits import Limits
from halfspace.tables.table import Table
from halfspace.training.defaults import complete
from halfspace.training.labels import labelled_rows
from halfspace.training.plan import Plan, check_compatible, make_plan
from halfspace.training.spec import TrainingSpec


@dataclass(frozen=True)
class Examples:
    """Labelled rows of a table. `y` indexes the plan's classes."""

    table: Table
    rows: Indices
    y: Indices

    def take(self, positions: Indices) -> "Examples":
        return Examples(self.table, self.rows[positions], self.y[positions])

    def fit_encoder(self, plan: Plan) -> Encoder:
        return Encoder.fit(TrainingRows(plan, self.table, self._some_rows, self.y))

    def encode(self, encoder: Encoder) -> Encoded:
        return encoder.encode_table(self.table, self._some_rows)

    @property
    def _some_rows(self) -> Indices | None:
        """None for the whole table, which the encoder then reads without gathering."""
        return None if len(self.rows) == self.table.rows else self.rows


@dataclass(frozen=True)
class Task:
    spec: TrainingSpec
    plan: Plan
    limits: Limits
    training: Examples
    second: Examples | None  # the validation dataset
    class_weights: Floats | None
    notes: tuple[str, ...]


def make_task(table: Table, spec: TrainingSpec, second: Table | None, limits: Limits) -> Task:
    plan = make_plan(table.profile, spec, limits)
    spec, notes = complete(spec, plan, limits)
    notes += plan.notes
    labelled, scored = labelled_rows(table, plan.label, plan.classes, plan.exact_labels), None
    if second:
        check_compatible(plan, second.profile)
        other = labelled_rows(second, plan.label, plan.classes, plan.exact_labels)
        scored = Examples(second, other.rows, other.y)
        notes += map(in_validation_dataset, other.notes)
    training = Examples(table, labelled.rows, labelled.y)
    return Task(spec, plan, limits, training, scored, _class_weights(spec, plan), tuple(notes))


def _class_weights(spec: TrainingSpec, plan: Plan) -> Floats | None:
    if spec.class_weight is None:
        return None
    if isinstance(spec.class_weight, str):
        return np.array([plan.rows / (len(plan.classes) * n) for n in plan.class_counts])
    weights = np.ones(len(plan.classes))
    for name, weight in spec.class_weight.items():
        weights[plan.class_index(name)] = weight
    return weights
