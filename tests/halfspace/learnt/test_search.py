"""`auto` finds what a linear model misses, and no more than is there."""

import numpy as np
import polars as pl
import pytest

import halfspace
from halfspace.model.discriminant import softmax
from halfspace.training import budget, exploring
from halfspace.training.calibration import fit_calibration
from tests.halfspace.learnt.tables import ALL, accuracy, noisy, shop
from tests.halfspace.support import noted
from tests.harness import IRIS


def sentinel(rng, rows):
    heat = rng.normal(37, 1, rows).round(1)
    return np.where(rng.random(rows) < 0.06, -999, heat), heat > 37


def one_outlier(rng, rows):
    income = rng.normal(50, 10, rows).round()
    return np.where(np.arange(rows) == 7, 1e9, income), income > 50


def blank(rng, rows):
    missing = rng.random(rows) < 0.3
    return pl.Series(np.where(missing, np.nan, rng.normal(50, 5, rows)), nan_to_null=True), missing


def code(rng, rows):
    places, fixed = rng.integers(40, size=rows), np.random.default_rng(7)
    return fixed.integers(10_000, 99_999, 40)[places], (fixed.random(40) < 0.5)[places]


def moments(rng, rows):
    return np.datetime64("2023-01-01T00:00") + rng.integers(500_000, size=rows)


def hour(rng, rows):
    at = moments(rng, rows)
    return at.astype(str), np.abs(at.astype(int) // 60 % 24 - 13) < 5


def weekday(rng, rows):
    at = moments(rng, rows).astype("datetime64[D]")
    return at.astype(str), ~np.is_busday(at)


def clock(rng, rows):
    at, truth = hour(rng, rows)
    return [text[11:] for text in at], truth


def table_of(make, name, rows, seed):
    rng = np.random.default_rng(seed)
    column, truth = make(rng, rows)
    return pl.DataFrame({name: column, "other": rng.normal(size=rows), "y": noisy(rng, truth)})


@pytest.mark.filterwarnings("ignore:.*(training range|times of day)")
@pytest.mark.parametrize(
    ("make", "name"),
    [
        *[(make, "x") for make in (sentinel, one_outlier, blank, code, hour, weekday, clock)],
        (code, "store_id"),
    ],
)
def test_signal_that_plain_columns_lose_is_found(make, name):
    model = halfspace.train(table_of(make, name, 700, 0), label="y")
    fresh = accuracy(model, table_of(make, name, 3000, 1))
    assert fresh > 0.89 and model.report.validation.accuracy == pytest.approx(fresh, abs=0.035)
    assert model.report.importance[0].name == name and not noted(model, "trend")


@pytest.mark.parametrize(("make", "cell"), [(sentinel, "'-999'"), (one_outlier, "Row 8")])
def test_a_linear_model_names_the_cells_that_spoil_it(make, cell):
    model = halfspace.train(table_of(make, "x", 400, 0), label="y", solver="logistic")
    assert noted(model, cell, "'x'", "far from the rest")


def test_a_long_tail_is_no_outlier():
    assert not noted(halfspace.train(shop(), label="y", solver="logistic"), "far from")


def straight(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5))
    return pl.DataFrame(X).with_columns(y=rng.logistic(size=rows) < X @ [2, -1, 1, 0, 0])


@pytest.mark.parametrize("seed", range(4))
def test_plain_columns_win_where_they_suffice(seed):
    model = halfspace.train(straight(400, seed), label="y")
    assert model.encoder.basis is None and model.leaderboard[0].basis == "linear"
    tried = {str(entry.basis) for entry in model.leaderboard}
    assert len(tried) == 5 and {entry.degree for entry in model.leaderboard} == {1}


@pytest.mark.parametrize("fields", [{"solver": "svm"}, {"features": {"degree": 2}}])
def test_a_named_solver_or_a_degree_keeps_to_the_plain_columns(fields):
    assert halfspace.train(shop(), label="y", **fields).encoder.basis is None


