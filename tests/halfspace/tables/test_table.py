import struct

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from halfspace.tables.dataset import Dataset
from halfspace.tables.values.packing import Joiner, Packer, unpack
from tests.halfspace.support import Storage, cells, stored

HEADER = (
    b'{"profile":{"rows":3,"columns":[{"name":"x","type":"number","problem":[]},{"name":"y",'
    b'"type":"category","problem":[]}],"read_as":{"format":"csv"},"notes":[],'
    b'"nonzeros_by_row":[]},"columns":[["y",["a","b"],{"kind":"word"}],["x",null,{}]],'
    b'"block_width":null}'
).ljust(272)


def test_version_1_of_the_stored_form_opens():
    arrays = struct.pack("<8sQQ3B5x", b"|u1", 3, 0, 1, 0, 1)
    arrays += struct.pack("<8sQQ3h2x", b"<i2", 3, 10, 15, -32768, 30)
    parts = {"table": b"HSTABLE1" + struct.pack("<Q", len(HEADER)) + HEADER + arrays}
    table = Dataset.open(parts, parts.get).load()
    assert cells(table) == {"y": ["b", "a", "b"], "x": [1.5, None, 3]}


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    digits=st.integers(0, 11),
    size=st.sampled_from([1, 127, 128, 32_768, 2**31, 1e15]),
    odd=st.lists(st.floats(-1e100, 1e100) | st.just(np.nan), max_size=2),
)
def test_packed_numbers_come_back_to_the_last_bit(digits, size, odd):
    numbers = np.random.default_rng(0).uniform(-size, size, 40_000).round(digits)
    numbers[len(numbers) - len(odd) :] = odd
    packer, joiner = Packer(), Joiner(len(numbers))
    for batch in np.array_split(numbers, 4):
        joiner.add(*packer.pack(batch))
    np.testing.assert_array_equal(unpack(joiner.values, joiner.divisor), numbers)


def test_a_stored_table_of_short_numbers_is_smaller_and_reads_the_same():
    lines = [f"{n % 90},{'' if n % 7 == 0 else n % 300 / 4},{n % 2}" for n in range(2000)]
    storage = Storage()
    loaded = stored(" / ".join(["age,price,y", *lines]), storage=storage).load()
    assert sum(map(len, storage.values())) < 2000 * 8
    assert loaded.preview()[7:9] == [
        {"age": 7, "price": None, "y": 1},
        {"age": 8, "price": 2, "y": 0},
    ]
    assert loaded.columns[2].counts() == {"0": 1000, "1": 1000}
