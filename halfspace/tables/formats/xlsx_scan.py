"""What a workbook's XML shows before it is parsed: its size, and cells that have no value."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from string import ascii_letters

import numpy as np
import polars as pl

from halfspace.arrays import Indices
from halfspace.errors import LimitError
from halfspace.tables.formats.archives import check_entry
from halfspace.tables.formats.foreign import not_read
from halfspace.tables.formats.workbook import ERRORS_NOTE, check_extent, uncalculated_note
from halfspace.tables.source import ReadContext

_CHUNK = 4 << 20
_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_CELL = r"<(?:\w{1,20}:)?c\s"
# The start of a cell that is not empty.
_FILLED_CELL = rf"""{_CELL}(?:[^<>]*\s)?r=["'][A-Za-z]{{1,9}}\d{{1,12}}["'](?:[^<>]*[^/<>])?>"""
_SHARED_CELL = r"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>\d{1,9}"""
_SHARED_TEXT = r"<(?:\w+:)?si[\s/>]"
_FORMULA_END = r"(?:</(?:\w+:)?f>|<(?:\w+:)?f(?:\s[^<>]*)?/>)\s*"
_NO_VALUE = r"(?:</|<(?:\w+:)?v\s*/>|<(?:\w+:)?v></)"
_ANY_FORMULA = "</f>|:f>"
_FORMULAS = {
    # An empty value is a result only where the cell says that it is text.
    "empty": rf"""{_CELL}(?:\s*(?:[^t\s<>=]+=["'][^"']*["']|t=["']n["']))*\s*>\s*"""
    rf"(?:<(?:\w+:)?f(?:\s[^<>]*)?>[^<>]*)?{_FORMULA_END}{_NO_VALUE}",
    "zero": rf"{_FORMULA_END}<(?:\w+:)?v>0<",
    "other": rf"{_FORMULA_END}<(?:\w+:)?v>(?:[^0<]|0[^<])",
}
_LONG_TEXT = 200


def inspect(path: Path, context: ReadContext) -> list[str]:
    """Refuse a workbook that would not fit, and give notes on its errors and formulas."""
    found, repeated = set[str](), 0
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if "xl/workbook.bin" in names:
            raise not_read("a binary workbook (xlsb)")
        if not any(name.lower().endswith("workbook.xml") for name in names):
            raise not_read("a document other than a workbook")
        for entry in archive.infolist():
            check_entry(entry)
        context.check_size(sum(entry.file_size for entry in archive.infolist()))
        shared = [name for name in names if name.lower().endswith("sharedstrings.xml")]
        lengths = _text_lengths(archive, shared[0]) if shared else np.zeros(1, np.int64)
        for name in {*names} - {*shared}:
            rows, columns = _declared_extent(archive, name, context)
            for data, text in _chunks(archive, name):
                if not rows or text.str.contains(_beyond(rows, columns)).any():
                    last_row, last_column = _extent(text)
                    rows, columns = max(rows, last_row), max(columns, last_column)
                found |= _findings(data, text) if "sheets/" in name else set()
                if lengths.max() > _LONG_TEXT:  # Each cell gets a copy of a text that they share.
                    places = _matches(text, _SHARED_CELL).str.extract(r"(\d+)$").cast(pl.Int64)
                    repeated += int(lengths.take(places.to_numpy(), mode="clip").sum())
                check_extent(rows, columns, repeated, context)
    notes = [ERRORS_NOTE] if "error" in found else []
    if "empty" in found:
        notes.append(uncalculated_note("with no stored value, read as missing"))
    elif "zero" in found and "other" not in found:  # As XlsxWriter leaves them.
        notes.append(uncalculated_note("whose stored values are all 0"))
    return notes


def _findings(data: bytes, text: pl.Series) -> set[str]:
    found = {"error"} if b' t="e"' in data else set()
    if text.str.contains(_ANY_FORMULA).any():
        found |= {kind for kind, pattern in _FORMULAS.items() if text.str.contains(pattern).any()}
    return found


def _declared_extent(archive: zipfile.ZipFile, name: str, context: ReadContext) -> tuple[int, int]:
    """Zeros if it is too large: unlike the parser, it counts cells that have only a format."""
    with archive.open(name) as part, suppress(LimitError):
        if found := _DIMENSION.search(part.read(4096)):
            rows, columns = int(found[2]), _column_number(found[1].decode())
            check_extent(rows, columns, 0, context)
            return rows, columns
    return 0, 0


def _chunks(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[bytes, pl.Series]]:
    """Cut before a cell, so that none is split."""
    with archive.open(name) as part:
        rest = b""
        while data := rest + (more := part.read(_CHUNK)):
            end = data.rfind(b"<c ", -1000) if more else -1
            data, rest = (data[:end], data[end:]) if end > 0 else (data, b"")
            yield data, pl.Series([data.decode("latin-1")])


def _matches(text: pl.Series, pattern: str) -> pl.Series:
    return text.str.extract_all(pattern).explode().drop_nulls()


def _extent(text: pl.Series) -> tuple[int, int]:
    """The last row and the last column that have a value."""
    cells = _matches(text, _FILLED_CELL)
    if cells.str.starts_with('<c r="').all():
        names = cells.str.split_exact('"', 1).struct[1]
    else:
        names = cells.str.extract(r"""\sr=["'](\w+)""")
    letters = names.str.strip_chars_end("0123456789").unique().str.to_uppercase()
    rows = names.str.strip_chars_start(ascii_letters).cast(pl.Int64).to_numpy()
    return int(rows.max(initial=0)), max(map(_column_number, letters), default=0)


def _beyond(rows: int, columns: int) -> str:
    """A pattern for the name of a cell that may be outside twice these bounds. It is quick."""
    letters = 1 + (columns > 26) + (columns > 702)
    last = min((columns - 1 - (0, 26, 702)[letters - 1]) // 26 ** (letters - 1), 25)
    wider = rf"[A-Z]{{{letters + 1}}}|[A-Z--A-{chr(ord('A') + last)}][A-Z]{{{letters - 1}}}"
    first, rest = str(rows)[0], str(rows)[1:]
    longer = rf"[A-Z]+(?:\d{{{len(rest) + 2}}}|[0-9--0-{first}]\d{{{len(rest)}}})"
    return rf"""r=["'](?i-u:(?:{wider})\w*\d|{longer})"""


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def _text_lengths(archive: zipfile.ZipFile, name: str) -> Indices:
    """Of each shared text, with its markup."""
    text = pl.Series([archive.read(name).decode("latin-1")])
    texts = text.str.replace_all(_SHARED_TEXT, "\0").str.split("\0").explode().slice(1)
    return np.append(texts.str.len_chars().to_numpy().astype(np.int64), 0)
