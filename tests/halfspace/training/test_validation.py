import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from halfspace.training import splits
from halfspace.training.calibration import fit_temperature
from tests.halfspace.support import noted, refused, trained
from tests.harness import IRIS
from tests.tables import XOR, blobs, csv, customers, numbers, of_objects

CHURN = of_objects(customers())


@pytest.fixture(scope="module")
def churn_model():
    return trained(CHURN, solver="logistic")


@pytest.mark.parametrize("classes", [2, 4])
def test_the_figures_on_a_second_dataset_are_scikit_learns(classes):
    X, y = blobs(600, 3, classes, spread=2.5)
    second = {"dataset": (numbers(X[401:], y[401:]))}
    model = trained((numbers(X[:401], y[:401])), solver="logistic", validation=second)
    rows, truth, figures = (
        pl.DataFrame(X[401:], ["x1", "x2", "x3"]),
        y[401:],
        model.report.validation,
    )
    labels, p = model.predict(rows), model.predict_proba(rows)
    assert figures.confusion == metrics.confusion_matrix(truth, labels).tolist()
    expected = {
        "accuracy": metrics.accuracy_score(truth, labels),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, labels),
        "baseline_accuracy": np.mean(truth == "c0"),
        "log_loss": metrics.log_loss(truth, p),
        "auc": metrics.roc_auc_score(truth, p[:, 1] if classes == 2 else p, multi_class="ovr"),
    }
    assert {name: getattr(figures, name) for name in expected} == pytest.approx(expected)
    by_class = [
        [getattr(row, n) for row in figures.per_class.values()]
        for n in ("precision", "recall", "f1", "rows")
    ]
    expected = metrics.precision_recall_fscore_support(truth, labels, average=None)
    np.testing.assert_allclose(by_class, expected)
    for row in figures.thresholds if classes == 2 else ():
        flagged = p[:, 1] >= row.threshold
        assert (row.flagged, row.recall) == pytest.approx(
            (flagged.mean(), flagged[truth == "c1"].mean())
        )


