"""Labelled rows: those in memory, and those that are read a part at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from halfspace.arrays import Floats, Indices
from halfspace.features.block import TrainingRows, WeightedRows
from halfspace.features.encoder import Encoded, Encoder
from halfspace.tables.dataset import Dataset
from halfspace.tables.table import Table
from halfspace.training.labels import labelled_rows
from halfspace.training.plan import Plan
from halfspace.training.weights import read_weights

_FEWEST_OF_A_CLASS = 20


@dataclass(frozen=True)
class Examples:
    """Labelled rows of a table. `y` indexes the plan's classes."""

    table: Table
    rows: Indices
    y: Indices
    weights: Floats | None = None  # all above 0

    @classmethod
    def of(cls, table: Table, plan: Plan) -> Examples:
        labelled = labelled_rows(table, plan.label, plan.classes, plan.exact_labels)
        weights = read_weights(table, plan.weight, labelled.rows)
        examples = cls(table, labelled.rows, labelled.y, weights)
        return examples if weights is None else examples.take(np.flatnonzero(weights))

    def take(self, positions: Indices | slice) -> Examples:
        weights = None if self.weights is None else self.weights[positions]
        return Examples(self.table, self.rows[positions], self.y[positions], weights)

    def fit_encoder(self, plan: Plan, stream: Stream | None = None) -> Encoder:
        """With a `stream`, these rows are a sample of it."""
        rows = self.table, self.row_subset, self.y, self.weights
        return Encoder.fit(TrainingRows(plan, *rows, stream.columns if stream else None))

    def encode(self, encoder: Encoder) -> Encoded:
        return encoder.encode_table(self.table, self.row_subset)

    @property
    def row_subset(self) -> Indices | None:
        """None for the whole table, which the encoder then reads without gathering."""
        return None if len(self.rows) == self.table.rows else self.rows


@dataclass(frozen=True)
class Stream:
    """The labelled rows of a dataset that is too large to hold."""

    dataset: Dataset
    plan: Plan  # for all of them

    def parts(self, size: int, shuffle: np.random.Generator | None = None) -> Iterator[Examples]:
        """Of up to `size` rows each, with only the columns that a model uses."""
        for table in self._with(self.plan.used_names).tables(shuffle):
            examples = Examples.of(table, self.plan)
            for start in range(0, len(examples.y), size):
                yield examples.take(slice(start, start + size))

    def columns(self, names: list[str]) -> Iterator[WeightedRows]:
        if self.plan.rows == self.dataset.rows and not self.plan.weight:
            for table in self.dataset.only(names).tables():
                yield WeightedRows(table, None, None)
        else:
            for examples in self.labelled(names):
                yield WeightedRows(examples.table, examples.row_subset, examples.weights)

    def labelled(self, names: list[str]) -> Iterator[Examples]:
        """Each part's labelled rows, with the columns of these names."""
        return (Examples.of(table, self.plan) for table in self._with(names).tables())

    def _with(self, names: list[str]) -> Dataset:
        return self.dataset.only([self.plan.label, *filter(None, [self.plan.weight]), *names])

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
