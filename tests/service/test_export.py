import copy
import gzip

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import halfspace
from tests.halfspace.learnt.tables import ALL, shop
from tests.harness import Service, expect, refused
from tests.tables import blobs, customers, numbers, of_objects

PEOPLE = [*customers(60, seed=4), {"age": 30, "plan": "unheard of", "spend": 1.0}]


@pytest.mark.parametrize("degree", [1, 3])
@pytest.mark.parametrize(
    ("labels", "positive"),
    [(["no", "yes"], "no"), ([False, True], None), ([1, 2, 3], None), ([0.5, 1.5], None)],
)
def test_onnxruntime_agrees_with_predict_on_raw_rows(api, labels, positive, degree):
    people = [
        p | {"y": labels[(p["y"] == "yes") + (p["spend"] > 900) * (len(labels) - 2)]}
        for p in customers()
    ]
    spec = {"solver": "svm", "positive": positive, "features": {"degree": degree}}
    model = api.train(api.upload(of_objects(people)), **spec)
    graph = api.get(f"/models/{model['id']}/export?format=onnx").content
    onnx.checker.check_model(onnx.load_from_string(graph), full_check=True)
    feed = {
        "age": np.array([[p["age"]] for p in PEOPLE], dtype=float),
        "plan": np.array([[p["plan"] or ""] for p in PEOPLE], dtype=object),
        "spend": np.array([[p["spend"]] for p in PEOPLE]),
    }
    got = onnxruntime.InferenceSession(graph).run(["labels", "probabilities", "scores"], feed)
    expected = api.predict(model, PEOPLE, include=["scores"])
    assert got[0].tolist() == expected["labels"]
    np.testing.assert_allclose(got[1], expected["probabilities"], atol=1e-9)
    np.testing.assert_allclose(got[2], expected["scores"], atol=1e-9)


def test_a_model_that_onnx_cannot_express_is_refused_with_the_reason(api):
    model = api.train(api.upload("scores,y\n1,a\n2,a\n8,b\n9,b\n"))
    assert (
        refused(422, api.get(f"/models/{model['id']}/export?format=onnx"), "output")
        == "onnx_unsupported"
    )


def test_another_instance_imports_the_json_form_and_predicts_the_same(api, churn, tmp_path):
    quadratic = api.train(churn, solver="perceptron", features={"degree": 2})
    many = api.train(api.upload(numbers(*blobs(classes=4))))
    with Service(tmp_path, workers=1) as other:
        for model, rows in ((quadratic, PEOPLE), (many, [[1, None, 3]])):
            export = api.get(f"/models/{model['id']}/export").content
            imported = expect(201, other.api.post("/models", files={"file": export}))
            for name in ("weights", "inputs", "ignored", "training", "validation", "importance"):
                assert imported[name] == model[name]
            assert (
                other.api.predict(imported, rows)["probabilities"]
                == api.predict(model, rows)["probabilities"]
            )
        assert other.api.get(f"/pages/models/{imported['id']}").status_code == 200
        refused(422, other.api.get(f"/models/{imported['id']}/plots/regions.svg"), "imported")


@pytest.fixture(scope="module")
def exported(api, churn_model):
    return api.read(f"/models/{churn_model['id']}/export")


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"weights": [[1, 2]]}, "weights"),
        ({"bias": ["1"]}, "bias"),
        ({"temperature": 0}, "temperature"),
        ({"classes": ["a", "a"]}, "distinct"),
        ({"positive": "maybe"}, "positive"),
        ({"version": 2}, "version"),
        ({"format": None}, "export"),
    ],
)
def test_a_damaged_export_is_refused_by_field(api, exported, change, word):
    refused(422, api.post("/models", json=exported | change), word)


def test_whatever_is_changed_an_import_is_refused_or_works(api, exported):
    statuses = set()

    @settings(max_examples=150, derandomize=True, deadline=None)
    @given(data=st.data())
    def run(data):
        statuses.add(import_changed(api, exported, data))

    run()
    assert statuses >= {201, 422}


