import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import halfspace
from halfspace.sklearn import HalfspaceClassifier
from tests.tables import blobs, customers


@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_checks():
    check_estimator(HalfspaceClassifier())


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_frame_of_any_columns_gives_the_librarys_model(kind):
    people = [each | {"count": 1 + n % 3} for n, each in enumerate(customers(200))]
    X = kind([{name: cell for name, cell in each.items() if name != "y"} for each in people])
    fields = {"solver": "logistic", "weight": "count", "decision": {"class": "yes", "flag": 0.2}}
    fitted = HalfspaceClassifier(**fields).fit(X, [each["y"] for each in people])
    fitted, model = (
        pickle.loads(pickle.dumps(fitted)),
        halfspace.train(kind(people), fields, label="y"),
    )
    assert_allclose(fitted.predict_proba(X), model.predict_proba(X))
    assert fitted.predict(X).tolist() == model.predict(X).tolist()


@pytest.mark.parametrize(
    "classes",
    [
        ["10", "9", "b"],
        [10, 9, -1],
        ["B", "a", " c"],
        [3.0, 1.0, 2.0],
        ["1.1", "1.10", "1,000"],
        ["A", "a", "Inc."],
        ["?", "", "x"],
        ["Y", "Yes", "No"],
        ["true", "false", "NA"],
        [2**60, 2**60 + 1, 0],
    ],
)
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_each_value_of_y_is_a_class_in_scikit_learns_order(classes, kind):
    X, y = blobs(60, 3, classes=3, spread=0.05)
    X, y = (
        kind(dict(zip(["y ", "y_", "z"], X.T, strict=True))),
        np.array(classes)[np.unique(y, return_inverse=True)[1]],
    )
    fitted = HalfspaceClassifier("logistic", validation=None, class_weight={classes[0]: 2}).fit(
        X, y
    )
    assert fitted.predict(X).tolist() == y.tolist()
    assert fitted.classes_[fitted.predict_proba(X).argmax(axis=1)].tolist() == y.tolist()


def test_an_arrays_counter_is_used_and_a_frames_identifier_is_warned_of():
    X = np.column_stack([np.arange(100.0), np.random.default_rng(0).normal(size=100)])
    fitted = HalfspaceClassifier("logistic", random_state=np.random.RandomState(0))
    y = X[:, 0] > 50
    assert fitted.fit(X, y).score(X, y) > 0.95
    with pytest.warns(UserWarning, match="'id' is left out"):
        fitted.fit(pd.DataFrame(X, columns=["id", "noise"]), y)


def test_a_search_over_its_parameters_finds_the_degree():
    X = np.random.default_rng(0).normal(size=(150, 2))
    grid = {"features": [{"degree": 1}, {"degree": 2}]}
    search = GridSearchCV(HalfspaceClassifier("logistic", validation=None), grid, cv=2)
    assert search.fit(X, X.prod(axis=1) > 0).best_params_ == {"features": {"degree": 2}}


def test_scikit_learn_stays_optional_and_the_client_loads_no_numpy():
    code = (
        "import sys, halfspace; halfspace.Client(); assert 'numpy' not in sys.modules; "
        "halfspace.train; assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
