"""What all workbooks share: the choice of a sheet, and the table within it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from halfspace.errors import HalfspaceError, counted, listing, quote, suggestion
from halfspace.tables.inference.layout import SAMPLE_ROWS, find_layout
from halfspace.tables.inference.repeats import without_repeats
from halfspace.tables.source import ReadContext, Source, no_rows
from halfspace.tables.values.spelling import Spellings

ERRORS_NOTE = "The workbook has error cells, such as #DIV/0!. They are missing values."
_BATCH_CELLS = 2 << 20
# Every cell of a sheet's bounding box is held, filled or not, and more than once.
_BYTES_PER_CELL = 128


class Sheet(NamedTuple):
    name: str
    is_visible: bool
    height: int
    width: int
    cells: Callable[[], pl.DataFrame]  # as text


def uncalculated_note(finding: str) -> str:
    return (
        f"The workbook has formulas {finding}. If a program wrote it, open it in a spreadsheet "
        "and save it again, so that they are calculated."
    )


def check_extent(rows: int, columns: int, text_bytes: int, context: ReadContext) -> None:
    context.limits.check_columns(columns)
    context.check_size(rows * columns * _BYTES_PER_CELL + 2 * text_bytes)


def text_frame(rows: Sequence[Sequence[str]], width: int) -> pl.DataFrame:
    """From the first column that has a value. Short rows are filled out with blanks."""
    padded = [[*row, *[""] * (width - len(row))] for row in rows]
    frame = pl.DataFrame(padded, {str(place): pl.String for place in range(width)}, orient="row")
    return frame[:, next(n for n, cells in enumerate(frame) if (cells != "").any()) :]


def choose_sheet(
    names: list[str], load: Callable[[str], Sheet], wanted: str | None
) -> tuple[Sheet, list[str]]:
    if wanted is not None:
        place = Spellings(names).find(wanted)
        if place is None:
            place = Spellings([str(n + 1) for n in range(len(names))]).find(wanted)
        if place is None:
            detail = f"The workbook has no sheet {quote(wanted)}. {suggestion(wanted, names)}"
            raise HalfspaceError("unknown_sheet", detail)
        return load(names[place]), []
    if not names:
        raise no_rows(" The workbook has no sheets.")
    if len(names) == 1:
        return load(names[0]), []
    sizes = {each.name: each.height * each.width * each.is_visible for each in map(load, names)}
    # A cover or a sheet of remarks may come first, but it is much smaller than the data.
    chosen = next(name for name in names if 2 * sizes[name] >= max(sizes.values()))
    others = [name for name in names if sizes[name] and name != chosen]
    note = f"Read the sheet {quote(chosen)}. To read {listing(others)} instead, use ?sheet=."
    return load(chosen), [note] if others else []


def sheet_source(sheet: Sheet, form: str, notes: list[str], context: ReadContext) -> Source:
    context.limits.check_shape(sheet.height, sheet.width)
    if not sheet.height * sheet.width:
        raise no_rows(f" The sheet {quote(sheet.name)} is empty; name another with ?sheet=.")
    cells = sheet.cells()
    layout = find_layout(cells.head(SAMPLE_ROWS).fill_null("").rows(), context)
    body = cells.slice(layout.start)
    filled = body.filter(pl.any_horizontal(pl.all().str.strip_chars() != ""))
    if filled.height < body.height:
        notes.append(f"Skipped {counted(body.height - filled.height, 'blank row')}.")
    frame, repeat_notes = without_repeats(filled, layout.heading)
    return Source(
        layout.header or [""] * frame.width,
        lambda _: (
            some.get_columns() for some in frame.iter_slices(_BATCH_CELLS // frame.width + 1)
        ),
        {"format": form, "header": layout.header is not None, "sheet": sheet.name},
        notes + repeat_notes + layout.notes,
        human_layout=True,
    )
