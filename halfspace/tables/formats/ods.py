"""OpenDocument spreadsheets.

The xlsx parser reads them too, but it drops percent signs and times, and fills in repeated rows and
cells before their number can be checked.
"""

import re
import zipfile
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from xml.parsers import expat

from halfspace.tables.formats.archives import check_entry
from halfspace.tables.formats.foreign import not_read, password_protected
from halfspace.tables.formats.number_formats import shown_text
from halfspace.tables.formats.ods_styles import Styles, repeat_count
from halfspace.tables.formats.workbook import (
    ERRORS_NOTE,
    Sheet,
    check_extent,
    choose_sheet,
    sheet_source,
    text_frame,
    uncalculated_note,
)
from halfspace.tables.source import ReadContext, Source

# The name of a zip file's first entry starts at byte 30.
_START = re.compile(
    rb"PK\x03\x04.{26}(?:mimetype|META-INF/|Configurations2/|(?:content|meta|settings|styles)\.xml)",
    re.DOTALL,
)
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_CELLS = ("table:table-cell", "table:covered-table-cell")
_BREAKS = {"text:p": "\n", "text:line-break": "\n", "text:tab": "\t", "text:s": " "}
_NOT_CONTENT = (
    "office:annotation",
    "draw:",
    "table:shapes",
    "table:dde-links",
    "style:master-page",
)
_TRUTH_FORMULAS = {"of:=TRUE()": "true", "of:=FALSE()": "false"}
_CHUNK = 1 << 20
_BYTES_PER_ELEMENT = 48  # It stands for the time that each takes.
_MOST_SPACES = 100
BINARY = True


def recognises(start: bytes) -> bool:
    return _START.match(start) is not None


def read(path: Path, context: ReadContext) -> Source:
    content = _Content(context)
    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            check_entry(entry)
        with archive.open("META-INF/manifest.xml") as part:
            manifest = part.read(_CHUNK)
        if b"encryption-data" in manifest:
            raise password_protected("workbook")
        if b"opendocument.spreadsheet" not in manifest:
            raise not_read("an OpenDocument file other than a spreadsheet")
        if "styles.xml" in archive.namelist():
            _parse(archive, "styles.xml", content, context)
        _parse(archive, "content.xml", content, context)
    tables = content.tables
    sheet, notes = choose_sheet([*tables], lambda name: tables[name].sheet(), context.options.sheet)
    return sheet_source(sheet, "ods", [*notes, *tables[sheet.name].notes], context)


def _parse(archive: zipfile.ZipFile, name: str, content: _Content, context: ReadContext) -> None:
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = content.start, content.end
    parser.CharacterDataHandler = content.text
    context.check_size(archive.getinfo(name).file_size)
    with archive.open(name) as part:
        while chunk := part.read(_CHUNK):
            parser.Parse(chunk)
            context.check_size(_BYTES_PER_ELEMENT * content.elements)
    parser.Parse(b"", True)


@dataclass
class _Table:
    name: str
    is_visible: bool
    rows: list[list[str]] = field(default_factory=list)
    width: int = 0
    notes: dict[str, None] = field(default_factory=dict)

    def sheet(self) -> Sheet:
        rows, width = self.rows, self.width
        return Sheet(self.name, self.is_visible, len(rows), width, lambda: text_frame(rows, width))


