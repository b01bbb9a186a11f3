"""Threads, and the compiled formulas that stand in for the C library's, change no result."""

import numpy as np
import pytest
from scipy.sparse import random_array

from solvers import threads
from solvers.criteria.kernels import LOGISTIC, margin_loss
from solvers.fit import fit
from solvers.problem import Problem
from solvers.spec import SolverSpec


@pytest.mark.parametrize("name", ["logistic", "svm", "least_squares"])
@pytest.mark.parametrize(("classes", "sparse"), [(2, False), (4, False), (2, True)])
def test_any_number_of_threads_gives_the_same_bits(monkeypatch, name, classes, sparse):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 60))
    if sparse:
        X = random_array((30_000, 100), density=0.4, format="csr", rng=rng)
    scores = X @ rng.normal(size=(X.shape[1], classes))
    y = (scores - scores.mean(axis=0) + 3 * rng.normal(size=scores.shape)).argmax(axis=1)
    found = []
    for count in 1, 3:
        monkeypatch.setattr(threads._State, "count", count)
        found.append(fit(SolverSpec(name), Problem(X, y, classes)))
    np.testing.assert_array_equal(found[0].weights, found[1].weights)
    assert found[0].stop == "converged"


def test_the_logistic_loss_is_exact_to_rounding():
    margins = np.concatenate([np.linspace(-40, 40, 801), [-1e300, -750, -700, 1e-20, 300, 700]])
    odds = np.exp(-abs(margins))
    exact = np.logaddexp(0, -margins), -np.exp(-np.logaddexp(0, margins)), odds / (1 + odds) ** 2
    found = np.array([margin_loss(LOGISTIC, margin, 1.0) for margin in margins]).T
    np.testing.assert_allclose(found, exact, rtol=2e-13, atol=1e-300)


def test_passes_that_the_driver_does_not_see_are_of_no_interest():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(30, 3)), rng.integers(2, size=30)
    spec = SolverSpec("perceptron", shuffle=False, max_iter=20_001, keep="best")
    found = fit(spec, Problem(X, y, 2))
    rows, a, errors = np.c_[np.ones(30), X] * (2 * y - 1)[:, None], np.zeros(4), []
    for _ in range(spec.max_iter):
        for row in rows:
            a += row * (row @ a <= 0)
        errors.append(int((rows @ a < 0).sum()))
    assert (found.iterations, found.errors) == (spec.max_iter, min(errors))
    assert found.history.iteration.tolist() == [*range(0, 20_001, 16), 20_001]
    assert found.history.errors[1:].tolist() == [errors[k - 1] for k in found.history.iteration[1:]]
