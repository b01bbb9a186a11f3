import struct

import numpy as np

from tabular.table import Table
from tests.tabular.support import cells, read, refused

HEADER = (
    b'{"profile":{"rows":3,"columns":[{"name":"x","type":"number","problem":[]},{"name":"y",'
    b'"type":"category","problem":[]}],"read_as":{"format":"csv"},"notes":[],'
    b'"nonzeros_by_row":[]},"columns":[["y",["a","b"],{"kind":"word"}],["x",null,{}]],'
    b'"block_width":null,"arrays":[["<i4",3],["<f8",3]]}'
).ljust(304)


def test_version_1_of_the_stored_form_opens():
    arrays = struct.pack("<3i4x3d", 1, 0, 1, 1.5, float("nan"), 3)
    table = Table.load(bytearray(b"HSTABLE1" + struct.pack("<Q", len(HEADER)) + HEADER + arrays))
    assert cells(table) == {"y": ["b", "a", "b"], "x": [1.5, None, 3]}


def test_loading_copies_no_array():
    buffer = bytearray(b"".join(read("1 1:1 / 0 2:1 / 1 1:2").dump()))
    table, whole = Table.load(buffer), np.frombuffer(buffer, np.uint8)
    for array in table.columns[0].values, table.block.data, table.block.indices:
        assert np.shares_memory(array, whole)


def test_a_newer_stored_form_is_refused():
    with refused("unknown_stored_form", "Upgrade"):
        Table.load(bytearray(b"HSTABLE2" + bytes(8)))


def test_a_preview_stops_at_the_last_row():
    assert read("x,y / 1,a / 2.5, / 3,b").preview(1, 50) == [
        {"x": 2.5, "y": None},
        {"x": 3, "y": "b"},
    ]
