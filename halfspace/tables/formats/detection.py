"""Recognise a file by its content, and open it as a `Source`."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from polars.exceptions import PanicException

from halfspace.errors import HalfspaceError, quote
from halfspace.tables.formats import FORMATS
from halfspace.tables.formats.decoding import (
    encoding_of,
    gunzip,
    read_start,
    rewrite_as_utf8,
    undecodable,
)
from halfspace.tables.source import Opener, ReadContext, Source, no_rows

_START_BYTES = 1 << 18
_MODULES = {name: import_module(f"halfspace.tables.formats.{name}") for name in FORMATS}
_GZIP = b"\x1f\x8b"
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"%PDF-": "a PDF document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"BZh91": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    _GZIP: "gzipped twice",
    b"ARROW1": "an Arrow or Feather file",
    b"\x93NUMPY": "a numpy array",
    b"SQLite format": "an SQLite database",
    b"<!DOCTYPE": "a web page",
    b"<!doctype": "a web page",
    b"<html": "a web page",
    b"<?xml": "an XML document",
}
_OUR_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENOENT, errno.EIO, errno.EROFS)


@contextmanager
def refusing_damage(context: ReadContext) -> Iterator[None]:
    """Turn whatever a parser raises on a damaged file into a refusal."""
    try:
        yield
    except (HalfspaceError, MemoryError):
        raise
    except context.own_errors:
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


def file_opener(path: Path) -> Opener:
    """Unpacked and re-encoded copies are left beside the file."""
    return partial(_open, path)


def _open(path: Path, context: ReadContext) -> Source:
    context.options.check()
    context = replace(context, file_bytes=path.stat().st_size)
    start, extras = read_start(path, _START_BYTES), {}
    if start.startswith(_GZIP):
        path, extras["compression"] = gunzip(path, context), "gzip"
        start = read_start(path, _START_BYTES)
    form = context.options.format or _recognise(start, binary=True)
    if not form:
        _refuse_foreign(start)
    if not (form and _MODULES[form].BINARY):
        encoding = encoding_of(start, context.options.encoding)
        if encoding != "utf-8" or (b"\r" in start and re.search(rb"\r[^\n]", start)):
            context.require_disk(path.stat().st_size)
            path = rewrite_as_utf8(path, encoding)
            start = read_start(path, _START_BYTES)
        if not encoding.startswith("utf-8"):
            extras["encoding"] = encoding
        if b"\0" in start[:2] or 8 * start.count(b"\0") > len(start):
            raise undecodable(encoding)
        if not start.strip() and len(start) < _START_BYTES:
            raise no_rows(" It is empty.")
        form = form or _recognise(start, binary=False)
    source: Source = _MODULES[str(form)].read(path, context)
    source.read_as |= extras
    return source


def is_packed(path: Path) -> bool:
    """Whether a file may be far larger once it is read."""
    start = read_start(path, 4096)
    return start.startswith(_GZIP) or _recognise(start, binary=True) is not None


def _recognise(start: bytes, *, binary: bool) -> str | None:
    found = (n for n, form in _MODULES.items() if binary == form.BINARY and form.recognises(start))
    return next(found, None)


def _refuse_foreign(start: bytes) -> None:
    for magic, what in _FOREIGN.items():
        if start.startswith(magic):
            detail = f"The file is {what}. Send CSV, JSON, Parquet, xlsx, ARFF or LIBSVM."
            raise HalfspaceError("unknown_format", detail)
