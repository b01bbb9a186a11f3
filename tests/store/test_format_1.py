"""A store written in format 1 opens whole. The folder beside this file must never be rewritten."""

import json
import shutil
from pathlib import Path

import numpy as np

from tests.harness import Service

STORE = Path(__file__).with_name("format-1")


def holds(found, expected):
    """A later release may add fields, and differ in the last digits."""
    if isinstance(expected, dict):
        return all(holds(found[name], value) for name, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return (
        np.isclose(found, expected, rtol=1e-6) if isinstance(expected, float) else found == expected
    )


def test_everything_reads_predicts_and_trains_as_it_did(tmp_path):
    shutil.copytree(STORE / "appendonlydir", tmp_path / "data" / "appendonlydir")
    expected = json.loads((STORE / "expected.json").read_text())
    with Service(tmp_path, workers=1) as service:
        api = service.api
        for path, document in expected["documents"].items():
            assert holds(api.get(path).json(), document), path
        for name, (rows, answer) in expected["predictions"].items():
            assert holds(api.predict(name, rows), answer), name
            model = api.read(f"/models/{name}")
            assert api.get(f"/models/{name}/plots/regions.svg").is_success
            again = api.train(**api.read(f"/jobs/{model['job']}")["spec"])
            np.testing.assert_allclose(again["weights"], model["weights"], atol=1e-3)
