"""From bytes to UTF-8 text."""

import codecs
import shutil
from pathlib import Path

import numpy as np

from halfspace.errors import HalfspaceError, quote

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


def count_bytes(block: bytes, character: str) -> int:
    """Faster than bytes.count, and other threads run meanwhile."""
    codes, code = np.frombuffer(block, np.uint8), ord(character)
    pieces = (codes[start : start + _CHUNK] for start in range(0, len(codes), _CHUNK))
    return sum(int(np.count_nonzero(piece == code)) for piece in pieces)


def encoding_of(start: bytes, declared: str | None) -> str:
    """The byte-order mark's encoding, else the declared one, else UTF-8."""
    name = next((name for mark, name in _MARKS if start.startswith(mark)), declared or "utf-8")
    try:
        if codecs.lookup(name).name not in _NOT_CHARSETS and "a".encode(name):
            return codecs.lookup(name).name
    except LookupError, ValueError:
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
