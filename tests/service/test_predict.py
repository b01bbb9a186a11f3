import csv
import gzip
import io
import json

import numpy as np
import polars as pl
import pytest

from store.keys import key
from tests.harness import expect, refused
from tests.tables import blobs, customers, numbers, of_objects

PEOPLE = [
    {name: v for name, v in person.items() if name != "y"} for person in customers(80, seed=1)
]


def send_file(api, model, content, accept="*/*", **params):
    query = {"model": model["id"], **params}
    return api.post("/predict", params=query, content=content, headers={"Accept": accept})


def test_iris_is_classified_by_name(api, iris_model):
    answer = api.predict("iris-shared", [[5.1, 3.5, 1.4, 0.2], [6.7, 3.0, 5.8, 2.3]])
    assert answer.keys() == {"model", "classes", "labels", "probabilities", "notes"}
    assert (answer["model"], answer["labels"]) == (iris_model["id"], ["setosa", "virginica"])
    np.testing.assert_allclose(np.sum(answer["probabilities"], axis=1), 1)


@pytest.mark.parametrize("degree", [1, 2])
def test_a_row_scores_the_same_however_it_is_sent(api, churn, degree):
    model = api.train(churn, solver="svm", features={"degree": degree})
    arrays = [list(person.values()) for person in PEOPLE]
    by_name = [
        {name: row[name] for name in ("spend", "plan", "age")} | {"extra": 1} for row in PEOPLE
    ]
    expected = api.predict(model, PEOPLE, include=["scores"])["scores"]
    files = (of_objects(PEOPLE), json.dumps(PEOPLE), gzip.compress(of_objects(by_name).encode()))
    form = {"files": {"file": files[0]}, "data": {"model": model["id"], "include": "scores"}}
    for scores in (
        api.predict(model, arrays, include=["scores"])["scores"],
        api.predict(model, by_name, include=["scores"])["scores"],
        [api.predict(model, [row], include=["scores"])["scores"][0] for row in arrays],
        *(expect(200, send_file(api, model, file, include="scores"))["scores"] for file in files),
        expect(200, api.post("/predict", **form))["scores"],
    ):
        np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(("classes", "positive"), [(2, "c0"), (2, "c1"), (4, None)])
def test_the_published_weights_give_the_scores_labels_and_distances_by_hand(api, classes, positive):
    X, y = blobs(300, 3, classes)
    X = X * [1, 100, 0.01] + [5, -300, 0]
    model = api.train(api.upload(numbers(X, y)), solver="perceptron", positive=positive)
    answer = api.predict(model, X.tolist(), include=["scores", "distances"])
    W, names = np.array(model["weights"]), np.array(model["classes"])
    scores = X @ W.T + model["bias"]
    np.testing.assert_allclose(answer["scores"], scores, atol=1e-8)
    assert answer["labels"] == names[np.argmax(answer["probabilities"], axis=1)].tolist()
    assert np.sum(answer["labels"] != y) == model["training"]["errors"]
    if positive:
        assert [label == positive for label in answer["labels"]] == (scores[:, 0] > 0).tolist()
        distances = scores[:, 0] / np.linalg.norm(W)
    else:
        distances = [
            min((g[own] - g[c]) / np.linalg.norm(W[own] - W[c]) for c in range(classes) if c != own)
            for g, own in zip(scores, scores.argmax(axis=1), strict=True)
        ]
    np.testing.assert_allclose(answer["distances"], distances, atol=1e-9)


@pytest.mark.parametrize("degree", [1, 2])
def test_contributions_are_by_the_users_columns_and_sum_to_the_score(api, churn, degree):
    model = api.train(churn, solver="logistic", features={"degree": degree})
    answer = api.predict(model, PEOPLE, include=["scores", "contributions"])
    for (score,), (parts,) in zip(answer["scores"], answer["contributions"], strict=True):
        assert parts["columns"].keys() == {"age", "plan", "spend"}
        assert parts["base"] + sum(parts["columns"].values()) == pytest.approx(score)
    assert model["importance"][0]["name"] == "age"
    assert sum(entry["importance"] for entry in model["importance"]) == pytest.approx(1)


def test_a_threshold_moves_the_label_and_not_the_probability(api, churn_model):
    answer = api.predict(churn_model, PEOPLE, threshold=0.2)
    assert answer["probabilities"] == api.predict(churn_model, PEOPLE)["probabilities"]
    assert answer["labels"] == ["yes" if p >= 0.2 else "no" for _, p in answer["probabilities"]]


