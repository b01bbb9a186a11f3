import gzip
import select
import socket
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest

from tests.harness import Service, eventually, expect, refused
from tests.tables import XOR, blobs, numbers, slow

LIMITS = {
    "max_upload_bytes": 3_000_000,
    "max_unpacked_bytes": 4_000_000,
    "max_columns": 50,
    "max_classes": 5,
    "max_json_depth": 6,
    "max_body_bytes": 100_000,
    "max_predict_values": 1000,
    "max_queued_jobs": 2,
    "max_job_seconds": 4,
    "max_storage_bytes": 8_000_000,
    "max_uploads": 3,
    "max_waiters": 2,
    "stall_seconds": 3,
}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("small"), workers=1, **LIMITS) as service:
        service.api.train(service.api.upload(XOR), name="xor")
        yield service


def begin(service, path, length, start="", method="POST", more=""):
    """A connection to the service that has sent only the start of its request's body."""
    connection = socket.create_connection(("127.0.0.1", service.port), 60)
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n{more}\r\n"
    connection.sendall((head + start).encode())
    return connection


def spooled(service):
    return list(service.scratch.glob("*/upload"))


@pytest.mark.parametrize(
    ("path", "limit"), [("/datasets", "UPLOAD"), ("/predict", "BODY"), ("/jobs", "BODY")]
)
def test_a_body_that_is_too_large_is_refused_before_it_is_sent(small, path, limit):
    with begin(small, path, 10**11) as connection:
        (reply := HTTPResponse(connection)).begin()
        assert (reply.status, f"HALFSPACE_MAX_{limit}_BYTES" in reply.read().decode()) == (
            413,
            True,
        )


@pytest.mark.parametrize(
    ("path", "content", "limit"),
    [
        ("/datasets", gzip.compress(b"1,2\n" * 10**7), "UNPACKED_BYTES"),
        ("/datasets", numbers(*blobs(3, 60)), "COLUMNS"),
        ("/datasets", "[" * 50_000 + "]" * 50_000, "JSON_DEPTH"),
        ("/jobs", '{"dataset":' + "[" * 40_000 + "]" * 40_000 + "}", "JSON_DEPTH"),
        ("/predict", '{"model":"xor","rows":[' + "[0,1]," * 600 + "[0,1]]}", "PREDICT_VALUES"),
    ],
    ids=range(5),
)
def test_input_past_a_limit_is_refused_by_its_name(small, path, content, limit):
    refused(413, small.api.post(path, content=content), f"HALFSPACE_MAX_{limit}")


def test_too_many_classes_are_refused_at_submission(small):
    spec = {"dataset": small.api.upload(numbers(*blobs(60, classes=6))), "label": "y"}
    refused(422, small.api.post("/jobs", json=spec), "HALFSPACE_MAX_CLASSES")


@pytest.mark.parametrize("form", [False, True])
def test_an_upload_cut_short_becomes_no_dataset_and_leaves_nothing(small, form):
    before = small.api.read("/datasets")
    part = '--b\r\nContent-Disposition: form-data; name="file"; filename="f"\r\n\r\n' * form
    kind = "Content-Type: multipart/form-data; boundary=b\r\n" * form
    with begin(small, "/datasets", 1000, part + XOR, more=kind):
        eventually(lambda: spooled(small))
    eventually(lambda: not spooled(small))
    assert small.api.read("/datasets") == before


def test_stalled_uploads_are_capped_and_given_up_while_predictions_go_on(small):
    with ExitStack() as stack:
        stalled = [stack.enter_context(begin(small, "/datasets", 1000, "a,b")) for _ in range(3)]
        eventually(lambda: len(spooled(small)) == 3)
        response = small.api.post("/datasets", content=XOR)
        refused(429, response, "HALFSPACE_MAX_UPLOADS")
        assert "Retry-After" in response.headers
        small.api.predict("xor", [[0, 1]])
        assert all(c.makefile().read().startswith("HTTP/1.1 400") for c in stalled)
        small.api.upload(XOR)


def test_the_queue_the_waiters_and_a_jobs_time_are_limited(small):
    api, dataset = small.api, small.api.upload(XOR)
    first = api.submit(dataset, **slow())
    api.await_training(first)
    queued = [api.submit(dataset, **slow()) for _ in range(2)]
    full = api.post("/jobs", json={"dataset": dataset, "label": "y"})
    assert (refused(429, full), "Retry-After" in full.headers) == ("queue_full", True)
    with ExitStack() as stack:
        path = f"/jobs/{queued[1]}?wait=50"
        waiters = [stack.enter_context(begin(small, path, 0, method="GET")) for _ in range(3)]
        (answered,) = select.select(waiters, [], [])[0]
        assert answered.recv(100).startswith(b"HTTP/1.1 429")
        for job in queued:
            expect(200, api.post(f"/jobs/{job}/cancel"))
    error = api.finish(first)["error"]
    assert (error["code"], "HALFSPACE_MAX_JOB_SECONDS" in error["detail"]) == ("time_limit", True)


def test_the_storage_limit_counts_redis_and_not_the_datasets_files(small):
    api, table = small.api, numbers(*blobs(6000, 40))
    kept = [api.upload(table) for _ in range(10)]
    files = [path for dataset in kept for path in (small.data / "datasets" / dataset).iterdir()]
    assert sum(path.stat().st_size for path in files) > LIMITS["max_storage_bytes"]
    small.redis.set("filler", bytes(LIMITS["max_storage_bytes"]))
    response = api.post("/datasets", content=XOR)
    assert refused(507, response, "HALFSPACE_MAX_STORAGE_BYTES") == "store_full"
    for dataset in kept:
        api.read(f"/datasets/{dataset}/rows")
        expect(204, api.delete(f"/datasets/{dataset}"))
    small.redis.delete("filler")
    api.upload(XOR)


def test_a_nearly_full_disk_answers_507_and_retention_expires_what_no_name_holds(tmp_path):
    with Service(tmp_path, workers=1) as service:
        dataset = service.api.upload(XOR)
        named, _ = service.api.train(dataset, name="kept"), service.api.train(dataset)
    with Service(tmp_path, workers=1, min_free_disk_bytes=2**60) as service:
        refused(507, service.api.post("/datasets", content=XOR), "HALFSPACE_MIN_FREE_DISK_BYTES")
        refused(507, service.api.post("/jobs", json={"dataset": dataset, "label": "y"}), "disk")
        expect(204, service.api.delete(f"/jobs/{named['job']}"))
    with Service(tmp_path, workers=1, retain_days=1e-6) as service:
        eventually(lambda: len(service.api.read("/models")["items"]) == 1)
        assert service.api.read("/datasets")["items"] == service.api.read("/jobs")["items"] == []
        assert service.api.predict("kept", [[0, 1]])["model"] == named["id"]


def test_a_job_that_outgrows_its_memory_fails_by_the_limits_name_and_frees_the_worker(tmp_path):
    with Service(tmp_path, workers=1, max_job_memory_bytes=70_000_000) as service:
        dataset = service.api.upload(numbers(*blobs(20_000, 2, classes=25)))
        # Each fit is within the limit. What fifty of them predict is not.
        error = service.api.run(dataset, solver=["svm"] * 50, validation={"folds": 2})["error"]
        assert error["code"] == "memory_limit"
        assert "HALFSPACE_MAX_JOB_MEMORY_BYTES" in error["detail"]
        service.api.train(service.api.upload(XOR))
