import struct

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from halfspace.tables.table import Table
from halfspace.tables.values.packing import Packer, unpack
from tests.halfspace.support import cells, read, refused

HEADER = (
    b'{"profile":{"rows":3,"columns":[{"name":"x","type":"number","problem":[]},{"name":"y",'
    b'"type":"category","problem":[]}],"read_as":{"format":"csv"},"notes":[],'
    b'"nonzeros_by_row":[]},"columns":[["y",["a","b"],{"kind":"word"}],["x",null,{}]],'
    b'"block_width":null}'
).ljust(272)


def test_version_1_of_the_stored_form_opens():
    arrays = struct.pack("<8sQQ3B5x", b"|u1", 3, 0, 1, 0, 1)
    arrays += struct.pack("<8sQQ3h2x", b"<i2", 3, 10, 15, -32768, 30)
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


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    digits=st.integers(0, 11),
    size=st.sampled_from([1, 127, 128, 32_768, 2**31, 1e15]),
    odd=st.lists(st.floats(-1e100, 1e100) | st.just(np.nan), max_size=2),
)
def test_packed_numbers_come_back_to_the_last_bit(digits, size, odd):
    numbers = np.random.default_rng(0).uniform(-size, size, 40_000).round(digits)
    numbers[len(numbers) - len(odd) :] = odd
    packer = Packer()
    for batch in np.array_split(numbers, 4):
        packer.add(batch)
    np.testing.assert_array_equal(unpack(packer.values, packer.divisor), numbers)


def test_a_stored_table_of_short_numbers_is_smaller_and_reads_the_same():
    lines = [f"{n % 90},{'' if n % 7 == 0 else n % 300 / 4},{n % 2}" for n in range(2000)]
    table = read(" / ".join(["age,price,y", *lines]))
    stored = b"".join(table.dump())
    assert len(stored) < 2000 * 8
    loaded = Table.load(bytearray(stored))
    assert loaded.preview(7, 2) == [
        {"age": 7, "price": None, "y": 1},
        {"age": 8, "price": 2, "y": 0},
    ]
    assert loaded.columns[2].counts() == {"0": 1000, "1": 1000}
