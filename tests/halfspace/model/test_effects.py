"""Effects, odds ratios and their intervals; monotone inputs; short models."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import halfspace
from tests.halfspace.support import refused

FREE = {"name": "logistic", "l2": 0, "tol": 1e-13}


def loans(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    late, income = rng.poisson(1.5, rows), rng.normal(50, 12, rows).round(1)
    home = rng.choice(["rent", "own", "family"], rows, p=[0.5, 0.3, 0.2])
    odds = 0.4 * late - (income - 30) / 20 - 0.6 * (home == "own")
    y = (odds > rng.logistic(size=rows)).astype(int)
    return pd.DataFrame({"late": late, "income": income, "home": home, "y": y})


def effects(frame, solver=FREE, **fields):
    model = halfspace.train(frame, label="y", solver=solver, **{"validation": None} | fields)
    found = model.effects()
    return {each.name: each for each in found.items}, " ".join(found.notes)


def ratios(found):
    """In statsmodels' order."""
    levels = {each.level: each for each in found["home"].levels}
    rows = levels["family"], levels["own"], found["late"], found["income"]
    return np.array([[each.odds_ratio, *each.interval] for each in rows])


def theirs(frame, **options):
    formula = "y ~ late + income + C(home, Treatment('rent'))"
    result = smf.logit(formula, frame).fit(disp=0, **options)
    return np.exp(np.column_stack([result.params, result.conf_int()])[1:])


@pytest.mark.parametrize("standardize", [True, False])
def test_intervals_are_statsmodels(standardize):
    found, _ = effects(loans(), features={"standardize": standardize})
    assert found["home"].reference == "rent"
    assert_allclose(ratios(found), theirs(loans()), rtol=1e-4)


def test_under_a_penalty_they_are_those_of_the_free_fit_and_say_so():
    found, note = effects(loans(), {"name": "logistic", "l1": 5, "l2": 5})
    assert_allclose(ratios(found)[:, 1:], theirs(loans())[:, 1:], rtol=2e-3)
    assert "penalty" in note
    found, _ = effects(loans(), {"name": "logistic", "l1": 1e4})
    assert not found["late"].used and found["late"].interval[0] == found["late"].odds_ratio == 1


def test_among_many_rows_they_need_no_second_fit(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200_000)
    frame = pd.DataFrame({"x": x, "y": 1 * (x + rng.logistic(size=len(x)) > 0)})
    free = smf.logit("y ~ x", frame).fit(disp=0)
    monkeypatch.delattr("halfspace.training.intervals.fit")
    found, error = effects(frame, {"name": "logistic", "l2": 90})[0]["x"], free.bse["x"]
    assert np.log(found.odds_ratio) < free.params["x"] - 0.3 * error
    assert_allclose(np.log(found.interval), free.conf_int().loc["x"], atol=0.01 * error)


def test_the_other_positive_class_inverts_them():
    assert_allclose(
        ratios(effects(loans(), positive=0)[0]), 1 / theirs(loans())[:, [0, 2, 1]], 1e-4
    )


def test_a_table_of_counts_gives_those_of_its_cases():
    cases = loans().assign(income=lambda each: each.income.round(-1))
    counts = cases.value_counts().reset_index()
    assert_allclose(ratios(effects(counts, weight="count")[0]), theirs(cases), rtol=1e-4)


@pytest.mark.parametrize("named", [True, False])
def test_repeated_rows_add_no_precision(named):
    frame = loans(300).assign(income=lambda each: each.income + each.index / 1e4)
    repeated = frame.loc[frame.index.repeat(8)].reset_index(names="customer_id")
    found, note = effects(repeated if named else repeated.drop(columns="customer_id"))
    groups = {"cov_type": "cluster", "cov_kwds": {"groups": repeated.customer_id}}
    assert_allclose(ratios(found), theirs(repeated, **groups), rtol=0.03)
    assert "clustered by the 300" in note


@pytest.mark.parametrize("solver", [FREE, "logistic"])
def test_collinear_columns_and_separated_levels_get_no_interval(solver):
    frame = loans().assign(monthly=lambda each: each.income / 12)
    frame.loc[frame.home == "family", "y"] = 0
    found, note = effects(frame, solver)
    levels = {each.level: each.interval for each in found["home"].levels}
    assert (found["income"].interval, found["monthly"].interval, levels["family"]) == (None,) * 3
    assert levels["own"] and found["late"].interval and "no interval" in note
    found, _ = effects(loans().assign(y=lambda each: each.income > 50), solver)
    assert found["income"].interval is None


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "features",
    [{"basis": "linear"}, {"degree": 2}, *({"basis": [b]} for b in ("curves", "rules", "radial"))],
    ids=str,
)
def test_effects_are_changes_in_the_score_for_every_basis(features, classes):
    frame = loans().assign(y=lambda each: each.y + (classes - 2) * (each.late > 2))
    model = halfspace.train(frame, label="y", solver="logistic", features=features, validation=None)

    def mean_score(name, value):
        X = model.encoder.encode_columns(frame.assign(**{name: value}).to_dict("list")).X
        return model.scores(X).mean(axis=0).squeeze()

    late, income, home = model.effects().items
    is_exact = features.get("basis") in ("linear", ["curves"])
    for effect, value, change in (
        (late, late.points[4].value, late.points[4].effect),
        (income, income.points[3].value, income.points[3].effect),
        (home, home.levels[1].level, home.levels[1].effect),
    ):
        expected = mean_score(effect.name, value) - mean_score(effect.name, effect.reference)
        assert_allclose(change, expected, atol=1e-6 if is_exact else 0.25)