def test_a_csv_reply_echoes_ids_as_text_and_has_its_notes_in_a_header(api, churn_model):
    content = "customer_id,age,plan,spend\n007,20,basic,10\n=1+1,70,gölden,900\n".encode()
    response = send_file(api, churn_model, content, "text/csv", echo="customer_id")
    header, *rows = csv.reader(io.StringIO(response.text))
    assert header == ["customer_id", "label", "p_no", "p_yes"]
    assert [row[:2] for row in rows] == [["007", "yes"], ["'=1+1", "no"]]
    assert response.headers["X-Halfspace-Model"] == churn_model["id"]
    assert "gölden" in " ".join(json.loads(response.headers["X-Halfspace-Notes"]))


def test_json_rows_are_echoed_as_they_came(api, churn_model, iris_model):
    rows = [["A1", 30, "pro", 5], PEOPLE[0] | {"customer_id": 7}]
    assert api.predict(churn_model, rows, echo=["customer_id"])["echo"] == {
        "customer_id": ["A1", 7]
    }
    many = api.predict(iris_model, [[5, 3.5, 1.4, 0.2]] * 500, echo=["sepal_length"])
    assert many["echo"] == {"sepal_length": [5] * 500}


def test_no_rows_get_no_answers(api, iris_model):
    assert api.predict(iris_model, [])["labels"] == []


GOOD = [5.1, 3.5, 1.4, 0.2]


@pytest.mark.parametrize("before", [1, 500])
@pytest.mark.parametrize(
    ("row", "words"),
    [
        ([1, 2, 3], ["3", "4"]),
        ([1, 2, "wide", 4], ["petal_length", "wide"]),
        ([1, [2], 3, 4], ["sepal_width"]),
        ([1, [2, 3], [], 4], ["sepal_width"]),
        ({"sepal_length": 1}, ["sepal_width"]),
        (7, ["array"]),
        ([1.7e308] * 4, ["sepal_length"]),
    ],
)
def test_a_bad_row_is_refused_by_number_in_short_and_long_requests(
    api, iris_model, before, row, words
):
    body = {"model": iris_model["id"], "rows": [GOOD] * before + [row]}
    refused(422, api.post("/predict", json=body), f"ow {before + 1}", *words)


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"model": "nobody"}, 404, ["nobody"]),
        ({"rows": "1,2"}, 422, ["rows"]),
        ({"row": []}, 422, ["'rows'"]),
        ({"include": ["score"]}, 422, ["'scores'"]),
        ({"threshold": 0.3}, 422, ["two classes"]),
        ({"echo": ["id"]}, 422, ["'id'"]),
    ],
)
def test_a_bad_request_names_its_cause(api, iris_model, body, status, words):
    request = {"model": iris_model["id"], "rows": [GOOD]} | body
    refused(status, api.post("/predict", json=request), *words)


def test_a_model_whose_chunks_redis_has_lost_is_refused_and_holds_no_thread(service, api, iris):
    model = api.run(iris, "species", solver="least_squares", validation=None)["model"]
    service.redis.delete(key("chunks", model))
    refused(404, api.post("/predict", json={"model": model, "rows": [GOOD]}), model)
    expect(204, api.delete(f"/models/{model}"))


def test_a_huge_integer_is_echoed_whatever_else_the_body_holds(api, iris_model):
    row = '{"id": 99999999999999999999, "sepal_length": NaN, "sepal_width": 3, '
    row += '"petal_length": 1, "petal_width": 1}'
    body = f'{{"model": "{iris_model["id"]}", "echo": ["id"], "rows": [{row}]}}'
    assert expect(200, api.post("/predict", content=body))["echo"] == {"id": [1e20]}


@pytest.mark.parametrize("count", [1, 200])
def test_a_category_of_many_digits_is_known_in_short_and_long_requests(api, count):
    model = api.train(api.upload("c,y\n9007199254740993,a\n9007199254740992,b\n"))
    answer = api.predict(model, [[9007199254740993]] * count)
    assert (answer["labels"], answer["notes"]) == (["a"] * count, [])


