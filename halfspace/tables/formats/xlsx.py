"""Excel workbooks."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fastexcel
import polars as pl

from halfspace.tables.formats.workbook import Sheet, choose_sheet, sheet_source
from halfspace.tables.formats.xlsx_scan import inspect
from halfspace.tables.formats.xlsx_styles import as_shown
from halfspace.tables.source import ReadContext, Source

BINARY = True


def recognises(start: bytes) -> bool:
    return start.startswith(b"PK\x03\x04")


def read(path: Path, context: ReadContext) -> Source:
    findings = inspect(path, context)
    data = as_shown(path)
    book = fastexcel.read_excel(data)

    def floats(name: str) -> pl.DataFrame:
        sheet = fastexcel.read_excel(data).load_sheet(name, header_row=None, dtypes="float")
        return sheet.to_polars()

    def load(name: str) -> Sheet:
        sheet = book.load_sheet(name, header_row=None, dtypes="string")

        def cells() -> pl.DataFrame:
            return _exact_text(sheet.to_polars(), guess.result() if guess else floats(name))

        return Sheet(name, sheet.visible == "visible", sheet.height, sheet.width, cells)

    with ThreadPoolExecutor(1) as other:
        # The parser takes as long again to give the same cells as numbers.
        guess = other.submit(floats, book.sheet_names[0]) if len(book.sheet_names) == 1 else None
        sheet, notes = choose_sheet(book.sheet_names, load, context.options.sheet)
    return sheet_source(sheet, "xlsx", notes + findings, context)


def _exact_text(texts: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """The cells as text, with the digits restored that the parser's own text rounds away."""
    text, number = pl.col("text"), pl.col("number")
    rounded = text.cast(pl.Float64, strict=False) != number
    cells = pl.DataFrame(
        {"text": pl.concat(texts.get_columns()), "number": pl.concat(numbers.get_columns())}
    ).select(pl.when(rounded).then(number.cast(pl.String)).otherwise(text))
    column, height = cells.to_series(), texts.height
    return pl.DataFrame({str(n): column.slice(n * height, height) for n in range(texts.width)})
