"""A polars frame as a `Source`. Parquet files and users' data frames are both read this way."""

from collections.abc import Iterable, Iterator, Set
from typing import Any

import polars as pl

from halfspace.errors import listing
from halfspace.tables.columns import WORDS
from halfspace.tables.extension_types import plain_column
from halfspace.tables.source import Batch, ReadContext, Source
from halfspace.tables.values.cells import EXACT_INTEGERS

_BATCH_CELLS, _BATCH_BYTES = 2 << 20, 64 << 20
_MOST_DIGITS = 38
_BYTES_PER_CELL = 2  # The least that it would take in CSV.


def frame_source(frame: pl.LazyFrame, form: str, context: ReadContext, size: int = 0) -> Source:
    """`size` is about how many bytes it unpacks to, if it is not in memory yet."""
    rows = frame.select(pl.len()).collect().item()
    schema = frame.collect_schema()
    context.limits.check_shape(rows, len(schema))
    leaves = [
        leaf for place, item in enumerate(schema.items()) for leaf in _leaves(pl.nth(place), *item)
    ]
    unusable = [name for name, _, dtype in leaves if not _is_readable(dtype)]
    leaves = [leaf for leaf in leaves if leaf[0] not in unusable]
    context.limits.check_shape(rows, len(leaves))
    step = 1 + min(_BATCH_CELLS // max(1, len(leaves)), rows * _BATCH_BYTES // max(1, size))

    def slices(places: Iterable[int]) -> Iterator[pl.DataFrame]:
        cells = frame.select(leaves[place][1].alias(str(place)) for place in places)
        return (cells.slice(start, step).collect() for start in range(0, rows, step))

    def batches(verbatim: Set[int]) -> Iterator[Batch]:
        places = [*filter(source.wants, range(len(leaves)))]
        context.check_size(unpacked := _BYTES_PER_CELL * rows * len(places))
        for batch in slices(places):
            columns = {
                n: _plain(cells, n in verbatim) for n, cells in zip(places, batch, strict=True)
            }
            # One long text may stand in every row, and is held once until it is written.
            texts = [cells for cells in columns.values() if cells.dtype == pl.String]
            unpacked += sum(int(cells.str.len_bytes().cast(pl.Int64).sum()) for cells in texts)
            context.check_size(unpacked)
            yield [*map(columns.get, range(len(leaves)))]

    def originals(place: int) -> Iterator[Any]:
        dtype = leaves[place][2]
        is_json = dtype.is_integer() or dtype.is_float() or dtype == pl.Boolean
        for batch in slices([place]):
            yield from (batch if is_json else batch.cast(pl.String)).to_series().to_list()

    source = Source([leaf[0] for leaf in leaves], batches, {"format": form})
    source.originals = originals
    for place, (_, _, dtype) in enumerate(leaves):
        if not dtype.is_numeric():
            source.written[place] = "boolean" if dtype == pl.Boolean else "text"
        if isinstance(dtype, pl.Categorical | pl.Enum):
            source.declared[place] = WORDS
    if unusable:
        kinds = f"lists, raw bytes, decimals of over {_MOST_DIGITS} digits and other special types"
        source.notes.append(f"Left out {listing(unusable)}: {kinds} cannot be read.")
    return source


def _is_readable(dtype: pl.DataType) -> bool:
    if isinstance(dtype, pl.Decimal):
        return dtype.precision <= _MOST_DIGITS
    return not (dtype.is_nested() or dtype.is_extension() or dtype in (pl.Binary, pl.Object))


def _leaves(
    cells: pl.Expr, name: str, dtype: pl.DataType
) -> Iterator[tuple[str, pl.Expr, pl.DataType]]:
    if isinstance(dtype, pl.Struct):
        for place, (field, inner) in enumerate(pl.Schema(dtype.to_schema()).items()):
            yield from _leaves(cells.struct[place], f"{name}.{field}", inner)
    elif isinstance(dtype, pl.BaseExtension) and (plain := plain_column(cells, dtype)):
        yield from _leaves(plain[0], name, plain[1])
    elif isinstance(dtype, pl.Duration):
        yield name, cells.dt.total_microseconds() / 1e6, pl.Float64()
    else:
        yield name, cells, dtype


def _plain(column: pl.Series, verbatim: bool) -> pl.Series:
    if column.dtype.is_numeric() and not verbatim:
        numbers = column.cast(pl.Float64)
        if column.dtype.is_float() or not (abs(numbers.to_numpy()) >= EXACT_INTEGERS).any():
            return numbers
    if isinstance(column.dtype, pl.Date | pl.Datetime) and not verbatim:
        return column
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String)
    return column.cast(pl.String)
