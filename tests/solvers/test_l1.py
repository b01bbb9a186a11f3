"""The L1 penalty and weights that keep a sign, against scikit-learn and a bounded minimiser."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax
from sklearn.linear_model import Lasso, LogisticRegression

from solvers.errors import SolverError
from solvers.fit import fit
from solvers.optimisers import proximal
from solvers.problem import Problem
from solvers.spec import SolverSpec
from tests.solvers.problems import random_problem, vector, wide_sparse_problem, with_matrix

SOLVERS = ("logistic", "svm", "least_squares")


def loss(name, problem, weights):
    """The textbook's, and its gradient."""
    X, y, rows = problem.X, problem.y, np.arange(len(problem.y))
    scores, own = X @ weights[:, 1:].T + weights[:, 0], np.eye(problem.classes)[problem.y]
    if name == "least_squares":
        misses = scores - (own if problem.classes > 2 else 2.0 * y[:, None] - 1)
        values, slopes = (misses**2).sum(axis=1), 2 * misses
    else:
        scores = scores if problem.classes > 2 else np.column_stack([0 * y, scores])
        if name == "logistic":
            values, slopes = logsumexp(scores, axis=1) - scores[rows, y], softmax(scores, 1) - own
        else:
            short = (1 - scores[rows, y, None] + scores).clip(0) * (1 - own)
            values, slopes = (short**2).sum(axis=1), 2 * (short - own * short.sum(axis=1)[:, None])
        slopes = slopes[:, -len(weights) :]
    factors = np.ones(len(y)) if problem.row_weights is None else problem.row_weights
    slopes = slopes * factors[:, None]
    return values @ factors, np.column_stack([slopes.sum(axis=0), slopes.T @ X])


def objective(spec, problem, weights):
    penalty = spec.l1 * np.abs(weights[:, 1:]).sum() + spec.l2 / 2 * (weights[:, 1:] ** 2).sum()
    return loss(spec.name, problem, weights)[0] + penalty


def least(spec, problem):
    """With each weight as the difference of two that are not negative, which is smooth."""
    shape = (2, problem.shape.functions, problem.X.shape[1] + 1)
    is_weight, signs = np.arange(shape[2]) > 0, np.zeros(shape[2])
    signs[1:] = 0 if problem.signs is None else problem.signs

    def smooth(flat):
        up, down = flat.reshape(shape)
        value, gradient = loss(spec.name, problem, up - down)
        weights = (up - down) * is_weight
        value += spec.l1 * ((up + down) * is_weight).sum() + spec.l2 / 2 * (weights**2).sum()
        gradient += spec.l2 * weights
        return value, (np.array([gradient, -gradient]) + spec.l1 * is_weight).ravel()

    barred = np.broadcast_to(np.array([signs < 0, signs > 0])[:, None], shape).ravel()
    bounds = [(0, 0 if each else None) for each in barred]
    options = {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 20_000, "maxfun": 50_000, "maxcor": 30}
    return minimize(smooth, np.zeros(len(bounds)), jac=True, bounds=bounds, options=options).fun


def assert_least(spec, problem):
    found = fit(spec, problem)
    value = objective(spec, problem, vector(found))
    assert found.stop == "converged" and value == pytest.approx(least(spec, problem), rel=1e-7)
    assert found.criterion == pytest.approx(value, rel=1e-9)
    return found