class _Content:
    """Collects the styles and sheets. Empty cells and rows count only once a value follows."""

    def __init__(self, context: ReadContext) -> None:
        self.tables: dict[str, _Table] = {}
        self.elements = 0
        self._context, self._table = context, _Table("", False)
        self._cells_before = self._text_bytes = self._skipping = 0
        self._empty_rows = self._empty_cells = 0
        self._row, self._row_repeats = list[str](), 1
        self._cell, self._texts = dict[str, str](), list[str]()
        self._styles = Styles()

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.elements += 1
        if self._skipping or tag.startswith(_NOT_CONTENT):
            self._skipping += 1
        elif tag in _CELLS:
            self._cell, self._texts = attributes, []
        elif tag in _BREAKS:
            count = min(int(attributes.get("text:c", 1)), _MOST_SPACES)
            self._texts.append(_BREAKS[tag] * count)
        elif tag == "table:table-row":
            self._row, self._empty_cells = [], 0
            self._row_repeats = repeat_count(attributes, "table:number-rows-repeated")
        elif tag == "table:table":
            self._cells_before += len(self._table.rows) * self._table.width
            is_visible = attributes.get("table:style-name") not in self._styles.hidden
            self._table = _Table(attributes.get("table:name", ""), is_visible)
            self.tables[self._table.name] = self._table
            self._empty_rows, self._styles.columns = 0, []
        else:
            self._styles.add(tag, attributes)

    def text(self, text: str) -> None:
        if self._cell and not self._skipping:
            self._texts.append(text)

    def end(self, tag: str) -> None:
        if self._skipping:
            self._skipping -= 1
        elif tag in _CELLS:
            self._end_cell()
        elif tag == "table:table-row":
            self._end_row()

    def _end_cell(self) -> None:
        value, repeats = self._value(), repeat_count(self._cell, "table:number-columns-repeated")
        self._cell = {}
        if not value:
            self._empty_cells += repeats
            return
        self._context.limits.check_columns(len(self._row) + self._empty_cells + repeats)
        self._row += [""] * self._empty_cells + [value] * repeats
        self._empty_cells = 0

    def _end_row(self) -> None:
        table, row, repeats = self._table, self._row, self._row_repeats
        if not row:
            self._empty_rows += repeats if table.rows else 0
            return
        table.width = max(table.width, len(row))
        self._text_bytes += repeats * sum(map(len, row))
        cells = (len(table.rows) + self._empty_rows + repeats) * table.width
        check_extent(self._cells_before + cells, 1, self._text_bytes, self._context)
        table.rows += [[]] * self._empty_rows + [row] * repeats
        self._empty_rows = 0

    def _value(self) -> str:
        cell = self._cell
        kind, text = cell.get("office:value-type"), "".join(self._texts).strip()
        if cell.get("calcext:value-type") == "error":
            self._table.notes[ERRORS_NOTE] = None
            return ""
        if kind == "percentage":
            return shown_text(float(cell["office:value"]), "percent") or ""
        if kind == "time":
            style = cell.get("table:style-name"), len(self._row) + self._empty_cells
            is_duration = self._styles.is_duration(*style)
            return _time(cell["office:time-value"], is_duration, self._styles.day_zero)
        if kind == "float" and "table:formula" in cell:
            # LibreOffice saves the truth values of an xlsx file as formulas that give 1 or 0.
            if text in ("TRUE", "FALSE"):
                return text.lower()
            if cell["table:formula"] in _TRUTH_FORMULAS and not text.isdigit():  # such as WAHR
                return _TRUTH_FORMULAS[cell["table:formula"]]
        if "table:formula" in cell and not (kind or text):
            self._table.notes[uncalculated_note("with no stored value, read as missing")] = None
        name = "office:value" if kind in ("float", "currency") else f"office:{kind}-value"
        return cell.get(name) or text


def _time(text: str, is_duration: bool, day_zero: datetime) -> str:
    """From ISO 8601, as in PT17H30M00S. A date shown as a time is its hours since `day_zero`."""
    if (match := _DURATION.fullmatch(text)) is None:
        return text
    days, hours, minutes, seconds = (float(each or 0) for each in match.groups()[1:])
    days = (days + hours / 24 + minutes / 1440 + seconds / 86_400) * (-1 if match[1] else 1)
    if is_duration or not 0 <= days < (datetime.max - day_zero).days:
        return shown_text(days, "duration") or ""
    return shown_text(days, "time") or str(day_zero + timedelta(seconds=round(days * 86_400, 3)))
