"""Datasets that were stored in format 1, as one piece.

It is the 8 bytes `HSTABLE1`, the length of a JSON header as a little-endian uint64, the header, and
then little-endian arrays: one for each column, and the data, indices and row pointers of a LIBSVM
file's CSR block. The header holds `profile`, `columns` (name, levels, notation) and `block_width`.
A column with levels holds indices into them. Each array follows its dtype in 8 bytes, its length,
and its divisor (see `values/packing.py`), both uint64. All are padded to a multiple of 8 bytes.
"""

import struct

import msgspec
import numpy as np
import orjson
import polars as pl
from scipy.sparse import csr_array

from halfspace.tables.columns import Column, Notation
from halfspace.tables.profile import Profile
from halfspace.tables.table import Table

_PREFIX = struct.Struct("<8xQ")
_ARRAY = struct.Struct("<8sQQ")


def read_whole(buffer: bytes | memoryview) -> Table:
    offset = _PREFIX.size + _PREFIX.unpack_from(buffer)[0]
    header = orjson.loads(memoryview(buffer)[_PREFIX.size : offset])
    arrays, divisors = [], []
    while offset < len(buffer):
        dtype, length, divisor = _ARRAY.unpack_from(buffer, offset)
        offset += _ARRAY.size
        arrays.append(np.frombuffer(buffer, dtype.rstrip(b"\0").decode(), length, offset))
        divisors.append(divisor)
        offset += arrays[-1].nbytes + -arrays[-1].nbytes % 8
    profile, columns = msgspec.convert(header["profile"], Profile), []
    for place, (name, levels, notation) in enumerate(header["columns"]):
        values = arrays[place] if levels is None else pl.Series(levels).gather(arrays[place])
        columns.append(Column(name, values, Notation(**notation), divisors[place]))
    width = header["block_width"]
    block = None if width is None else csr_array(tuple(arrays[-3:]), shape=(profile.rows, width))
    return Table(profile, (*columns,), block, range(profile.rows))
