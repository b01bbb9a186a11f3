"""From an upload to plain bytes, and from bytes to UTF-8 text."""

import codecs
import gzip
import shutil
import zlib
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from halfspace.errors import HalfspaceError, quote
from halfspace.limits import Limits

_CHUNK = 1 << 20
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Codecs that Python offers for text but that no file is saved in.
_NOT_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined")


def read_start(path: Path, size: int) -> bytes:
    with path.open("rb") as stream:
        return stream.read(size)


def gunzip(path: Path, limits: Limits) -> Path:
    target = path.with_name(path.name + ".unpacked")
    try:
        # One that looks set to pass the limit is measured first: quicker, and it takes no disk.
        if _likely_size(path) > limits.unpacked_bytes:
            deque(_unpacked(path, limits), maxlen=0)
        with target.open("wb") as plain:
            plain.writelines(_unpacked(path, limits))
    except (gzip.BadGzipFile, EOFError, zlib.error):
        detail = "The gzip file is damaged or cut short. With curl, use --data-binary or -F."
        raise HalfspaceError("unreadable_file", detail) from None
    return target


def _unpacked(path: Path, limits: Limits) -> Iterator[bytes]:
    with gzip.open(path) as packed:
        while chunk := packed.read(_CHUNK):
            limits.check_unpacked(packed.tell())
            yield chunk


def _likely_size(path: Path) -> float:
    start = read_start(path, 1 << 15)
    return len(zlib.decompressobj(wbits=31).decompress(start)) / len(start) * path.stat().st_size


def encoding_of(start: bytes, declared: str | None) -> str:
    """The byte-order mark's encoding, else the declared one, else UTF-8."""
    name = next((name for mark, name in _MARKS if start.startswith(mark)), declared or "utf-8")
    try:
        if codecs.lookup(name).name not in _NOT_CHARSETS and "a".encode(name):
            return codecs.lookup(name).name
    except (LookupError, ValueError):
        pass
    detail = f"?encoding= cannot be {quote(name)}. Use a name such as utf-8, cp1252 or utf-16."
    raise HalfspaceError("bad_option", detail)


def undecodable(encoding: str) -> HalfspaceError:
    return HalfspaceError(
        "bad_encoding",
        f"The bytes are not {encoding} text. Save the file as UTF-8, or name its encoding with "
        "?encoding=, such as ?encoding=cp1252 for a file from Excel on Windows.",
    )


def decode(data: bytes) -> str:
    encoding = encoding_of(data, None)
    try:
        return data.decode(encoding)
    except UnicodeError:
        raise undecodable(encoding) from None


def rewrite_as_utf8(path: Path, encoding: str) -> Path:
    """A copy in UTF-8, with no byte-order mark and with line feeds for line ends."""
    target = path.with_name(path.name + ".utf8")
    with (
        path.open(encoding=encoding) as text,
        target.open("w", encoding="utf-8", newline="\n") as copy,
    ):
        shutil.copyfileobj(text, copy, _CHUNK)
    return target
