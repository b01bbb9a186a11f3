"""The inputs that count most towards each row's label."""

from typing import Annotated, Any

import numpy as np

from halfspace.arrays import Floats, Indices
from halfspace.features.block import Cells
from halfspace.features.used_columns import UsedColumn
from halfspace.model.discriminant import softmax
from halfspace.model.model import Model
from halfspace.records import Record
from halfspace.tables.values.cells import clean, json_number
from solvers.spec import about

MOST_REASONS = 4

_ROUNDING = 1e-12


class Reason(Record, frozen=True):
    column: str
    value: Annotated[float | str | None, about("The row's cell: a number as it was read.")]
    contribution: Annotated[float, about("What it adds to the label's lead, beyond a typical row.")]


def find_reasons(
    model: Model, contributions: Floats, scores: Floats, cells: Cells, chosen: Indices
) -> list[list[Reason]]:
    """`contributions` and `scores` are the model's, for these cells.

    They are measured from a typical row's, since a level's weight has no zero of its own.
    """
    rows, discriminant = len(scores), model.discriminant
    if model.reference and model.reference.typical:
        contributions = contributions - np.array(model.reference.typical)
    if discriminant.positive is None:
        is_own = chosen[:, None] == np.arange(len(model.classes))
        sides = is_own - softmax(np.where(is_own, -np.inf, discriminant.logits(scores)))
    else:
        sides = np.where(chosen[:, None] == discriminant.positive, 1.0, -1.0)
    leads = np.einsum("nk,nki->ni", sides, contributions)
    places = np.argsort(-leads, axis=1, kind="stable")[:, :MOST_REASONS]
    leads = np.take_along_axis(leads, places, 1)
    names, columns = model.encoder.used, model.encoder.columns
    values = {
        place: _values(cells, columns[place]) if columns else [None] * rows
        for place in np.unique(places[leads > _ROUNDING]).tolist()
    }
    return [
        [
            Reason(names[n], values[n][row], lead)
            for n, lead in zip(*own, strict=True)
            if lead > _ROUNDING
        ]
        for row, own in enumerate(zip(places.tolist(), leads.tolist(), strict=True))
    ]


def _values(cells: Cells, column: UsedColumn) -> list[Any]:
    if column.kind == "number":
        return [json_number(v) if v == v else None for v in cells.numbers([column])[:, 0].tolist()]
    return [clean(text) or None for text in cells.texts(column)]
