"""Excel workbooks."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fastexcel
import polars as pl

from halfspace.errors import HalfspaceError, counted, listing, quote, suggestion
from halfspace.tables.formats.xlsx_percentages import with_percent_signs
from halfspace.tables.formats.xlsx_size import inspect
from halfspace.tables.inference.layout import SAMPLE_ROWS, find_layout
from halfspace.tables.source import ReadContext, Source, no_rows
from halfspace.tables.values.spelling import Spellings

_BATCH_CELLS = 2 << 20
BINARY = True


def recognises(start: bytes) -> bool:
    return start.startswith(b"PK\x03\x04")


def read(path: Path, context: ReadContext) -> Source:
    has_errors = inspect(path, context)
    data = with_percent_signs(path)
    book = fastexcel.read_excel(data)
    with ThreadPoolExecutor(1) as other:

        def floats(name: str) -> pl.DataFrame:
            sheet = fastexcel.read_excel(data).load_sheet(name, header_row=None, dtypes="float")
            return sheet.to_polars()

        # The parser takes as long again to give the same cells as numbers.
        guess = other.submit(floats, book.sheet_names[0]) if len(book.sheet_names) == 1 else None
        sheet, notes = _choose_sheet(book, context.options.sheet)
    context.limits.check_shape(sheet.height, sheet.width)
    if not sheet.height:
        raise no_rows(f" The sheet {quote(sheet.name)} is empty; name another with ?sheet=.")
    if has_errors:
        notes.append("The workbook has error cells, such as #DIV/0!. They are missing values.")
    frame = _exact_text(sheet.to_polars(), guess.result() if guess else floats(sheet.name))
    layout = find_layout(frame.head(SAMPLE_ROWS).fill_null("").rows(), context)
    body = frame.slice(layout.start)
    frame = body.filter(pl.any_horizontal(pl.all().str.strip_chars() != ""))
    if frame.height < body.height:
        notes.append(f"Skipped {counted(body.height - frame.height, 'blank row')}.")
    return Source(
        layout.header or [""] * frame.width,
        lambda _: (
            some.get_columns() for some in frame.iter_slices(_BATCH_CELLS // frame.width + 1)
        ),
        {"format": "xlsx", "header": layout.header is not None, "sheet": sheet.name},
        notes + layout.notes,
        human_layout=True,
    )


def _choose_sheet(
    book: fastexcel.ExcelReader, wanted: str | None
) -> tuple[fastexcel.ExcelSheet, list[str]]:
    def load(name: str) -> fastexcel.ExcelSheet:
        return book.load_sheet(name, header_row=None, dtypes="string")

    names = book.sheet_names
    if wanted is not None:
        place = Spellings(names).find(wanted)
        if place is None:
            place = Spellings([str(n + 1) for n in range(len(names))]).find(wanted)
        if place is None:
            detail = f"The workbook has no sheet {quote(wanted)}. {suggestion(wanted, names)}"
            raise HalfspaceError("unknown_sheet", detail)
        return load(names[place]), []
    if len(names) == 1:
        return load(names[0]), []
    sizes = {
        sheet.name: sheet.height * sheet.width if sheet.visible == "visible" else 0
        for sheet in map(load, names)
    }
    # A cover or a sheet of remarks may come first, but it is much smaller than the data.
    chosen = next(name for name in names if 2 * sizes[name] >= max(sizes.values()))
    others = [name for name in names if sizes[name] and name != chosen]
    note = f"Read the sheet {quote(chosen)}. To read {listing(others)} instead, use ?sheet=."
    return load(chosen), [note] if others else []


def _exact_text(texts: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """The cells as text, with the digits restored that the parser's own text rounds away."""
    text, number = pl.col("text"), pl.col("number")
    rounded = text.cast(pl.Float64, strict=False) != number
    cells = pl.DataFrame(
        {"text": pl.concat(texts.get_columns()), "number": pl.concat(numbers.get_columns())}
    ).select(pl.when(rounded).then(number.cast(pl.String)).otherwise(text))
    column, height = cells.to_series(), texts.height
    return pl.DataFrame({str(n): column.slice(n * height, height) for n in range(texts.width)})
