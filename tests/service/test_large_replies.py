"""Large answers, which a child process makes in blocks, and ways to ask for less."""

import io
import json

import numpy as np
import polars as pl
import pytest

from tests.harness import expect, refused
from tests.tables import blobs, numbers

CSV = {"Accept": "text/csv"}
EXTRAS = ["scores", "distances", "contributions"]


@pytest.fixture(scope="module")
def flowers():
    return np.random.default_rng(0).uniform(1, 6, (12_000, 4)).round(1).tolist()


def test_a_large_answer_is_its_small_ones_end_to_end(api, iris_model, flowers):
    options = {"include": EXTRAS, "echo": ["petal_width"]}
    whole = api.predict(iris_model, flowers, **options)
    assert len(whole["labels"]) == len(whole["contributions"]) == len(flowers)
    assert whole["echo"] == {"petal_width": [row[3] for row in flowers]}
    last = api.predict(iris_model, flowers[-50:], **options)
    assert [*whole] == [*last]
    assert (whole["labels"][-50:], whole["contributions"][-50:]) == (
        last["labels"],
        last["contributions"],
    )
    for name in "probabilities", "scores", "distances":
        np.testing.assert_allclose(whole[name][-50:], last[name])


def test_a_large_file_is_answered_in_order_with_one_header(api, iris_model, flowers):
    names = [each["name"] for each in iris_model["inputs"]]
    frame = pl.DataFrame(flowers, names, orient="row").with_row_index("id")
    query = {"model": iris_model["id"], "echo": "id", "include": "contributions"}
    response = api.post("/predict", params=query, content=frame.write_csv(), headers=CSV)
    assert int(response.headers["Content-Length"]) == len(response.content) > 2**20
    answers = pl.read_csv(io.BytesIO(response.content))
    assert answers["id"].to_list() == [*range(len(flowers))]
    assert answers["label"].to_list() == api.predict(iris_model, flowers)["labels"]


def test_a_bad_row_late_in_a_large_body_is_a_refusal_and_no_partial_answer(
    api, iris_model, flowers
):
    body = {"model": iris_model["id"], "rows": [*flowers * 10, [1, 2, "x", 4]]}
    refused(422, api.post("/predict", content=json.dumps(body)), "Row 120001")
    refused(404, api.post("/predict", content=json.dumps(body | {"model": "no-such"})))


def test_labels_alone_or_the_top_classes(api):
    model = api.train(api.upload(numbers(*blobs(400, classes=20))), solver="logistic")
    rows = np.random.default_rng(0).normal(size=(30, 3)).tolist()
    full = api.predict(model, rows)
    alone = api.predict(model, rows, probabilities=False)
    assert alone == {name: full[name] for name in ("model", "classes", "labels", "notes")}
    for count in 1, 3, 19, 50:
        top = api.predict(model, rows, top=count)
        order = np.argsort(-np.array(full["probabilities"]), axis=1, kind="stable")[:, :count]
        assert top["top_classes"] == np.array(full["classes"])[order].tolist()
        assert top["top_probabilities"] == [sorted(p)[::-1][:count] for p in full["probabilities"]]
        assert ("probabilities" in top, top["labels"]) == (False, full["labels"])
    body = {"model": model["id"], "rows": rows}
    for options, header in ({"top": 2}, ",top1,top1_p,top2,top2_p"), ({"probabilities": False}, ""):
        text = api.post("/predict", json=body | options, headers=CSV).text
        assert text.splitlines()[0] == f"label{header}"
    refused(422, api.post("/predict", json=body | {"top": 0}), "top")


def test_a_wide_model_is_shown_and_exported_whole(api):
    rows = "".join(f"{n % 2} {n % 2 + 1}:1 {300_000 - n}:1\n" for n in range(40))
    model = api.train(api.upload(rows), None, solver="logistic")
    assert len(model["features"]) == len(model["weights"][0]) == int(model["features"][-1])
    copy = expect(
        201, api.post("/models", content=api.get(f"/models/{model['id']}/export").content)
    )
    assert copy["weights"] == model["weights"]
