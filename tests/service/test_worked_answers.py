"""Textbook answers and small troublesome files, from upload to prediction."""

import numpy as np
import pytest

from tests.harness import expect, refused
from tests.tables import XOR, blobs, numbers

RAW = {"positive": "w1", "validation": None, "features": {"standardize": False}}
TRIANGLE = ([(3, 3), (4, 3)], [(1, 1)])


def textbook(api, first, second, solver):
    dataset = api.upload(numbers(first + second, ["w1"] * len(first) + ["w2"] * len(second)))
    return api.train(dataset, solver=solver, **RAW)


def lines(text):
    return text.replace(" / ", "\n")


@pytest.mark.parametrize(
    ("points", "solver", "answer", "training"),
    [
        (
            ([(1, 2), (2, 0)], [(3, 1), (2, 3)]),
            "least_squares",
            (11 / 3, -4 / 3, -2 / 3),
            {"errors": 0},
        ),
        (
            ([(1, 6), (7, 2), (8, 9), (9, 9)], [(2, 1), (2, 2), (2, 4), (7, 1)]),
            "least_squares",
            (-1.187020, 0.074606, 0.195916),
            {"errors": 1},
        ),
        (
            ([(6, 9), (5, 7)], [(5, 9), (0, 10)]),
            {"name": "least_squares", "targets": [1, 1, 1, 10]},
            (-1.051095, 1.664234, -0.897810),
            {"errors": 0},
        ),
        (
            TRIANGLE,
            {"name": "perceptron", "shuffle": False},
            (-3, 1, 1),
            {"updates": 7, "stop": "separated"},
        ),
        (
            TRIANGLE,
            "max_margin",
            (-2, 0.5, 0.5),
            {"margin": pytest.approx(2**0.5), "separable": True},
        ),
    ],
)
def test_the_worked_answers_come_out(api, points, solver, answer, training):
    model = textbook(api, *points, solver)
    np.testing.assert_allclose(model["bias"] + model["weights"][0], answer, atol=1e-6)
    assert {name: model["training"][name] for name in training} == training


def test_xor_is_proved_inseparable_and_separates_at_degree_two(api):
    dataset = api.upload(XOR)
    training = api.train(dataset, solver="ho_kashyap")["training"]
    assert (training["stop"], training["separable"]) == ("not_separable", False)
    model = api.train(dataset, solver="max_margin", features={"degree": 2})
    assert (model["training"]["errors"], "a*b" in model["features"]) == (0, True)


def test_the_certificate_counts_the_files_own_rows_and_can_be_checked(api):
    X, y = blobs(90, 2, classes=3, spread=3)
    job = api.run(api.upload(numbers(X, y)), solver="max_margin", classes=["c1", "c2"])
    assert (job["error"]["code"], "svm" in job["error"]["detail"]) == ("not_separable", True)
    rows = np.array(job["error"]["certificate"]["rows"]) - 1
    weights = np.array(job["error"]["certificate"]["weights"])
    sides = [weights * (y[rows] == name) for name in ("c1", "c2")]
    np.testing.assert_allclose([side.sum() for side in sides], 1)
    np.testing.assert_allclose(sides[0] @ X[rows], sides[1] @ X[rows], atol=1e-8)


@pytest.mark.parametrize(
    ("text", "rows", "labels"),
    [
        ("z,a,y / 0,9,p / 1,8,p / 9,0,q / 8,1,q", [{"a": 9, "z": 0}, {"z": 0, "a": 9}], ["p", "p"]),
        (
            "x,c,y / 1,0.3,a / 2,0.30000000000000004,a / 3,0.3,a / 7,0.3,b / 8,0.3,b / 9,0.3,b",
            [{"x": 9, "c": 0.31}],
            ["b"],
        ),
        ("zip,x,y / 01234,1,01 / 01234,2,01 / 90210,8,1 / 90210,9,1", [["01234", 1]], ["01"]),
        ("region,x,y / NA,1,None / EU,2,Mild / NA,3,None / EU,4,Mild", [["NA", 2]], ["None"]),
        ("n,y / 1,a / 2,a / 8,b / 9,b", [[2], [2.0], ["2"]], ["a"] * 3),
        ("x,y / 1,-1 / 2,-1 / 8,+1 / 9,+1", [[1], [9]], [-1, 1]),
        ("x,y / 1,2 / 2,2 / 8,4 / 9,4", [[1], [9]], [2, 4]),
        ("x,y / 1,0.5 / 2,0.5 / 8,1.5 / 9,1.5", [[1], [9]], [0.5, 1.5]),
        ("x,y / 1,true / 2,true / 8,false / 9,false", [[1], [9]], ["true", "false"]),
        ("c,x,y / red,1,a / red,2,a / blue,8,b / teal,9,b", [{"c": "pink", "x": 9}], ["b"]),
        ('city,y / "Paris, TX",a / Paris,b / "Paris, TX",a / Paris,b', [["Paris, TX"]], ["a"]),
        ('\ufeff"y",x / a,1 / a,2 / b,8 / b,9', [[9]], ["b"]),
    ],
)
def test_a_small_file_predicts_rightly_by_default(api, text, rows, labels):
    assert api.predict(api.train(api.upload(lines(text))), rows)["labels"] == labels


