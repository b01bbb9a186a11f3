"""Excel 97-2003 workbooks.

The xlsx parser reads them too, but it drops their number formats, and fills in every sheet before
its size can be checked.
"""

import io
from pathlib import Path
from typing import Any

import xlrd  # type: ignore[import-untyped]

from halfspace.tables.formats.foreign import not_read, password_protected
from halfspace.tables.formats.number_formats import Shown, shown_as, shown_text
from halfspace.tables.formats.workbook import (
    ERRORS_NOTE,
    Sheet,
    check_extent,
    choose_sheet,
    sheet_source,
    text_frame,
)
from halfspace.tables.source import ReadContext, Source
from halfspace.tables.values.cells import cell_text

# An xlsx file with a password is kept as a stream of this name in the container of an xls file.
_ENCRYPTED_PACKAGE = "EncryptedPackage".encode("utf-16-le")
_LAST_DATE = 2_958_465  # 9999-12-31
BINARY = True


def recognises(start: bytes) -> bool:
    return start.startswith(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")


def read(path: Path, context: ReadContext) -> Source:
    book, has_errors, cells_seen = _open(path.read_bytes()), set[str](), dict[str, int]()
    formats = {n: shown_as(n, each.format_str) for n, each in book.format_map.items()}
    styles = [formats.get(style.format_key, "number") for style in book.xf_list]

    def load(name: str) -> Sheet:
        sheet = book.sheet_by_name(name)
        book.unload_sheet(name)
        cells_seen[name] = sheet.nrows + sum(map(sheet.row_len, range(sheet.nrows)))
        check_extent(sum(cells_seen.values()), 1, 0, context)
        rows = [_row(sheet, number, styles) for number in range(sheet.nrows)]
        if any(xlrd.XL_CELL_ERROR in sheet.row_types(number) for number in range(sheet.nrows)):
            has_errors.add(name)
        while rows and not rows[-1]:
            rows.pop()
        width = max(map(len, rows), default=0)
        check_extent(len(rows), width, sum(sum(map(len, row)) for row in rows), context)
        rows = rows[next((number for number, row in enumerate(rows) if row), 0) :]
        return Sheet(name, not sheet.visibility, len(rows), width, lambda: text_frame(rows, width))

    sheet, notes = choose_sheet(book.sheet_names(), load, context.options.sheet)
    if sheet.name in has_errors:
        notes.append(ERRORS_NOTE)
    return sheet_source(sheet, "xls", notes, context)


def _open(data: bytes) -> Any:
    try:
        return xlrd.open_workbook(
            file_contents=data,
            logfile=io.StringIO(),
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error) or _ENCRYPTED_PACKAGE in data:
            raise password_protected("workbook") from None
        if "Can't find workbook" in str(error):
            raise not_read("an Office document other than a workbook") from None
        raise


def _row(sheet: Any, number: int, styles: list[Shown]) -> list[str]:
    """Up to its last filled cell."""
    row: list[str] = []
    cells = zip(sheet.row_types(number), sheet.row_values(number), strict=True)
    for place, (kind, value) in enumerate(cells):
        if kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            shown = styles[sheet.cell_xf_index(number, place)]
            value = shown_text(value, shown) or _plain(value, shown, sheet.book.datemode)
        elif kind != xlrd.XL_CELL_TEXT:
            value = cell_text(bool(value)) if kind == xlrd.XL_CELL_BOOLEAN else ""
        row.append(value)
    while row and not row[-1]:
        row.pop()
    return row


def _plain(value: float, shown: Shown, date_mode: int) -> str:
    if shown == "number" or not 0 <= value + 1462 * date_mode < _LAST_DATE + 1:
        return cell_text(value)
    return str(xlrd.xldate_as_datetime(value, date_mode))
