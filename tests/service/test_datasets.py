import gzip
import json

import numpy as np
import pytest

from tests.harness import IRIS, expect, refused
from tests.tables import XOR, blobs, numbers, slow

OBJECTS = [{"a": 1, "y": "p"}, {"a": 2, "y": "q"}]


def test_a_multipart_upload_is_described(api):
    response = api.post("/datasets", files={"file": ("iris.csv", IRIS.read_bytes())})
    dataset = expect(201, response)
    assert response.headers["Location"] == f"/datasets/{dataset['id']}"
    assert (dataset["name"], dataset["rows"]) == ("iris.csv", 150)
    assert dataset["columns"][0] == {"name": "sepal_length", "type": "number", "missing": 0}
    assert dataset["columns"][4] == {
        "name": "species",
        "type": "category",
        "missing": 0,
        "distinct": 3,
    }
    assert dataset["read_as"].items() >= {"format": "csv", "header": True, "delimiter": ","}.items()
    assert api.read(response.headers["Location"]) == dataset


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("a,y\n1,p\n2,q\n", OBJECTS),
        (gzip.compress(b"a;y\r\n1;p\r\n2;q\r\n", mtime=0), OBJECTS),
        (json.dumps(OBJECTS), OBJECTS),
        ("1,p\n2,q\n", [{"c1": 1, "c2": "p"}, {"c1": 2, "c2": "q"}]),
        ('{"X": [[1], [2]], "y": ["p", "q"]}', [{"c1": 1, "label": "p"}, {"c1": 2, "label": "q"}]),
    ],
)
def test_a_raw_body_is_known_by_its_content(api, content, rows):
    assert api.read(f"/datasets/{api.upload(content)}/rows")["rows"] == rows


def test_options_come_from_the_query_the_form_or_the_declared_charset(api):
    latin = "né,y\n1,p\n2,q\n".encode("latin-1")
    refused(422, api.post("/datasets", content=latin), "encoding")
    for request in (
        {"content": latin, "params": {"encoding": "latin-1"}},
        {"content": latin, "headers": {"Content-Type": "text/csv; charset=latin-1"}},
        {"files": {"file": latin}, "data": {"encoding": "latin-1"}},
    ):
        assert expect(201, api.post("/datasets", **request))["columns"][0]["name"] == "né"


def form(*dispositions):
    part = b"--b\r\nContent-Disposition: form-data%s\r\n\r\n%s\r\n"
    content = b"".join(part % (each, XOR.encode()) for each in dispositions) + b"--b--\r\n"
    return {"content": content, "headers": {"Content-Type": "multipart/form-data; boundary=b"}}


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        ({"content": "a,b,y\n1,2,p\n1,2,3,4,q\n3,4,p\n"}, 422, ["3"]),
        ({"content": "x,y1,a2,b"}, 422, ["--data-binary"]),
        ({"content": ""}, 422, ["empty"]),
        ({"content": XOR, "params": {"delimeter": ";"}}, 422, ["delimeter", "'delimiter'"]),
        ({"files": [("a", XOR), ("b", XOR)]}, 422, ["2 files"]),
        (form(b"; name=file; filename=a", b""), 422, ["no name"]),
        (form(b"; name=file; filename=caf\xe9"), 422, ["UTF-8"]),
        (form(*[b"; name=a"] * 101), 413, ["100 fields"]),
        ({"files": {"file": XOR}, "data": {"name": "n" * (2**20 + 1)}}, 413, ["1,048,576 bytes"]),
        (form(b"; name=file; filename=a") | {"content": b"--b\r\n"}, 400, ["cut short"]),
        ({"content": [XOR.encode()]}, 411, ["Content-Length"]),
    ],
)
def test_a_bad_upload_is_refused_with_its_cause(api, request_, status, words):
    refused(status, api.post("/datasets", **request_), *words)


@pytest.mark.parametrize("filename", ['filename="né.csv"', "filename*=UTF-8''n%C3%A9.csv"])
def test_a_dataset_takes_its_files_name_however_that_is_encoded(api, filename):
    request = form(f"; name=file; {filename}".encode())
    assert expect(201, api.post("/datasets", **request))["name"] == "né.csv"


def test_a_repeat_with_an_idempotency_key_returns_the_first_dataset(api):
    key = {"Idempotency-Key": "upload-1"}
    first, second = (
        expect(201, api.post("/datasets", files={"file": XOR}, headers=key)) for _ in "12"
    )
    assert first == second
    other = api.post("/datasets", files={"file": XOR + "1,1,no\n"}, headers=key)
    assert refused(422, other) == "idempotency_key_reused"


def test_the_list_pages_newest_first(api):
    ids = [api.upload(XOR) for _ in range(3)]
    first = api.read("/datasets", limit=2)
    second = api.read("/datasets", limit=1, after=first["next"])
    assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]


def test_a_dataset_can_be_deleted_once_no_job_uses_it_and_its_models_live_on(api):
    dataset = api.upload(XOR)
    model = api.train(dataset, features={"degree": 2})
    job = api.submit(dataset, **slow())
    assert refused(409, api.delete(f"/datasets/{dataset}"), job) == "dataset_in_use"
    api.post(f"/jobs/{job}/cancel")
    expect(204, api.delete(f"/datasets/{dataset}"))
    assert refused(404, api.get(f"/datasets/{dataset}")) == "dataset_not_found"
    assert api.predict(model, [[0, 1], [1, 1]])["labels"] == ["yes", "no"]


def test_a_large_file_is_read_scored_and_refused_just_as_a_small_one_is(api):
    X, y = blobs(1000, 20)
    header, _, rows = numbers(X, y).partition("\n")
    large = header + "\n" + rows * 50
    assert len(large) > 8 * 2**20
    model = api.train(api.upload(large), solver="svm")
    assert model["training"]["rows"] == 50_000
    expected = api.predict(model, X.tolist())["probabilities"]
    answer = expect(200, api.post("/predict", params={"model": model["id"]}, content=large))
    np.testing.assert_allclose(answer["probabilities"], expected * 50, atol=1e-9)
    refused(422, api.post("/datasets", content=large + "1,2\n" + rows), "50,002")
