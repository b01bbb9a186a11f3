"""A polars frame as a `Source`. Parquet files and users' data frames are both read this way."""

from collections.abc import Iterator, Set
from typing import Any

import polars as pl

from halfspace.errors import listing
from halfspace.limits import Limits
from halfspace.tables.source import Source
from halfspace.tables.values.cells import EXACT_INTEGERS

_BATCH_CELLS = 4 << 20


def frame_source(frame: pl.LazyFrame, form: str, limits: Limits) -> Source:
    rows = frame.select(pl.len()).collect().item()
    schema = frame.collect_schema()
    limits.check_shape(rows, len(schema))
    leaves = [
        leaf for place, item in enumerate(schema.items()) for leaf in _leaves(pl.nth(place), *item)
    ]
    unusable = [
        name for name, _, dtype in leaves if dtype.is_nested() or dtype in (pl.Binary, pl.Object)
    ]
    leaves = [leaf for leaf in leaves if leaf[0] not in unusable]
    limits.check_shape(rows, len(leaves))
    step = max(1, _BATCH_CELLS // max(1, len(leaves)))

    def batches(verbatim: Set[int]) -> Iterator[list[pl.Series]]:
        cells = frame.select(each.alias(str(place)) for place, (_, each, _) in enumerate(leaves))
        size = 0
        for start in range(0, rows, step):
            batch = cells.slice(start, step).collect()
            size += int(batch.estimated_size())
            limits.check_unpacked(size)
            yield [_plain(column, place in verbatim) for place, column in enumerate(batch)]

    def originals(place: int) -> list[Any]:
        column = frame.select(leaves[place][1]).collect().to_series()
        is_json = column.dtype.is_integer() or column.dtype.is_float() or column.dtype == pl.Boolean
        return (column if is_json else column.cast(pl.String)).to_list()

    source = Source([leaf[0] for leaf in leaves], batches, {"format": form})
    source.originals = originals
    for place, (_, _, dtype) in enumerate(leaves):
        if not dtype.is_numeric():
            source.written[place] = "boolean" if dtype == pl.Boolean else "text"
        if isinstance(dtype, pl.Categorical | pl.Enum):
            source.categorical |= {place}
    if unusable:
        source.notes.append(f"Left out {listing(unusable)}: lists and raw bytes cannot be read.")
    return source


def _leaves(
    cells: pl.Expr, name: str, dtype: pl.DataType
) -> Iterator[tuple[str, pl.Expr, pl.DataType]]:
    if isinstance(dtype, pl.Struct):
        for place, (field, inner) in enumerate(pl.Schema(dtype.to_schema()).items()):
            yield from _leaves(cells.struct[place], f"{name}.{field}", inner)
    elif isinstance(dtype, pl.Duration):
        yield name, cells.dt.total_microseconds() / 1e6, pl.Float64()
    else:
        yield name, cells, dtype


def _plain(column: pl.Series, verbatim: bool) -> pl.Series:
    if column.dtype.is_numeric() and not verbatim:
        numbers = column.cast(pl.Float64)
        if column.dtype.is_float() or not (abs(numbers.to_numpy()) >= EXACT_INTEGERS).any():
            return numbers
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String)
    return column.cast(pl.String)
