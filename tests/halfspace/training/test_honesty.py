"""On tables that tempt it to flatter, validation stays within sampling error of fresh rows."""

import datetime

import numpy as np
import polars as pl
import pytest

import halfspace
from halfspace.training import splits
from halfspace.training.calibration import fit_temperature
from tests.halfspace.support import noted, refused

SEEDS = range(4)
MEMORISER = {"solver": "logistic", "features": {"degree": 2}}


def frame(X, y, **more):
    return pl.DataFrame({**more, **{f"x{n}": x for n, x in enumerate(np.round(X, 3).T)}, "y": y})


def days(numbers):
    return [datetime.date(2020, 1, 1) + datetime.timedelta(int(n)) for n in numbers]


def coin_tosses(rng, rows):
    return frame(rng.normal(size=(rows, 10)), rng.integers(2, size=rows))


def visits(rng, people, name, ids):
    """Six similar rows for each person, whose label is a coin toss."""
    who = rng.permutation(np.repeat(np.arange(people), 6))
    X = rng.normal(size=(people, 8))[who] + 0.1 * rng.normal(size=(len(who), 8))
    return frame(X, rng.integers(2, size=people)[who], **{name: [ids(n) for n in who]})


def ordinary(rng, rows):
    X = rng.normal(size=(rows, 3))
    return frame(X, X[:, 0] - X[:, 1] + rng.logistic(size=rows) > 0)


@pytest.mark.parametrize("fields", [{}, MEMORISER], ids=["auto", "named"])
@pytest.mark.parametrize("copied", ["all", "one class"])
def test_copies_of_random_rows_score_at_chance(copied, fields):
    aucs = []
    for seed in SEEDS:
        table = coin_tosses(np.random.default_rng(seed), 100)
        copies = table if copied == "all" else table.filter(pl.col("y") == 1)
        table = pl.concat([table, *[copies] * 3]).sample(fraction=1, shuffle=True, seed=seed)
        model = halfspace.train(table.with_row_index("id"), label="y", **fields)
        assert noted(model, "copies") and model.report.validation.groups == 100
        aucs.append(model.report.validation.auc)
    assert np.mean(aucs) < 0.58


def test_rows_that_agree_by_chance_are_no_copies():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(3000, 1)) + (rng.random((3000, 12)) < 0.1)  # strongly correlated
    for table in (frame(X, X[:, 0] + rng.normal(size=3000) > 1), frame(X[:, :1], X[:, 1] > 1)):
        assert halfspace.train(table, label="y", solver="logistic").report.validation.groups is None


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("customer_id", "C{}".format),
        ("PatientID", int),
        ("speaker", str),
        ("ref_id", hex),
        ("sessionId", int),
    ],
)
def test_a_repeating_identifier_is_split_by_and_never_learnt(name, ids):
    models = [
        halfspace.train(visits(np.random.default_rng(s), 60, name, ids), label="y") for s in SEEDS
    ]
    for model in models:
        assert (model.report.validation.group, name in model.encoder.used) == (name, False)
        assert noted(model, repr(name), "repeats")
    assert np.mean([model.report.validation.accuracy for model in models]) < 0.58


@pytest.mark.parametrize("method", [{}, {"folds": 3}, {"holdout": 0.3}])
def test_any_column_can_be_the_group_and_grouping_can_be_turned_off(method):
    table = visits(np.random.default_rng(0), 90, "site", "s{}".format)
    model = halfspace.train(table, label="y", validation=method | {"group": "site"}, **MEMORISER)
    assert (model.report.validation.group, model.encoder.ignored[0].reason) == ("site", "group")
    assert model.report.validation.accuracy < 0.7
    table = table.rename({"site": "user_id"})
    flattered = halfspace.train(table, label="y", validation=method | {"group": False}, **MEMORISER)
    assert flattered.report.validation.accuracy > 0.8


@pytest.mark.parametrize("seed", range(8))
def test_no_group_is_on_both_sides_and_scored_rows_are_later(seed):
    rng = np.random.default_rng(seed)
    groups = splits.renumbered(rng.integers(40, size=300))
    y, times = np.where(groups == 0, 2, rng.integers(2, size=300)), rng.integers(12, size=300) * 1.0
    times[:5] = np.nan
    folds, later = (
        splits.folds(y, 5, seed, groups),
        splits.forward(times, np.array([0.4, 0.7]), seed, groups),
    )
    assert sorted(np.concatenate([fold.test for fold in folds])) == np.flatnonzero(groups).tolist()
    for split in (*folds, splits.holdout(y, 0.2, seed, groups), *later):
        assert len(split.test) and not set(groups[split.train]) & set(groups[split.test])
    assert len(later) == 2
    assert all(times[split.train].max() < times[split.test].min() for split in later)