@pytest.mark.parametrize("route", ["dense", "sparse", "by columns"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", SOLVERS)
def test_it_finds_the_minimum_with_exact_zeros(name, classes, route, monkeypatch):
    if route == "by columns":
        monkeypatch.setattr(proximal, "MOST_FOR_MATRIX", 0)
    for seed, (rows, features, l1, l2) in enumerate([(150, 12, 20.0, 1.0), (40, 90, 1.5, 0.0)]):
        problem = random_problem(classes, rows=rows, features=features, seed=seed, weighted=seed)
        if route == "sparse":
            problem = with_matrix(problem, csr_array(problem.X * (abs(problem.X) > 0.5)))
        spec = SolverSpec(name, l1=l1, l2=l2)
        found = assert_least(spec, problem)
        slopes = loss(name, problem, vector(found))[1][:, 1:] + l2 * found.weights
        is_held = np.abs(slopes) < 0.99 * l1
        assert is_held.any() and not found.weights[is_held].any()


@pytest.mark.parametrize("l1", [0.0, 2.0])
@pytest.mark.parametrize("name", SOLVERS)
def test_weights_keep_their_signs_at_the_least_cost(name, l1):
    for seed in range(4):
        signs = np.array([1.0, -1, 1, -1, 1, -1, 0, 0])
        problem = replace(random_problem(2, rows=200, features=8, seed=seed), signs=signs)
        found = assert_least(SolverSpec(name, l1=l1, l2=0.5), problem)
        assert (found.weights * signs >= 0).all() and not found.weights.all()


@pytest.mark.parametrize("classes", [2, 3])
def test_it_agrees_with_scikit_learn(classes):
    problem = random_problem(classes, rows=200, features=10)
    peer = LogisticRegression(alpha=4, l1_ratio=1, solver="saga", tol=1e-10, max_iter=20_000)
    found = fit(SolverSpec("logistic", l1=4.0, l2=0.0, tol=1e-13), problem)
    np.testing.assert_allclose(found.weights, peer.fit(problem.X, problem.y).coef_, atol=1e-4)
    targets = np.eye(3)[problem.y] if classes > 2 else 2.0 * problem.y - 1
    lasso = Lasso(20 / 400, tol=1e-12).fit(problem.X, targets)
    found = fit(SolverSpec("least_squares", l1=20.0, tol=1e-14), problem)
    np.testing.assert_allclose(found.weights, np.atleast_2d(lasso.coef_), atol=1e-7)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", SOLVERS)
def test_wide_sparse_data(name, classes):
    problem = wide_sparse_problem(classes, rows=300, features=1500)
    assert_least(SolverSpec(name, l1=0.6, l2=0.1), problem)


@pytest.mark.parametrize("name", SOLVERS)
def test_copied_constant_and_distant_columns_change_nothing(name):
    problem, spec = random_problem(2, rows=200, features=5), SolverSpec(name, l1=3.0, l2=0.0)
    awkward = np.column_stack([problem.X + 1e6, problem.X[:, :2], np.ones(200), np.zeros(200)])
    found = fit(spec, with_matrix(problem, awkward))
    assert found.stop == "converged" and not found.weights[0, -2:].any()
    assert found.criterion == pytest.approx(least(spec, problem), rel=1e-7)


def test_a_run_that_is_cut_short_does_not_claim_to_have_converged():
    problem = random_problem(3, rows=300, features=60, noise=0.1)
    assert fit(SolverSpec("logistic", l1=0.1, max_iter=2), problem).stop == "max_iter"
    assert not fit(SolverSpec("logistic", l1=1e4), problem).weights.any()


@pytest.mark.parametrize(
    "spec", [SolverSpec("perceptron", l1=1.0), SolverSpec("svm", l1=1.0, update="single")]
)
def test_methods_that_cannot_take_it_say_so(spec):
    with pytest.raises(SolverError, match="l1"):
        fit(spec, random_problem(2))


def test_nearly_collinear_columns_beside_many_levels_take_few_steps():
    rng = np.random.default_rng(0)
    (a, b), levels = rng.normal(size=(2, 4000)), np.eye(700)[rng.integers(700, size=4000)]
    X = csr_array(np.column_stack([a, a + 0.01 * b, levels]))
    problem = Problem(X, 1 * (a + b > rng.logistic(size=4000)), 2)
    found = fit(SolverSpec("logistic", l1=0.05, l2=0.0, tol=1e-12), problem)
    slopes = loss("logistic", problem, vector(found))[1][:, 1:]
    assert found.stop == "converged" and found.iterations < 40 and np.abs(slopes).max() < 0.051
