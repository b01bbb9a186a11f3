"""Name the cells that lie so far out that a linear model learns nothing from their column."""

import numpy as np
from numpy.typing import NDArray

from halfspace.arrays import Floats, some_rows
from halfspace.errors import counted, quote
from halfspace.features.encoder import Encoder
from halfspace.training.task import Task

_ROWS_JUDGED = 200
_GAP = 20  # times the reach of the rest
_FEWEST_VALUES = 10  # among the rest, for them to be a measurement
_LISTED = 5


def outlier_notes(task: Task, encoder: Encoder) -> list[str]:
    table, rows = task.training.table, task.training.rows
    used = [each for each in encoder.columns if each.kind == "number" and each.range]
    if not used or len(rows) < 2 * _FEWEST_VALUES:
        return []
    columns = table.find([each.name for each in used])
    some = rows[some_rows(len(rows), _ROWS_JUDGED)]
    sample = np.sort([column.numbers(column.notation, some) for column in columns])
    # A first look, at the middle of a few rows, clears nearly every column.
    known = np.count_nonzero(sample == sample, axis=1)[:, None]
    middles = np.take_along_axis(sample, (known * [0.35, 0.65]).astype(int), axis=1)
    spans, widths = np.diff(np.array([each.range for each in used])), np.diff(middles)
    notes = []
    for place in np.flatnonzero((spans > _GAP * widths) & (widths > 0)).tolist():
        column = columns[place]
        numbers = column.numbers(column.notation, rows)
        if len(far := np.flatnonzero(_far_out(numbers, middles[place, 0]))):
            row, more = int(rows[far[0]]), len(far) - 1
            where = f"Row {table.origin[row] + 1}, column {quote(column.name)}"
            cell = f"{where}: {quote(column.cell(row).strip())}"
            others = f", with {counted(more, 'other cell')}," * bool(more)
            notes.append(
                f"{cell}{others} lies far from the rest, which hides the column from a linear "
                "model. If it is a slip or means missing, blank it. Or put curves in "
                "features.basis."
            )
    return notes[:_LISTED]


def _far_out(numbers: Floats, middle: float) -> NDArray[np.bool_]:
    """Whether each is beyond a wide gap, going out from the middle."""
    distances = np.abs(numbers - middle)
    reach = np.unique(distances[distances == distances])[_FEWEST_VALUES:]
    gaps = np.flatnonzero(reach[1:] > _GAP * reach[:-1])
    inside = reach[gaps[-1]] if len(gaps) else np.inf
    return np.asarray(distances > inside) * (np.mean(distances > inside) < 0.35)