def test_a_named_solver_can_have_its_basis_chosen():
    model = halfspace.train(shop(), label="y", solver="svm", features={"basis": "auto"})
    assert [entry.solver["name"] for entry in model.leaderboard] == ["svm"] * 4
    assert accuracy(model, shop(1000, seed=1).filter(pl.col("spend").fill_null(0) < 500)) > 0.85


def test_the_search_repeats_exactly():
    one, other = (halfspace.train(shop(classes=3), label="y") for _ in range(2))
    assert one.encoder.basis and one.encoder == other.encoder
    assert (one.discriminant.weights == other.discriminant.weights).all()


@pytest.mark.filterwarnings("ignore:.*training range")
@pytest.mark.parametrize("signal", [0.0, 1.5])
def test_the_reported_figures_are_those_of_fresh_rows(signal):
    def make(rows, seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(rows, 6))
        odds = signal * (X[:, 0] * X[:, 1] + np.sign(X[:, 2]))
        return pl.DataFrame(X).with_columns(y=odds > rng.logistic(size=rows))

    models, fresh = (
        [halfspace.train(make(200, seed), label="y") for seed in range(10)],
        make(3000, 99),
    )
    reported = np.mean([model.report.validation.accuracy for model in models])
    assert reported == pytest.approx(np.mean([accuracy(m, fresh) for m in models]), abs=0.03)


@pytest.mark.parametrize("positive", [False, True])
def test_a_blend_is_one_calibrated_discriminant(positive):
    def make(rows, seed):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-2, 2, (rows, 6))
        odds = 2 * np.sin(X[:, :3].sum(axis=1)) + 2 * np.sign(X[:, 3] * X[:, 4] * (X[:, 5] - 0.5))
        return pl.DataFrame(X).with_columns(y=odds > rng.logistic(size=rows))

    table, fresh = make(4000, 0), make(4000, 1)
    model = halfspace.train(table, label="y", positive=positive)
    training = model.report.training
    assert list(model.encoder.basis.kinds) == ALL
    assert sum(part.share for part in training.blend) == pytest.approx(1)
    assert training.errors == pytest.approx((1 - accuracy(model, table)) * 4000, abs=2)
    confidence = model.predict_proba(fresh).max(axis=1).mean()
    assert confidence == pytest.approx(accuracy(model, fresh), abs=0.03)


@pytest.fixture
def small_samples(monkeypatch):
    for module in (budget, exploring):
        monkeypatch.setattr(module, "SEARCH_ROWS", 1500)
        monkeypatch.setattr(module, "SCORED_ROWS", 1000)
    monkeypatch.setattr(budget, "FINAL_ROWS", 7500)


def test_a_large_table_with_no_pattern_in_its_errors_is_not_searched(small_samples):
    model = halfspace.train(straight(20_000), label="y")
    assert [entry.basis for entry in model.leaderboard] == ["linear"]
    assert model.report.training.rows == 20_000


def test_a_sample_of_a_large_table_keeps_a_rare_class_and_its_rate(small_samples):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (30_000, 3))
    chance = np.where((np.abs(X[:, 0]) < 0.4) & (X[:, 1] > 0), 0.25, 0.005)
    table = pl.DataFrame(X).with_columns(y=rng.random(30_000) < chance)
    model = halfspace.train(table, label="y")
    assert model.report.training.rows < 8000 and noted(model, "sample")
    given = model.predict_proba(table)[:, 1]
    assert given.mean() == pytest.approx(chance.mean(), rel=0.2)
    assert given[chance > 0.1].mean() > 0.18


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("boldness", [0.5, 3.0, -1.0])
def test_calibration_undoes_boldness_and_keeps_a_rare_classs_rate(boldness, classes):
    rng = np.random.default_rng(0)
    true = rng.normal(size=(20_000, classes)) + 4 * (np.arange(classes) == 0)
    y, given = (true + rng.gumbel(size=true.shape)).argmax(axis=1), boldness * true
    found = fit_calibration(given, y, None, None, np.bincount(y))
    rates = softmax(found.apply(given)).mean(axis=0)
    np.testing.assert_allclose(rates, np.bincount(y) / len(y), atol=1e-3)
    is_useless = boldness < 0 and found.temperature > 100
    assert is_useless or found.temperature == pytest.approx(boldness, rel=0.1)


