"""The smooth criteria reach the optimum that an independent method finds."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array, hstack, random_array
from scipy.special import logsumexp, softmax
from sklearn.linear_model import LogisticRegression, Ridge

from solvers.catalog import SOLVERS, resolve
from solvers.fit import fit
from solvers.problem import Problem
from solvers.spec import SolverSpec
from tests.solvers.problems import (
    Textbook,
    kesler,
    predictions,
    random_problem,
    vector,
    wide_sparse_problem,
    with_matrix,
)

SMOOTH = ["squared_perceptron", "relaxation", "least_squares", "svm", "logistic"]


def least_norm_solution(problem):
    X = problem.X if isinstance(problem.X, np.ndarray) else problem.X.toarray()
    b = 2.0 * problem.y[:, None] - 1 if problem.classes == 2 else np.eye(problem.classes)[problem.y]
    return np.linalg.lstsq(X - X.mean(axis=0), b - b.mean(axis=0), rcond=1e-12)[0].T


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("name", SMOOTH)
def test_converged_is_said_only_at_the_optimum(name, classes):
    problem = random_problem(classes, rows=40, features=2, noise=2, weighted=True, seed=classes)
    book = Textbook(resolve(SolverSpec(name)), problem)
    least = minimize(lambda a: book.total(a)[:2], np.zeros(book.size), jac=True, tol=1e-7).fun
    for update, step in SOLVERS[name].combinations:
        result = fit(SolverSpec(name, update, step, keep="last", max_iter=300), problem)
        assert result.criterion == pytest.approx(book.total(vector(result).ravel())[0])
        assert result.stop == "converged" or step not in ("auto", "newton")
        assert result.stop == "max_iter" or result.criterion <= least + 1e-6 * max(1, least)
        assert result.criterion < result.history.criterion[0] or update == "single"


@pytest.mark.parametrize("name", SMOOTH)
def test_a_tiny_rate_is_not_mistaken_for_convergence(name):
    assert fit(SolverSpec(name, rate=1e-14, max_iter=20), random_problem(2)).stop == "max_iter"


@pytest.mark.parametrize("name", ["squared_perceptron", "relaxation"])
@pytest.mark.parametrize("classes", [2, 5])
def test_separable_data_is_brought_to_the_margin(name, classes):
    problem = random_problem(classes, noise=0)
    result = fit(SolverSpec(name, margin=3), problem)
    assert (result.stop, result.separable) == ("separated", True)
    assert (kesler(problem) @ vector(result).ravel()).min() == pytest.approx(3, rel=1e-3)


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_newton_solves_least_squares_in_one_step(classes):
    problem = random_problem(classes)
    result = fit(SolverSpec("least_squares", step="newton"), problem)
    assert (result.stop, result.iterations) == ("converged", 1)
    assert result.weights == pytest.approx(least_norm_solution(problem))


@pytest.mark.parametrize("name", SMOOTH)
def test_the_optimal_step_never_raises_the_criterion(name):
    history = fit(SolverSpec(name, step="optimal", max_iter=100), random_problem(3)).history
    assert (np.diff(history.criterion) <= 0).all()


def test_fisher_targets_give_fishers_direction_and_threshold():
    problem = random_problem(2)
    groups = [problem.X[problem.y == label] for label in (0, 1)]
    scatter = sum(len(group) * np.cov(group.T, bias=True) for group in groups)
    direction = np.linalg.solve(scatter, groups[1].mean(axis=0) - groups[0].mean(axis=0))
    result = fit(SolverSpec("least_squares", targets="fisher"), problem)
    w = result.weights[0]
    assert w / np.linalg.norm(w) == pytest.approx(direction / np.linalg.norm(direction))
    assert result.bias[0] == pytest.approx(-problem.X.mean(axis=0) @ w)


def test_penalised_least_squares_is_ridge_regression():
    problem = random_problem(2, weighted=True)
    ridge = Ridge(alpha=5).fit(problem.X, 2 * problem.y - 1, problem.row_weights)
    assert fit(SolverSpec("least_squares", l2=10), problem).weights[0] == pytest.approx(ridge.coef_)


@pytest.mark.parametrize(
    "size",
    [(2, 20_000, 8), (4, 9000, 5), (13, 1500, 100), (3, 30, 200)],
    ids=["subsampled", "softmax", "by class", "sample space"],
)
def test_logistic_agrees_with_scikit_learn_on_every_route(size):
    problem = random_problem(size[0], rows=size[1], features=size[2], noise=4)
    oracle = LogisticRegression(alpha=10, tol=1e-8, solver="newton-cg").fit(problem.X, problem.y)
    result = fit(SolverSpec("logistic", l2=10), problem)
    assert result.stop == "converged"
    assert result.weights == pytest.approx(oracle.coef_, abs=2e-3)


def least_by_scipy(name, problem):
    """The minimum at l2 = 1, from the formulas and scipy's L-BFGS alone."""
    X, y = hstack([np.ones((len(problem.y), 1)), problem.X], "csr"), problem.y
    own, functions = np.eye(problem.classes)[y], problem.shape.functions

    def objective(flat):
        a = flat.reshape(functions, -1)
        scores = X @ a.T if functions > 1 else np.column_stack([0 * y, X @ a[0]])
        mine = (scores * own).sum(axis=1, keepdims=True)
        if name == "logistic":
            value, slopes = logsumexp(scores - mine, axis=1).sum(), softmax(scores, axis=1) - own
        else:
            shortfall = np.maximum(1 - mine + scores, 0) * (1 - own)
            value, slopes = (shortfall**2).sum(), 2 * (shortfall - own * shortfall.sum(1)[:, None])
        w = a * (np.arange(a.shape[1]) > 0)
        return value + (w**2).sum() / 2, ((X.T @ slopes).T[-functions:] + w).ravel()

    options = {"ftol": 1e-14, "gtol": 1e-9, "maxiter": 5000}
    start = np.zeros(functions * X.shape[1])
    return minimize(objective, start, jac=True, method="L-BFGS-B", options=options).fun, objective


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["svm", "logistic"])
def test_wide_sparse_data_reaches_the_minimum_that_scipy_finds(name, classes):
    problem = wide_sparse_problem(classes)
    result, (least, objective) = fit(SolverSpec(name), problem), least_by_scipy(name, problem)
    assert result.stop == "converged"
    assert [result.criterion, objective(vector(result).ravel())[0]] == pytest.approx(
        [least] * 2, rel=1e-6
    )


