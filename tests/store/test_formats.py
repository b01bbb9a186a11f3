"""A store of each released format opens whole. The folders beside this file are never rewritten.

Until the present format has a folder, the last test makes a store of it. To keep that one, run it
with `--basetemp=DIR` and copy `DIR/kept0` to `format-N` here.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from service.backup import back_up
from store.keys import FORMAT, key
from tests.harness import Service, eventually, expect, refused
from tests.tables import blobs, customers, numbers, of_objects

KEPT = sorted(Path(__file__).parent.glob("format-*"))


def holds(found, expected):
    """A later release may add fields, and differ in the last digits."""
    if isinstance(expected, dict):
        return all(holds(found[name], value) for name, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected, strict=True))
    return (
        np.isclose(found, expected, rtol=1e-6) if isinstance(expected, float) else found == expected
    )


def check(kept, folder):
    """It reads, predicts and trains as it did, and a delete then erases its rows."""
    shutil.copytree(kept, folder / "data", ignore=shutil.ignore_patterns("expected.json"))
    expected = json.loads((kept / "expected.json").read_text())
    with Service(folder, workers=1) as service:
        api = service.api
        for path, document in expected["documents"].items():
            assert holds(api.get(path).json(), document), path
        for name, (rows, answer) in expected["predictions"].items():
            assert holds(api.predict(name, rows), answer), name
            model = api.read(f"/models/{name}")
            assert api.get(f"/models/{name}/plots/regions.svg").is_success
            again = api.train(**api.read(f"/jobs/{model['job']}")["spec"])
            np.testing.assert_allclose(again["weights"], model["weights"], atol=1e-3)
        assert int(service.redis.get(key("format"))) == FORMAT

        def on_disk():
            files = (path for path in service.data.rglob("*") if path.is_file())
            return b"".join(path.read_bytes() for path in files)

        rows, answer = expected["predictions"]["mixed"]
        mixed = api.read(f"/models/{answer['model']}")
        marks = [
            api.read(f"/datasets/{mixed['dataset']}/rows")["rows"][-1]["customer_id"].encode(),
            service.redis.hget(key("chunks", mixed["id"]), "sample:0"),
        ]
        assert all(mark in on_disk() for mark in marks)
        expect(204, api.delete(f"/datasets/{mixed['dataset']}"))
        eventually(lambda: service.redis.zscore(key("unerased"), "deleted") is None)
        eventually(lambda: len(list(service.data.glob("appendonlydir/*.aof"))) == 2)
        assert not any(mark in on_disk() for mark in marks)
        assert holds(api.predict(mixed, rows), answer)
        refused(422, api.get(f"/models/{mixed['id']}/plots/regions.svg"), "deleted")
        assert api.get(f"/models/{mixed['id']}/plots/path.svg").is_success
        page = api.get(f"/pages/models/{mixed['id']}").text
        assert "has been deleted" in page and "regions.svg" not in page


@pytest.mark.parametrize("kept", KEPT, ids=lambda path: path.name)
def test_a_kept_store_opens_whole(kept, tmp_path):
    check(kept, tmp_path)


@pytest.mark.skipif(KEPT[-1].name == f"format-{FORMAT}", reason="this format is already kept")
def test_a_new_store_opens_whole(tmp_path, tmp_path_factory):
    kept, mixed = tmp_path_factory.mktemp("kept"), customers()
    tables = {
        "mixed": (of_objects(mixed), {"solver": "logistic"}, mixed[:4]),
        "curved": (
            numbers(*blobs(60, 2, 3)),
            {"solver": "svm", "features": {"degree": 2}},
            [[0, 1]],
        ),
        "libsvm": (
            "1 1:1\n-1 2:1\n1 1:2\n-1 2:3\n",
            {"label": "label", "solver": "svm"},
            [{"1": 1}],
        ),
    }
    with Service(tmp_path / "first", workers=1) as service:
        api, paths, predictions = service.api, ["/datasets", "/jobs", "/models"], {}
        for name, (table, spec, rows) in tables.items():
            dataset = api.upload(table)
            api.train(dataset, name=name, **spec)
            predictions[name] = (rows, api.predict(name, rows))
            paths += [f"/names/{name}", f"/models/{name}", f"/models/{name}/history"]
            paths += [f"/datasets/{dataset}/rows?limit=6"]
        documents = {path: expect(200, api.get(path)) for path in paths}
    assert back_up(service.data, kept, None) == []
    expected = {"documents": documents, "predictions": predictions}
    (kept / "expected.json").write_text(json.dumps(expected))
    check(kept, tmp_path)
