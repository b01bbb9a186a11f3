"""Files as R, survey tools and spreadsheets write them."""

import pytest

from halfspace.tables.dataset import Dataset
from halfspace.training.labels import labelled_rows
from tests.halfspace.support import Storage, cells, fit, notes, plan_for, read, refused, stored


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


ANSWERS = " / 11,Yes,Tea,p / 12,No,Milk,q / 13,No,Tea,p / 14,Yes,Milk,q" * 4


@pytest.mark.parametrize(
    "second",
    [
        ",Response,Open-Ended Response,Response",
        ',Do you smoke?,Which?,Buy? / "{""ImportId"":""n""}",{},{},"{""ImportId"":""QID3""}"',
        ",Response,Response,Response",
    ],
)
def test_a_surveys_second_header_is_skipped_in_training_and_in_prediction(second):
    content = f"n,smokes,drink,y / {second}{ANSWERS}"
    fitted = fit(content)
    assert (fitted.plan.classes, fitted.plan.rows) == (("p", "q"), 16)
    assert fitted.file(content) == fitted.X.tolist()


@pytest.mark.parametrize(
    "first",
    [
        ",Yes,Tea,p",
        ",Yes,Juice,p",
        "10,Maybe,Juice,Response",
        ",Maybe,Juice,p",
        "NA,Maybe,Juice,r",
        ",Response,,r",
        ",Response,Response,p",
    ],
)
def test_an_unusual_first_answer_is_no_second_header(first):
    content = f"n,smokes,drink,y / {first}{ANSWERS}"
    assert read(content).rows == 17
    assert len(fit(f"n,smokes,drink,y{ANSWERS}").file(content)) == 17


def test_a_question_with_several_choices_shows_a_surveys_second_header():
    assert read(f"n,smokes,,y / ,Daily,Which drink,Response{ANSWERS}").rows == 16


def test_a_surveys_second_header_is_skipped_in_exports_that_were_joined():
    export = f"n,smokes,drink,y / ,Response,Response,Response{ANSWERS}"
    assert read(f"{export} / {export}").rows == 32


def test_words_that_recur_among_numbers_are_no_row_of_units():
    assert read("a,b,y / low,low,r" + " / 1,2,p / 3,4,q" * 5 + " / low,5,p").rows == 12


@pytest.mark.parametrize("word", ["#NV", "#N/D", "#GETTING_DATA"])
def test_an_error_that_could_be_a_word_is_missing_only_among_numbers(word):
    table = read("x,y" + f" / 1,{word} / {word},#CA / 3,#TX / 4,#N/A" * 3)
    assert set(plan_for(table).classes) == {word, "#CA", "#TX"}
    assert cells(table)["x"][:3] == [1, None, 3]


@pytest.mark.parametrize("error", ["#DIV/0!", "#VALUE!", "#NAME?", "#WERT!", "#¡REF!"])
def test_a_spreadsheets_error_is_missing(error):
    content = f"x,c,y / 1,red,p / {error},{error},q / 5,blue,q / 3,red,{error}"
    fitted = fit(content, standardize=False)
    assert fitted.plan.classes == ("p", "q")
    assert fitted.X.tolist() == [[1, 0, 1], [3, 0, 0], [5, 1, 0]]
    assert fitted.rows([error, error]) == fitted.file(f"x,c / {error},{error}") == [[3, 0, 0]]


def test_an_error_stays_a_level_of_a_dataset_and_a_model_that_have_it_as_one():
    storage = Storage()
    stored("c,y / red,p / #REF!,q", storage=storage)
    storage["layout"] = storage["layout"].replace(b',"errors_missing":true', b"")
    fitted = fit(Dataset.open(storage, storage.read).load())
    assert fitted.encoder.feature_names == ["c=#REF!", "c=red"]
    assert fitted.rows(["#REF!"]) == fitted.file("c,y / #REF!,q") == [[1, 0]]


@pytest.mark.parametrize("odd", ["ｓｐａｍ", "ＳＰＡＭ", "spam.", "Spam。"])
def test_width_and_a_final_full_stop_do_not_make_another_label(odd):
    labels = ["spam", "ham", "spam", odd] * 3
    content = " / ".join(["x,y", *(f"{n % 5},{label}" for n, label in enumerate(labels))])
    plan = plan_for(content)
    assert (plan.classes, plan.class_counts) == (("ham", "spam"), (3, 9))
    assert f"{odd!r} as 'spam'" in notes(plan)
    assert len(plan_for(content, categorical=["y"]).classes) == 3
    other = read(f"x,y / 1,{odd} / 2,ham")
    assert labelled_rows(other, "y", plan.classes).y.tolist() == [1, 0]


def test_a_full_width_answer_or_category_is_the_usual_one():
    assert plan_for("x,y / 1,Yes / 2,No / 3,Ｙ / 4,no. / 5,Yes / 6,No").class_counts == (3, 3)
    assert fit("c,y / A1,p / x²,q / x2,q").rows(["Ａ１"], ["x²"]) == [[1, 0, 0], [0, 0, 1]]
