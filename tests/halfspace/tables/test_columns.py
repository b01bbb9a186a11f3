"""A column is read all at once exactly as its cells are one by one."""

import itertools

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from halfspace.tables.columns import Notation
from halfspace.tables.inference import tally
from halfspace.tables.inference.tally import Tally
from halfspace.tables.values.cells import CLOCK, clean, clean_all
from halfspace.tables.values.dates import read_dates
from halfspace.tables.values.shapes import shapes_of

NUMBERS = [
    *("9", "99.99", "-9.9e-9", "9e999", ".9", "9,999", "9.999", "99,999.9", "9.999,99", "9 999,9"),
    *(
        "$9,999.99",
        "($9.9)",
        "9-",
        "−99",
        "9,9 €",
        "99%",
        "9.9 kg",
        "9 m2",
        "９9",
        "9'999",
        "9,99,999",
    ),
    *(
        "9" * 19,
        "9," + "9" * 17,
        "9:99",
        "99:99:99.9",
        "9:99 pm",
        " 9\u00a0",
        "9.9.9",
        "x9",
        "NA",
        "",
    ),
]
DATES = [
    *(
        "2999-09-19",
        "9999-99",
        "1999-09",
        "2099/9/9",
        "9/9/99",
        "19.09.2099",
        "09-19-99",
        "9 May 1999",
    ),
    *("Feb 29, 2099", "Mon, 9th Dec 99", "Sept-1999", "9 Foo 2000", "2019-09-29T19:99:99Z", "n/a"),
    *(
        "2029-09-09 09:09:09.999+09:30",
        "9/19/2019 9:09 PM EST",
        "2019-09-09 19:19 -09",
        "0009-01-01",
    ),
]


def filled(forms, seed):
    """Each form many times, with random digits for its nines."""
    rng = np.random.default_rng(seed)
    digits = iter(rng.choice(list("0001112223456789"), 40 * sum(map(len, forms))))
    cells = ["".join(next(digits) if c == "9" else c for c in form) for form in forms * 40]
    return rng.permutation(cells).tolist()


@pytest.mark.parametrize("decimal", [None, ".", ","])
@pytest.mark.parametrize("unit", ["", "$", "€", "%", "m2", CLOCK])
def test_numbers(decimal, unit):
    cells, notation = (
        filled(NUMBERS, len(unit)),
        Notation("number", decimal, unit, fractions=not unit),
    )
    expected = [notation.read(cell) for cell in cells]
    np.testing.assert_array_equal(notation.read_all(pl.Series(cells)), expected)
    assert 0.25 < np.isfinite(expected).mean() < 0.8


@pytest.mark.parametrize("order", [None, "dmy", "mdy"])
def test_dates(order):
    cells, notation = filled(DATES, 0), Notation("date", order=order, first_year=1940)
    expected = [notation.read(cell) for cell in cells]
    np.testing.assert_array_equal(notation.read_all(pl.Series(cells)), expected)
    assert 0.25 < np.isfinite(expected).mean() < 0.9


def test_cells_that_differ_in_one_byte_do_not_share_a_shape():
    whole = "$1,234,567,890,123.45"
    cells = [whole[:n] + odd + whole[n + 1 :] for n in range(len(whole)) for odd in "\0x 07.,"]
    cells += [cell[:length] for cell in cells for length in (8, 16)]
    notation = Notation("number", ".", "$")
    expected = [notation.read(cell) for cell in cells]
    np.testing.assert_array_equal(notation.read_all(pl.Series(cells)), expected)
    assert 0.1 < np.isfinite(expected).mean() < 0.9


def test_every_day_of_four_centuries():
    days = np.arange(-80_000, 70_000)
    cells = pl.Series(days.astype("datetime64[D]"))
    notation = Notation("date", order="dmy")
    for written in cells, cells.cast(pl.String), cells.dt.strftime("%-d %b %Y"):
        np.testing.assert_array_equal(notation.read_all(written), days)
    impossible = pl.Series(["29/02/1900", "31/04/2024", "00/01/2024", "01/13/2024"] * 50)
    assert np.isinf(notation.read_all(impossible)).all()


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text("ae\u0301 \t\r\n\x1c\x85\u00a0\u202f\ufeff\u200b\u3000", max_size=6)))
def test_cleaning(cells):
    assert clean_all(pl.Series(cells, dtype=pl.String)).to_list() == [*map(clean, cells)]


@pytest.mark.parametrize(("distinct", "commonest"), [(60_000, 0), (20_000, 0), (30_000, 0.5)])
def test_a_tally_stays_small_and_its_estimate_near(monkeypatch, distinct, commonest):
    monkeypatch.setattr(tally, "_MOST_VALUES", 9000)
    values = np.random.default_rng(0).permutation(60_000) % distinct
    values[: int(commonest * len(values))] = -1
    counted = Tally(1, 10)
    for piece in np.array_split(values, 12):
        counted.add(pl.Series(piece).cast(pl.String))
    assert 1000 < len(counted.counts) <= 9000
    truth = dict(zip(*np.unique(values, return_counts=True), strict=True))
    assert [truth[int(text)] for text in counted.texts] == counted.counts.tolist()
    estimate = counted.distinct(len(values))
    assert estimate == pytest.approx(len(truth), rel=0.06 if commonest else 0)


def test_cells_that_differ_only_in_where_their_spaces_are_have_different_shapes():
    patterns = itertools.product("1 ,", repeat=6)
    cells = ["".join(f"999{mark}" for mark in marks) for marks in patterns]
    assert [len(shape.rows) for shape in shapes_of(pl.Series(cells))] == [1] * len(cells)


def test_the_midnight_that_ends_a_day_is_read_in_a_long_column_too():
    cells = pl.Series(["2024-01-30 24:00:00", "2024-01-30 24:00:01"] * 300)
    (shape,) = shapes_of(cells)
    np.testing.assert_array_equal(read_dates(shape, None), [19753, np.nan] * 300)
