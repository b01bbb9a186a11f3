"""How large a Parquet file is once unpacked, which polars does not tell before unpacking it.

The footer is a Thrift struct in the compact protocol. Only its row groups' sizes are kept.
"""

import io
import os
from pathlib import Path

_TRUE, _FALSE, _BYTE, _DOUBLE, _BINARY, _LIST, _SET, _STRUCT = 1, 2, 3, 7, 8, 9, 10, 12
_INTEGERS = (4, 5, 6)
_FIXED_BYTES = {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}
# Field numbers: FileMetaData.row_groups, then RowGroup.total_byte_size.
_ROW_GROUP_SIZE = (4, 2)
_TRAILER = 8


def unpacked_size(path: Path) -> int:
    """What the footer declares. A damaged one raises ValueError or IndexError."""
    with path.open("rb") as stream:
        end = stream.seek(-_TRAILER, os.SEEK_END)
        length = int.from_bytes(stream.read(4), "little")
        if length > end:
            raise ValueError("the footer is longer than the file")
        stream.seek(end - length)
        return _walk(io.BytesIO(stream.read(length)), _STRUCT, ())


def _varint(footer: io.BytesIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = footer.read(1)[0]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError("an integer is too long")


def _walk(footer: io.BytesIO, kind: int, path: tuple[int, ...]) -> int:
    """Pass over one value, and return the sum of the row groups' sizes within it."""
    total = 0
    if kind in _INTEGERS:
        value = _varint(footer) >> 1  # The low bit is the sign.
        total = value if path == _ROW_GROUP_SIZE else 0
    elif kind in _FIXED_BYTES or kind == _BINARY:
        length = _FIXED_BYTES.get(kind) or _varint(footer)
        if len(footer.read(length)) < length:
            raise ValueError("the footer is cut short")
    elif kind in (_LIST, _SET):
        count, inner = divmod(footer.read(1)[0], 16)
        for _ in range(_varint(footer) if count == 15 else count):
            total += _walk(footer, inner, path)
    elif kind == _STRUCT:
        number = 0
        while header := footer.read(1)[0]:
            step, inner = divmod(header, 16)
            number = number + step if step else _varint(footer) >> 1
            if inner not in (_TRUE, _FALSE):  # A field's truth value is in its header.
                total += _walk(footer, inner, (*path, number))
    else:
        raise ValueError(f"the footer has a value of type {kind}")
    return total
