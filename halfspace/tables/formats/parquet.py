"""Parquet."""

from pathlib import Path

import polars as pl

from halfspace.tables.formats.parquet_footer import unpacked_size
from halfspace.tables.frames import frame_source
from halfspace.tables.source import ReadContext, Source

BINARY = True


def recognises(start: bytes) -> bool:
    return start.startswith(b"PAR1") and b"\0" in start


def read(path: Path, context: ReadContext) -> Source:
    context.check_size(size := unpacked_size(path))
    frame = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    return frame_source(frame, "parquet", context, size)
