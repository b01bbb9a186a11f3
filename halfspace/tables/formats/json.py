"""A JSON document, which is parsed whole."""

import re
from itertools import chain
from pathlib import Path
from typing import Any

from halfspace.errors import HalfspaceError, counted, listing, quote
from halfspace.tables.formats import jsonl
from halfspace.tables.formats.json_rows import SHAPES, Arrays, Objects
from halfspace.tables.source import LABEL, ReadContext, Source, no_rows
from halfspace.tables.values.json_text import parse_json

_BLOCK_ROWS = 50_000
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
            return jsonl.read(path, context)
        raise
    if isinstance(value, dict):
        return _from_object(value, context)
    if isinstance(value, list):
        return _from_rows(value, context)
    raise HalfspaceError("not_a_table", f"This JSON is a single value. {SHAPES}")


def _from_object(value: dict[str, Any], context: ReadContext) -> Source:
    lists = {key: each for key, each in value.items() if isinstance(each, list)}
    tables = [key for key, each in lists.items() if each and isinstance(each[0], list | dict)]
    if "X" in tables:
        return _from_rows(value["X"], context, lists.get("columns"), lists.get("y"))
    if len(tables) == 1 and (len(lists) == 1 or "columns" in lists or not _are_columns(value)):
        source = _from_rows(value[tables[0]], context, lists.get("columns"))
        source.notes.append(f"The rows are those under {quote(tables[0])}.")
        return source
    if tables:
        raise HalfspaceError("not_a_table", f"This JSON has rows under {listing(tables)}. {SHAPES}")
    if lists and len(lists) == len(value):
        if not _are_columns(value):
            raise HalfspaceError(
                "ragged_row", f"The lists {listing(list(lists))} differ in length."
            )
        return _from_columns(list(value), list(value.values()), context)
    if len(value) > 1 and all(isinstance(each, dict) for each in value.values()):
        # pandas numbers the rows: within each column by default, or at the top.
        if all(map(str.isdigit, value)):
            return _from_rows(list(value.values()), context)
        keys = list(dict.fromkeys(chain.from_iterable(value.values())))
        if all(map(str.isdigit, keys)):
            context.check_size(8 * len(keys) * len(value))
            columns = [[each.get(key) for key in keys] for each in value.values()]
            return _from_columns(list(value), columns, context)
    if context.expected is None and any(isinstance(each, dict) for each in value.values()):
        inner = [each for each in value.values() if isinstance(each, dict)]
        if len(inner) == 1:
            return _from_object(inner[0], context)
        raise HalfspaceError("not_a_table", f"This JSON holds no list of rows. {SHAPES}")
    return _from_rows([value], context)


def _are_columns(value: dict[str, Any]) -> bool:
    lengths = {len(each) if isinstance(each, list) else None for each in value.values()}
    return len(lengths) == 1


def _from_rows(
    rows: list[Any],
    context: ReadContext,
    names: list[Any] | None = None,
    labels: list[Any] | None = None,
) -> Source:
    if not rows:
        raise no_rows()
    if labels is not None:
        if len(labels) != len(rows):
            detail = f"X has {counted(len(rows), 'row')} but y has {len(labels):,}."
            raise HalfspaceError("ragged_row", detail)
        if isinstance(rows[0], list):
            names = [*([""] * len(rows[0]) if names is None else names), LABEL]
        rows = [*map(_labelled, rows, labels, strict=True)]
    blocks = [rows[start : start + _BLOCK_ROWS] for start in range(0, len(rows), _BLOCK_ROWS)]
    if isinstance(rows[0], list):
        source = Arrays(lambda: blocks, "json", context, names).source
    else:
        source = Objects(lambda: blocks, "json", context).source
    source.label = None if labels is None else LABEL
    return source


def _labelled(row: Any, label: Any) -> Any:
    if isinstance(row, dict):
        if LABEL in row:
            detail = f"The rows under X have a key {quote(LABEL)}, which is y's name. Rename it."
            raise HalfspaceError("duplicate_column", detail)
        return {**row, LABEL: label}
    return [*row, label] if isinstance(row, list) else row


def _from_columns(names: list[str], columns: list[list[Any]], context: ReadContext) -> Source:
    return _from_rows([*map(list, zip(*columns, strict=True))], context, names)
