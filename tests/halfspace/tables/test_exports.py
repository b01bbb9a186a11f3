"""Files as R, survey tools and spreadsheets write them."""

import pytest

from tests.halfspace.support import cells, fit, notes, plan_for, read, refused


def test_a_surveys_questions_and_import_ids_are_both_skipped():
    top = "age,score,y / How old?,How good?,Buy? / {id:1},{id:2},{id:3}"
    table = read(top + " / 31,4,p / 45,2,q" * 4)
    assert cells(table)["age"] == [31, 45] * 4
    assert "How old?" in notes(table.profile)


def test_rs_row_names_need_no_place_in_the_header():
    table = read('"mpg" "y" / "Mazda RX4" 21 "p" / "Valiant" 18.1 "q"')
    assert cells(table) == {"c1": ["Mazda RX4", "Valiant"], "mpg": [21, 18.1], "y": ["p", "q"]}
    with refused("ragged_row"):
        read("mpg,y / Mazda,21,p / Valiant,18.1,q")


def test_na_among_booleans_is_missing():
    plan = plan_for("x,y / 1,TRUE / 2,NA / 3,FALSE / 4,TRUE")
    assert (plan.classes, plan.class_counts) == (("FALSE", "TRUE"), (1, 2))


@pytest.mark.parametrize("words", ["TRUE true FALSE false", "Yes yes No no"])
def test_case_never_splits_a_truth_value(words):
    rows = [f"{n},{word}" for n, word in enumerate(words.split() * 3)]
    plan = plan_for(" / ".join(["x,y", *rows]))
    assert plan.class_counts == (6, 6)
    assert plan.classes == plan_for(" / ".join(["x,y", *reversed(rows)])).classes


def test_every_spelling_of_a_mixed_boolean_sets_its_feature():
    content = "c,y / TRUE,p / true,p / 1,p / FALSE,q / False,q / 0,q"
    assert fit(content).file(content) == [[0, 1]] * 3 + [[1, 0]] * 3


def test_a_known_category_is_scored_though_it_reads_like_a_total():
    fitted = fit("rating,x,y / Good,1,p / Average,3,q", standardize=False)
    assert fitted.file("rating,x / Good,1 / Good,2 / Average,")[2] == [1, 0, 2]


def test_a_second_unit_is_named():
    with refused("bad_cell", "is in '€'", "are in '$'"):
        fit("x,y / $1,p / $3,q").file("x / €2")


def test_a_missing_column_is_not_set_against_unrelated_ones():
    with refused("missing_column", "'city'", "Add it"):
        fit("city,x,y / Oslo,1,p / Rome,3,q").file("id,x / 1,2")
