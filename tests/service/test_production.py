"""The manual's page on production, with its figures checked; and drift across processes."""

import json
import re
import shutil
import sys
import time

import httpx
import numpy as np
import polars as pl
import pytest
import tritonclient.http as triton
from sklearn import metrics

from tests.harness import ROOT, Service, eventually, expect, refused
from tests.tables import blobs, customers, numbers, of_objects
from tests.test_docs import BLOCK, DOCS, shell


def test_the_page_runs_and_its_figures_are_scikit_learns(service, api, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    blocks = BLOCK.findall((DOCS / "production.md").read_text())
    script = "\necho; echo ====\n".join(commands for commands, _ in blocks)
    script = script.replace("localhost:8000", service.url).replace(
        ".venv/bin/python", sys.executable
    )
    outputs = shell(script, tmp_path).split("====\n")
    for (_, shown), printed in zip(blocks, outputs, strict=True):
        for piece in re.split("…|\n", shown):
            assert piece in printed
    _, first, flagged, evaluated, second, watched, back = outputs
    first, evaluated, second = map(json.loads, (first, evaluated, second))
    assert first["validation"].items() >= {"time": "month", "rows": 4000}.items()
    assert (first["training"]["rows"], second["training"]["rows"]) == (12_000, 16_000)
    assert 340 < int(flagged) < 460 and back.split()[-1] == flagged.strip()
    assert first["decision"]["threshold"] != second["decision"]["threshold"]
    assert api.read("/models/churn")["decision"] == first["decision"]
    columns = json.loads(watched.splitlines()[0])["drift"]["columns"]
    assert [each["name"] for each in columns if each["drifted"]] == ["price"]
    assert not any(each["drifted"] for each in evaluated["drift"]["columns"])

    april = (tmp_path / "2025-04.csv").read_bytes()
    answer = expect(200, api.post("/predict?model=churn", content=april))
    y, chances = pl.read_csv(april)["churned"] == "yes", np.array(answer["probabilities"])[:, 1]
    labels = np.array(answer["labels"]) == "yes"
    assert (labels == (chances >= first["decision"]["threshold"])).all()
    theirs = {
        "accuracy": metrics.accuracy_score(y, labels),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, labels),
        "log_loss": metrics.log_loss(y, chances),
        "auc": metrics.roc_auc_score(y, chances),
        "average_precision": metrics.average_precision_score(y, chances),
    }
    assert {name: evaluated[name] for name in theirs} == pytest.approx(theirs, rel=1e-9)
    assert evaluated["confusion"] == metrics.confusion_matrix(y, labels).tolist()
    decided = [evaluated["decision"][name] for name in ("flagged", "precision", "recall")]
    assert decided == pytest.approx(
        [labels.mean(), metrics.precision_score(y, labels), metrics.recall_score(y, labels)]
    )
    assert expect(200, api.post("/models/churn/evaluate", files={"file": april})) == evaluated


def drift_of(api, model, rows):
    def counted():
        found = api.read(f"/models/{model['id']}/drift")
        return found["rows"] == rows and found["drift"]

    return eventually(counted)


def test_every_way_of_predicting_is_counted_over_all_processes(service, api):
    X, y = blobs(3000, spread=3)
    model = api.train(api.upload(numbers(X[:1000], y[:1000])), solver="logistic")
    assert not drift_of(api, model, 0)["score"]["drifted"]
    for row in X[1000:1060].tolist():  # Each connection may reach either process.
        cells = row if row[0] > 0 else dict(zip(("x1", "x2", "x3"), row, strict=True))
        expect(
            200, httpx.post(f"{service.url}/predict", json={"model": model["id"], "rows": [cells]})
        )
    api.predict(model, X[1060:1500].tolist())
    api.predict(model, np.tile(X[1500:], (60, 1)).tolist(), probabilities=False)
    expect(200, api.post(f"/predict?model={model['id']}", content=numbers(X[1500:], y[1500:])))
    with triton.InferenceServerClient(f"127.0.0.1:{service.port}") as client:
        tensor = triton.InferInput("rows", [500, 3], "FP32")
        client.infer(model["id"], [tensor.set_data_from_numpy(X[2000:2500].astype(np.float32))])
    refused(422, api.post("/predict", json={"model": model["id"], "rows": [[1, 2, "x"]]}))
    expect(200, api.post(f"/models/{model['id']}/evaluate", content=numbers(X, y)))
    found = drift_of(api, model, 92_500)
    assert not any(each["drifted"] for each in (found["score"], *found["columns"]))

    api.predict(model, [[a, None, c] for a, _, c in np.tile(X[1000:], (20, 1)).tolist()])
    first, *others = drift_of(api, model, 132_500)["columns"]
    assert (first["name"], first["drifted"], first["training"]["missing"]) == ("x2", True, 0)
    assert first["missing"] == pytest.approx(40_000 / 132_500)
    assert not any(each["drifted"] for each in others)
    gauges = api.get("/metrics").text
    assert f'halfspace_drift_drifted{{column="x2",model="{model["id"]}",name=""}} 1.0' in gauges
    refused(422, api.get(f"/models/{model['id']}/drift?hours=1000"), "hours")
    expect(204, api.delete(f"/models/{model['id']}"))
    assert (
        not service.redis.keys(f"*{model['id']}*") and model["id"] not in api.get("/metrics").text
    )


