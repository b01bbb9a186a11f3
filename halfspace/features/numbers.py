"""Learn each used column's fill, centre, scale or levels from the training rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from halfspace.arrays import Indices
from halfspace.features.table_cells import read_numbers
from halfspace.features.used_columns import UsedColumn
from halfspace.tables.columns import Column
from halfspace.tables.inference.profiling import ROUNDING
from halfspace.tables.table import Table
from halfspace.tables.values.cells import LARGEST
from halfspace.tables.values.spelling import rare_spellings
from halfspace.training.plan import Plan

# Short columns are stacked, so that a wide table costs few calls to numpy.
_GROUP_CELLS = 1 << 17


def learn_columns(table: Table, plan: Plan, rows: Indices | None) -> tuple[UsedColumn, ...]:
    used = [each for each in plan.used if each.type != "sparse"]
    learnt = {}
    for column in table.find([each.name for each in used if each.type == "category"]):
        counts = column.counts(rows)
        levels = tuple(sorted(counts.keys() - rare_spellings(counts).keys()))
        decimal = column.notation.decimal
        learnt[column.name] = UsedColumn(column.name, "category", levels=levels, decimal=decimal)
    numeric = [each.name for each in used if each.type != "category"]
    if table.block is not None:
        learnt |= {name: UsedColumn(name, "number") for name in numeric}
    else:
        found = _learn_numbers(table.find(numeric), table.rows, rows, plan.features.standardize)
        learnt |= {each.name: each for each in found}
    return tuple(learnt[each.name] for each in used)


def _learn_numbers(
    columns: Sequence[Column], count: int, rows: Indices | None, standardize: bool
) -> Iterator[UsedColumn]:
    count = count if rows is None else len(rows)
    step = max(1, _GROUP_CELLS // max(1, count))
    buffer = np.empty((min(step, len(columns)), count))
    for start in range(0, len(columns), step):
        group = columns[start : start + step]
        block = buffer[: len(group)]
        for place, column in enumerate(group):
            block[place] = read_numbers(
                column, column.notation, slice(None) if rows is None else rows
            )
        means = block.sum(axis=1) / max(1, count)
        if np.isnan(means).any():
            missing = np.isnan(block)
            block[missing] = 0.0
            means = block.sum(axis=1) / np.maximum(1, count - missing.sum(axis=1))
            np.copyto(block, means[:, None], where=missing)
        # Centring first keeps the variance exact where the mean dwarfs the spread.
        block -= means[:, None]
        spreads = np.sqrt(np.einsum("ij,ij->i", block, block) / max(1, count))
        for column, mean, spread in zip(group, means.tolist(), spreads.tolist(), strict=True):
            is_constant = spread <= max(ROUNDING * abs(mean), 1 / LARGEST)
            written = column.notation
            yield UsedColumn(
                column.name,
                written.kind,
                fill=mean,
                centre=mean if standardize else 0.0,
                scale=spread if standardize and not is_constant else 1.0,
                decimal=written.decimal,
                unit=written.unit,
                order=written.order,
            )
