"""Recognise a file by its content, and open it as a `Source`."""

import errno
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from polars.exceptions import PanicException

from halfspace.errors import HalfspaceError, quote
from halfspace.tables.formats.arff import read_arff
from halfspace.tables.formats.csv import read_delimited
from halfspace.tables.formats.decoding import (
    encoding_of,
    gunzip,
    read_start,
    rewrite_as_utf8,
    undecodable,
)
from halfspace.tables.formats.json import read_json, read_json_lines
from halfspace.tables.formats.libsvm import looks_like_libsvm, read_libsvm
from halfspace.tables.formats.parquet import read_parquet
from halfspace.tables.formats.xlsx import read_workbook
from halfspace.tables.source import ReadContext, Source, no_rows

_START_BYTES = 1 << 18
_READERS: dict[str, Callable[[Path, ReadContext], Source]] = {
    "csv": read_delimited,
    "json": read_json,
    "jsonl": read_json_lines,
    "parquet": read_parquet,
    "xlsx": read_workbook,
    "arff": read_arff,
    "libsvm": read_libsvm,
}
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"%PDF-": "a PDF document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"BZh91": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"\x1f\x8b": "gzipped twice",
    b"ARROW1": "an Arrow or Feather file",
    b"\x93NUMPY": "a numpy array",
    b"SQLite format": "an SQLite database",
    b"<!DOCTYPE": "a web page",
    b"<!doctype": "a web page",
    b"<html": "a web page",
    b"<?xml": "an XML document",
}
# JSON under a comment or a Markdown fence is not valid, but is best refused as JSON.
_JSON = re.compile(
    r"(?:\s*+(?:```|//|/\*|#)[^\n]*+)*+"
    r'\s*+(?:\{\s*+["}\']|\[\s*+(?:[\[\]{"]|[-\d.]++\s*+,|null|true|false|NaN))'
)
_ARFF = re.compile(r"(?:\s*+%[^\n]*+)*+\s*+@(?:relation|attribute)\s", re.IGNORECASE)
_OUR_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENOENT, errno.EIO, errno.EROFS)


@contextmanager
def refusing_damage(context: ReadContext) -> Iterator[None]:
    """Turn whatever a parser raises on a damaged file into a refusal."""
    try:
        yield
    except (HalfspaceError, MemoryError):
        raise
    except UnicodeError:
        raise undecodable(quote(context.options.encoding or "UTF-8")) from None
    except (Exception, PanicException) as error:
        if isinstance(error, OSError) and error.errno in _OUR_FAULTS:
            raise
        raise HalfspaceError(
            "unreadable_file",
            "The file is damaged, cut short, or not in the format that it seems to be. Save it "
            "again, and with curl send it by --data-binary or -F.",
        ) from error


def open_source(path: Path, context: ReadContext) -> Source:
    context.options.check()
    start, extras = read_start(path, _START_BYTES), {}
    if start.startswith(b"\x1f\x8b"):
        path, extras["compression"] = gunzip(path, context.limits), "gzip"
        start = read_start(path, _START_BYTES)
    form = context.options.format or _binary_format(start)
    if form not in ("parquet", "xlsx"):
        encoding = encoding_of(start, context.options.encoding)
        if encoding != "utf-8" or (b"\r" in start and re.search(rb"\r[^\n]", start)):
            path = rewrite_as_utf8(path, encoding)
            start = read_start(path, _START_BYTES)
        if not encoding.startswith("utf-8"):
            extras["encoding"] = encoding
        if b"\0" in start[:2] or 8 * start.count(b"\0") > len(start):
            raise undecodable(encoding)
        if not start.strip() and len(start) < _START_BYTES:
            raise no_rows(" It is empty.")
        form = form or _text_format(start.decode(errors="ignore"))
    source = _READERS[form or "csv"](path, context)
    source.read_as |= extras
    return source


def _binary_format(start: bytes) -> str | None:
    if start.startswith(b"PAR1") and b"\0" in start:
        return "parquet"
    if start.startswith(b"PK\x03\x04"):
        return "xlsx"
    for magic, what in _FOREIGN.items():
        if start.startswith(magic):
            detail = f"The file is {what}. Send CSV, JSON, Parquet, xlsx, ARFF or LIBSVM."
            raise HalfspaceError("unknown_format", detail)
    return None


def _text_format(start: str) -> str:
    if _JSON.match(start):
        return "json"
    if _ARFF.match(start):
        return "arff"
    return "libsvm" if looks_like_libsvm(start.split("\n", 40)[:40]) else "csv"
