"""Dual ascent on the logistic criterion, against scikit-learn."""

import numpy as np
import pytest
from scipy.sparse import csr_array, hstack, random_array
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from solvers.fit import fit
from solvers.optimisers import logistic_dual
from solvers.problem import Problem
from solvers.spec import SolverSpec


def wide(classes, dense_columns=0):
    rng = np.random.default_rng(classes)
    X = random_array((1100, 1500), density=0.01, rng=rng, format="csr") * 2
    X = hstack([csr_array(3 * rng.normal(size=(1100, dense_columns))), X], "csr")
    scores = X @ rng.normal(size=(X.shape[1], classes)) + np.arange(classes)
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def criterion(X, y, weights, bias, factors):
    scores = X @ weights.T + bias
    scores = np.column_stack([0 * scores, scores]) if len(bias) == 1 else scores
    losses = -log_softmax(scores, axis=1)[np.arange(len(y)), y]
    return losses @ factors + 0.25 * np.sum(weights**2), np.sum(scores.argmax(axis=1) != y)


@pytest.mark.parametrize(
    ("classes", "dtype", "tol", "dense_columns"),
    [
        (2, np.float32, 1e-2, 0),
        (5, np.float32, 1e-2, 0),
        (5, np.float64, 1e-8, 0),
        (3, np.float32, 1e-3, 40),
        (3, np.float64, 1e-8, 40),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_it_is_within_its_tolerance_when_it_says_so(classes, dtype, tol, dense_columns, weighted):
    X, y = wide(classes, dense_columns)
    factors = 0.3 + y if weighted else np.ones(len(y))
    problem = Problem(X.astype(dtype), y, classes, factors if weighted else None)
    found = fit(SolverSpec("logistic", l2=0.5, tol=tol), problem)
    theirs = LogisticRegression(alpha=0.5, tol=1e-10, solver="newton-cg").fit(X, y, factors)
    value, errors = criterion(X, y, found.weights, found.bias, factors)
    assert (found.stop, found.errors) == ("converged", errors)
    assert found.criterion == pytest.approx(value, rel=1e-5 if dtype == np.float32 else 1e-12)
    assert value <= criterion(X, y, theirs.coef_, theirs.intercept_, factors)[0] * (1 + 2 * tol)
    start = criterion(X, y, 0 * found.weights, 0 * found.bias, factors)
    assert (found.history.criterion[0], found.history.errors[0]) == pytest.approx(start)


def test_it_takes_a_handful_of_passes_and_no_more_than_it_may(monkeypatch):
    monkeypatch.setattr(logistic_dual, "quasi_newton", None)
    X, y = wide(5)
    problem = Problem(X.astype(np.float32), y, 5)
    assert fit(SolverSpec("logistic", tol=1e-2), problem).iterations <= 8
    cut = fit(SolverSpec("logistic", max_iter=3), problem)
    assert (cut.stop, cut.iterations) == ("max_iter", 3)
