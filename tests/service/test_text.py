"""Text through every way of asking for a prediction."""

import csv
import io

import numpy as np
import pytest
import tritonclient.http as triton
from numpy.testing import assert_allclose

from tests.harness import expect, refused
from tests.tables import messages, of_objects

TEXTS = ['Refund, "please"', "où est my parcel?\nStill waiting", "=error", "", "404"]


@pytest.fixture(scope="module")
def model(api):
    return api.train(api.upload(of_objects(messages())))


def test_rows_files_tensors_and_an_import_give_one_answer(service, api, model):
    expected = api.predict(model, [{"message": text} for text in TEXTS])
    assert expected["labels"][:3] == ["billing", "shipping", "technical"]
    file = io.StringIO()
    csv.writer(file).writerows([["n", "message"], *enumerate(TEXTS)])
    export = api.get(f"/models/{model['id']}/export").content
    answers = [
        api.predict(model, TEXTS),
        api.predict(model, [[cell] for cell in [*TEXTS[:3], None, 404]]),
        expect(200, api.post(f"/predict?model={model['id']}", content=file.getvalue())),
        api.predict(expect(201, api.post("/models", content=export)), TEXTS),
    ]
    with triton.InferenceServerClient(f"127.0.0.1:{service.port}") as client:
        assert client.get_model_metadata(model["id"])["inputs"][0]["datatype"] == "BYTES"
        for name, binary in ("message", True), ("rows", False):
            tensor = triton.InferInput(name, [len(TEXTS), 1], "BYTES")
            tensor.set_data_from_numpy(np.array(TEXTS, object)[:, None], binary_data=binary)
            result = client.infer(model["id"], [tensor])
            answers.append({"probabilities": result.as_numpy("probabilities")})
    for answer in answers:
        assert_allclose(answer["probabilities"], expected["probabilities"], atol=1e-12)
    request = {"model": model["id"], "rows": [{"message": {"a": 1}}]}
    assert refused(422, api.post("/predict", json=request), "Row 1", "'message'") == "bad_cell"


def test_explanations_name_words_in_json_and_in_csv(api, model):
    for extra in "words", "contributions":
        words = api.predict(model, TEXTS, include=[extra])["words"]
        assert [own[0]["word"] for own in words[:3]] == ["refund", "parcel", "error"]
        assert words[0][0].keys() == {"column", "word", "contribution"} and words[3] == []
    many = messages(6000, seed=1)
    url, file = f"/predict?model={model['id']}&include=words", of_objects(many)
    words = expect(200, api.post(url, content=file))["words"]
    (last,) = api.predict(model, many[-1:], include=["words"])["words"]
    assert words[-1] == [pytest.approx(each) for each in last]
    reply = api.post(url, content=file, headers={"Accept": "text/csv"})
    listed = [row["words"] for row in csv.DictReader(io.StringIO(reply.text))]
    assert listed == ["; ".join(each["word"] for each in own) for own in words]


def test_the_report_and_the_plots(api, model):
    assert model["inputs"] == [{"name": "message", "type": "text"}]
    told = model["words"]["billing"][0]["word"]
    assert told in ("invoice", "refund", "charged", "payment")
    assert told in api.get(f"/pages/models/{model['id']}").text.partition("Words that tell")[2]
    for plot in "regions", "weights", "convergence":
        assert api.get(f"/models/{model['id']}/plots/{plot}.svg").status_code == 200
    onnx = api.get(f"/models/{model['id']}/export?format=onnx")
    assert refused(422, onnx, '"text": false') == "onnx_unsupported"


def test_a_slice_is_drawn_beside_text(api):
    rows = [each | {"a": n % 7, "b": n % 11} for n, each in enumerate(messages(100))]
    model = api.train(api.upload(of_objects(rows)), solver="svm", features={"basis": ["curves"]})
    assert "no text" in api.get(f"/models/{model['id']}/plots/regions.svg?x=a&y=b").text
    assert api.get(f"/models/{model['id']}/plots/regions.svg").status_code == 200
