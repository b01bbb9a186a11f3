"""`halfspace.Client` against a running service."""

import pickle
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import halfspace
from tests.harness import IRIS, free_port
from tests.tables import XOR, slow


@pytest.fixture
def client(service):
    with halfspace.Client(service.url) as opened:
        yield opened


def orders(rows=200):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "amount": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "region": pd.Categorical(rng.choice([10, 20, 30], rows)),
            "plan": rng.choice(["free", "pro", None], rows),
            "born": pd.Timestamp("1980-01-01", tz="Asia/Kolkata")
            + pd.to_timedelta(rng.integers(9000, size=rows), "D"),
            "day": pd.Series(
                [date(2024, 1, 1 + n % 28) for n in range(rows)], dtype="date32[pyarrow]"
            ),
            "waited": pd.to_timedelta(rng.integers(900, size=rows), "s"),
        }
    )
    late = (frame["amount"] > 0) ^ (frame["region"] == 20)
    return frame.assign(y=pd.Categorical(late.astype(int)))


def test_a_frame_gives_the_model_that_it_gives_in_process(client):
    frame, fields = orders(), {"label": "y", "solver": "logistic", "class_weight": {1: np.int8(2)}}
    dataset = client.upload(frame)["id"]
    job, local = client.train(dataset, name="orders", **fields), halfspace.train(frame, **fields)
    assert client.model("orders")["features"] == local.encoder.feature_names
    assert_allclose(client.predict_proba(job["model"], frame), local.predict_proba(frame))
    for options in ({}, {"threshold": 0.9}):
        labels = client.predict("orders", frame, **options)
        assert (labels.dtype, *labels) == (np.int64, *local.predict(frame, **options))
    assert (
        client.evaluate("orders", frame)["accuracy"]
        == client.evaluate("orders", dataset)["accuracy"]
        == local.evaluate(frame).accuracy
    )
    assert client.predict_proba("orders", frame[:0]).shape == (0, 2)
    with pytest.warns(UserWarning, match="gold"):
        client.predict("orders", frame[:1].assign(plan="gold"))


def test_tables_may_be_paths_ids_and_lists_and_so_may_the_validation(client, iris):
    frame = pl.read_csv(IRIS)
    validation = {"dataset": frame[::3].lazy()}
    job = client.train([IRIS, iris, frame[:10]], label="species", validation=validation)
    assert (job["training"]["rows"], job["validation"]["rows"]) == (310, 50)
    assert client.request("GET", f"/datasets/{job['spec']['dataset'][0]}")["name"] == "iris.csv"
    assert client.predict(job["model"], IRIS, header=True)[0] == "setosa"


def test_a_refusal_a_failed_job_and_no_service_each_raise_with_a_code(client, tmp_path):
    (file := tmp_path / "xor.csv").write_text(XOR)
    nowhere = halfspace.Client(f"127.0.0.1:{free_port()}")
    for code, call in {
        "unknown_column": lambda: client.train(file, label="z"),
        "not_separable": lambda: client.train(file, label="y", solver="max_margin"),
        "model_not_found": lambda: client.predict("nobody", file),
        "not_a_table": lambda: client.train([[1, 2]], label="y"),
        "unreachable": lambda: nowhere.model("any"),
    }.items():
        with pytest.raises(halfspace.HalfspaceError) as caught:
            call()
        assert caught.value.code == code
    assert pickle.loads(pickle.dumps(caught.value)).document["code"] == "unreachable"


def test_a_refused_job_leaves_no_dataset(client):
    before = client.request("GET", "/datasets?limit=1")["items"]
    with pytest.raises(halfspace.ServiceError, match="Did you mean 'label'"):
        client.train(IRIS, lable="species")
    assert client.request("GET", "/datasets?limit=1")["items"] == before


def test_a_name_that_stays_is_warned_of(client, iris):
    with pytest.warns(UserWarning, match="was not moved"):
        client.train(iris, label="species", solver="logistic", name="no", promote_if={"min": 1})


def test_an_interrupted_caller_cancels_its_job(client, api):
    seen = []

    def interrupt(job):
        seen.append(job["id"])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        client.train(api.upload(XOR), slow(), interrupt, label="y")
    assert api.finish(seen[0])["status"] == "cancelled"