def test_each_fold_learns_its_scaling_and_weights_from_its_own_rows():
    X, y = blobs(40, 3, spread=3)
    X[0] *= 50  # Scaling learnt from this row would show in its own fold.
    solver = {"name": "logistic", "tol": 1e-12}
    figures = trained((numbers(X, y)), solver=solver, seed=3).report.validation
    p = np.empty((len(y), 2))
    for fold in splits.folds((y == "c1").astype(int), 5, seed=3):
        oracle = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10))
        p[fold.test] = oracle.fit(X[fold.train], y[fold.train]).predict_proba(X[fold.test])
    own = np.maximum(p[np.arange(len(y)), (y == "c1").astype(int)], 1e-15)
    assert figures.log_loss == pytest.approx(-np.log(own).mean(), rel=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_splits_are_stratified_and_always_train_on_every_class(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(range(5), [1, 2, *rng.integers(3, 40, 3)]))
    folds, holdout = splits.folds(y, 5, seed), splits.holdout(y, 0.25, seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == np.flatnonzero(y > 0).tolist()
    assert np.ptp([np.bincount(y[fold.test], minlength=5) for fold in folds], axis=0).max() <= 1
    assert np.abs(np.bincount(y[holdout.test]) - np.bincount(y) / 4).max() < 1
    for split in (*folds, holdout):
        assert set(y[split.train]) == set(range(5))
        assert sorted([*split.train, *split.test]) == list(range(len(y)))


@pytest.mark.parametrize("validation", [{"folds": 5}, {"holdout": 0.3}])
@pytest.mark.parametrize("solver", ["perceptron", "auto"])
def test_classes_of_one_or_two_rows_do_not_break_validation(solver, validation):
    X, y = blobs(60)
    y = ["solo", "duo", "duo", *y[3:]]
    model = trained((numbers(X, y)), solver=solver, validation=validation)
    assert model.classes == ["c0", "c1", "duo", "solo"]
    assert model.report.validation.per_class["solo"].rows == 0
    assert noted(model, "'solo'", "one row")


def test_too_few_rows_go_unvalidated_with_a_note():
    model = trained(XOR)
    assert (model.report.validation, model.report.training.solver) == (None, "logistic")
    assert noted(model, "too few rows")


def test_a_validation_dataset_that_lacks_a_column_is_refused():
    second = of_objects([{k: v for k, v in p.items() if k != "plan"} for p in customers()])
    with refused("missing_column", "plan"):
        trained(CHURN, validation={"dataset": second})


def test_the_temperature_recovers_a_known_one_and_stays_finite_on_separated_classes():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(10_000, 3))
    y = (logits / 0.5 + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(logits, y) == pytest.approx(0.5, rel=0.05)
    separated = np.array([[1.0, -1.0]] * 8 + [[-1.0, 1.0]] * 8)
    assert fit_temperature(separated, np.repeat([0, 1], 8)) == pytest.approx(
        2 / np.log(9), rel=0.01
    )


@pytest.mark.parametrize("solver", ["svm", "least_squares", "ho_kashyap"])
def test_every_solvers_probabilities_are_nearly_as_good_as_logistics(churn_model, solver):
    loss = trained(CHURN, solver=solver).report.validation.log_loss
    assert loss == pytest.approx(churn_model.report.validation.log_loss, abs=0.03)


def test_class_weights_bring_back_a_class_that_was_never_predicted():
    rng = np.random.default_rng(0)
    y = np.repeat(["common", "rare"], [570, 30])
    dataset = numbers(rng.normal(size=(600, 2)) + 0.5 * (y == "rare")[:, None], y)
    plain = trained(dataset, solver="logistic")
    assert noted(plain, "never predicted", "'rare'")
    assert noted(plain, "commonest class")
    balanced = trained(dataset, solver="logistic", class_weight="balanced")
    assert balanced.report.validation.per_class["rare"].recall > 0.5
    assert noted(balanced, "not real rates")
    given = trained(dataset, solver="logistic", class_weight={"common": 300 / 570, "rare": 10})
    np.testing.assert_allclose(given.published.weights, balanced.published.weights, rtol=1e-6)


@pytest.mark.parametrize("leak", [lambda y, n: f"{y}-{n % 3}", lambda y, n: n / 1e3 + (y == "yes")])
def test_a_column_that_gives_the_label_away_is_named(churn_model, leak):
    people = [
        {"refund": leak(person["y"], n * 7 % 300), **person} for n, person in enumerate(customers())
    ]
    assert noted(trained((of_objects(people)), solver="svm"), "'refund'", "label away")
    assert not noted(churn_model, "label away")
    assert not noted(trained(IRIS.read_bytes(), "species"), "label away")


def test_a_comparison_ranks_its_candidates_and_outlives_one_that_fails():
    solvers = ["max_margin", {"name": "svm", "l2": 1e9}, "logistic"]
    model = trained(CHURN, solver=solvers)
    board = model.leaderboard
    assert [entry.solver["name"] for entry in board] == ["logistic", "svm", "max_margin"]
    assert board[0].accuracy > board[1].accuracy
    assert board[2].error.code == "not_separable"
    assert (model.published.weights == trained(CHURN, solver="logistic").published.weights).all()
    with refused("all_candidates_failed"):
        trained(CHURN, solver=["max_margin"])


def test_choosing_among_many_on_noise_does_not_flatter_the_accuracy():
    solvers = [{"name": "perceptron", "max_iter": n, "keep": "last"} for n in range(1, 31)]
    best, reported = [], []
    for seed in range(8):
        X = np.random.default_rng(seed).normal(size=(60, 6)).tolist()
        table = csv([[*row, "ab"[n % 2]] for n, row in enumerate(X)], "p,q,r,s,t,u,y")
        model = trained((table), solver=solvers)
        best.append(model.leaderboard[0].accuracy)
        reported.append(model.report.validation.accuracy)
    assert np.mean(best) > 0.58
    assert np.mean(reported) == pytest.approx(0.5, abs=0.05)


def test_notes_blame_neither_an_only_column_nor_a_class_that_was_not_scored():
    table = csv([[n / 2, "abc"[n // 30]] for n in range(61)], "x,y")
    model = trained((table), solver="logistic")
    assert noted(model, "could not score", "'c'")
    assert not noted(model, "never predicted")
    assert not noted(model, "label away")


def test_a_refusal_of_the_validation_datasets_cell_says_whose_it_is():
    second = {"dataset": (b"x,y\n$1,a\n$2,b\n")}
    with refused("bad_cell", "In the validation dataset: Row 1"):
        trained(b"x,y\n1,a\n2,b\n", validation=second)
