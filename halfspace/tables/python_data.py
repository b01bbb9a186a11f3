"""What a Python caller passes as a table: a path, or a pandas or polars data frame."""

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
        yield partial(_pandas_source, _require_pandas(data))


def write_parquet(data: Any, path: Path, label: object = None) -> None:
    """A file that is read as the frame would be."""
    if not isinstance(data, pl.DataFrame | pl.LazyFrame):
        columns = [(str(name), column) for name, column in _require_pandas(data).items()]
        if len(dict(columns)) < len(columns):
            raise HalfspaceError("not_a_table", "Two of the frame's columns have the same name.")
        # Parquet's categories are text, and a label's classes must keep their type.
        named = [n for n, c in columns if c.dtype.name == "category" and n != label]
        data = pl.DataFrame({name: _series(column) for name, column in columns})
        data = data.with_columns(data[name].cast(pl.String).cast(pl.Categorical) for name in named)
    data.lazy().select(pl.exclude(pl.Object)).collect().write_parquet(path, compression="lz4")


def _require_pandas(data: Any) -> Any:
    if not (hasattr(data, "iloc") and hasattr(data, "columns")):
        detail = f"Give a pandas or polars DataFrame, or a path, not {type(data).__name__}."
        raise HalfspaceError("not_a_table", detail)
    return data


def _pandas_source(data: Any, context: ReadContext) -> Source:
    """Column by column, since polars's own conversion needs pyarrow."""
    columns = [column for _, column in data.items()]
    frame = pl.DataFrame({str(n): _series(column) for n, column in enumerate(columns)})
    source = frame_source(frame.lazy(), "frame", context)
    source.names = [str(name) for name in data.columns]
    source.declared = {n: WORDS for n, c in enumerate(columns) if c.dtype.name == "category"}
    return source


def _series(column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(
            column.to_numpy(float if column.dtype.kind == "f" else None), nan_to_null=True
        )
    if column.dtype.kind == "m":
        return _series(column.dt.total_seconds())
    if column.dtype.kind == "M":
        naive = column.dt.tz_convert(None) if column.dt.tz else column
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
