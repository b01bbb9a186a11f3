"""What holds for every solver: the account of the run, awkward data and interruption."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from solvers.catalog import SOLVERS
from solvers.criteria import kernels
from solvers.errors import SolverError
from solvers.fit import fit, warm_up
from solvers.problem import Problem
from solvers.spec import SolverSpec
from tests.solvers.problems import predictions, random_problem, vector, with_matrix

AWKWARD = {
    "badly scaled": lambda X: X * [1e-3, 1, 1e2, 1e5],
    "collinear": lambda X: np.column_stack([X, X[:, 0], X[:, 1] - X[:, 2]]),
    "constant": lambda X: np.column_stack([X, np.zeros(len(X)), np.full(len(X), 3.0)]),
    "wide": lambda X: np.column_stack([X, np.random.default_rng(0).normal(size=(len(X), 150))]),
}


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("name", SOLVERS)
def test_awkward_data_gets_a_truthful_model(name, kind, classes):
    base = random_problem(classes, noise=0)
    X = AWKWARD[kind](base.X)
    result = fit(SolverSpec(name), with_matrix(base, X), quick=name == "perceptron")
    assert result.errors == (predictions(result, X) != base.y).sum()
    assert result.separable in (True, None)
    if result.stop == "max_iter":
        assert (name, kind) == ("perceptron", "badly scaled")
        assert "separable" in result.notes[0]
    else:
        assert result.errors <= (0 if result.stop == "separated" else 15)


@pytest.mark.parametrize("features", [0, 3, 200])
@pytest.mark.parametrize("name", [name for name in SOLVERS if name != "max_margin"])
def test_a_model_with_no_weights_says_so(name, features):
    problem = Problem(np.zeros((6, features)), np.array([0, 0, 0, 0, 1, 1]), 2)
    assert any("All weights are zero" in note for note in fit(SolverSpec(name), problem).notes)


@pytest.mark.parametrize("name", SOLVERS)
def test_numbers_too_large_to_square_never_give_a_broken_model(name):
    base = random_problem(2, noise=0)
    try:
        result = fit(SolverSpec(name), with_matrix(base, base.X * 1e200))
    except SolverError as error:
        assert error.code == "invalid_data"
    else:
        assert result.errors < 10


def test_the_margin_is_the_least_distance_to_a_boundary():
    problem = random_problem(3)
    result = fit(SolverSpec("svm"), problem)
    scores, w = problem.X @ result.weights.T + result.bias, result.weights
    distances = [
        (row[own] - row[other]) / np.linalg.norm(w[own] - w[other])
        for row, own in zip(scores, problem.y, strict=True)
        for other in {0, 1, 2} - {own}
    ]
    assert result.margin == pytest.approx(min(distances))


@pytest.mark.parametrize("update", ["batch", "single"])
def test_the_textbook_squared_perceptron_is_stuck_at_zero_and_says_so(update):
    result = fit(SolverSpec("squared_perceptron", update, margin=0), random_problem(2, noise=0))
    assert result.stop != "separated"
    assert result.margin is None
    assert "margin 0" in result.notes[0]


@pytest.mark.parametrize(
    ("name", "update"), [("relaxation", "batch"), ("least_squares", "single"), ("svm", "batch")]
)
def test_a_run_that_blows_up_advises_a_rate_and_keeps_its_history(name, update):
    problem = random_problem(2, noise=5)
    with pytest.raises(SolverError) as caught:
        fit(SolverSpec(name, update, "fixed", rate=1.5), problem)
    assert caught.value.code == "diverged"
    assert np.isfinite(caught.value.history.criterion).all()
    assert f"{fit(SolverSpec(name, update, 'fixed'), problem).rate:.2g}" in caught.value.detail


def test_a_long_history_is_thinned_but_keeps_both_ends():
    result = fit(SolverSpec("perceptron", max_iter=7999, keep="last"), random_problem(2, noise=5))
    history = result.history
    assert 1000 <= len(history.iteration) <= 2000
    assert history.iteration[[0, -1]].tolist() == [0, 7999]
    assert (np.diff(history.seconds) >= 0).all()
    assert (history.weights[-1] == vector(result)).all()


def test_max_seconds_ends_a_run_with_a_model():
    spec = SolverSpec("perceptron", max_iter=10**9, max_seconds=0.01)
    result = fit(spec, random_problem(2, noise=5))
    assert result.stop == "max_seconds"
    assert result.weights.any()


@pytest.mark.parametrize("name", SOLVERS)
def test_a_watcher_sees_the_history_and_can_cancel(name):
    def watch(snapshot, share):
        if len(snapshot().iteration) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(SolverSpec(name), random_problem(3, noise=0), watch=watch)


def test_a_class_weight_of_two_counts_a_row_twice():
    problem = random_problem(2)
    twice = np.concatenate([np.arange(60), np.flatnonzero(problem.y)])
    weighted = fit(SolverSpec("svm"), Problem(problem.X, problem.y, 2, 1.0 + problem.y))
    repeated = fit(SolverSpec("svm"), Problem(problem.X[twice], problem.y[twice], 2))
    assert vector(weighted) == pytest.approx(vector(repeated), abs=1e-4)


def test_no_kind_of_input_is_modified_or_needs_another_compilation():
    warm_up()
    problem = random_problem(3, noise=0, weighted=True)
    long_indices = csr_array(problem.X)
    long_indices.indices = long_indices.indices.astype(np.int64)
    long_indices.indptr = long_indices.indptr.astype(np.int64)
    for array in (problem.X, problem.y, long_indices.data, long_indices.indices):
        array.flags.writeable = False
    for X in (problem.X, long_indices):
        for name in SOLVERS.keys() - {"max_margin"}:
            fit(SolverSpec(name), with_matrix(problem, X))
        start = np.ones((3, 5), dtype=int).tolist()
        fit(
            SolverSpec("perceptron", rate=2, margin=1, init=start, keep="average", max_iter=2),
            problem,
        )
    assert len(kernels.assess.signatures) == len(kernels.descend.signatures) == 1
