"""A job whose rows do not fit its memory, on the running service."""

import numpy as np
import polars as pl
import pytest

import halfspace
from tests.harness import Service, refused


def test_it_is_streamed_within_its_limit_unless_its_solver_needs_all_the_rows(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.integers(10, size=(400_000, 40))
    frame = pl.DataFrame(X).with_columns(y=X[:, :4].sum(axis=1) > 18 + rng.logistic(size=len(X)))
    fields = {"solver": "logistic", "validation": None}
    with Service(tmp_path, workers=1, max_job_memory_bytes=250_000_000) as service:
        api = service.api
        dataset = api.upload(frame.write_csv())
        model = api.train(dataset, **fields)
        spec = {"dataset": dataset, "label": "y", "solver": "ho_kashyap"}
        assert (
            refused(422, api.post("/jobs", json=spec | {"features": {"degree": 2}}), "at once")
            == "too_large"
        )
    held = halfspace.train(frame, label="y", **fields).report.training
    assert any("streamed" in note for note in model["notes"])
    assert model["training"]["rows"] == held.rows
    assert model["training"]["criterion"] == pytest.approx(held.criterion, rel=2e-8)
