import numpy as np
import polars as pl
import pytest

from halfspace.tables.writing import write_csv
from tests.halfspace.support import fit, notes, parquet, refused, workbook

TRAINING = "y,ref,x,c / p,7,1.5,red / q,8,2.5,blue / p,9,4,red"
ROWS = [[3.5, 0, 1], [6, 1, 0]]


@pytest.fixture(scope="module")
def fitted():
    return fit(TRAINING, drop=["ref"], standardize=False)


@pytest.mark.parametrize(
    "content",
    [
        "x,c / 3.5,red / 6,blue",
        "C;extra;X / red;1;3,5 / Blue;2;6",
        "Scored today / x,c / 3.5,red / 6,blue",
        "3.5,red / 6,blue",
        "1,3.5,red / 2,6,blue",
        "?,1,3.5,red / ?,2,6,blue",
        '[{"c": "red", "x": 3.5}, {"c": "blue", "x": "6"}]',
        '{"rows": [[3.5, "red"], [6, "blue"]]}',
        '{"X": [[3.5, "red"], [6, "blue"]], "y": [0, 1]}',
        parquet(pl.DataFrame({"c": ["red", "blue"], "x": [3.5, 6]})),
        workbook(s=[["x", "c"], [3.5, "red"], [6, "blue"]]),
    ],
    ids=lambda content: repr(content[:24]),
)
def test_a_file_is_scored_with_or_without_a_header_or_the_label(fitted, content):
    assert fitted.file(content) == ROWS


@pytest.mark.parametrize(
    "content", ["x,c / 3.5,red", b"3.5,red", '{"x": 3.5, "c": "red"}', "3.5 red"]
)
def test_a_single_row_is_scored(fitted, content):
    assert fitted.file(content) == ROWS[:1]


def test_a_single_column_is_scored_whatever_its_cells_hold():
    words = fit('city,y / "Paris, TX",a / New York,b')
    assert words.file("city / Paris, TX / New York") == [[0, 1], [1, 0]]
    assert words.file('"Paris, TX" / New York') == [[0, 1], [1, 0]]
    assert words.file("New York / New York") == [[1, 0], [1, 0]]
    numbers = fit("n;y / 1,5;a / 2;b", standardize=False)
    assert numbers.file("n / 1,5 / 1,250") == [[1.5], [1.25]]
    assert numbers.file("7") == [[7]]


def test_a_first_row_of_known_words_is_data():
    words = fit("a,b,y / red,big,p / blue,small,q")
    assert words.file("red,big / blue,small") == words.X.tolist()


def test_a_first_row_of_unknown_words_is_not_dropped_in_silence():
    with refused("missing_column", "'a'"):
        fit("a,b,y / red,big,p / blue,small,q").file("pink,huge / blue,small")


def test_a_row_of_missing_values_gets_its_answer(fitted):
    blank = [8 / 3, 0, 0]
    assert fitted.file("x,c / , / 3.5,red / , / 6,blue") == [blank, ROWS[0], blank, ROWS[1]]
    assert fitted.file("x,c / ,") == fitted.file('[{"x": null, "c": null}]') == [blank]
    assert "1 blank line" in notes(fitted.batch("x,c / 3.5,red /  / 6,blue"))


def test_the_models_types_rule():
    codes = fit("zip,n,y / 01234,1,a / 90210,2,b / 1234,3,b", standardize=False)
    assert codes.file("zip,n / 01234,007 / 1234,8") == [[1, 0, 0, 7], [0, 1, 0, 8]]


def test_a_bad_cell_is_named_by_its_row_in_the_file(fitted):
    batch = fitted.batch("x,c / 1,red / 2,red / oops,red")
    with refused("bad_cell", "Row 3", "'x'", "'oops'"):
        next(batch.chunks())


@pytest.mark.parametrize(
    ("content", "code", "phrase"),
    [
        ("x,colour / 1,red", "missing_column", "'c'"),
        ("x,c,x / 1,red,2", "duplicate_column", "'x'"),
        ("1,2,3,4,5 / 6,7,8,9,0", "wrong_width", "5 columns"),
        ("3.5,red, / 6,blue,", "wrong_width", "Add a header"),
        ("x,c", "no_rows", "header"),
        ("x,c / 1,red / 2", "ragged_row", "Line 3"),
        ("x;c / 1,234;red", "ambiguous_numbers", "?decimal="),
        ("0 1:1", "missing_column", "'x'"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(fitted, content, code, phrase):
    with refused(code, phrase):
        fitted.file(content)


def test_echoed_cells_return_as_they_came(fitted):
    batch = fitted.batch("id,x,c / 007,3.50,red / NA,6,blue", echo=["id", "x"])
    assert batch.echo == {"id": ["007", "NA"], "x": ["3.50", "6"]}
    assert next(batch.chunks()).X.tolist() == ROWS
    assert fitted.batch('[{"id": 7, "x": 1, "c": "red"}]', echo=["id"]).echo == {"id": [7]}
    with refused("unknown_column", "'idd'"):
        fitted.batch("id,x,c / 1,2,red", echo=["idd"])


def test_text_written_to_csv_cannot_run_as_a_formula():
    written = write_csv(
        {
            "=name": ["=1+1", " @cmd", "-1", "-1+2", "a,b", None],
            "label": [-1, 0.5, True, "007", "+x", "\tx"],
            "p": np.array([[0.25, 0]] * 6)[:, 0],
        }
    )
    assert written.decode().splitlines() == [
        "'=name,label,p",
        "'=1+1,-1,0.25",
        "' @cmd,0.5,0.25",
        "-1,true,0.25",
        "'-1+2,007,0.25",
        '"a,b",\'+x,0.25',
        ",'\tx,0.25",
    ]
