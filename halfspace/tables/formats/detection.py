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
    read_start,
    rewrite_as_utf8,
    undecodable,
)
from halfspace.tables.formats.foreign import refuse_foreign
from halfspace.tables.formats.unpacking import packing_of, unpack
from halfspace.tables.source import Opener, ReadContext, Source, no_rows

_START_BYTES = 1 << 18
_MODULES = {name: import_module(f"halfspace.tables.formats.{name}") for name in FORMATS}
_OUR_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENOENT, errno.EIO, errno.EROFS)


@contextmanager
def refusing_damage(context: ReadContext) -> Iterator[None]:
    """Turn whatever a parser raises on a damaged file into a refusal."""
    try:
        yield
    except HalfspaceError, MemoryError:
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
    path, extras, notes = unpack(path, context)
    start = read_start(path, _START_BYTES)
    refuse_foreign(start, named_format=context.options.format is not None)
    form = context.options.format or _recognise(start, binary=True)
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
    source.notes[:0] = notes
    return source


def is_packed(path: Path) -> bool:
    """Whether a file may be far larger once it is read."""
    start = read_start(path, 4096)
    return bool(packing_of(start) or _recognise(start, binary=True))


def _recognise(start: bytes, *, binary: bool) -> str | None:
    found = (n for n, form in _MODULES.items() if binary == form.BINARY and form.recognises(start))
    return next(found, None)
