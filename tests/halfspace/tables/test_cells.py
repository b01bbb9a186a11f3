import pytest

from halfspace.tables.values.cells import read_quantity
from halfspace.tables.values.dates import read_date
from tests.halfspace.support import cells, fit, notes, plan_for, read, refused, types


def column(*values, delimiter=",", **options):
    rows = (f'"{value}"{delimiter}{"ab"[n % 2]}' for n, value in enumerate(values))
    return read("\n".join([f"x{delimiter}y", *rows]), **options)


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        (" +3 ", 3, ""),
        (".28", 0.28, ""),
        ("1e-3", 0.001, ""),
        ("1,234.5", 1234.5, ""),
        ("1.234,5", 1234.5, ""),
        ("1 234,5", 1234.5, ""),
        ("1'234", 1234, ""),
        ("12,34,567", 1234567, ""),
        ("−4", -4, ""),
        ("4-", -4, ""),
        ("($1,200.50)", -1200.5, "$"),
        ("-$5", -5, "$"),
        ("3,5 €", 3.5, "€"),
        ("12%", 12, "%"),
        ("36 months", 36, "months"),
        ("１２", 12, ""),
    ],
)
def test_numbers_are_read_as_people_write_them(text, value, unit):
    assert read_quantity(text, None) == (value, unit)


@pytest.mark.parametrize("text", ["1_0", "inf", "1e999", "1,2,3", "1.2.3", "--4", "1st", "5-9", ""])
def test_other_text_is_no_number(text):
    assert read_quantity(text, None) is None


@pytest.mark.parametrize("marker", ["", " ", "?", "NA", "n/a", "null", "NaN", "#N/A", "None"])
def test_a_column_of_numbers_stays_one_with_missing_values(marker):
    table = column(1.5, marker, 2.5, 8)
    assert cells(table)["x"] == [1.5, None, 2.5, 8]
    assert table.profile.describe()["columns"][0] == {"name": "x", "type": "number", "missing": 1}


@pytest.mark.parametrize("stray", ["abc", "12kg", "inf", "1e999", "#1"])
def test_a_stray_cell_is_named_when_its_column_is_trained_on(stray):
    table = column(1.5, 2.5, stray, 8, 9)
    assert types(table)["x"] == "number"
    with refused("bad_cell", "Row 3", "'x'", repr(stray), "features.categorical"):
        plan_for(table)
    assert f"x={stray}" in fit(table, categorical=["x"]).encoder.feature_names


def test_a_scale_with_a_word_in_it_is_a_category():
    assert types(column(*["0", "1", "2", "3+"] * 5))["x"] == "category"


def test_na_and_none_are_values_among_words():
    table = read("region,x,y / NA,1,None / EU,2,Mild / NA,3,None / EU,4,Mild")
    assert [each.missing for each in table.profile.columns] == [0, 0, 0]
    assert (plan_for(table).rows, plan_for(table).classes) == (4, ("Mild", "None"))


def test_codes_with_leading_zeros_are_categories():
    fitted = fit("zip,x,y / 01234,1,01 / 01234,2,01 / 90210,8,1 / 90210,9,1")
    assert fitted.encoder.feature_names == ["zip=01234", "zip=90210", "x"]
    assert fitted.plan.classes == ("01", "1")


def test_integers_too_long_for_a_float_stay_apart():
    ids = ["9007199254740993", "9007199254740992"]
    assert cells(column(*ids))["x"] == ids


def test_units_are_set_aside_with_a_note():
    table = column("$1,200.50", "$30", "0", "($5.00)")
    assert cells(table)["x"] == [1200.5, 30, 0, -5]
    assert "'$1,200.50' is read as 1200.5" in notes(table.profile)


def test_a_second_unit_is_a_stray():
    with refused("bad_cell", "'300 g'"):
        plan_for(column("5 kg", "6 kg", "300 g", "7 kg"))


def test_a_comma_that_could_be_either_mark_is_not_guessed():
    values = "1,234", "2,500", "12,000"
    with refused("ambiguous_numbers", "'1,234'", "?decimal="):
        plan_for(column(*values, delimiter=";"))
    assert cells(column(*values, delimiter=";", decimal=","))["x"] == [1.234, 2.5, 12]
    assert cells(column(*values, delimiter=";", decimal="."))["x"] == [1234, 2500, 12000]


def test_other_columns_settle_the_decimal_mark():
    assert cells(read("n;x;y / 1.234;0,5;a / 950;1,5;b"))["n"] == [1234, 950]
    assert cells(read("n;x;y / 1,234;0.5;a / 950;1.5;b"))["n"] == [1234, 950]


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31",
        "2024/1/31",
        "31.01.2024",
        "1/31/24",
        "31-Jan-2024",
        "January 31, 2024",
        "2024-01-31T00:00:00Z",
        "2024-01-31 05:30:00+05:30",
        "1/31/2024 12:00 AM",
        "2024-01-30 24:00:00",
        "1/30/2024 24:00",
    ],
)
def test_dates_are_days_since_1970(text):
    assert read_date(text, None) == 19753


def test_a_day_and_month_that_could_be_either_way_round_are_not_guessed():
    values = "01/02/1970", "03/01/1970"
    with refused("ambiguous_dates", "'01/02/1970'", "?dates=dmy"):
        plan_for(column(*values))
    assert fit(column(*values, dates="dmy"), standardize=False).X.tolist() == [[31], [2]]
    assert fit(column(*values, dates="mdy"), standardize=False).X.tolist() == [[1], [59]]
    assert fit(column(*values, "13/01/1970"), standardize=False).X.tolist() == [[31], [2], [12]]


def test_spaces_and_unicode_form_never_matter():
    table = column("café au lait", " cafe\u0301 au\u00a0lait ", "tea", "tea")
    assert fit(table).encoder.feature_names == ["x=café au lait", "x=tea"]


def test_a_rare_spelling_joins_the_common_one_with_a_note():
    fitted = fit(column("red", "red", "red", "Red", "blue", "blue"))
    assert fitted.encoder.feature_names == ["x=blue", "x=red"]
    assert fitted.X[3].tolist() == [0, 1]
    assert "'Red' as 'red'" in notes(fitted.plan)


def test_spellings_that_are_each_common_stay_apart():
    fitted = fit(column(*["AA"] * 30, *["Aa"] * 12, "aa"))
    assert fitted.encoder.feature_names == ["x=AA", "x=Aa", "x=aa"]
    assert fitted.rows(["aa"], ["aA"]) == [[0, 0, 1], [0, 0, 0]]
