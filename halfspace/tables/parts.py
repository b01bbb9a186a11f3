"""A table's rows as immutable parts in Arrow IPC, so that no step needs them all in memory.

Part N is named `rows-N`. It has a column for each of the table's that the part has cells for, named
by its place: `3` for cells as they came, or `3/100` for plain numbers, with the divisor that they
are packed by (see `values/packing.py`). For LIBSVM it also has `pairs`, each row's number of
non-zeros, and `pairs-N` holds their `index` and `value`.
"""

import io
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import IO, NamedTuple, Protocol

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from halfspace.arrays import Sparse
from halfspace.tables.columns import Column

Read = Callable[[str], bytes | memoryview]

_HELD_BYTES = 64 << 20


class Storage(Protocol):
    def write(self, name: str, data: bytes | memoryview) -> None: ...
    def read(self, name: str) -> bytes | memoryview: ...
    def clear(self) -> None: ...


class Part(NamedTuple):
    rows: int
    columns: Mapping[int, Column]  # by place. One that is absent is missing in every row.
    block: Sparse | None = None


def write_part(storage: Storage, number: int, part: Part) -> None:
    columns = {
        f"{place}/{each.divisor}" if each.is_plain else str(place): each.values
        for place, each in part.columns.items()
    }
    if (block := part.block) is not None:
        columns["pairs"] = np.diff(block.indptr)
        pairs = pl.DataFrame({"index": block.indices, "value": block.data})
        storage.write(f"pairs-{number:06}", _packed(pairs))
    storage.write(f"rows-{number:06}", _packed(pl.DataFrame(columns)))


def _packed(frame: pl.DataFrame) -> memoryview:
    buffer = io.BytesIO()
    frame.write_ipc(buffer, compat_level=pl.CompatLevel.oldest())
    return buffer.getbuffer()


def read_part(read: Read, number: int, rows: int, places: Sequence[int], width: int) -> Part:
    """Only the columns at `places`, and any block, which is `width` wide."""
    data, wanted = _as_bytes(read(f"rows-{number:06}")), {*map(str, places), "pairs"}
    names = [
        name for name in pl.read_ipc_schema(io.BytesIO(data)) if name.partition("/")[0] in wanted
    ]
    columns, block = {}, None
    for cells in pl.read_ipc(data, columns=names).get_columns() if names else ():
        place, is_plain, divisor = cells.name.partition("/")
        if place == "pairs":
            pairs = pl.read_ipc(_as_bytes(read(f"pairs-{number:06}")))
            starts = np.concatenate([[0], cells.to_numpy().cumsum()]).astype(np.int32)
            arrays = pairs["value"].to_numpy(), pairs["index"].to_numpy(), starts
            block = csr_array(arrays, (rows, width))
        elif is_plain:
            columns[int(place)] = Column("", cells.to_numpy(), divisor=int(divisor))
        else:
            columns[int(place)] = Column("", cells)
    return Part(rows, columns, block)


def _as_bytes(data: bytes | memoryview) -> bytes:
    """polars reads only bytes in place. A view of all of some needs no copy."""
    whole = data.obj if isinstance(data, memoryview) else data
    return whole if isinstance(whole, bytes) and len(whole) == len(data) else bytes(data)


class _Spool:
    def __init__(self, file: IO[bytes], require_disk: Callable[[int], object]) -> None:
        self._file, self._require_disk, self._lock = file, require_disk, Lock()
        self._spans: dict[str, tuple[int, int]] = {}

    def write(self, name: str, data: bytes | memoryview) -> None:
        self._require_disk(len(data))
        with self._lock:
            self._spans[name] = self._file.seek(0, io.SEEK_END), self._file.write(data)

    def read(self, name: str) -> bytes:
        with self._lock:
            self._file.seek(self._spans[name][0])
            return self._file.read(self._spans[name][1])

    def clear(self) -> None:
        self._file.truncate(0)


@contextmanager
def temporary_storage(
    folder: str | None = None, require_disk: Callable[[int], object] = int
) -> Iterator[Storage]:
    """In memory while it is small, and then in a file with no name."""
    with tempfile.SpooledTemporaryFile(_HELD_BYTES, dir=folder) as file:
        yield _Spool(file, require_disk)
