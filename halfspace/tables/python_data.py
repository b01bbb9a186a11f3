"""What a Python caller passes as a table: a path, or a pandas or polars data frame."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from halfspace.errors import HalfspaceError
from halfspace.tables.columns import WORDS
from halfspace.tables.formats.detection import file_opener
from halfspace.tables.formats.parquet import CATEGORIES
from halfspace.tables.frames import frame_source
from halfspace.tables.source import Opener, ReadContext, Source
from halfspace.tables.values.cells import cell_text


@contextmanager
def opener(data: Any) -> Iterator[Opener]:
    """A function that opens `data`, valid until the block ends."""
    if isinstance(data, str | os.PathLike):
        # Unpacked copies are made beside the file that is read, which must not be the user's.
        with tempfile.TemporaryDirectory() as folder:
            link = Path(folder) / "table"
            link.symlink_to(Path(data).expanduser().resolve(strict=True))
            if not link.is_file():
                raise HalfspaceError("not_a_table", f"{data} is not a regular file.")
            yield file_opener(link)
    elif isinstance(data, pl.DataFrame | pl.LazyFrame):
        frame = data.lazy().collect()
        yield lambda context: frame_source(frame.lazy(), "frame", context)
    else:
        yield partial(_pandas_source, *_from_pandas(data))


def write_parquet(data: Any, path: Path) -> None:
    """A file that is read as the frame would be."""
    categories: list[int] = []
    if not isinstance(data, pl.DataFrame | pl.LazyFrame):
        data, names, categories = _from_pandas(data)
        if len({*names}) < len(names):
            raise HalfspaceError("not_a_table", "Two of the frame's columns have the same name.")
        data.columns = names
    frame = data.lazy().select(pl.exclude(pl.Object)).collect()
    frame.write_parquet(path, compression="lz4", metadata={CATEGORIES: json.dumps(categories)})


def _from_pandas(data: Any) -> tuple[pl.DataFrame, list[str], list[int]]:
    """The columns by place, their names, and the places of the categories.

    It goes column by column, since polars's own conversion needs pyarrow.
    """
    if not (hasattr(data, "iloc") and hasattr(data, "columns")):
        detail = f"Give a pandas or polars DataFrame, or a path, not {type(data).__name__}."
        raise HalfspaceError("not_a_table", detail)
    columns = [column for _, column in data.items()]
    frame = pl.DataFrame({str(n): _series(column) for n, column in enumerate(columns)})
    categories = [n for n, column in enumerate(columns) if column.dtype.name == "category"]
    return frame, [*map(str, data.columns)], categories


def _pandas_source(
    frame: pl.DataFrame, names: list[str], categories: list[int], context: ReadContext
) -> Source:
    source = frame_source(frame.lazy(), "frame", context)
    source.names, source.declared = names, dict.fromkeys(categories, WORDS)
    return source


def _series(column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(
            column.to_numpy(float if column.dtype.kind == "f" else None), nan_to_null=True
        )
    if column.dtype.kind == "m":
        return _series(column.dt.total_seconds())
    if column.dtype.kind == "M":
        has_zone = getattr(getattr(column.dtype, "pyarrow_dtype", column.dtype), "tz", None)
        naive = column.dt.tz_convert(None) if has_zone else column.astype("datetime64[us]")
        return pl.Series(naive.to_numpy("datetime64[us]"))
    cells = column.astype(object).where(column.notna(), None).tolist()
    kinds = set(map(type, cells)) - {type(None)}
    if not kinds <= {str, int, float, bool}:
        cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
        kinds = set(map(type, cells)) - {type(None)}
    if kinds in ({str}, {bool}, {float}, {int, float}):
        return pl.Series(cells, strict=False)
    if kinds == {int} and all(abs(cell) < 2**63 for cell in cells if cell):
        return pl.Series(cells)
    return pl.Series([cell_text(cell) for cell in cells], dtype=pl.String)
