"""A column of row weights. A weight of 3 counts as three copies of its row would."""

from dataclasses import replace

import numpy as np

from halfspace.arrays import Floats, Indices
from halfspace.errors import HalfspaceError, counted, quote
from halfspace.features.table_cells import read_numbers
from halfspace.tables.profile import ColumnProfile
from halfspace.tables.table import Table
from halfspace.tables.values.spelling import match_all

_LEAST, _MOST = 1e-12, 1e12
_RULE = "A weight is 0, or a number from 1e-12 to 1e12."


def check_weights(column: ColumnProfile, label: ColumnProfile) -> None:
    """Refuse what the profile shows to be wrong. A row with no label needs no weight."""
    subject = f"weight: The column {quote(column.name)}"
    if column.problem:
        raise HalfspaceError(*column.problem)
    if column.type != "number":
        raise HalfspaceError("bad_weight", f"{subject} does not hold numbers.")
    if column.missing > label.missing:
        detail = f"{subject} is blank in {counted(column.missing, 'row')}. {_RULE}"
        raise HalfspaceError("bad_weight", detail)
    if column.negative and not label.missing:
        raise HalfspaceError("bad_weight", f"{subject} has negative numbers. {_RULE}")


def read_weights(table: Table, name: str | None, rows: Indices) -> Floats | None:
    """None if the table has no such column, as one that is only scored need not."""
    place = match_all([name], [each.name for each in table.columns])[0] if name else None
    if place is None:
        return None
    column = table.columns[place]
    weights = read_numbers(table, column, replace(column.notation, kind="number"), rows)
    if not (sound := (weights == 0) | ((weights >= _LEAST) & (weights <= _MOST))).all():
        row = int(rows[sound.argmin()])
        where = f"Row {table.origin[row] + 1}, column {quote(column.name)}"
        raise HalfspaceError(
            "bad_weight", f"{where}: {quote(column.cell(row))} is no weight. {_RULE}"
        )
    return np.asarray(weights, np.float64)


def loss_weights(y: Indices, class_weights: Floats | None, weights: Floats | None) -> Floats:
    """What each row's loss is multiplied by."""
    factors = np.ones(len(y)) if weights is None else weights
    return factors if class_weights is None else factors * class_weights[y]