def import_changed(api, exported, data):
    holder = changed = copy.deepcopy(exported)
    while True:
        place = data.draw(
            st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder)))
        )
        if not (
            isinstance(holder[place], dict | list)
            and holder[place]
            and data.draw(st.integers(0, 3))
        ):
            break
        holder = holder[place]
    holder[place] = data.draw(
        st.sampled_from([None, -1, 0, 2**64, 1e308, "", "<b>", [], [[]], {}, True])
    )
    response = api.post("/models", json=changed)
    assert response.status_code in (201, 413, 422), response.text
    if response.status_code == 201:
        model = response.json()["id"]
        assert api.post("/predict", json={"model": model, "rows": PEOPLE[:2]}).status_code in (
            200,
            422,
        )
        assert api.get(f"/pages/models/{model}").status_code == 200
        expect(204, api.delete(f"/models/{model}"))
    return response.status_code


@pytest.mark.parametrize("fields", [{}, {"solver": "svm", "features": {"degree": 2}}])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_model_from_python_predicts_as_the_services_own_does(api, churn, frame, fields, tmp_path):
    ours, theirs = (
        halfspace.train(frame(customers()), label="y", **fields),
        api.train(churn, **fields),
    )
    ours.save(tmp_path / "ours.json")
    imported = expect(201, api.post("/models", content=(tmp_path / "ours.json").read_bytes()))
    (tmp_path / "theirs.json").write_bytes(api.get(f"/models/{theirs['id']}/export").content)
    people, expected = customers(60, seed=4), api.predict(theirs, PEOPLE[:60])
    for probabilities in (
        api.predict(imported, people)["probabilities"],
        ours.predict_proba(frame(people)),
        halfspace.load(tmp_path / "theirs.json").predict_proba(frame(people)),
    ):
        np.testing.assert_allclose(probabilities, expected["probabilities"], atol=1e-9)
    assert ours.predict(frame(people)).tolist() == expected["labels"]
    assert imported["validation"]["confusion"] == theirs["validation"]["confusion"]


def test_an_export_that_lacks_a_columns_scaling_is_refused(api, exported):
    changed = copy.deepcopy(exported)
    del changed["encoder"]["columns"][0]["centre"]
    assert refused(422, api.post("/models", json=changed), "centre") == "bad_model"


def test_a_learnt_model_is_served_drawn_exported_and_imported(api):
    table = shop(classes=3)
    job = api.run(api.upload(table.write_csv()), features={"basis": ALL})
    model, rows = api.read(f"/models/{job['model']}"), table.drop("y").head(5).to_dicts()
    assert model["basis"] == job["spec"]["features"]["basis"] == ALL
    assert len(model["features"]) == len(model["weights"][0]) and "age" in model["scaling"]
    assert len(api.read(f"/models/{model['id']}/history")["criterion"]) > 1
    answer = api.predict(model, rows, include=["scores", "contributions", "distances"])
    sums = [
        [p["base"] + sum(p["columns"].values()) for p in row] for row in answer["contributions"]
    ]
    np.testing.assert_allclose(sums, answer["scores"], atol=1e-8)
    copy = expect(
        201, api.post("/models", content=api.get(f"/models/{model['id']}/export").content)
    )
    assert copy["basis"] == ALL
    one = api.predict(copy, rows[:1])["probabilities"]
    np.testing.assert_allclose(one, answer["probabilities"][:1], atol=1e-12)
    packed = gzip.compress(table.head(1).write_csv().encode())  # It goes to another process.
    scored = expect(200, api.post(f"/predict?model={copy['id']}", content=packed))
    assert scored["probabilities"] == one
    for plot in ("regions.png", "regions.png?x=age&y=spend", "weights.svg", "convergence.svg"):
        assert api.get(f"/models/{model['id']}/plots/{plot}").status_code == 200
    assert "on curves, rules, radial" in api.get("/", headers={"Accept": "text/html"}).text
