import itertools

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array

from solvers.errors import SolverError
from solvers.fit import fit
from solvers.problem import Problem
from solvers.spec import SolverSpec
from tests.solvers.problems import (
    augment,
    kesler,
    predictions,
    random_problem,
    separable_by_lp,
    vector,
    with_matrix,
)


def assert_proves_inseparable(certificate, problem):
    rows, weights = augment(problem.X)[certificate.rows], certificate.weights
    own, unit = problem.y[certificate.rows], np.eye(problem.classes)
    assert (weights > 0).all()
    if problem.classes == 2:
        assert np.bincount(own, weights) == pytest.approx([1, 1])
    else:
        assert weights.sum() == pytest.approx(1)
    rivals = 1 - own if problem.classes == 2 else certificate.rivals
    assert (own != rivals).all()
    assert (unit[own] - unit[rivals]).T @ (weights[:, None] * rows) == pytest.approx(0, abs=1e-9)


def thin_problem(gap):
    """Two classes with rows on both faces of a slab of this width. A negative one overlaps."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 5)), np.arange(200) % 2
    X[:, 0] = (2 * y - 1) * (np.abs(X[:, 0]) * (np.arange(200) >= 60) + gap / 2)
    return Problem(X @ np.linalg.qr(rng.normal(size=(5, 5)))[0] + 1, y, 2)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("classes", [2, 3, 5])
def test_verdicts_agree_with_a_linear_program(classes, seed):
    problem = random_problem(classes, noise=0.15 * seed, seed=seed)
    separable = separable_by_lp(problem)
    for name in ("perceptron", "ho_kashyap"):
        result = fit(SolverSpec(name), problem, quick=True)
        assert result.separable is separable
        assert (result.stop == "not_separable") is not separable
    try:
        assert fit(SolverSpec("max_margin"), problem).separable is separable
    except SolverError as error:
        assert (error.code, separable) == ("not_separable", False)
        assert_proves_inseparable(error.certificate, problem)


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_max_margin_solves_the_quadratic_program(classes):
    problem = random_problem(classes, rows=30, features=3, noise=0)
    Y = np.vstack(kesler(problem))
    counted = np.arange(Y.shape[1]) % 4 > 0
    oracle = minimize(
        lambda a: (a @ (counted * a) / 2, counted * a),
        np.zeros(Y.shape[1]),
        jac=True,
        constraints={"type": "ineq", "fun": lambda a: Y @ a - 1, "jac": lambda a: Y},
        options={"ftol": 1e-12, "maxiter": 500},
    )
    for X in (problem.X, csr_array(problem.X)):
        result = fit(SolverSpec("max_margin"), with_matrix(problem, X))
        assert result.weights.ravel() == pytest.approx(oracle.x[counted], rel=1e-4, abs=1e-5)
        assert (Y @ vector(result).ravel()).min() == pytest.approx(1)


@pytest.mark.parametrize("gap", [1e-3, 1e-6, 1e-9])
def test_a_thin_margin_is_told_from_a_thin_overlap(gap):
    assert fit(SolverSpec("max_margin"), thin_problem(gap)).margin == pytest.approx(
        gap / 2, rel=1e-4
    )
    assert fit(SolverSpec("ho_kashyap", tol=0.1, max_iter=200), thin_problem(gap)).separable
    with pytest.raises(SolverError) as caught:
        fit(SolverSpec("max_margin"), thin_problem(-gap))
    assert_proves_inseparable(caught.value.certificate, thin_problem(-gap))


def test_max_margin_looks_beyond_its_working_rows():
    problem = random_problem(3, rows=6000, noise=0)
    result = fit(SolverSpec("max_margin"), problem)
    assert result.iterations > 1
    assert (predictions(result, problem.X) == problem.y).all()
    support = Problem(problem.X[result.support], problem.y[result.support], 3)
    assert fit(SolverSpec("max_margin"), support).weights == pytest.approx(result.weights, rel=1e-6)


def test_equal_rows_of_different_classes_are_never_called_separable():
    base = random_problem(2, rows=20, features=150)
    base.X[np.flatnonzero(base.y)[0]] = base.X[np.flatnonzero(base.y == 0)[0]]
    for name in ("least_squares", "squared_perceptron"):
        assert fit(SolverSpec(name), base).separable is None
    assert_proves_inseparable(fit(SolverSpec("ho_kashyap"), base).certificate, base)


def test_the_default_perceptron_goes_on_only_where_the_data_is_separable():
    overlapping = fit(SolverSpec("perceptron"), thin_problem(-0.01))
    assert (overlapping.stop, overlapping.iterations) == ("not_separable", 100)
    separable = fit(SolverSpec("perceptron"), thin_problem(0.003))
    assert separable.stop == "separated"
    assert separable.iterations > 100


def test_where_rounding_decides_the_answer_is_undecided_and_has_no_certificate():
    """High powers of one column are all but collinear. The BLAS decides which few cases fail."""
    for seed, rows, degree in itertools.product(range(100), (40, 60, 120), (25, 30, 50)):
        X = np.linspace(0, 1, rows)[:, None] ** np.arange(1, degree + 1)
        problem = Problem(X, np.random.default_rng(seed).integers(2, size=rows), 2)
        try:
            fit(SolverSpec("max_margin"), problem)
        except SolverError as error:
            assert (error.certificate is None) == (error.code == "undecided")
            if error.code == "undecided":
                assert "svm" in error.detail and len(error.history.iteration)
                return
    pytest.fail("Every case was decided.")
