"""For a learnt basis: a flag for each value of whole numbers that act as codes, as postcodes do.

The sign of a code is that the classes' rates jump from one value to the next.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

from halfspace.arrays import Floats, Indices, Matrix, some_rows
from halfspace.features.block import Cells, Graph, TrainingRows, flags_as_numbers, require
from halfspace.features.encoder import Encoder
from halfspace.features.extras import Extras
from halfspace.tables.values.cells import EXACT_INTEGERS

_FEWEST_VALUES = 12  # With fewer, curves already have a knot at each value.
_MOST_FLAGS = 500
_RECURRENCES = 4
_MOST_ROWS = 50_000
_STANDARD_ERRORS = 5

_Code = Annotated[int, Meta(gt=-EXACT_INTEGERS, lt=EXACT_INTEGERS)]


@dataclass
class Codes(Extras):
    values: list[Annotated[list[_Code], Meta(min_length=1)]]

    one_hot = True

    @classmethod
    def fit(cls, encoder: Encoder, data: TrainingRows) -> Self | None:
        distinct = {column.name: column.distinct or 0 for column in data.selection.profile.columns}
        found: dict[str, list[int]] = {}
        some = some_rows(len(data.y), _MOST_ROWS)
        rows = some if data.rows is None else data.rows[some]
        for used in cls.eligible(encoder, data):
            count, room = distinct[used.name], _MOST_FLAGS - sum(map(len, found.values()))
            is_free = used.kind == "number" and used.name not in data.selection.monotone
            if is_free and _FEWEST_VALUES <= count <= len(data.y) / _RECURRENCES:
                (column,) = data.table.find([used.name])
                numbers = column.numbers(column.notation, rows)
                if codes := _codes(numbers, data.y[some])[:room]:
                    found[used.name] = sorted(codes)
        return cls([*found], [*found.values()]) if found else None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(sum(map(len, self.values)) <= _MOST_FLAGS, "it has too many codes")

    def suffixes(self) -> list[list[str]]:
        return [[f"={value}" for value in values] for values in self.values]

    def transform(self, cells: Cells) -> Matrix:
        owners, values = self._flags
        return 1.0 * (cells.numbers(self._columns)[:, owners] == values)

    def onnx(self, graph: Graph) -> str:
        owners, values = self._flags
        numbers = graph("Gather", graph("Concat", *self.inputs, axis=1), owners, axis=1)
        return flags_as_numbers(graph, graph("Equal", numbers, values))

    @cached_property
    def _flags(self) -> tuple[Indices, Floats]:
        owners = np.repeat(np.arange(len(self.values)), [*map(len, self.values)])
        return owners, np.concatenate(self.values).astype(np.float64)


def _codes(numbers: Floats, y: Indices) -> list[int]:
    """The values that recur, commonest first, if they are codes."""
    known = np.abs(numbers) < EXACT_INTEGERS
    values, places, sizes = np.unique(numbers[known], return_inverse=True, return_counts=True)
    recur, classes = sizes >= _RECURRENCES, y.max() + 1
    if recur.sum() < _FEWEST_VALUES or (values % 1).any():
        return []
    counts = np.bincount(places * classes + y[known], minlength=len(values) * classes)
    values, sizes, counts = values[recur], sizes[recur, None], counts.reshape(-1, classes)[recur]
    # Second differences of the rates, which a smooth trend leaves to chance, over their variance.
    bends = np.diff(counts / sizes, 2, axis=0)
    near = (counts[:-2] + counts[1:-1] + counts[2:]) / (sizes[:-2] + sizes[1:-1] + sizes[2:])
    noise = near * (1 - near) * (1 / sizes[:-2] + 4 / sizes[1:-1] + 1 / sizes[2:])
    ratios = np.minimum(bends[noise > 0] ** 2 / noise[noise > 0], 16)  # One step is no code.
    # Each has variance 2 by chance, and as much again from its neighbours' overlap.
    freedom = max(1, len(ratios) * (classes - 1) / classes)
    if not len(ratios) or ratios.mean() < max(2, 1 + _STANDARD_ERRORS * np.sqrt(4 / freedom)):
        return []
    return [int(value) for value in values[np.argsort(-sizes[:, 0], kind="stable")]]


BLOCK = Codes
