"""Weka's ARFF, with dense or sparse rows."""

import re
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import suppress
from itertools import islice
from pathlib import Path

import polars as pl

from halfspace.errors import HalfspaceError, counted, quote
from halfspace.tables.columns import EXACT_WORDS, WORDS, Notation
from halfspace.tables.formats.arff_dates import DateFormat
from halfspace.tables.formats.arff_header import EPOCH, Attribute, read_header
from halfspace.tables.formats.arff_tokens import (
    comma_cells,
    comment_cuts_value,
    tab_cells,
    tokens,
    unquote,
    without_comment,
)
from halfspace.tables.source import ReadContext, Source, text_columns

Splitter = Callable[[str], list[str]]

_ROWS_JUDGED = 100
_WEIGHT = re.compile(r"[,\s}]\{\s*[\d.]+\s*\}$")
_NOTATIONS = {"numeric": Notation(decimal="."), "nominal": EXACT_WORDS, "string": EXACT_WORDS}
# Only with none of these are rows plain CSV in single quotes.
_IRREGULAR = ("{", "\\", "%", '"', ", '", "' ,", "\t'", "'\t", "'?'")
BLOCK_CHARACTERS = 4 << 20
_BATCH_CELLS = 4 << 20
_BYTES_PER_CELL = 16  # of a sparse row, once it is filled in
_ARFF = re.compile(r"(?:\s*+%[^\n]*+)*+\s*+@(?:relation|attribute)\s", re.IGNORECASE)
BINARY = False


def recognises(start: bytes) -> bool:
    return _ARFF.match(start.decode(errors="ignore")) is not None


def read(path: Path, context: ReadContext) -> Source:
    with path.open(encoding="utf-8") as stream:
        attributes, start = read_header(lines := _lines(stream), context.limits)
        split = _splitter([line for _, line in islice(lines, _ROWS_JUDGED)], len(attributes))
    formats = {
        n: DateFormat.parse(a.date_format) for n, a in enumerate(attributes) if a.date_format
    }

    def batches(_: Set[int]) -> Iterator[list[pl.Series]]:
        rows = 0
        for columns in _batches(path, start, attributes, split, source.note, context):
            for place, attribute in enumerate(attributes):
                if form := formats.get(place):
                    columns[place] = _dates(columns[place], form, attribute.name, rows)
                elif attribute.kind == "nominal":
                    _check_declared(columns[place], place, attribute, source)
            rows += sum(map(len, columns[:1]))
            yield columns

    source = Source([each.name for each in attributes], batches, {"format": "arff"}, decimal=".")
    for place, attribute in enumerate(attributes):
        if attribute.kind in _NOTATIONS:
            source.declared[place] = _NOTATIONS[attribute.kind]
        if attribute.kind == "string":
            source.written[place] = "text"
        if attribute.date_format and not formats[place]:
            source.note(
                f"Column {quote(attribute.name)}: the date format {quote(attribute.date_format)} "
                "is not understood, so its cells are read as they would be in CSV."
            )
    return source


