"""JSON Lines, read a block at a time.

polars parses the blocks of objects whose keys and kinds earlier rows have shown. It passes over
other keys in silence and cannot say on which line a fault is, so Python parses the others.
"""

from collections.abc import Iterator, Set
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import polars as pl

from halfspace.errors import HalfspaceError, LimitError
from halfspace.tables.formats.decoding import count_bytes
from halfspace.tables.formats.json_rows import Arrays, Objects
from halfspace.tables.source import Batch, ReadContext, Source, no_rows
from halfspace.tables.values.cells import EXACT_INTEGERS
from halfspace.tables.values.json_text import check_depth, flatten, parse_json

BLOCK_BYTES = 16 << 20
BINARY = False

# Each key of the objects so far, with the keys within it if it has held an object.
_Keys = dict[str, "_Keys"]


def recognises(start: bytes) -> bool:
    first, _, rest = start.lstrip().partition(b"\n")
    with suppress(orjson.JSONDecodeError):
        return bool(rest.strip()) and isinstance(orjson.loads(first), dict | list)
    return False


def read(path: Path, context: ReadContext) -> Source:
    def blocks() -> Iterator[list[Any]]:
        return filter(None, (_rows(*block, context) for block in _blocks(path)))

    if (first := next(blocks(), None)) is None:
        raise no_rows()
    if isinstance(first[0], list):
        return Arrays(blocks, "jsonl", context, None).source
    table = Objects(blocks, "jsonl", context)
    table.source.batches = partial(_batches, table, path, context)
    return table.source


