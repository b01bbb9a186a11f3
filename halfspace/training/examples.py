"""Labelled rows: those in memory, and those that are read a part at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from halfspace.arrays import Floats, Indices
from halfspace.features.block import TrainingRows
from halfspace.features.encoder import Encoded, Encoder
from halfspace.tables.dataset import Dataset
from halfspace.tables.table import Table
from halfspace.training.labels import labelled_rows
from halfspace.training.plan import Plan

_FEWEST_OF_A_CLASS = 20


@dataclass(frozen=True)
class Examples:
    """Labelled rows of a table. `y` indexes the plan's classes."""

    table: Table
    rows: Indices
    y: Indices

    @classmethod
    def of(cls, table: Table, plan: Plan) -> "Examples":
        labelled = labelled_rows(table, plan.label, plan.classes, plan.exact_labels)
        return cls(table, labelled.rows, labelled.y)

    def take(self, positions: Indices | slice) -> "Examples":
        return Examples(self.table, self.rows[positions], self.y[positions])

    def fit_encoder(self, plan: Plan, stream: "Stream | None" = None) -> Encoder:
        """With a `stream`, these rows are a sample of it."""
        parts = stream.columns if stream else None
        return Encoder.fit(TrainingRows(plan, self.table, self.some_rows, self.y, parts))

    def encode(self, encoder: Encoder) -> Encoded:
        return encoder.encode_table(self.table, self.some_rows)

    @property
    def some_rows(self) -> Indices | None:
        """None for the whole table, which the encoder then reads without gathering."""
        return None if len(self.rows) == self.table.rows else self.rows


@dataclass(frozen=True)
class Stream:
    """The labelled rows of a dataset that is too large to hold."""

    dataset: Dataset
    plan: Plan  # for all of them

    def parts(self, size: int, shuffle: np.random.Generator | None = None) -> Iterator[Examples]:
        """Of up to `size` rows each, with only the columns that a model uses."""
        names = [self.plan.label, *(each.name for each in self.plan.used)]
        for table in self.dataset.only(names).tables(shuffle):
            examples = Examples.of(table, self.plan)
            for start in range(0, len(examples.y), size):
                yield examples.take(slice(start, start + size))

    def columns(self, names: list[str]) -> Iterator[tuple[Table, Indices | None]]:
        all_count = self.plan.rows == self.dataset.rows
        for table in self.dataset.only(names + [self.plan.label] * (not all_count)).tables():
            yield table, None if all_count else Examples.of(table, self.plan).some_rows

    def sample(self, chances: Floats, seed: int) -> Examples:
        """Each row is drawn with its class's chance."""
        rng = np.random.default_rng(seed)

        def choose(table: Table) -> Indices:
            examples = Examples.of(table, self.plan)
            return examples.rows[rng.random(len(examples.y)) < chances[examples.y]]

        return Examples.of(self.dataset.sample(choose), self.plan)

    def even_sample(self, size: int, seed: int) -> Examples:
        """About `size` rows at random, and some of each class however rare."""
        rare = _FEWEST_OF_A_CLASS / np.array(self.plan.class_counts)
        return self.sample(np.maximum(size / self.plan.rows, rare), seed)
