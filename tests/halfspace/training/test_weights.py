"""A weight of 3 fits as three copies would, and counts as three in the metrics."""

import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import halfspace
from halfspace.records import to_json
from tests.halfspace.support import noted, refused
from tests.tables import customers, messages


def weighted(rows, seed):
    weights = np.random.default_rng(seed).integers(5, size=rows)
    return (
        pl.DataFrame(customers(rows, seed))
        .drop("customer_id")
        .with_columns(pl.col("age") + 0.5, n=weights)
    )


def copies(frame):
    return frame[np.repeat(np.arange(len(frame)), frame["n"])].drop("n")


TRAIN, FRESH = weighted(300, 0), weighted(200, 1)


@pytest.mark.parametrize(
    "spec",
    [
        {"solver": "logistic"},
        {"solver": "logistic", "class_weight": "balanced", "positive": "no"},
        {"solver": "svm", "features": {"degree": 2}},
        {"solver": {"name": "least_squares", "targets": "fisher"}, "positive": "no"},
        {"solver": {"name": "perceptron", "update": "batch", "rate": 0.01, "max_iter": 20}},
        {"solver": "logistic", "features": {"basis": ["curves"]}},
    ],
    ids=str,
)
def test_the_model_is_that_of_the_copies(spec):
    ours = halfspace.train(TRAIN, spec, label="y", weight="n", validation=None)
    theirs = halfspace.train(copies(TRAIN), spec, label="y", validation=None)
    assert [each.name for each in ours.encoder.inputs] == ["age", "plan", "spend"]
    assert_allclose(ours.predict_proba(FRESH), theirs.predict_proba(FRESH), atol=5e-4)


def test_so_are_the_terms_of_a_text():
    frame = pl.DataFrame(messages(200)).with_columns(n=np.arange(200) % 4)
    spec = {"label": "y", "solver": "logistic", "validation": None}
    ours, theirs = halfspace.train(frame, spec, weight="n"), halfspace.train(copies(frame), spec)
    assert_allclose(ours.predict_proba(frame), theirs.predict_proba(frame), atol=5e-4)


def test_fractional_weights_are_scikit_learns_and_may_be_streamed(monkeypatch):
    rng = np.random.default_rng(0)
    X, weights = (
        rng.normal(size=(220_000, 20)),
        rng.lognormal(size=220_000) * (rng.random(220_000) > 0.1),
    )
    y = X[:, 0] + np.log1p(weights) * X[:, 1] > rng.logistic(size=len(X))
    frame = pl.DataFrame(X).with_columns(y=y, n=weights)
    centre = np.average(X, 0, weights)
    scale = np.sqrt(np.average((X - centre) ** 2, 0, weights))
    theirs = LogisticRegression(tol=1e-10).fit((X - centre) / scale, y, weights)
    for limit in 1 << 30, 125 << 20:
        monkeypatch.setenv("HALFSPACE_MAX_JOB_MEMORY_BYTES", str(limit))
        model = halfspace.train(frame, label="y", weight="n", solver="logistic")
        assert noted(model, "streamed") == (limit < 1 << 30)
        assert model.report.training.rows == np.count_nonzero(weights)
        assert_allclose(model.discriminant.weights, theirs.coef_, atol=2e-4)


def test_the_metrics_are_those_of_the_copies():
    spec = {"label": "y", "solver": "logistic", "decision": {"flag": 0.3}}
    ours = halfspace.train(TRAIN, spec, weight="n", validation={"dataset": FRESH})
    theirs = halfspace.train(copies(TRAIN), spec, validation={"dataset": copies(FRESH)})

    def figures(validation):
        names = "rows accuracy log_loss auc average_precision confusion per_class lift calibration"
        return to_json([getattr(validation, name) for name in names.split()]).decode()

    def numbers(text):
        return [float(each) for each in re.findall(r"\d[\d.e-]*", text)]

    expected = numbers(figures(theirs.report.validation))
    assert numbers(figures(ours.report.validation)) == pytest.approx(expected, abs=1e-3)
    assert numbers(figures(ours.evaluate(FRESH))) == pytest.approx(expected, abs=1e-3)
    assert ours.evaluate(FRESH.drop("n")).rows == len(FRESH)


