"""A job's order with its data loaded."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halfspace.model.discriminant import Floats
from halfspace.tables.options import Limits
from halfspace.tables.table import Table
from halfspace.training.labels import labelled_rows
from halfspace.training.plan import Features, Plan, make_plan
from store.claims import Claim
from store.encoding import Document
from store.store import Store

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Examples:
    """Labelled rows of a table. `y` indexes the plan's classes."""

    table: Table
    rows: Indices
    y: Indices

    def take(self, positions: Indices) -> "Examples":
        return Examples(self.table, self.rows[positions], self.y[positions])

    @property
    def selection(self) -> Indices | None:
        """None for the whole table, which the encoder then reads without gathering."""
        return None if len(self.rows) == self.table.rows else self.rows


@dataclass(frozen=True)
class Task:
    job: str
    spec: Document
    plan: Plan
    limits: Limits
    memory_bytes: int
    training: Examples
    second: Examples | None
    """The validation dataset."""
    class_weights: Floats | None
    notes: tuple[str, ...]


def load_task(store: Store, claim: Claim) -> Task:
    spec, limits = claim.order.spec, Limits(**claim.order.table_limits)
    table = _table(store, spec["dataset"])
    features = Features.from_spec(spec["features"])
    plan = make_plan(
        table.profile, spec["label"], features, spec["classes"], spec["positive"], limits
    )
    labelled = labelled_rows(table, plan.label, plan.classes)
    notes = [*claim.order.notes, *plan.notes]
    second = None
    if dataset := (spec["validation"] or {}).get("dataset"):
        other = _table(store, dataset)
        scored = labelled_rows(other, plan.label, plan.classes)
        second = Examples(other, scored.rows, scored.y)
        notes += [f"In the validation dataset: {note}" for note in scored.notes]
    return Task(
        job=claim.job,
        spec=spec,
        plan=plan,
        limits=limits,
        memory_bytes=claim.order.limits.memory_bytes,
        training=Examples(table, labelled.rows, labelled.y),
        second=second,
        class_weights=_class_weights(spec["class_weight"], plan),
        notes=tuple(notes),
    )


def _table(store: Store, dataset: str) -> Table:
    return Table.load(store.datasets.read(store.datasets.get(dataset), "table"))


def _class_weights(given: Any, plan: Plan) -> Floats | None:
    if given is None:
        return None
    if given == "balanced":
        return np.array([plan.rows / (len(plan.classes) * n) for n in plan.class_counts])
    weights = np.ones(len(plan.classes))
    for name, weight in given.items():
        weights[plan.class_index(name)] = weight
    return weights