def test_counts_hold_no_rows_cost_few_writes_and_outlast_redis_and_a_stop(tmp_path):
    with Service(tmp_path) as service:
        api, redis = service.api, service.part("redis")
        model = api.train(api.upload(of_objects(customers())), solver="logistic")
        row = customers(1)[0] | {"plan": "never-seen-before"}
        began = time.monotonic()
        for _ in range(300):
            api.predict(model, [row])
        assert drift_of(api, model, 300)["columns"][0]["name"] == "plan"
        log = b"".join(path.read_bytes() for path in service.data.glob("appendonlydir/*.aof"))
        assert 1 <= log.count(b"halfspace:served") <= 3 + (time.monotonic() - began) / 2
        assert b"never-seen" not in log
        redis.suspend()
        try:
            api.predict(model, [row] * 7)
        finally:
            redis.resume()
        drift_of(api, model, 307)
        api.predict(model, [row] * 5)
        service.stop()
        service.start()
        assert api.read(f"/models/{model['id']}/drift")["rows"] == 312


def test_a_decision_labels_rows_tensors_and_imports(service, api, churn):
    model = api.train(churn, solver="logistic", decision={"class": "no", "threshold": 0.9})
    rows = [each for each in customers(60, seed=1) if None not in each.values()]
    answer = api.predict(model, rows)
    expected = ["no" if no >= 0.9 else "yes" for no, _ in answer["probabilities"]]
    imported = expect(
        201, api.post("/models", content=api.get(f"/models/{model['id']}/export").content)
    )
    assert answer["labels"] == api.predict(imported, rows)["labels"] == expected
    assert api.predict(model, rows, threshold=0.5)["labels"] != expected
    inputs = [
        {"name": name, "shape": [len(rows)], "datatype": kind, "data": [row[name] for row in rows]}
        for name, kind in (("age", "FP64"), ("plan", "BYTES"), ("spend", "FP64"))
    ]
    reply = expect(200, api.post(f"/v2/models/{imported['id']}/infer", json={"inputs": inputs}))
    assert reply["outputs"][0]["data"] == expected
    drift_of(api, imported, 2 * len(rows))
    assert "from a probability of 90" in api.get(f"/pages/models/{model['id']}").text


def test_a_list_is_checked_at_submission_and_any_of_its_datasets_erases_the_sample(api):
    one, two = (api.upload(of_objects(customers(seed=seed))) for seed in (1, 2))
    euros = api.upload(of_objects([each | {"spend": f"€{each['spend']}"} for each in customers()]))
    job = {"label": "y", "solver": "logistic"}
    clash = api.post("/jobs", json=job | {"dataset": [one, euros]})
    assert refused(422, clash, "'spend'", one, euros) == "datasets_differ"
    refused(422, api.post("/jobs", json=job | {"dataset": [one, one]}), "twice")
    refused(422, api.post("/jobs", json=job | {"dataset": [one, "ds_0"]}), "ds_0")
    model = api.train([one, two], solver="logistic")
    assert (model["dataset"], model["training"]["rows"]) == ([one, two], 600)
    assert two in api.get(f"/pages/jobs/{model['job']}").text
    url = f"/models/{model['id']}"
    assert expect(200, api.post(f"{url}/evaluate", json={"dataset": [one, two]}))["rows"] == 600
    refused(422, api.post(f"{url}/evaluate", json={"dataset": euros}), "'spend'", "€")
    assert api.get(f"{url}/plots/regions.svg").status_code == 200
    for dataset in two, one:
        expect(204, api.delete(f"/datasets/{dataset}"))
        refused(422, api.get(f"{url}/plots/regions.svg"), "erased")
    assert api.get(f"/pages{url}").status_code == 200