def drifting(rng, rows):
    """Features and label wander separately, so that only nearness in time links them."""
    X = rng.normal(size=(rows, 6)).cumsum(axis=0)
    return frame(X, np.repeat(rng.integers(2, size=rows // 20), 20), day=days(range(rows)))


def test_where_later_rows_are_harder_their_figure_is_the_one_reported():
    reported, fresh = [], []
    for seed in range(8):  # A table has only thirty independent labels.
        table = drifting(np.random.default_rng(seed), 1200)
        model = halfspace.train(table[:600].sample(fraction=1, shuffle=True, seed=0), label="y")
        assert model.report.validation.time == "day" and noted(model, "Later rows", "'day'")
        reported.append(model.report.validation.accuracy)
        with pytest.warns(UserWarning, match="training range"):
            fresh.append(np.mean(model.predict(table[600:]) == table["y"][600:].to_numpy()))
    assert np.mean(reported) == pytest.approx(np.mean(fresh), abs=0.1)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_date_that_makes_no_difference_leaves_the_figures_as_they_are(seed):
    table = ordinary(np.random.default_rng(seed), 400).with_columns(day=pl.Series(days(range(400))))
    model, unchecked = (
        halfspace.train(table, label="y", solver="logistic", validation=v)
        for v in ("auto", {"time": False})
    )
    assert (model.report.validation, model.report.notes) == (unchecked.report.validation, [])


def test_a_split_by_time_scores_the_last_months_and_does_not_learn_them():
    table = ordinary(np.random.default_rng(0), 1000).with_columns(month=np.arange(1000) % 10)
    model = halfspace.train(table, label="y", validation={"holdout": 0.2, "time": "month"})
    last, validation = table.filter(pl.col("month") >= 8), model.report.validation
    assert (validation.time, "month" in model.encoder.used) == ("month", False)
    assert [sum(row) for row in validation.confusion] == np.bincount(last["y"]).tolist()


@pytest.mark.parametrize(
    ("validation", "code", "phrase"),
    [
        ({"group": "sit"}, "unknown_column", "validation.group"),
        ({"time": "site"}, "invalid_validation", "dates or numbers"),
        ({"group": "y"}, "invalid_validation", "label"),
        ({"group": "twin"}, "invalid_validation", "held out"),
        ({"time": True}, "invalid_request", "name"),
    ],
)
def test_a_column_that_cannot_be_split_by_is_refused(validation, code, phrase):
    table = visits(np.random.default_rng(0), 20, "site", "s{}".format).with_columns(twin="y")
    with refused(code, phrase):
        halfspace.train(table, label="y", validation=validation)


def test_runs_of_similar_rows_get_a_note_and_a_sorted_file_does_not():
    table = visits(np.random.default_rng(0), 40, "who", int).sort("who").drop("who")
    assert noted(halfspace.train(table, label="y", solver="logistic"), "validation.group")
    for key in ("y", "x0"):
        table = (
            ordinary(np.random.default_rng(0), 400)
            .with_columns(pl.col("x0") + 3 * pl.col("y"))
            .sort(key)
        )
        assert halfspace.train(table, label="y", solver="logistic").report.notes == []


def test_the_order_of_rows_has_no_say_in_the_temperature():
    rng = np.random.default_rng(0)
    y = np.arange(60_000) % 2
    logits = (2 * y - 1 + rng.normal(size=len(y)))[:, None] * [-0.5, 0.5]
    order = rng.permutation(len(y))
    assert fit_temperature(logits, y) == fit_temperature(logits[order], y[order])
    assert fit_temperature(logits, y) == pytest.approx(0.5, rel=0.03)


def test_a_timestamp_does_not_hide_copies():
    rng = np.random.default_rng(0)
    table = coin_tosses(rng, 150).sample(500, with_replacement=True, seed=0)
    model = halfspace.train(table.with_columns(took=rng.random(500)), label="y")
    assert noted(model, "copies") and model.report.validation.auc < 0.62


def test_figures_that_rest_on_known_shops_say_so():
    rng = np.random.default_rng(0)
    shop = rng.integers(30, size=600)
    table = frame(rng.normal(size=(600, 2)), rng.integers(2, size=30)[shop], shop_id=shop)
    assert noted(halfspace.train(table, label="y"), "'shop_id'", "validation.group")