def test_fractional_weights_in_the_metrics_of_three_classes():
    rng = np.random.default_rng(0)
    y, weights = rng.integers(3, size=400), rng.lognormal(size=400)
    frame = pl.DataFrame({"x": (y + rng.normal(size=400)).round(1), "y": y, "n": weights})
    model = halfspace.train(frame, label="y", weight="n", solver="logistic")
    found, chances = model.evaluate(frame), model.predict_proba(frame)
    weighed, labels = {"sample_weight": weights}, chances.argmax(axis=1)
    assert found.auc == pytest.approx(
        metrics.roc_auc_score(y, chances, multi_class="ovr", **weighed)
    )
    assert found.log_loss == pytest.approx(metrics.log_loss(y, chances, **weighed))
    precision = metrics.average_precision_score(np.eye(3)[y], chances, **weighed)
    assert found.average_precision == pytest.approx(precision)
    assert_allclose(found.confusion, metrics.confusion_matrix(y, labels, **weighed))


def test_learnt_features_follow_the_weights_whatever_their_size():
    rng = np.random.default_rng(0)
    (a, b), heavy = rng.uniform(-1, 1, (2, 3200)), rng.random(3200) < 0.3
    frame = pl.DataFrame(
        {"a": a, "b": b, "y": (a * b > 0) == heavy, "n": np.where(heavy, 5e4, 2e3)}
    )
    model = halfspace.train(frame, label="y", weight="n")
    assert np.mean(model.predict(frame) == (a * b > 0)) > 0.93
    assert model.report.validation.accuracy == pytest.approx(0.91, abs=0.04)


@pytest.mark.parametrize("size", [1, 1000])
def test_a_table_of_counts_is_validated_as_its_cases_would_be(size):
    rates = np.tile([10, 90], 8)
    rows = [(f"r{n}", y, size * (r if y else 100 - r)) for n, r in enumerate(rates) for y in (0, 1)]
    frame = pl.DataFrame(rows, ["region", "y", "n"], orient="row")
    model = halfspace.train(frame, label="y", weight="n")
    # A rate in 100 cases has a standard error of 0.03, so a model may pool or shrink the regions.
    assert_allclose(model.predict_proba(frame)[::2, 1], rates / 100, atol=0.05 / size**0.25)
    assert model.report.validation.accuracy == pytest.approx(0.9, abs=0.005)
    assert model.report.validation.rows == pytest.approx(1600 * size)
    assert model.report.notes == []


def test_the_hard_margin_is_that_of_the_rows_that_count():
    frame = pl.DataFrame({"x": [0, 1, 2, 3, 9], "y": [0, 0, 1, 1, 0], "n": [9, 1, 2, 1, 0]})
    model = halfspace.train(frame, label="y", weight="n", solver="max_margin")
    assert -model.published.bias[0] / model.published.weights[0, 0] == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("weights", "fields", "code", "phrase"),
    [
        ([1, 2, -1, 1], {}, "bad_weight", "negative"),
        ([1, None, 1, 2], {}, "bad_weight", "blank in 1 row"),
        (["a", "b", "a", "b"], {}, "bad_weight", "numbers"),
        ([1, 1e20, 1, 1], {}, "bad_weight", "Row 2"),
        ([0, 1, 0, 1], {}, "bad_weight", "class '0'"),
        ([1, 2, 1, 1], {"features": {"keep": ["n"]}}, "conflicting_features", "another use"),
        ([1, 2, 1, 1], {"weight": "m"}, "unknown_column", "weight"),
    ],
)
def test_what_is_refused(weights, fields, code, phrase):
    frame = pl.DataFrame({"x": [1, 2, 3, 5], "y": [0, 1, 0, 1], "n": weights}, strict=False)
    with refused(code, phrase):
        halfspace.train(frame, {"label": "y", "weight": "n"} | fields)