def _batches(
    path: Path,
    start: int,
    attributes: list[Attribute],
    split: Splitter,
    note: Callable[[str], None],
    context: ReadContext,
) -> Iterator[list[pl.Series]]:
    """The cells after line `start`, with "" for missing."""
    zeros, width = [each.zero for each in attributes], len(attributes)
    cut_note = None
    with path.open(encoding="utf-8") as stream:
        before, rows = sum(1 for _ in islice(stream, start)), 0
        while block := stream.read(BLOCK_CHARACTERS) + stream.readline():
            if columns := _regular(block, width):
                rows += len(columns[0])
                yield columns
            else:
                written = block.split("\n")
                if "%" in block and not cut_note and (cut_note := _cut_note(written, before)):
                    note(cut_note)
                lines = [*_lines(written, before)]
                context.check_size(_BYTES_PER_CELL * (rows := rows + len(lines)) * width)
                parsed = (_row(number, line, zeros, split) for number, line in lines)
                while batch := list(islice(parsed, _BATCH_CELLS // (width + 1) + 1)):
                    yield text_columns(batch)
            before += block.count("\n")


def _check_declared(cells: pl.Series, place: int, attribute: Attribute, source: Source) -> None:
    """A value that was not declared shows that the spellings are not to be taken as exact."""
    if source.declared[place] == EXACT_WORDS:
        others = cells.filter(~cells.is_in(["", *attribute.values]))
        if len(others):
            source.declared[place] = WORDS
            source.note(
                f"Column {quote(attribute.name)} has the undeclared value {quote(others[0])}."
            )


def _dates(cells: pl.Series, form: DateFormat, name: str, before: int) -> pl.Series:
    dates = form.rewrite(cells).set(cells == EPOCH, EPOCH)
    for row in (dates.is_null() & (cells != "")).arg_true().head(1):
        raise HalfspaceError(
            "bad_cell",
            f"Row {before + row + 1:,}, column {quote(name)}: {quote(cells[row])} is not a date "
            f"in the declared format, {quote(form.pattern)}.",
        )
    return dates


def _regular(block: str, width: int) -> list[pl.Series] | None:
    """By polars, where the rows are plain CSV in single quotes."""
    block = block.strip()
    if width < 2 or any(odd in block for odd in _IRREGULAR):
        return None
    rows = block.count("\n") + 1
    if block.count(",") == rows * (width - 1):
        schema = {str(place): pl.String for place in range(width)}
        with suppress(pl.exceptions.PolarsError):
            # The added first line keeps polars from taking a block for compressed data.
            data = f"\n{block}".encode()
            frame = pl.read_csv(data, has_header=False, schema=schema, skip_lines=1, quote_char="'")
            if frame.height == rows and not frame.to_series(-1).null_count():
                cells = pl.all().str.strip_chars()
                return frame.select(cells.replace("?", "") if "?" in block else cells).get_columns()
    return None


def _lines(lines: Iterable[str], before: int = 0) -> Iterator[tuple[int, str]]:
    return (each for each in enumerate(map(without_comment, lines), before + 1) if each[1])


def _cut_note(lines: list[str], before: int) -> str | None:
    for number, line in enumerate(lines, before + 1):
        if comment_cuts_value(line):
            return (
                f"In line {number:,} and any like it, % starts a comment right after a value, so "
                f"{quote(line.strip())} is read only up to the %. Quote any value that holds one."
            )
    return None


def _splitter(lines: list[str], width: int) -> Splitter:
    """The strictest way to split that fits half of the dense rows.

    It is one for the whole file. Row by row, a short `3,New York,a` would pass for four values.
    """
    dense = [line for line in lines if not line.startswith("{")]
    for split in (comma_cells, tab_cells, tokens):
        fitting = sum(len(_values(line, width, split)) == width for line in dense)
        if 2 * fitting >= len(dense) > 0:
            return split
    return comma_cells if not dense or "," in dense[0] else tokens


def _values(line: str, width: int, split: Splitter) -> list[str]:
    """Where there are too many, a run of separators counts as one."""
    values = split(line.removesuffix(","))
    return values if len(values) <= width else [each for each in values if each.strip()]


def _row(number: int, line: str, zeros: list[str], split: Splitter) -> list[str]:
    if line.endswith("}") and _WEIGHT.search(line):
        detail = f"Line {number:,} ends in a row weight. Remove the weights, and use class_weight."
        raise HalfspaceError("ragged_row", detail)
    if line.startswith("{"):
        return _sparse_row(number, line[1:].removesuffix("}"), zeros)
    row = _values(line, len(zeros), split)
    if len(row) != len(zeros):
        raise HalfspaceError(
            "ragged_row",
            f"Line {number:,} has {counted(len(row), 'value')} for "
            f"{counted(len(zeros), 'attribute')}. Separate the values as in the other rows, "
            "and quote any with a space, a comma or %.",
        )
    return [*map(unquote if "'" in line or '"' in line or "?" in line else str.strip, row)]


def _sparse_row(number: int, text: str, zeros: list[str]) -> list[str]:
    pairs = [cell.split(None, 1) for cell in comma_cells(text) if cell.strip()]
    if len(pairs) == 1 and len(words := tokens(text)) % 2 == 0:  # There may be no commas.
        pairs = [words[place : place + 2] for place in range(0, len(words), 2)]
    row = list(zeros)
    for index, *value in pairs:
        if not (value and index.isdecimal() and len(index) < 10 and int(index) < len(row)):
            cell = quote(" ".join([index, *value]))
            detail = f"Line {number:,}: {cell} is not an attribute's index and a value."
            raise HalfspaceError("bad_cell", detail)
        row[int(index)] = unquote(value[0])
    return row
