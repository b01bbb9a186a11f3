"""Weka's ARFF, with dense or sparse rows."""

import re
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from itertools import islice
from pathlib import Path

import polars as pl

from halfspace.errors import HalfspaceError, counted, quote
from halfspace.tables.source import ReadContext, Source, no_rows, text_columns

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|,)\s*+((?:\d++\s++)?(?:{_QUOTED})(?=\s*+(?:,|$))|[^,]*+)")
_ESCAPE = re.compile(r"\\(.)")
_WEIGHT = re.compile(r",\s*\{[\d.]+\}$")
BLOCK_CHARACTERS = 4 << 20
_BATCH_CELLS = 4 << 20
_BYTES_PER_CELL = 16  # of a sparse row, once it is filled in
_ARFF = re.compile(r"(?:\s*+%[^\n]*+)*+\s*+@(?:relation|attribute)\s", re.IGNORECASE)
BINARY = False


def recognises(start: bytes) -> bool:
    return _ARFF.match(start.decode(errors="ignore")) is not None


def read(path: Path, context: ReadContext) -> Source:
    names: list[str] = []
    zeros: list[str] = []  # what a sparse row means by leaving each attribute out
    nominal = set()
    with path.open(encoding="utf-8") as stream:
        for start, line in _lines(stream):  # noqa: B007
            if line.lower().startswith("@data"):
                break
            if attribute := _ATTRIBUTE.match(line):
                declared = attribute[2].strip()
                if declared.lower().startswith("relational"):
                    detail = f"The attribute {quote(attribute[1])} is relational: flatten it first."
                    raise HalfspaceError("not_a_table", detail)
                if declared.startswith("{"):
                    nominal.add(len(names))
                names.append(_unquote(attribute[1]))
                zeros.append(_unquote(_cells(declared[1:-1])[0]) if declared[:1] == "{" else "0")
                context.limits.check_columns(len(names))
        else:
            raise no_rows(" An ARFF file has its rows after a line that says @data.")

    def batches(_: Set[int]) -> Iterator[list[pl.Series]]:
        with path.open(encoding="utf-8") as stream:
            before, rows = sum(1 for _ in islice(stream, start)), 0
            while block := stream.read(BLOCK_CHARACTERS) + stream.readline():
                if columns := _regular(block, len(names)):
                    rows += len(columns[0])
                    yield columns
                else:
                    lines = [*_lines(block.split("\n"), before)]
                    context.check_size(_BYTES_PER_CELL * (rows := rows + len(lines)) * len(names))
                    parsed = (_row(number, line, zeros) for number, line in lines)
                    while batch := list(islice(parsed, _BATCH_CELLS // (len(names) + 1) + 1)):
                        yield text_columns(batch)
                before += block.count("\n")

    return Source(names, batches, {"format": "arff"}, decimal=".", categorical=frozenset(nominal))


def _regular(block: str, width: int) -> list[pl.Series] | None:
    """By polars, where the rows are plain CSV in single quotes."""
    block = block.strip()
    if width < 2 or any(odd in block for odd in ("{", "\\", "%", '"', ", '", "' ,", "\t'")):
        return None
    rows = block.count("\n") + 1
    if block.count(",") == rows * (width - 1):
        schema = {str(place): pl.String for place in range(width)}
        with suppress(pl.exceptions.PolarsError):
            # The added first line keeps polars from taking a block for compressed data.
            data = f"\n{block}".encode()
            frame = pl.read_csv(data, has_header=False, schema=schema, skip_lines=1, quote_char="'")
            if frame.height == rows and not frame.to_series(-1).null_count():
                return frame.select(pl.all().str.strip_chars()).get_columns()
    return None


def _lines(lines: Iterable[str], before: int = 0) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(map(str.strip, lines), before + 1):
        if line and not line.startswith("%"):
            yield number, line


def _cells(line: str) -> list[str]:
    if "'" not in line and '"' not in line:
        return line.split("," if "," in line else "\t")
    return _CELL.findall(line)


def _unquote(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return _ESCAPE.sub(r"\1", cell[1:-1])
    return cell


def _row(number: int, line: str, zeros: list[str]) -> list[str]:
    if _WEIGHT.search(line):
        detail = f"Line {number:,} ends in a row weight. Remove the weights, and use class_weight."
        raise HalfspaceError("ragged_row", detail)
    if not line.startswith("{"):
        clean = _unquote if "'" in line or '"' in line else str.strip
        row = list(map(clean, _cells(line.removesuffix(","))))
        if len(row) != len(zeros):
            detail = f"Line {number:,} has {counted(len(row), 'value')}"
            raise HalfspaceError("ragged_row", f"{detail} for {counted(len(zeros), 'attribute')}.")
        return row
    row = list(zeros)
    for cell in filter(str.strip, _CELL.findall(line[1:].removesuffix("}"))):
        index, *value = cell.split(None, 1)
        if not (value and index.isdecimal() and len(index) < 10 and int(index) < len(row)):
            detail = f"Line {number:,}: {quote(cell)} is not an attribute's index and a value."
            raise HalfspaceError("bad_cell", detail)
        row[int(index)] = _unquote(value[0])
    return row
