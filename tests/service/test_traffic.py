"""The sample by which heavy traffic is counted."""

import random

import numpy as np
import polars as pl
import pytest

import halfspace
from halfspace.model.drift import MISSING, compare
from service.serving.traffic import Sample


@pytest.fixture(scope="module")
def model():
    X = np.random.default_rng(0).normal(size=(5000, 8))
    return halfspace.train(
        pl.DataFrame(X).with_columns(y=X[:, 0] > X[:, 1]), label="y", validation=None
    )


def sent(model, requests):
    random.seed(0)
    sample = Sample(model)
    for rows in requests:
        X, _, cells = model.encoder.encode_numbers(rows)
        sample.add(cells, 0, model.scores(X))
    return sample.counts()


def test_a_million_steady_rows_raise_no_alarm(model):
    rng = np.random.default_rng(1)
    counts = sent(model, (rng.normal(size=(size, 8)) for size in [1] * 20_000 + [490] * 2000))
    found = compare(model.reference, counts)
    assert counts.rows == pytest.approx(1e6) and counts.rows**2 / counts.squares < 10_000
    assert not any(each.drifted for each in (found.score, *found.columns))


def test_small_and_large_requests_count_by_their_rows(model):
    blank, filled = np.full((1, 8), np.nan), np.zeros((1000, 8))
    counts = sent(model, [blank] * 20_000 + [filled] * 60)
    assert counts.bins[0, MISSING] / counts.rows == pytest.approx(0.25, abs=0.08)
