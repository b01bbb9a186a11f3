"""The inputs that count most towards each row's label."""

from typing import Annotated, Any

import numpy as np

from halfspace.arrays import Floats, Indices
from halfspace.features.block import Cells
from halfspace.features.used_columns import UsedColumn
from halfspace.model.model import Model
from halfspace.model.words import towards
from halfspace.records import Record
from halfspace.tables.values.cells import clean, json_number
from solvers.spec import about

MOST_REASONS = 4


class Reason(Record, frozen=True):
    column: str
    value: Annotated[float | str | None, about("The row's cell: a number as it was read.")]
    contribution: Annotated[float, about("What it adds to the label's score, against the others.")]


def find_reasons(
    model: Model, contributions: Floats, cells: Cells, chosen: Indices
) -> list[list[Reason]]:
    """`contributions` are the model's, for these cells."""
    rows, functions, inputs = contributions.shape
    leads = towards(model.discriminant, contributions.transpose(0, 2, 1).reshape(-1, functions))
    leads = leads.reshape(rows, inputs, len(model.classes))[np.arange(rows), :, chosen]
    places = np.argsort(-leads, axis=1, kind="stable")[:, :MOST_REASONS]
    leads = np.take_along_axis(leads, places, 1)
    names, columns = model.encoder.used, model.encoder.columns
    values = {
        place: _values(cells, columns[place]) if columns else [None] * rows
        for place in np.unique(places[leads > 0]).tolist()
    }
    return [
        [Reason(names[n], values[n][row], lead) for n, lead in zip(*own, strict=True) if lead > 0]
        for row, own in enumerate(zip(places.tolist(), leads.tolist(), strict=True))
    ]


def _values(cells: Cells, column: UsedColumn) -> list[Any]:
    if column.kind == "number":
        return [json_number(v) if v == v else None for v in cells.numbers([column])[:, 0].tolist()]
    return [clean(text) or None for text in cells.texts(column)]