def test_an_export_keeps_them(tmp_path):
    model = halfspace.train(loans(), label="y", solver="logistic")
    model.save(tmp_path / "model.json")
    assert halfspace.load(tmp_path / "model.json").effects() == model.effects()


@pytest.mark.filterwarnings("ignore:.*far outside")
@pytest.mark.parametrize(
    ("solver", "basis"),
    [("auto", "auto"), ("svm", "linear"), ("logistic", ["curves", "rules"]), ("svm", ["radial"])],
    ids=str,
)
def test_a_monotone_input_is_so_for_every_row(solver, basis):
    frame, rng = loans(2000), np.random.default_rng(1)
    frame.loc[(frame.late >= 4) | ((frame.home == "own") & (frame.late >= 2)), "y"] = 0
    frame.loc[frame.income.between(60, 66), "y"] = 1
    frame.loc[::30, "income"] = None
    frame["opened"] = (18_000 + rng.integers(900, size=2000)).astype("datetime64[D]")
    frame.loc[frame.opened.dt.month == 3, "y"] = 1
    signs = {"late": 1, "income": -1, "opened": 1}
    model = halfspace.train(
        frame, label="y", solver=solver, features={"basis": basis, "monotone": signs}
    )
    days = np.arange(17_900, 19_000, 9).astype("datetime64[D]")
    grids = {"late": np.arange(-2, 15, 0.25), "income": np.arange(0.0, 120), "opened": days}
    for name, grid in grids.items():
        rows = frame.loc[frame.index[:40].repeat(len(grid))].assign(**{name: np.tile(grid, 40)})
        chances = np.asarray(model.predict_proba(rows))[:, 1].reshape(40, -1)
        assert (np.diff(chances) * signs[name] >= -1e-12).all()
    assert "income" in model.inputs_in_use or basis == "linear"


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        ({"features": {"monotone": {"home": 1}}}, "no order"),
        ({"features": {"monotone": {"late": 1}, "drop": ["late"]}}, "not used"),
        ({"features": {"monotone": {"late": 1}, "degree": 2}}, "products"),
        ({"features": {"monotone": {"late": 1}}, "label": "home"}, "two classes"),
    ],
)
def test_what_cannot_be_monotone_is_refused(fields, phrase):
    with refused("bad_monotone", phrase):
        halfspace.train(loans(200), **{"label": "y"} | fields)


@pytest.mark.parametrize("solver", ["perceptron", {"name": "logistic", "update": "single"}])
def test_so_is_a_solver_that_cannot_keep_it(solver):
    with pytest.raises(halfspace.HalfspaceError, match="monotone"):
        halfspace.train(loans(200), label="y", solver=solver, features={"monotone": {"late": 1}})


def test_the_leaderboard_counts_the_inputs_that_each_penalty_leaves():
    noise = np.random.default_rng(0).normal(size=(8, 1500))
    frame = loans().assign(**{f"noise{n}": each for n, each in enumerate(noise)})
    solvers = [{"name": "logistic", "l1": l1} for l1 in (0, 35, 5000)]
    model = halfspace.train(frame, label="y", solver=solvers)
    counts = {each.solver["l1"]: each.inputs for each in model.leaderboard}
    assert (counts[0], counts[5000]) == (11, 0) and counts[35] <= 4
    assert model.report.training.inputs == model.leaderboard[0].inputs


def test_a_level_that_one_group_has_gets_no_interval():
    frame = loans().assign(branch=lambda each: each.index % 30)
    frame.loc[frame.branch == 0, "home"] = "boat"
    found, _ = effects(frame, validation={"folds": 5, "group": "branch"})
    assert [each.level for each in found["home"].levels if each.interval is None] == ["boat"]


def test_a_weekday_and_a_code_have_effects_of_their_own():
    rng = np.random.default_rng(0)
    days = (18_000 + rng.integers(400, size=6000)).astype("datetime64[D]")
    zips = rng.choice(rng.integers(10_000, 99_000, 30), 6000)
    odds = 3 * ~np.is_busday(days) + 3 * (zips % 2) - 2
    frame = pd.DataFrame({"day": days, "zip": zips, "y": odds > rng.logistic(size=6000)})
    found, _ = effects(frame, "logistic", features={"basis": ["curves"]})
    week = {each.level: each.effect for each in found["day"].levels}
    assert week["Sat"] - week["Wed"] == pytest.approx(3, abs=0.5)
    assert np.ptp([each.effect for each in found["day"].points]) < 1.2
    codes = {int(each.level): each.effect for each in found["zip"].levels}
    assert codes.keys() == {*zips}
    assert min(codes[n] for n in codes if n % 2) > max(codes[n] for n in codes if not n % 2)
