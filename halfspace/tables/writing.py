"""CSV replies that a spreadsheet can open without running anything."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray

from halfspace.tables.values.cells import cell_text, is_plain_number

_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def write_csv(columns: Mapping[str, Sequence[Any] | NDArray[Any]]) -> bytes:
    """Columns of equal length as UTF-8 CSV. Text that could run as a formula gets a leading `'`."""
    header = pl.DataFrame({str(n): [_inert(name)] for n, name in enumerate(columns)})
    body = pl.DataFrame({str(n): _series(cells) for n, cells in enumerate(columns.values())})
    return "".join(part.write_csv(include_header=False) for part in (header, body)).encode()


def _series(cells: Sequence[Any] | NDArray[Any]) -> pl.Series:
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind in "biuf":
            return pl.Series(np.ascontiguousarray(cells), nan_to_null=True)
        cells = cells.tolist()
    return pl.Series([_inert(cell) or None for cell in cells], dtype=pl.String)


def _inert(cell: object) -> str:
    if isinstance(cell, list | dict):
        return orjson.dumps(cell).decode()
    if not isinstance(cell, str):
        return cell_text(cell)
    risky = cell.startswith(("\t", "\r", "\n")) or cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if risky and not is_plain_number(cell) else cell