def test_wide_sparse_least_squares_has_the_least_norm():
    problem = wide_sparse_problem(2, rows=1001, features=1500)
    result = fit(SolverSpec("least_squares"), problem)
    assert result.weights == pytest.approx(least_norm_solution(problem), abs=1e-3)


@pytest.mark.parametrize("features", [4, 80, 300])
def test_singular_least_squares_has_the_least_norm(features):
    base = random_problem(3, features=features)
    indicators = np.eye(3)[np.arange(60) % 3]
    X = np.column_stack([base.X, 10 * base.X[:, 0], indicators, np.full(60, 7.0)])
    expected = least_norm_solution(with_matrix(base, X))
    for matrix in (X, csr_array(X)):
        result = fit(SolverSpec("least_squares"), with_matrix(base, matrix))
        assert result.weights == pytest.approx(expected, abs=1e-8)


def test_least_squares_finds_a_signal_that_the_gram_matrix_rounds_away():
    rng = np.random.default_rng(0)
    common, y = rng.normal(size=100), np.arange(100) % 2
    problem = Problem(np.column_stack([common, common + 3e-9 * y]), y, 2)
    assert fit(SolverSpec("least_squares"), problem).criterion < 1e-6


def test_a_warm_start_saves_passes_and_changes_nothing():
    problem = random_problem(3, rows=500)
    cold = fit(SolverSpec("logistic", l2=2), problem)
    warm = fit(SolverSpec("logistic", l2=2), problem, warm=fit(SolverSpec("logistic"), problem))
    assert warm.iterations < cold.iterations
    assert warm.criterion == pytest.approx(cold.criterion, rel=1e-7)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("name", ["least_squares", "svm", "logistic", "max_margin"])
def test_adding_a_billion_to_a_column_changes_no_prediction(name, sparse):
    problem = random_problem(3, noise=0)
    X = problem.X + np.array([1e9, 0, 0, 0])
    near, far = (
        fit(SolverSpec(name), problem),
        fit(SolverSpec(name), with_matrix(problem, csr_array(X) if sparse else X)),
    )
    assert far.weights == pytest.approx(near.weights, rel=1e-2, abs=1e-3)
    assert (predictions(far, X) == predictions(near, problem.X)).all()


@pytest.mark.parametrize("name", SMOOTH)
def test_a_column_that_is_constant_but_for_rounding_gets_no_weight(name):
    X = np.array([[1, 0.3], [2, 0.1 + 0.2], [8, 0.3], [3, 0.3], [7, 0.3], [9, 0.3]])
    assert fit(SolverSpec(name), Problem(X, np.array([0, 0, 0, 1, 1, 1]), 2)).weights[0, 1] == 0


def test_dual_ascent_finds_the_bias_however_long_the_rows():
    X = csr_array(random_array((1100, 20_000), density=0.001, rng=1)) * 50
    y = (np.arange(1100) % 5 == 0).astype(np.int64)
    result = fit(SolverSpec("svm", max_iter=150), Problem(X, y, 2))
    assert result.stop == "converged"
    assert result.criterion == pytest.approx(least_by_scipy("svm", Problem(X, y, 2))[0], rel=1e-6)
