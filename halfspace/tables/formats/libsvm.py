"""LIBSVM: on each line a label, then index:value pairs."""

import re
from collections.abc import Iterator, Set
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from halfspace.arrays import Indices, Sparse
from halfspace.errors import HalfspaceError, quote
from halfspace.tables.formats.decoding import count_bytes
from halfspace.tables.source import LABEL, IndexedBatch, ReadContext, Source
from halfspace.tables.values.cells import LARGEST

BLOCK_BYTES = 2 << 20
_BYTES_PER_INDEX = 64  # A model has a weight for every index up to the highest.
_COMMENT = re.compile(rb"#[^\n]*")
_QUERY = re.compile(rb" qid:\d+")
_SPACES = bytes.maketrans(b"\t\r", b"  ")
_PAIR = r"(?:qid:\d++|\d++:[-+.\deE]++)"
_SEVERAL_LABELS = rf"[-+]?\d++(?:, ?[-+]?\d++)++\s++{_PAIR}"
_LINE = re.compile(rf"(?:{_PAIR}|{_SEVERAL_LABELS}|[^\s,;:]++)(?:\s++{_PAIR})*+")
BINARY = False


def recognises(start: bytes) -> bool:
    lines = start.decode(errors="ignore").split("\n", 40)[:40]
    lines = [line for line in (line.partition("#")[0].strip() for line in lines) if line]
    matching = [line for line in lines if _LINE.fullmatch(line)]
    if not matching or 2 * len(matching) < len(lines) or not any(":" in m for m in matching):
        return False
    return lines[0] == matching[0] and (":" in lines[0] or lines[0].lstrip("+-")[:1].isdigit())


def read(path: Path, context: ReadContext) -> Source:
    def batches(_: Set[int]) -> Iterator[IndexedBatch]:
        line = rows = size = 0
        with path.open("rb") as stream:
            while block := stream.read(BLOCK_BYTES) + stream.readline():
                pairs, labels, lengths = _parse(block, line)
                highest = int(pairs["index"].to_numpy().max(initial=0))
                context.limits.check_features(highest, "The indexes go up to")
                size += 12 * len(pairs) + 8 * len(lengths)
                context.check_size(size + _BYTES_PER_INDEX * highest)
                yield IndexedBatch(labels, _matrix(pairs, lengths, highest + 1, rows))
                line, rows = line + count_bytes(block, "\n"), rows + len(labels)

    return Source([LABEL], batches, {"format": "libsvm"}, label=LABEL, indexed=True)


def _matrix(pairs: pl.DataFrame, lengths: Indices, width: int, before: int) -> Sparse:
    pointers = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
    arrays = pairs["value"].to_numpy(writable=True), pairs["index"].to_numpy().astype(np.int32)
    matrix = csr_array((*arrays, pointers), shape=(len(lengths), width))
    matrix.sort_indices()
    if not matrix.has_canonical_format:
        repeats = np.flatnonzero(np.diff(matrix.indices) == 0) + 1
        place = repeats[~np.isin(repeats, pointers)][0]
        row = before + np.searchsorted(pointers, place)
        raise HalfspaceError(
            "bad_cell",
            f"Row {row:,} gives index {matrix.indices[place]} twice. If the file was sent with "
            "curl -d, which strips line breaks, use --data-binary or -F.",
        )
    return matrix


def _parse(block: bytes, before: int) -> tuple[pl.DataFrame, pl.Series, Indices]:
    """A block's pairs, its rows' labels, and their numbers of pairs."""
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
    if b"," in block:
        _refuse_several_labels(tokens.filter(~is_pair), before)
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
    labels = tokens["token"].gather(starts).scatter(np.flatnonzero(~labelled), "")
    return pairs, labels, np.diff(starts, append=len(lines)) - labelled


def _refuse_several_labels(labels: pl.DataFrame, before: int) -> None:
    """LIBSVM's multi-label files list a row's labels with commas."""
    for line, text, *_ in labels.filter(pl.col("token").str.contains(",")).head(1).rows():
        raise HalfspaceError(
            "several_labels",
            f"Line {before + line + 1:,} has several labels to a row: {quote(text)}. A model "
            "gives each row one class, so train one for each label. If this is not a LIBSVM "
            "file, name its format with ?format=.",
        )
