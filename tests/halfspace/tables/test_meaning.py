"""A value means the same however it is written, in training and in prediction."""

import io

import polars as pl
import pytest
import xlsxwriter

import halfspace
from halfspace.tables.values.dates import read_date
from tests.halfspace.support import cells, fit, notes, plan_for, read, refused, types


def labelled(*labels):
    return "x,y\n" + "\n".join(f"{n}.5,{label}" for n, label in enumerate(labels))


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ("Spam Spam spam SPAM ham ham Ham", ("Spam", "ham")),
        ("Yes Yes Y yes true No No N", ("No", "Yes")),
        ("M M m F F f", ("F", "M")),
        ("T T F F N", ("F", "N", "T")),
        ("AA Aa aa", ("AA", "Aa", "aa")),
    ],
)
def test_the_spellings_of_a_label_are_one_class(labels, classes):
    fitted = fit(labelled(*labels.split() * 3))
    assert (fitted.plan.classes, len(fitted.y)) == (classes, 3 * len(labels.split()))


def test_grades_that_differ_in_case_can_be_kept_apart():
    table = labelled(*"AaB" * 3)
    assert "features.categorical" in notes(plan_for(table))
    assert plan_for(table, categorical=["y"]).classes == ("A", "B", "a")
    assert plan_for(table, classes=["a", "A"]).class_counts == (3, 3)


def test_true_is_yes_among_answers_and_not_among_other_letters():
    answers = fit("c,y / Yes,a / No,b / No service,a")
    assert answers.rows([True], ["true"], ["Y"], [1]) == answers.rows(["Yes"]) * 4
    assert answers.file("c / FALSE / n") == answers.rows(["No"]) * 2
    assert fit("c,y / M,a / F,b").rows([False]) == [[0, 0]]


@pytest.mark.parametrize("before", [0, 300])
def test_versions_stay_apart_as_categories_and_are_numbers_otherwise(before):
    table = read("v,y\n" + "1.2,a\n" * before + "1.1,a\n1.10,b\n2.0,a\n2,b")
    fitted = fit(table, categorical=["v"])
    assert [name for name in fitted.encoder.feature_names if name != "v=1.2"] == [
        "v=1.1",
        "v=1.10",
        "v=2",
    ]
    assert (
        fitted.rows(["1.1"], ["1.10"]) == fitted.file("v / 1.1 / 1.10") == fitted.X[-4:-2].tolist()
    )
    assert cells(table)["v"][-4:] == [1.1, 1.1, 2, 2]


def test_a_stated_decimal_mark_rules_over_the_columns_other_cells():
    text = "n;y / 1,234;a / 2,5;b"
    assert cells(read(text, decimal="."))["n"][0] == 1234
    assert fit("n,y / 1,a / 2000,b", standardize=False).file(text, decimal=".")[0] == [1234]


@pytest.mark.parametrize(
    ("years", "sent", "meant"),
    [
        ((40, 55, 70, 99, 1), 50, 1950),
        ((41, 52, 65), 50, 1950),
        ((15, 24), 31, 2031),
        ((26, 41, 57), 50, 2050),
    ],
)
def test_a_two_digit_year_is_in_the_century_of_the_training_dates(years, sent, meant):
    fitted = fit(
        "d,y\n" + "\n".join(f"03/15/{y:02},{'ab'[n % 2]}" for n, y in enumerate(years)),
        standardize=False,
    )
    day = [[read_date(f"{meant}-03-15", None)]]
    assert fitted.rows([f"03/15/{sent}"]) == fitted.file(f"d / 03/15/{sent}") == day
    assert fitted.X.max() - fitted.X.min() < 65 * 366


def percent_workbook(number_format):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(1, 1, ["p", "y"])
        sheet.write_column(2, 2, ["a", "b"])
        sheet.write(2, 1, 0.07, style := book.add_format({"num_format": number_format}))
        sheet.write_formula(3, 1, "=0.5+0.15", style, 0.65)
    return buffer.getvalue()


@pytest.mark.parametrize("number_format", [9, "0.0%"])
def test_a_workbooks_percentages_are_those_of_the_csv_saved_from_it(number_format):
    text, book = "p,y / 7%,a / 65%,b", percent_workbook(number_format)
    for training, scored in ((text, book), (book, text)):
        assert fit(training, standardize=False).file(scored) == [[7], [65]]
    assert fit("p,y / 0.2,a / 0.4,b", standardize=False).file(book) == [[0.07], [0.65]]
    assert cells(read(percent_workbook('0.00"%"')))["p"] == [0.07, 0.65]
    with refused("bad_cell", "'%'"):
        fit("p,y / 20,a / 40,b").file(book)


@pytest.mark.parametrize("more", ["", ",c"])
@pytest.mark.parametrize(
    ("training", "usual", "odd", "phrase"),
    [
        ((0, 6), 8, 20, "20 is far outside the training range, 0 to 6"),
        ((1_684_000_000, 1_698_000_000), 1_699_000_000, 1_699_000_000_000, "unit"),
        (("1%", "99%"), 90, 0.9, "send 90"),
        (("2023-01-01", "2024-12-31"), "2025-01-20", "2025-08-31", "2025-08-31"),
    ],
)
def test_a_value_far_from_training_gets_a_note_however_it_is_sent(
    training, usual, odd, phrase, more
):
    fitted = fit(f"n{more},y / {training[0]}{more},a / {training[1]}{more and ',d'},b")
    for value, expected in ((usual, False), (odd, True)):
        row = [value, "c"][: 1 + bool(more)]
        for encoded in (
            fitted.encoder.encode_rows([row]),
            fitted.encoder.encode_rows([row, [None, None][: len(row)], row]),
            next(fitted.batch(f"n{more} / {value}{more}").chunks()),
        ):
            assert [phrase in note for note in encoded.notes] == [True] * expected


@pytest.mark.filterwarnings("ignore:Column")
def test_many_times_of_day_are_hours_and_a_few_are_levels():
    times = [f"{n % 12 + 1}:{n:02} {'ap'[n % 2]}m" for n in range(30)]
    model = halfspace.train(pl.DataFrame({"at": times, "y": [0, 1] * 15}), label="y", solver="svm")
    (column,) = model.encoder.columns
    assert [column.number(t, 0) for t in ("12:30 AM", "5:15 p.m.", "17:15:00")] == [
        0.5,
        17.25,
        17.25,
    ]
    assert types(read("at,y / 9:00,a / 16:10,b"))["at"] == "category"


def test_a_zone_is_read_by_a_name_with_one_meaning_and_else_noted():
    (column,) = read(
        "at,y / 2024-03-01 07:00 EST,a / 2024-03-01 21:00 JST,b / 2024-03-01 12:00Z,a"
    ).find(["at"])
    assert len(set(column.numbers(column.notation))) == 1
    table = read("at,y / 2024-03-01 07:00 IST,a / 2024-03-02 09:00 UTC,b")
    assert types(table)["at"] == "category" and "'IST' is not understood" in notes(table.profile)
