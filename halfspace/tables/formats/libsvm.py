"""LIBSVM: on each line a label, then index:value pairs."""

import re
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from halfspace.errors import HalfspaceError, quote
from halfspace.limits import Limits
from halfspace.tables.source import LABEL, ReadContext, Source, no_rows
from halfspace.tables.values.cells import LARGEST

BLOCK_BYTES = 2 << 20
_COMMENT = re.compile(rb"#[^\n]*")
_QUERY = re.compile(rb" qid:\d+")
_SPACES = bytes.maketrans(b"\t\r", b"  ")
_PAIR = r"(?:qid:\d++|\d++:[-+.\deE]++)"
_LINE = re.compile(rf"(?:{_PAIR}|[^\s,;:]++)(?:\s++{_PAIR})*+")
BINARY = False


def recognises(start: bytes) -> bool:
    lines = start.decode(errors="ignore").split("\n", 40)[:40]
    lines = [line for line in (line.partition("#")[0].strip() for line in lines) if line]
    matching = [line for line in lines if _LINE.fullmatch(line)]
    if not matching or 2 * len(matching) < len(lines) or not any(":" in m for m in matching):
        return False
    return lines[0] == matching[0] and (":" in lines[0] or lines[0].lstrip("+-")[:1].isdigit())


def read(path: Path, context: ReadContext) -> Source:
    labels: list[pl.Series] = []
    data, indices, lengths = bytearray(), bytearray(), bytearray()
    line = 0
    with path.open("rb") as stream:
        while block := stream.read(BLOCK_BYTES) + stream.readline():
            pairs, block_labels, block_lengths = _parse(block, line, context.limits)
            data += pairs["value"].to_numpy().data
            indices += pairs["index"].cast(pl.Int32).to_numpy().data
            lengths += block_lengths
            labels.append(block_labels)
            line += block.count(b"\n")
            context.limits.check_unpacked(len(data) + len(indices) + len(lengths))
    if not lengths:
        raise no_rows()
    columns = np.frombuffer(indices, np.int32)
    pointers = np.concatenate([[0], np.frombuffer(lengths, np.int64).cumsum()])
    matrix = csr_array(
        (np.frombuffer(data), columns, pointers.astype(np.int32 if len(columns) < 2**31 else int)),
        shape=(len(pointers) - 1, int(columns.max(initial=0)) + 1),
    )
    matrix.sort_indices()
    if not matrix.has_canonical_format:
        repeats = np.flatnonzero(np.diff(matrix.indices) == 0) + 1
        place = repeats[~np.isin(repeats, pointers)][0]
        row = np.searchsorted(pointers, place)
        raise HalfspaceError(
            "bad_cell",
            f"Row {row:,} gives index {matrix.indices[place]} twice. If the file was sent with "
            "curl -d, which strips line breaks, use --data-binary or -F.",
        )
    batches = [[pl.concat(labels)]]
    return Source([LABEL], lambda _: batches, {"format": "libsvm"}, label=LABEL, block=matrix)


def _parse(block: bytes, before: int, limits: Limits) -> tuple[pl.DataFrame, pl.Series, bytes]:
    """A block's pairs, its rows' labels, and their numbers of pairs as int64."""
    block = block.translate(_SPACES)
    if b"#" in block:
        block = _COMMENT.sub(b"", block)
    if b"q" in block:
        block = _QUERY.sub(b"", block)
    token, parts = pl.col("token"), pl.col("parts").struct
    tokens = (
        pl.LazyFrame({"token": block.decode().split("\n")})
        .with_row_index("line")
        .with_columns(token.str.split(" "))
        .explode("token")
        .filter(token != "")
        .with_columns(parts=token.str.splitn(":", 2))
        .select(
            "line",
            token,
            is_pair=parts[1].is_not_null(),
            index=parts[0].cast(pl.Int64, strict=False),
            value=parts[1].cast(pl.Float64, strict=False),
        )
        .collect()
    )
    lines = tokens["line"].to_numpy().astype(np.int64)
    starts = np.flatnonzero(np.diff(lines, prepend=-1))
    labelled = ~tokens["is_pair"].to_numpy()[starts]
    is_pair = np.ones(len(lines), np.bool_)
    is_pair[starts[labelled]] = False
    pairs = tokens.filter(is_pair)
    sound = (pairs["index"].to_numpy() >= 0) & (abs(pairs["value"].to_numpy()) <= LARGEST)
    if not sound.all():
        line, text = pairs.row(int(sound.argmin()))[:2]
        raise HalfspaceError(
            "bad_cell",
            f"Line {before + line + 1:,}: {quote(text)} is not an index and a finite number, such "
            "as 7:0.5. If this is not a LIBSVM file, name its format with ?format=. With curl, "
            "send it by --data-binary or -F, since -d strips line breaks.",
        )
    limits.check_features(int(pairs["index"].to_numpy().max(initial=0)), "The indexes go up to")
    labels = tokens["token"].gather(starts).scatter(np.flatnonzero(~labelled), "")
    return pairs, labels, (np.diff(starts, append=len(lines)) - labelled).tobytes()
