"""Thrift's compact protocol, in which Parquet writes its footer."""

import io
from typing import Any, NamedTuple

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, _, STRUCT, UUID = range(1, 14)
_FIXED_BYTES = {TRUE: 1, FALSE: 1, BYTE: 1, DOUBLE: 8, UUID: 16}


class Field(NamedTuple):
    kind: int
    value: Any  # an int, bytes, a `Struct`, or for a list its items' kind and the items


Struct = dict[int, Field]  # by field number


def decode(data: bytes, depth: int) -> Struct:
    """Structs within `depth` others stay bytes. Damage raises ValueError or IndexError."""
    return _struct(io.BytesIO(data), depth)


def encode(struct: Struct) -> bytes:
    parts, last = [], 0
    for number, (kind, value) in struct.items():
        is_near = 0 < number - last < 16
        parts.append(bytes([16 * (number - last) + kind]) if is_near else bytes([kind]))
        parts.append(b"" if is_near else _encoded(I16, number))
        parts.append(b"" if kind in (TRUE, FALSE) else _encoded(kind, value))
        last = number
    return b"".join(parts) + b"\0"


def _varint(stream: io.BytesIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError("an integer is too long")


def _struct(stream: io.BytesIO, depth: int) -> Struct:
    fields, number = {}, 0
    while header := stream.read(1)[0]:
        step, kind = divmod(header, 16)
        number = number + step if step else _value(stream, I16, depth)
        # A field's truth value is in its header.
        value = None if kind in (TRUE, FALSE) else _value(stream, kind, depth - 1)
        if depth > 0:
            fields[number] = Field(kind, value)
    return fields


def _value(stream: io.BytesIO, kind: int, depth: int) -> Any:
    if I16 <= kind <= I64:
        value = _varint(stream)
        return (value >> 1) ^ -(value & 1)
    if kind in _FIXED_BYTES or kind == BINARY:
        length = _FIXED_BYTES.get(kind) or _varint(stream)
        if len(data := stream.read(length)) < length:
            raise ValueError("a value is cut short")
        return data
    if kind in (LIST, SET):
        count, inner = divmod(stream.read(1)[0], 16)
        count = _varint(stream) if count == 15 else count
        return inner, [_value(stream, inner, depth) for _ in range(count)]
    if kind != STRUCT:
        raise ValueError(f"a value is of type {kind}")
    start, fields = stream.tell(), _struct(stream, depth)
    if depth != 0:
        return fields
    return stream.read(stream.tell() - stream.seek(start))


def _encoded_varint(value: int) -> bytes:
    rest, low = divmod(value, 0x80)
    return bytes([low | 0x80]) + _encoded_varint(rest) if rest else bytes([low])


def _encoded(kind: int, value: Any) -> bytes:
    if I16 <= kind <= I64:
        return _encoded_varint((value << 1) ^ (value >> 63))
    if kind == BINARY:
        return _encoded_varint(len(value)) + bytes(value)
    if kind in (LIST, SET):
        inner, items = value
        header = bytes([16 * min(len(items), 15) + inner])
        count = _encoded_varint(len(items)) if len(items) >= 15 else b""
        return header + count + b"".join(_encoded(inner, item) for item in items)
    return value if isinstance(value, bytes) else encode(value)
