"""Parquet."""

import json
from pathlib import Path
from typing import Any

import polars as pl
from polars.exceptions import PanicException

from halfspace.tables.columns import WORDS
from halfspace.tables.formats.parquet_footer import Footer
from halfspace.tables.frames import frame_source
from halfspace.tables.source import ReadContext, Source

BINARY = True
# Metadata with the places of a pandas frame's categories. Parquet's own can only be text.
CATEGORIES = "halfspace.categories"


def recognises(start: bytes) -> bool:
    return start.startswith(b"PAR1") and b"\0" in start


def read(path: Path, context: ReadContext) -> Source:
    footer, notes = Footer(path), []
    context.check_size(size := footer.unpacked_size)

    def rewritten() -> Path:
        context.require_disk(path.stat().st_size)
        return footer.write_copy()

    readable = rewritten() if footer.simplify_types() else path
    try:
        schema = _scan(readable).collect_schema()
    except PanicException:
        footer.drop_arrow_schema()
        schema = _scan(readable := rewritten()).collect_schema()
        notes.append(
            "The file has an Arrow type that is not known, so its columns are read by their "
            "Parquet types. Durations and periods are then whole numbers in their own units."
        )
    types = {name: _in_microseconds(dtype) for name, dtype in schema.items()}
    frame = _scan(readable, types if footer.has_int96 else None)
    source = frame_source(frame, "parquet", context, size)
    source.notes += notes
    marked = json.loads(pl.read_parquet_metadata(readable).get(CATEGORIES, "[]"))
    source.declared |= {place: WORDS for place in range(len(source.names)) if place in marked}
    return source


def _scan(path: Path, schema: dict[str, pl.DataType] | None = None) -> pl.LazyFrame:
    options: dict[str, Any] = {"glob": False, "hive_partitioning": False}
    if schema:
        casts = pl.ScanCastOptions(datetime_cast="nanosecond-downcast")
        options |= {"schema": schema, "cast_options": casts}
    return pl.scan_parquet(path, **options)


def _in_microseconds(dtype: Any) -> Any:
    """INT96 is read in nanoseconds unless asked otherwise, and those reach only 1677 to 2262."""
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _in_microseconds(field.dtype) for field in dtype.fields})
    is_fine = isinstance(dtype, pl.Datetime) and dtype.time_unit == "ns"
    return pl.Datetime("us", dtype.time_zone) if is_fine else dtype