@pytest.mark.parametrize("solver", ["auto", "perceptron", "least_squares", "svm"])
@pytest.mark.parametrize(
    "text",
    [
        "r,s,y / .001,52000,a / .002,91000,a / .001,70000,a / "
        ".008,50000,b / .009,90000,b / .008,71000,b",
        "year,y / 2001,a / 2002,a / 2003,b / 2004,b",
        "x,y / 2,a / 2,a / 5,b / 5,b",
        "x,again,y / 1,1,a / 2,2,a / 8,8,b / 9,9,b",
        numbers(*blobs(3, 10)),
    ],
    ids=["scales", "years", "two values", "repeated", "wide"],
)
def test_awkward_but_easy_data_leaves_no_errors(api, text, solver):
    assert api.train(api.upload(lines(text)), solver=solver)["training"]["errors"] == 0


def test_the_perceptron_finds_a_narrow_gap(api):
    dataset = api.upload(lines("x,y / 1,a / 2,a / 3,a / 10,a / 11,b / 12,b"))
    assert api.train(dataset, solver="perceptron")["training"]["errors"] == 0


@pytest.mark.parametrize("passes", [50, 51, 52])
def test_a_cycling_perceptron_keeps_the_best_weights_seen(api, passes):
    dataset = api.upload(lines("x,y / 1,a / 2,a / 3,b / 4,a / 5,b / 6,b"))
    training = api.train(dataset, solver={"name": "perceptron", "max_iter": passes})["training"]
    assert (training["stop"], training["errors"]) == ("max_iter", 1)


def test_the_order_of_rows_changes_neither_classes_nor_signs(api):
    texts = ("x,y / 1,no / 2,no / 8,yes / 9,yes", "x,y / 9,yes / 8,yes / 2,no / 1,no")
    for model in (api.train(api.upload(lines(text))) for text in texts):
        assert (model["classes"], model["positive"]) == (["no", "yes"], "yes")
        assert model["weights"][0][0] > 0


def test_a_libsvm_index_that_training_never_saw_gets_a_note(api):
    model = api.train(api.upload(lines("1 0:1 2:1 / -1 1:1")), label=None)
    plain, unseen = (
        expect(200, api.post("/predict", params={"model": model["id"]}, content=line))
        for line in ("0 1:1", "0 1:1 7:1")
    )
    assert plain["labels"] == unseen["labels"] == [-1]
    assert any("7" in note for note in unseen["notes"])


def test_nan_is_a_missing_value_and_an_overflowing_number_is_refused(api):
    model = api.train(api.upload(lines("n,y / 1,a / 2,a / 8,b / 12,b")))
    body = f'{{"model": "{model["id"]}", "rows": [[1], [%s]]}}'
    answer = expect(200, api.post("/predict", content=body % "NaN"))
    assert answer["probabilities"] == api.predict(model, [[1], [None]])["probabilities"]
    refused(422, api.post("/predict", content=body % "1e999"), "ow 2", "'n'")


@pytest.mark.parametrize("solver", ["logistic", "svm", "least_squares", "max_margin"])
def test_adding_a_billion_to_a_column_changes_no_prediction(api, solver):
    X, y = blobs(60, 2, spread=0.2)
    X, shift = X.round(3), np.array([1e9, 0])
    plain, shifted = (
        api.predict(
            api.train(api.upload(numbers(rows, y)), solver=solver),
            rows.tolist(),
            include=["scores"],
        )
        for rows in (X, X + shift)
    )
    np.testing.assert_allclose(plain["scores"], shifted["scores"], atol=1e-4)
