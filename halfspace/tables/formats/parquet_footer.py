"""What polars does not tell of a Parquet file, and the changes to its footer that polars needs.

One column of a type that polars does not know makes it fail on the whole file.
"""

import base64
import os
import re
import shutil
from pathlib import Path
from typing import Any

from halfspace.tables.formats import thrift
from halfspace.tables.formats.thrift import Field, Struct

# The numbers of fields, and of the values that they take, in parquet.thrift.
_SCHEMA, _ROW_GROUPS, _METADATA = 2, 4, 5  # of FileMetaData
_TOTAL_BYTE_SIZE = 2  # of RowGroup
_KEY, _VALUE = 1, 2  # of KeyValue
_TYPE, _CONVERTED_TYPE, _LOGICAL_TYPE = 1, 6, 10  # of SchemaElement
_INT96 = 3
_UTF8, _JSON, _INTERVAL = 0, 19, 21  # converted types
_LOGICAL_JSON, _LAST_KNOWN_LOGICAL = 12, 15  # VARIANT, GEOMETRY and others follow.

_ARROW_SCHEMA = b"ARROW:schema"
# In Arrow's schema, a text of 6 bytes such as +05:30. The values are in UTC whatever the zone.
_OFFSET_ZONE, _UTC_ZONE = re.compile(rb"\x06\0\0\0[+-]\d\d:\d\d\0"), b"\x03\0\0\0UTC\0\0\0\0"
_TRAILER = 8


class Footer:
    def __init__(self, path: Path) -> None:
        """A damaged one raises ValueError or LookupError."""
        with path.open("rb") as stream:
            end = stream.seek(-_TRAILER, os.SEEK_END)
            length = int.from_bytes(stream.read(4), "little")
            if length > end:
                raise ValueError("the footer is longer than the file")
            self._path, self._start = path, stream.seek(end - length)
            self._fields = thrift.decode(stream.read(length), depth=2)

    def _list(self, number: int) -> list[Struct]:
        return self._fields[number].value[1] if number in self._fields else []

    @property
    def unpacked_size(self) -> int:
        return sum(abs(_get(group, _TOTAL_BYTE_SIZE) or 0) for group in self._list(_ROW_GROUPS))

    @property
    def has_int96(self) -> bool:
        return any(_get(element, _TYPE) == _INT96 for element in self._list(_SCHEMA))

    def simplify_types(self) -> bool:
        """JSON becomes text, an unknown type raw bytes, and a zone UTC. Whether any did."""
        changed = [*map(_simplify, self._list(_SCHEMA))]
        for pair in self._list(_METADATA):
            if _get(pair, _KEY) == _ARROW_SCHEMA:
                schema, count = _OFFSET_ZONE.subn(_UTC_ZONE, base64.b64decode(_get(pair, _VALUE)))
                pair[_VALUE] = Field(thrift.BINARY, base64.b64encode(schema))
                changed.append(count > 0)
        return any(changed)

    def drop_arrow_schema(self) -> None:
        """Parquet's own types are left."""
        self._fields.pop(_METADATA, None)

    def write_copy(self) -> Path:
        """The file with the footer as it now is, beside the original."""
        target = shutil.copyfile(self._path, self._path.with_name(self._path.name + ".simple"))
        footer = thrift.encode(self._fields)
        with target.open("r+b") as stream:
            stream.truncate(stream.seek(self._start))
            stream.write(footer + len(footer).to_bytes(4, "little") + b"PAR1")
        return target


def _get(struct: Struct, number: int) -> Any:
    return struct[number].value if number in struct else None


def _simplify(element: Struct) -> bool:
    converted = _get(element, _CONVERTED_TYPE)
    logical = max(thrift.decode(_get(element, _LOGICAL_TYPE) or b"\0", depth=1), default=0)
    is_json = converted == _JSON or logical == _LOGICAL_JSON
    if not (is_json or converted == _INTERVAL or logical > _LAST_KNOWN_LOGICAL):
        return False
    element.pop(_LOGICAL_TYPE, None)
    element.pop(_CONVERTED_TYPE, None)
    if is_json:
        element[_CONVERTED_TYPE] = Field(thrift.I32, _UTF8)
    return True
