"""Parquet's rarer types, as Arrow and pandas write them."""

import io
from datetime import datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from halfspace.tables.formats import thrift
from tests.halfspace.support import cells, fit, notes, read


def written(column, **options):
    table = pa.table({"c": column, "took": pa.array([1500, 0], pa.duration("ms")), "y": ["a", "b"]})
    pq.write_table(table, buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def days(data):
    return fit(data, standardize=False).X[:, 0].tolist()


@pytest.mark.parametrize(
    "column",
    [
        *(
            pd.period_range("1969-12-31", periods=2, freq=frequency)
            for frequency in ("M", "D", "2D", "Q", "Q-MAR", "Y", "W", "W-WED", "W-SAT")
        ),
        pd.interval_range(0, 2),
        pd.interval_range(0.5, 2.5, closed="left"),
    ],
    ids=lambda column: str(column.dtype),
)
def test_a_pandas_type_is_read_as_from_csv(column):
    frame = pd.DataFrame({"c": column, "y": ["a", "b"]})
    assert cells(read(frame.to_parquet())) == cells(read(frame.to_csv(index=False).encode()))


def test_a_period_of_hours_is_its_start():
    column = pd.period_range("1970-01-02 06:00", periods=2, freq="6h")
    assert days(pd.DataFrame({"c": column, "y": ["a", "b"]}).to_parquet()) == [1.25, 1.5]


@pytest.mark.parametrize("store_schema", [True, False])
def test_json_is_text(store_schema):
    data = written(pa.array(['{"a":1}', "[]"], pa.json_()), store_schema=store_schema)
    assert cells(read(data))["c"] == ['{"a":1}', "[]"]


@pytest.mark.parametrize("zone", ["+05:30", "-03:30", "+01:00"])
def test_a_zone_that_is_an_offset_leaves_the_instants_and_the_other_types(zone):
    data = written(pa.array([0, 43_200], pa.timestamp("s", zone)))
    assert fit(data, standardize=False).X.tolist() == [[0, 1.5], [0.5, 0]]


def test_int96_reaches_beyond_what_nanoseconds_can():
    column = pa.array([datetime(9999, 12, 31), datetime(1, 1, 1, 12)])
    data = written(column, use_deprecated_int96_timestamps=True, store_schema=False)
    assert days(data) == [2_932_896, -719_161.5]


@pytest.mark.parametrize(
    "column",
    [
        pa.array([Decimal("1.5"), None], pa.decimal256(76, 38)),
        pa.array([[1], [2]], pa.list_view(pa.int8())),
        pa.array(pd.period_range("2024-01-01", periods=2, freq="ns").array),
    ],
    ids=["decimal256", "list view", "period"],
)
def test_a_column_that_cannot_be_read_is_left_out_with_a_note(column):
    table = read(written(column))
    assert [*cells(table)] == ["took", "y"]
    assert "Left out 'c'" in notes(table.profile)


@pytest.mark.parametrize("depth", [1, 2, 9])
def test_a_footer_is_written_as_it_was_read(depth):
    data = pd.DataFrame({f"c{n}": [-n, 2**40] for n in range(20)}).to_parquet()
    footer = data[-8 - int.from_bytes(data[-8:-4], "little") : -8]
    assert thrift.encode(thrift.decode(footer, depth)) == footer
