"""JSON and JSON Lines."""

import re
from collections.abc import Iterator, Sequence, Set
from itertools import chain
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from halfspace.errors import HalfspaceError, LimitError, counted, listing, quote
from halfspace.tables.inference.layout import SAMPLE_ROWS, find_layout
from halfspace.tables.source import LABEL, ReadContext, Source, no_rows
from halfspace.tables.values.cells import EXACT_INTEGERS, cell_text
from halfspace.tables.values.json_text import flatten, parse_json

_NULL = type(None)
_SHAPES = 'Send a list of objects, or {"X": [[…], …], "y": […]}.'
# JSON under a comment or a Markdown fence is not valid, but is best refused as JSON.
_JSON = re.compile(
    r"(?:\s*+(?:```|//|/\*|#)[^\n]*+)*+"
    r'\s*+(?:\{\s*+["}\']|\[\s*+(?:[\[\]{"]|[-\d.]++\s*+,|null|true|false|NaN))'
)
BINARY = False


def recognises(start: bytes) -> bool:
    return _JSON.match(start.decode(errors="ignore")) is not None


def read(path: Path, context: ReadContext) -> Source:
    try:
        value = parse_json(path.read_bytes(), context.limits.json_depth)
    except HalfspaceError as error:
        if "Extra data" in error.detail and context.options.format is None:
            return read_lines(path, context)
        raise
    if isinstance(value, dict):
        return _from_object(value, context)
    if isinstance(value, list):
        return _from_rows(value, "json", context)
    raise HalfspaceError("not_a_table", f"This JSON is a single value. {_SHAPES}")


def read_lines(path: Path, context: ReadContext) -> Source:
    rows = []
    with path.open("rb") as stream:
        for number, line in enumerate(stream, 1):
            if line.strip():
                try:
                    rows.append(parse_json(line, context.limits.json_depth))
                except LimitError:
                    raise
                except HalfspaceError as error:
                    detail = error.detail.replace("(line 1, ", "(")
                    raise HalfspaceError(error.code, f"Line {number:,}: {detail}") from None
    return _from_rows(rows, "jsonl", context)


def _from_object(value: dict[str, Any], context: ReadContext) -> Source:
    lists = {key: each for key, each in value.items() if isinstance(each, list)}
    tables = [key for key, each in lists.items() if each and isinstance(each[0], list | dict)]
    if "X" in tables:
        return _from_rows(value["X"], "json", context, lists.get("columns"), lists.get("y"))
    if len(tables) == 1 and (len(lists) == 1 or "columns" in lists or not _are_columns(value)):
        source = _from_rows(value[tables[0]], "json", context, lists.get("columns"))
        source.notes.append(f"The rows are those under {quote(tables[0])}.")
        return source
    if tables:
        raise HalfspaceError(
            "not_a_table", f"This JSON has rows under {listing(tables)}. {_SHAPES}"
        )
    if lists and len(lists) == len(value):
        if not _are_columns(value):
            raise HalfspaceError(
                "ragged_row", f"The lists {listing(list(lists))} differ in length."
            )
        return _source(list(value), list(value.values()), "json", context)
    if len(value) > 1 and all(isinstance(each, dict) for each in value.values()):
        # pandas numbers the rows: within each column by default, or at the top.
        if all(map(str.isdigit, value)):
            return _from_rows(list(value.values()), "json", context)
        keys = list(dict.fromkeys(chain.from_iterable(value.values())))
        if all(map(str.isdigit, keys)):
            context.limits.check_shape(len(keys), len(value))
            columns = [[each.get(key) for key in keys] for each in value.values()]
            return _source(list(value), columns, "json", context)
    if context.expected is None and any(isinstance(each, dict) for each in value.values()):
        inner = [each for each in value.values() if isinstance(each, dict)]
        if len(inner) == 1:
            return _from_object(inner[0], context)
        raise HalfspaceError("not_a_table", f"This JSON holds no list of rows. {_SHAPES}")
    return _from_rows([value], "json", context)


def _are_columns(value: dict[str, Any]) -> bool:
    lengths = {len(each) if isinstance(each, list) else None for each in value.values()}
    return len(lengths) == 1


