"""The Open Inference Protocol, through a real client."""

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.harness import expect
from tests.tables import blobs, customers, numbers

FLOWERS = np.array([[5.1, 3.5, 1.4, 0.2], [6.7, 3.0, 5.8, 2.3], [5.9, np.nan, 4.2, 1.3]])


@pytest.fixture
def client(service):
    with triton.InferenceServerClient(f"127.0.0.1:{service.port}") as opened:
        yield opened


def tensor(name, values, binary=True):
    made = triton.InferInput(name, values.shape, np_to_triton_dtype(values.dtype))
    return made.set_data_from_numpy(values, binary_data=binary)


def test_health_and_metadata(client, iris_model):
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready("iris-shared") and not client.is_model_ready("nobody")
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    metadata = client.get_model_metadata("iris-shared", iris_model["id"])
    assert [t["name"] for t in metadata["inputs"]] == [c["name"] for c in iris_model["inputs"]]
    assert [t["shape"] for t in metadata["outputs"]] == [[-1], [-1, 3], [-1, 3]]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_one_binary_tensor_gives_what_predict_gives(client, api, iris_model, dtype):
    rows = FLOWERS.astype(dtype)
    result = client.infer("iris-shared", [tensor("anything", rows)], request_id="r1")
    listed = np.where(np.isnan(rows), None, rows.astype(float)).tolist()
    expected = api.predict(iris_model, listed, include=["scores"])
    assert [label.decode() for label in result.as_numpy("labels")] == expected["labels"]
    for name in ("probabilities", "scores"):
        np.testing.assert_allclose(result.as_numpy(name), expected[name], atol=1e-9)
    assert result.get_response().items() >= {"id": "r1", "model_version": iris_model["id"]}.items()


@pytest.mark.parametrize("binary", [True, False])
def test_one_tensor_per_column_may_mix_text_and_numbers(client, api, churn_model, binary):
    people = [p for p in customers(20, seed=3) if None not in p.values()]
    types = {"spend": np.float64, "plan": object, "age": np.int32}
    inputs = [tensor(n, np.array([[p[n]] for p in people], t), binary) for n, t in types.items()]
    wanted = [triton.InferRequestedOutput("probabilities", binary_data=not binary)]
    result = client.infer(churn_model["id"], inputs, outputs=wanted)
    np.testing.assert_allclose(
        result.as_numpy("probabilities"), api.predict(churn_model, people)["probabilities"]
    )
    assert result.as_numpy("labels") is None


def test_numeric_labels_stay_numbers(client, api):
    X, y = blobs(40, 2, spread=0.1)
    y = np.where(y == "c0", 2, 4)
    model = api.train(api.upload(numbers(X, y)), solver="svm")
    assert client.infer(model["id"], [tensor("x", X)]).as_numpy("labels").tolist() == y.tolist()


def test_unknown_fields_are_passed_over_and_readiness_has_its_flag(api, iris_model):
    inputs = [
        {
            "name": "x",
            "shape": [2, 4],
            "datatype": "FP64",
            "data": FLOWERS[:2].tolist(),
            "parameters": None,
        }
    ]
    body = {"id": None, "model_name": "iris-shared", "inputs": inputs, "outputs": None}
    reply = expect(200, api.post("/v2/models/iris-shared/infer", json=body))
    assert reply["outputs"][0]["data"] == ["setosa", "virginica"]
    assert (
        api.read("/v2/health/ready")["ready"]
        is api.read("/v2/models/iris-shared/ready")["ready"]
        is True
    )


def test_errors_have_the_protocols_shape(client, api, iris_model):
    with pytest.raises(InferenceServerException, match=r"400.*4"):
        client.infer("iris-shared", [tensor("x", FLOWERS[:, :3].copy())])
    short = {"name": "x", "shape": [2, 4], "datatype": "FP64", "data": [1, 2]}
    cut = short | {"parameters": {"binary_data_size": 64}}
    for inputs in (
        [short],
        [cut],
        [short | {"shape": [-1]}],
        [short | {"datatype": "F"}],
        [],
        None,
    ):
        response = api.post("/v2/models/iris-shared/infer", json={"inputs": inputs})
        assert expect(400, response).keys() == {"error"}
    assert expect(404, api.get("/v2/models/nobody")).keys() == {"error"}


def test_a_wide_libsvm_model_takes_the_tensor_that_its_metadata_describes(api):
    dataset = api.upload("0 1:1\n1 20000:1\n")
    model = api.train(dataset, "label", solver="perceptron")["id"]
    (tensor,) = api.read(f"/v2/models/{model}")["inputs"]
    assert (tensor["datatype"], tensor["shape"]) == ("FP64", [-1, 20000])
    inputs = [tensor | {"shape": [1, 20000], "data": [0] * 19999 + [1]}]
    answer = api.post(f"/v2/models/{model}/infer", json={"inputs": inputs}).json()
    assert answer["outputs"][0]["data"] == [1]


@pytest.mark.parametrize("binary", [True, False])
def test_class_count_gives_the_likeliest_classes_as_text(client, iris_model, binary):
    inputs = [tensor("rows", FLOWERS)]
    plain = client.infer("iris-shared", inputs).as_numpy("probabilities")
    for count in (2, 9):
        wanted = [triton.InferRequestedOutput("probabilities", binary, class_count=count)]
        texts = client.infer("iris-shared", inputs, outputs=wanted).as_numpy("probabilities")
        assert texts.shape == (3, min(count, 3))
        for row, probabilities in zip(texts, plain, strict=True):
            assert [text.decode() if binary else text for text in row] == [
                f"{probabilities[n].item()!r}:{n}:{iris_model['classes'][n]}"
                for n in np.argsort(-probabilities)[:count]
            ]
    with pytest.raises(InferenceServerException, match="probabilities or scores"):
        wanted = [triton.InferRequestedOutput("labels", class_count=1)]
        client.infer("iris-shared", inputs, outputs=wanted)


@pytest.mark.parametrize("positive", ["c0", "c1"])
def test_class_count_ranks_both_classes_by_their_one_score(client, api, positive):
    X, y = blobs(40, 2, spread=0.1)
    model = api.train(api.upload(numbers(X, y)), solver="logistic", positive=positive)
    wanted = [triton.InferRequestedOutput("scores", class_count=2)]
    texts = client.infer(model["id"], [tensor("rows", X)], outputs=wanted).as_numpy("scores")
    assert [row[0].decode().split(":")[2] for row in texts] == y.tolist()