def _blocks(path: Path) -> Iterator[tuple[bytes, int]]:
    """Whole lines, and how many came before. The first block is short, since Python parses it."""
    with path.open("rb") as stream:
        before = 0
        while block := stream.read(BLOCK_BYTES // (1 if before else 256)) + stream.readline():
            yield block, before
            before += count_bytes(block, "\n")


def _rows(block: bytes, before: int, context: ReadContext) -> list[Any]:
    lines = block.split(b"\n")
    with suppress(orjson.JSONDecodeError):
        rows = [*map(orjson.loads, filter(bytes.strip, lines))]
        check_depth(block, context.limits.json_depth)
        return rows
    rows = []
    for number, line in enumerate(lines, before + 1):
        try:
            rows += [parse_json(line, context.limits.json_depth)] if line.strip() else []
        except LimitError:
            raise
        except HalfspaceError as error:
            detail = error.detail.replace("(line 1, ", "(")
            raise HalfspaceError(error.code, f"Line {number:,}: {detail}") from None
    return rows


def _batches(
    table: Objects, path: Path, context: ReadContext, verbatim: Set[int]
) -> Iterator[Batch]:
    keys: _Keys = {}
    table.begin()
    for block, before in _blocks(path):
        if keys and (batch := _regular(block, table, keys, verbatim, context)):
            yield batch
        elif rows := _rows(block, before, context):
            yield from table.add(rows, verbatim)
            for row in rows if table.is_nested else [dict.fromkeys(table.names)]:
                _learn_keys(keys, row)
    table.end()


def _learn_keys(keys: _Keys, row: dict[str, Any]) -> None:
    for key, value in row.items():
        inner = keys.setdefault(key, {})
        if isinstance(value, dict):
            _learn_keys(inner, value)


def _regular(
    block: bytes, table: Objects, keys: _Keys, verbatim: Set[int], context: ReadContext
) -> Batch | None:
    schema = _schema(keys, "", table, verbatim | table.textual)
    lines = count_bytes(block, "\n")
    # Short lines must not each swell into a whole row of nulls.
    if lines * len(table.names) > len(block) or any(list in k for k in table.kinds.values()):
        return None
    if may_nest := b"[" in block or table.is_nested or count_bytes(block, "{") > lines:
        check_depth(block, context.limits.json_depth)
    try:
        frame = pl.read_ndjson(block, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    found = dict(_values(frame, ""))
    columns = {name: cells for name, cells in found.items() if name in table.places}
    given, keys_written = sum(cells.count() for cells in found.values()), _count_keys(block)
    short, nulls, first = 0, frame.height * len(found) - given, None
    if keys_written != (given, nulls):
        short, nulls, first = _absences(block, [*columns.values()])
    if not frame.height or not (table.is_closed or keys_written == (given, nulls)):
        return None
    batch: list[pl.Series | None] = [None] * len(table.names)
    for name, cells in columns.items():
        if not isinstance(cells.dtype, pl.Struct):
            if not _is_as_before(cells, table.kinds[table.places[name]], block, may_nest):
                return None
            batch[table.places[name]] = (
                cells.cast(pl.String) if cells.dtype == pl.Boolean else cells
            )
    if any(isinstance(cells.dtype, pl.Struct) for cells in columns.values()):
        short = frame.height  # Each lacks the key for the object or those within it.
    table.count(frame.height, short, first)
    return batch


def _schema(keys: _Keys, prefix: str, table: Objects, texts: Set[int]) -> dict[str, pl.DataType]:
    schema: dict[str, pl.DataType] = {}
    for key, inner in keys.items():
        if fields := _schema(inner, f"{prefix}{key}.", table, texts):
            schema[key] = pl.Struct(fields)
        elif (place := table.places.get(prefix + key)) is not None:
            kinds = table.kinds[place]
            is_number = kinds and kinds <= {int, float} and place not in texts
            schema[key] = (
                pl.Float64() if is_number else pl.Boolean() if kinds == {bool} else pl.String()
            )
    return schema


def _values(frame: pl.DataFrame, prefix: str) -> Iterator[tuple[str, pl.Series]]:
    """Each key's values, objects among them, under its dotted name."""
    for cells in frame.get_columns():
        yield prefix + cells.name, cells
        if isinstance(cells.dtype, pl.Struct):
            yield from _values(cells.struct.unnest(), f"{prefix}{cells.name}.")


def _count_keys(block: bytes) -> tuple[int, int]:
    """Those with a value, and those with null."""
    data = np.frombuffer(block, np.uint8)
    colons = np.flatnonzero(data[:-1] == ord(":"))
    before, earlier = data[colons - 1], data[colons - 2]
    quoted, escaped = before == ord('"'), earlier == ord("\\")
    spaced = (before <= ord(" ")) & ((earlier == ord('"')) | (earlier <= ord(" ")))
    if spaced.any() or (data[colons[quoted & escaped] - 3] == ord("\\")).any():
        return -1, -1  # They cannot be counted so simply.
    after = colons[quoted & ~escaped] + 1
    starts = data[after]
    if (spaced := starts == ord(" ")).any():
        starts = data.take(after + spaced, mode="clip")
    nulls = int(np.count_nonzero(starts == ord("n")))
    return len(starts) - nulls, nulls


def _is_as_before(cells: pl.Series, kinds: set[type], block: bytes, may_nest: bool) -> bool:
    if cells.dtype == pl.Float64:
        return float in kinds or not (abs(cells.to_numpy()) >= EXACT_INTEGERS).any()
    if cells.dtype == pl.String and may_nest and cells.str.contains(r"^[\[{]").any():
        return False  # polars writes a list or an object as text, in its own way.
    if cells.dtype == pl.String and b"\\" in block and cells.str.contains("\0").any():
        return False  # What polars makes of half a surrogate pair.
    return bool(kinds) or not cells.count()


def _absences(
    block: bytes, columns: list[pl.Series]
) -> tuple[int, int, tuple[int, dict[str, Any]] | None]:
    """How many rows lack a key, how many nulls are written out, and the first such row.

    polars gives a null for both. The key is absent where the line does not have its name.
    """
    if not (holed := [cells for cells in columns if cells.null_count()]):
        return 0, 0, None
    lines = pl.Series([block]).cast(pl.String).str.split("\n").explode()
    lines = lines.filter(lines.str.strip_chars() != "")
    short, nulls = np.zeros(len(lines), np.bool_), 0
    for cells in holed:
        rows = cells.is_null().arg_true().to_numpy()
        name = orjson.dumps(cells.name).decode() + ":"
        written = lines.gather(rows).str.contains(name, literal=True).to_numpy()
        short[rows] |= ~written
        nulls += int(written.sum())
    row = int(short.argmax())
    return int(short.sum()), nulls, (row, flatten(orjson.loads(lines[row]))) if short[row] else None