def test_calibration_leaves_an_accurate_model_of_many_classes_as_sure_as_it_should_be():
    rng = np.random.default_rng(0)
    true = 30 * rng.normal(size=(1000, 10))
    y = (true + rng.gumbel(size=true.shape)).argmax(axis=1)
    found = fit_calibration(true, y, None, None, np.bincount(y))
    assert found.temperature == pytest.approx(1, rel=0.2)


def test_calibration_stays_finite_where_no_scored_row_is_wrong():
    y = np.arange(30) % 3
    logits = 3.0 * np.eye(3)[y]
    chances = softmax(fit_calibration(logits, y, None, None, np.bincount(y)).apply(logits))
    assert chances.max() == pytest.approx(11 / 12, abs=0.01)  # Platt's target for ten rows


def test_a_small_table_that_happens_to_be_separable_does_not_make_a_model_certain():
    iris = pl.read_csv(IRIS).with_row_index()
    is_borderline = pl.col("index").is_in([70, 72, 77, 83, 106, 119, 133])
    seen, unseen = (iris.filter(rows).drop("index") for rows in (~is_borderline, is_borderline))
    model = halfspace.train(seen, label="species")
    own = [model.classes.index(label) for label in unseen["species"]]
    assert model.predict_proba(unseen)[range(len(own)), own].min() > 0.01


def test_calibration_does_not_learn_a_validation_datasets_balance():
    rng = np.random.default_rng(0)
    true = rng.normal(size=(40_000, 2)) + np.array([3, 0])
    y = (true + rng.gumbel(size=true.shape)).argmax(axis=1)
    even = np.flatnonzero((y == 1) | (rng.random(len(y)) < y.mean()))
    found = fit_calibration(true[even], y[even], None, None, np.bincount(y))
    assert softmax(found.apply(true))[:, 1].mean() == pytest.approx(y.mean(), rel=0.15)


def test_a_split_with_no_features_leaves_the_plain_columns():
    model = halfspace.train(pl.DataFrame({"x": ["u"] + [None] * 39, "y": [0, 1] * 20}), label="y")
    assert model.encoder.basis is None and model.leaderboard[-1].error


def test_many_rows_that_are_nearly_alike_are_learnt_from():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((1200, 4)) < 0.03, rng.normal(size=(1200, 4)), 0) + [
        0,
        0,
        0,
        1e-4,
    ] * rng.random((1200, 4))
    model = halfspace.train(
        pl.DataFrame(X).with_columns(y=X.any(axis=1, where=X > 0.01)), label="y"
    )
    assert not any(entry.error for entry in model.leaderboard)
    assert model.report.validation.accuracy > 0.98


@pytest.mark.filterwarnings("ignore:.*training range")
@pytest.mark.parametrize("seed", range(3))
def test_the_ups_and_downs_of_the_past_are_not_learnt(seed):
    rng = np.random.default_rng(seed)
    day, a = np.sort(rng.integers(700, size=1750)), rng.normal(size=1750)
    y = a + 1.2 * np.sin(day / 12 + seed) > rng.logistic(size=1750)
    table = pl.DataFrame({"day": (np.datetime64("2021-01-01") + day).astype(str), "a": a, "y": y})
    model = halfspace.train(table[:1000], label="y")
    own = model.predict_proba(table[1000:])[np.arange(750), y[1000:].astype(int)]
    assert -np.log(own).mean() == pytest.approx(model.report.validation.log_loss, abs=0.05)
