"""The memory and time that a child process may take over a request."""

import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from halfspace.tables.formats import arff, json, libsvm, xls, xlsx
from halfspace.tables.formats.decoding import read_start
from halfspace.tables.formats.detection import is_packed
from halfspace.tables.formats.unpacking import packing_of
from service.http.uploads import Upload
from service.settings import GIB, MIB, Settings
from store.repository import Entry

_START_BYTES = 1 << 18
# Text in other formats names a cell without spelling out its row, so it can swell a thousandfold.
_SMALL_DELIMITED, _SMALL_OTHER = 256 << 10, 8 << 10
_QUICK_BYTES = 8 * MIB
_PACKED_RATIO = 20
# Twice what an honest file takes for each of its bytes.
_MEMORY_PER_BYTE, _WORKBOOK_MEMORY_PER_BYTE = 20, 200
_MOST_FOR_STREAMING = 2 * GIB
_SECONDS_PER_MIB, _PACKED_SECONDS_PER_MIB = 2, 5
_JSON_LINES = re.compile(rb"\s*+[\[{][^\n]*[\]}]\r?\n\s*+[\[{]")


class Allowance(NamedTuple):
    memory_bytes: int
    seconds: float
    seconds_setting: str
    quick: bool = True  # Quick work does not queue behind the rest.


def for_reply(settings: Settings) -> Allowance:
    return Allowance(
        settings.max_read_memory_bytes, settings.max_reply_seconds, "HALFSPACE_MAX_REPLY_SECONDS"
    )


def for_upload(upload: Upload, settings: Settings, heavy: bool = False) -> Allowance | None:
    """None for a file so plainly small that it needs no child. `heavy` is for a long reply."""
    size, packed = upload.path.stat().st_size, is_packed(upload.path)
    start = read_start(upload.path, _START_BYTES)
    is_small = size <= (_SMALL_DELIMITED if _is_delimited(start, upload) else _SMALL_OTHER)
    if is_small and not (packed or heavy):
        return None
    seconds = size / MIB * (_PACKED_SECONDS_PER_MIB if packed else _SECONDS_PER_MIB)
    seconds, setting = max(settings.max_read_seconds, seconds), "HALFSPACE_MAX_READ_SECONDS"
    if heavy and settings.max_reply_seconds > seconds:
        _, seconds, setting, _ = for_reply(settings)
    memory = max(settings.max_read_memory_bytes, _memory(start, size))
    return Allowance(memory, seconds, setting, size <= _QUICK_BYTES)


def _is_delimited(start: bytes, upload: Upload) -> bool:
    """Text that must be decoded first could be anything, and so could a named format."""
    encoded = upload.charset not in (None, "utf-8") or "encoding" in upload.options
    if encoded or b"\0" in start or upload.options.get("format", "csv") != "csv":
        return False
    start = start.removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"\n")
    return not any(form.recognises(start) for form in (json, arff, libsvm))


def _memory(start: bytes, size: int) -> int:
    with suppress(zlib.error):
        start, size = zlib.decompressobj(31).decompress(start, _START_BYTES), size * _PACKED_RATIO
    if xlsx.recognises(start) or xls.recognises(start):  # Or any other zip file.
        return size * _WORKBOOK_MEMORY_PER_BYTE
    if packing_of(start):  # Its first bytes do not show what it holds, which may be parsed whole.
        return size * _PACKED_RATIO * _MEMORY_PER_BYTE
    start = start.removeprefix(b"\xef\xbb\xbf").replace(b"\0", b"")
    whole = arff.recognises(start) or (json.recognises(start) and not _JSON_LINES.match(start))
    if whole:
        return size * _MEMORY_PER_BYTE
    ratio = _PACKED_RATIO if start.startswith(b"PAR1") else 1
    return min(size * ratio * _MEMORY_PER_BYTE, _MOST_FOR_STREAMING)


def for_datasets(records: Sequence[Entry], settings: Settings) -> Allowance:
    """To go through their rows."""
    size = sum(sum(each.parts.values()) for each in records)
    seconds = max(settings.max_read_seconds, size / MIB * _SECONDS_PER_MIB)
    memory = max(settings.max_read_memory_bytes, min(size * _MEMORY_PER_BYTE, _MOST_FOR_STREAMING))
    return Allowance(memory, seconds, "HALFSPACE_MAX_READ_SECONDS", size <= _QUICK_BYTES)