def test_products_of_a_few_categories_are_not_taken_for_a_huge_answer(api):
    levels = np.random.default_rng(0).choice(list("pqr"), (60, 6)).tolist()
    table = of_objects([dict(zip("abcdefy", [*row, row[0]], strict=True)) for row in levels])
    model = api.train(api.upload(table), solver="logistic", features={"degree": 10})
    assert api.predict(model, levels[:1])["labels"] == [levels[0][0]]


def test_a_model_shows_its_ranges_and_notes_a_value_far_outside(api, iris_model):
    assert iris_model["ranges"]["petal_width"] == [0.1, 2.5]
    (note,) = api.predict(iris_model, [GOOD, [5.1, 3.5, 1.4, 20]])["notes"]
    assert "'petal_width': 20 is far outside" in note


@pytest.mark.parametrize("classes", [2, 3])
def test_reasons_are_the_largest_contributions_towards_the_label(api, classes):
    X, y = blobs(columns=6, classes=classes)
    model, rows = api.train(api.upload(numbers(X, y)), solver="logistic"), X[:20].round(3).tolist()
    answer = api.predict(model, rows, include=["reasons", "contributions"])
    for n, (label, reasons) in enumerate(zip(answer["labels"], answer["reasons"], strict=True)):
        parts = np.array([[*each["columns"].values()] for each in answer["contributions"][n]])
        own, chances = model["classes"].index(label), np.array(answer["probabilities"][n])
        chances[own] = 0
        leads = (
            parts[0] * (2 * own - 1)
            if classes == 2
            else parts[own] - chances @ parts / sum(chances)
        )
        best = [place for place in np.argsort(-leads)[:4] if leads[place] > 0]
        assert [(r["column"], r["value"]) for r in reasons] == [
            (f"x{p + 1}", rows[n][p]) for p in best
        ]
        assert [r["contribution"] for r in reasons] == pytest.approx(leads[best])
    assert api.predict(model, rows[:1], include=["reasons"])["reasons"][0][0]["value"] in rows[0]


def test_a_file_gets_reasons_whose_text_stays_text(api):
    model = api.train(api.upload("=a,y\n" + "=cmd(),p\nplain,q\n" * 10), solver="logistic")
    url, file = f"/predict?model={model['id']}&include=reasons", "=a,id\n=cmd(),1\n,2\n"
    first, blank = expect(200, api.post(url, content=file))["reasons"]
    assert (first[0]["column"], first[0]["value"], blank) == ("=a", "=cmd()", [])
    table = pl.read_csv(api.post(url, content=file, headers={"Accept": "text/csv"}).content)
    assert table.select("reason1", "reason1_value").rows() == [("'=a", "'=cmd()"), (None, None)]
    assert table["reason1_contribution"][0] == first[0]["contribution"]


@pytest.mark.parametrize("standardize", [True, False])
def test_reasons_are_measured_from_a_typical_row(api, standardize):
    rng = np.random.default_rng(0)
    has, (age, income) = rng.choice(["none", "house"], 2000), rng.normal(50, 10, (2, 2000))
    odds = 2 - 4 * (has == "house") + (age - 50) / 30 - (income - 50) / 10
    table = pl.DataFrame({"has": has, "age": age, "income": income})
    content = table.with_columns(y=odds > rng.logistic(size=2000)).write_csv()
    spec = {"solver": {"name": "logistic", "l1": 10, "l2": 0}}
    model = api.train(api.upload(content), **spec, features={"standardize": standardize})
    answer = api.predict(model, [["none", 49, 51], ["house", 20, 5]], include=["reasons"])
    assert answer["labels"] == ["true", "true"]
    assert [[each["column"] for each in row] for row in answer["reasons"]] == [["has"], ["income"]]


@pytest.mark.parametrize(
    ("accept", "kind"),
    [
        ("text/csv; charset=utf-8", "text/csv"),
        ("Text/CSV;header=present", "text/csv"),
        ("text/csv; charset=utf-8, */*;q=0.8", "text/csv"),
        ("application/json; charset=utf-8, text/csv;q=0.5", "application/json"),
        ("text/csv;charset=utf-8;q=0, */*", "application/json"),
    ],
)
def test_a_media_types_parameters_do_not_hide_it(api, iris_model, accept, kind):
    body = {"model": iris_model["id"], "rows": [[1, 2, 3, 4]]}
    reply = api.post("/predict", json=body, headers={"Accept": accept})
    assert reply.headers["Content-Type"].startswith(kind)
