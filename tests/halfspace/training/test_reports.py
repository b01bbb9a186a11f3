"""What a model's report says: metrics for rare classes, importance, and notes that are true."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score

import halfspace
from tests.halfspace.support import noted
from tests.halfspace.training.test_honesty import days, frame, ordinary


def rare(seed, rows=20_000):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5))
    return frame(X, rng.random(rows) < expit(0.8 * X[:, 0] + 0.4 * X[:, 1] - 4.3))


@pytest.fixture(scope="module")
def fresh():
    return rare(1, 50_000)


def test_rare_events_get_their_real_probability_and_a_table_to_act_on(fresh):
    model = halfspace.train(rare(0), label="y")
    p, y = model.predict_proba(fresh)[:, 1], fresh["y"].to_numpy()
    riskiest = p >= np.quantile(p, 0.95)
    assert p[riskiest].mean() == pytest.approx(y[riskiest].mean(), rel=0.2)
    assert noted(model, "ranks rows", "threshold")
    assert not noted(model, "better than the baseline") and not noted(model, "class_weight")
    assert sum(0.004 < row.flagged < 0.55 for row in model.report.validation.thresholds) >= 8


def test_precision_lift_and_calibration_are_those_of_the_predictions(fresh):
    model = halfspace.train(rare(0), label="y", solver="logistic", validation={"dataset": fresh})
    p, y, validation = (
        model.predict_proba(fresh)[:, 1],
        fresh["y"].to_numpy(),
        model.report.validation,
    )
    assert validation.average_precision == pytest.approx(average_precision_score(y, p))
    order = np.argsort(-p)
    assert [row.flagged for row in validation.lift] == [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5]
    for row in validation.lift:
        assert row.lift == pytest.approx(y[order[: round(row.flagged * len(y))]].mean() / y.mean())
    top = validation.calibration[-1]
    assert sum(band.rows for band in validation.calibration) == len(y)
    assert (top.predicted, top.actual) == pytest.approx(
        (p[order[: top.rows]].mean(), y[order[: top.rows]].mean())
    )


def test_a_solver_whose_probabilities_are_off_says_so():
    assert noted(halfspace.train(rare(0), label="y", solver="least_squares"), "are off", "logistic")


@pytest.mark.parametrize(
    "metric", ["log_loss", "accuracy", "balanced_accuracy", "auc", "average_precision"]
)
def test_the_metric_ranks_the_leaderboard(metric):
    table, solvers = (
        ordinary(np.random.default_rng(0), 500),
        [{"name": "logistic", "l2": l2} for l2 in (1e4, 1)],
    )
    board = halfspace.train(table, label="y", solver=solvers, metric=metric).leaderboard
    scores = [entry.score for entry in board]
    assert scores == sorted(scores, reverse=metric != "log_loss")
    for entry in board:
        alone = halfspace.train(table, label="y", solver=entry.solver).report.validation
        assert entry.score == pytest.approx(getattr(alone, metric), abs=2e-3)


def test_two_levels_that_are_nearly_certain_get_nearly_certain_answers():
    table = pl.DataFrame({"plan": ["pro"] * 50 + ["free"] * 50, "y": [1] * 48 + [0] * 50 + [1] * 2})
    assert halfspace.train(table, label="y").predict_proba(table[:1])[0, 1] > 0.9


@pytest.mark.parametrize("validation", ["auto", None])
def test_twin_columns_whose_weights_cancel_do_not_top_the_importance(validation):
    rng = np.random.default_rng(0)
    signal, common, gap = rng.normal(size=(3, 2000))
    table = frame(
        np.column_stack([common, common + 0.02 * gap, signal]),
        signal + 0.3 * gap + rng.logistic(size=2000) > 0,
    )
    model = halfspace.train(
        table, label="y", solver={"name": "logistic", "l2": 1e-3}, validation=validation
    )
    assert np.abs(model.discriminant.weights[0, :2]).min() > 5
    first = model.report.importance[0]
    whole, without = (
        halfspace.train(
            t, label="y", solver={"name": "logistic", "l2": 1e-3}
        ).report.validation.log_loss
        for t in (table, table.drop("x2"))
    )
    assert (first.name, first.importance > 0.75) == ("x2", True)
    assert first.loss == pytest.approx(without - whole, rel=0.15)


LEAKS = {
    "filled": lambda y, some, rng: np.where(y & some, rng.choice(["moved", "price"], len(y)), ""),
    "blank": lambda y, some, rng: np.where(y & some, np.nan, rng.normal(size=len(y))),
    "level": lambda y, some, rng: np.where(
        y & some, rng.choice(["moved", "price"], len(y)), "none"
    ),
    "amount": lambda y, some, rng: np.where(y & some, rng.gamma(2, 9, len(y)), 0),
    "code": lambda y, some, rng: np.where(y & some, -1, rng.integers(500, size=len(y))),
    "codes": lambda y, some, rng: 2 * rng.integers(40, size=len(y)) + y,
}


@pytest.mark.parametrize(
    "table", [ordinary(np.random.default_rng(0), 600), rare(0, 5000)], ids=["even", "rare"]
)
@pytest.mark.parametrize("kind", LEAKS)
def test_a_column_that_tells_the_label_is_named(table, kind):
    rng = np.random.default_rng(1)
    leak = LEAKS[kind](table["y"].to_numpy(), rng.random(len(table)) < 0.9, rng)
    model = halfspace.train(table.with_columns(after=leak), label="y", solver="logistic")
    assert noted(model, "'after'", "label away")
    assert not noted(model, "'x0'")


def test_a_date_that_tells_the_label_only_beside_another_is_named():
    rng = np.random.default_rng(0)
    table, due = ordinary(rng, 1000), rng.integers(700, size=1000)
    closed = due + np.where(table["y"], -rng.integers(5, 90, 1000), rng.integers(5, 40, 1000))
    model = halfspace.train(table.with_columns(due=due, closed=pl.Series(days(closed))), label="y")
    assert noted(model, "'closed'", "label away")


def test_a_model_that_leans_on_a_dates_trend_says_so_in_training_and_in_prediction():
    rng = np.random.default_rng(0)
    day = rng.integers(700, size=600)
    table = pl.DataFrame({"joined": days(day), "y": day / 200 + rng.logistic(size=600) > 2})
    model = halfspace.train(table, label="y")
    assert noted(model, "'joined'", "trend")
    with pytest.warns(UserWarning, match="'joined': 2022-09-27 is far outside"):
        model.predict(pl.DataFrame({"joined": days([1000])}))
