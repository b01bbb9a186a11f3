"""CSV replies that a spreadsheet can open without running anything."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from halfspace.tables.values.cells import PLAIN, json_cell_text


def write_csv(columns: Mapping[str, Sequence[Any] | NDArray[Any]], header: bool = True) -> bytes:
    """Columns of equal length as UTF-8 CSV. Text that could run as a formula gets a leading `'`."""
    names = pl.DataFrame([_inert([*columns])]).transpose().head(header)
    body = pl.DataFrame({str(n): _series(cells) for n, cells in enumerate(columns.values())})
    return "".join(part.write_csv(include_header=False) for part in (names, body)).encode()


def _series(cells: Sequence[Any] | NDArray[Any]) -> pl.Series:
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind in "biuf":
            return pl.Series(np.ascontiguousarray(cells), nan_to_null=True)
        cells = cells.tolist()
    return _inert(cells).replace("", None)


def _inert(cells: Sequence[Any]) -> pl.Series:
    texts = pl.Series(
        cells if {*map(type, cells)} == {str} else map(json_cell_text, cells), dtype=pl.String
    )
    risky = texts.str.contains(r"^[\t\r\n]|^[\s\x1c-\x1f]*[=+\-@＝＋－＠]")
    if not risky.any():
        return texts
    return texts.zip_with(~risky | texts.str.contains(rf"\A(?:{PLAIN})\z"), "'" + texts)