def _from_rows(
    rows: list[Any],
    form: str,
    context: ReadContext,
    names: list[Any] | None = None,
    labels: list[Any] | None = None,
) -> Source:
    if not rows:
        raise no_rows()
    kind = list if isinstance(rows[0], list) else dict
    for number, row in enumerate(rows, 1):
        if not isinstance(row, kind):
            shape = "an array" if kind is list else "an object"
            raise HalfspaceError("not_a_table", f"Row {number:,} is not {shape}. {_SHAPES}")
    notes: list[str] = []
    if kind is dict:
        names, columns = _object_columns(rows, context, notes)
    else:
        if names is None and labels is None:
            names, rows = _split_header(rows, context)
        names, columns = _array_columns(rows, names)
    if labels is not None:
        if len(labels) != len(rows):
            detail = f"X has {counted(len(rows), 'row')} but y has {len(labels):,}."
            raise HalfspaceError("ragged_row", detail)
        names, columns = [*names, LABEL], [*columns, labels]
    source = _source(names, columns, form, context)
    source.notes += notes
    source.label = None if labels is None else LABEL
    return source


def _object_columns(
    rows: list[dict[str, Any]], context: ReadContext, notes: list[str]
) -> tuple[list[str], list[Sequence[Any]]]:
    if dict in set(map(type, chain.from_iterable(map(dict.values, rows)))):
        rows = [flatten(row) for row in rows]
        notes.append("Nested objects became columns with dotted names.")
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    context.limits.check_shape(len(rows), len(names))
    if short := [number for number, row in enumerate(rows) if len(row) < len(names)]:
        absent = [name for name in names if name not in rows[short[0]]]
        notes.append(
            f"Absent keys are missing values in {counted(len(short), 'row')}: row "
            f"{short[0] + 1:,} has no {listing(absent, 3)}."
        )
    return names, [[row.get(name) for row in rows] for name in names]


def _split_header(
    rows: list[list[Any]], context: ReadContext
) -> tuple[list[str] | None, list[list[Any]]]:
    has_header = context.options.header
    if has_header is None and rows[0] and all(isinstance(cell, str) for cell in rows[0]):
        sample = [[_text(cell) for cell in row] for row in rows[:SAMPLE_ROWS]]
        has_header = find_layout(sample, context).header == [cell.strip() for cell in rows[0]]
    return (rows[0], rows[1:]) if has_header else (None, rows)


def _array_columns(
    rows: list[list[Any]], names: list[Any] | None
) -> tuple[list[str], list[Sequence[Any]]]:
    texts = [""] * len(rows[0]) if names is None else [_text(name) for name in names]
    for number, row in enumerate(rows, 1):
        if len(row) != len(texts):
            detail = f"Row {number:,} has {counted(len(row), 'value')}, not {len(texts):,}."
            raise HalfspaceError("ragged_row", f"{detail} Write null for a missing value.")
    return texts, list(zip(*rows, strict=True))


def _text(cell: object) -> str:
    return orjson.dumps(cell).decode() if isinstance(cell, list | dict) else cell_text(cell)


def _source(
    names: list[str], columns: Sequence[Sequence[Any]], form: str, context: ReadContext
) -> Source:
    if not columns or not columns[0]:
        raise no_rows()
    context.limits.check_shape(len(columns[0]), len(columns))
    kinds = [set(map(type, cells)) - {_NULL} for cells in columns]

    def series(place: int, verbatim: bool) -> pl.Series:
        cells = columns[place]
        if kinds[place] <= {int, float} and not verbatim:
            numbers = pl.Series(cells, dtype=pl.Float64, strict=False)
            if float in kinds[place] or not (abs(numbers.to_numpy()) >= EXACT_INTEGERS).any():
                return numbers
        return pl.Series(cells if kinds[place] == {str} else map(_text, cells), dtype=pl.String)

    def batches(verbatim: Set[int]) -> Iterator[list[pl.Series]]:
        yield [series(place, place in verbatim) for place in range(len(columns))]

    source = Source(names, batches, {"format": form}, originals=lambda place: list(columns[place]))
    for place, kind in enumerate(kinds):
        if kind in ({str}, {bool}):
            source.written[place] = "text" if str in kind else "boolean"
    if nested := [name for name, kind in zip(names, kinds, strict=True) if kind & {list, dict}]:
        source.notes.append(
            f"The lists in {listing(nested)} are read as text. To train on their items, give "
            "each a column."
        )
    return source
