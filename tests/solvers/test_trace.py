"""The trace against the textbook's rules, worked by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from solvers.catalog import SOLVERS
from solvers.errors import SolverError
from solvers.fit import fit
from solvers.problem import Problem
from solvers.spec import SolverSpec
from solvers.tracing import MAX_UPDATES


def separable(classes=2, rows=30):
    X = np.random.default_rng(1).normal(size=(rows, 2))
    return Problem(
        X, (X @ np.random.default_rng(3).normal(size=(2, classes))).argmax(axis=1), classes
    )


def test_the_fixed_increment_rule_adds_each_wrong_row_in_turn():
    problem, a, expected = separable(), np.zeros(3), []
    Y = np.column_stack([np.ones(30), problem.X]) * (2 * problem.y - 1)[:, None]
    result = fit(SolverSpec("perceptron", shuffle=False, trace=True), problem)
    for k in range(1, 100):
        for row, y in enumerate(Y):
            if a @ y <= 0:
                expected.append((k, row, *(a := a + y)))
    trace = result.history.trace
    assert_allclose(np.column_stack([trace.passes, trace.rows, trace.weights[:, 0]]), expected)
    assert len(expected) == result.updates > 5


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "spec",
    [
        *({"name": name} for name in SOLVERS),
        {"name": "perceptron", "update": "batch", "keep": "last"},
        {"name": "relaxation", "update": "single", "rate": 1.5, "keep": "last", "max_iter": 9},
        {"name": "logistic", "update": "single", "step": "decreasing", "max_iter": 9},
        {"name": "svm", "l1": 0.5},
    ],
    ids=str,
)
def test_it_changes_nothing_and_ends_each_pass_where_the_history_does(spec, classes):
    plain, traced = (
        fit(SolverSpec(**spec, trace=on), separable(classes), seed=4) for on in (False, True)
    )
    assert plain.history.trace is None and np.array_equal(plain.weights, traced.weights)
    history, trace = traced.history, traced.history.trace
    assert (len(trace.passes) > 0) == (traced.iterations > 0)
    for k, weights in zip(history.iteration[1:], history.weights[1:], strict=True):
        assert_allclose(trace.weights[trace.passes <= k][-1], weights, atol=1e-9)


def test_a_long_run_keeps_its_first_updates_and_a_large_problem_is_refused():
    xor = Problem(np.array([[0.0, 0], [1, 1], [0, 1], [1, 0]]), np.array([0, 0, 1, 1]), 2)
    result = fit(SolverSpec("perceptron", max_iter=10**5, trace=True), xor)
    assert len(result.history.trace.rows) == MAX_UPDATES and "first 5,000" in result.notes[-1]
    with pytest.raises(SolverError, match="1,000 rows"):
        fit(SolverSpec("perceptron", trace=True), separable(rows=1001))
