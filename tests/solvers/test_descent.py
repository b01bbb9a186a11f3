"""Every combination of update and step, against a plain loop."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from solvers.catalog import SOLVERS, resolve
from solvers.fit import fit
from solvers.optimisers import descent
from solvers.spec import SolverSpec
from tests.solvers.problems import Textbook, kesler, random_problem, vector, with_matrix

PASSES = 3
COMBINATIONS = [
    (name, update, step)
    for name, method in SOLVERS.items()
    for update, step in method.combinations
    if step != "auto"
]


def batch_step(book, a, step, rate):
    value, gradient, hessian = book.total(a)
    if step == "newton":
        move = np.linalg.pinv(hessian, rcond=1e-10) @ gradient
    elif step == "optimal":
        move = gradient * (gradient @ gradient) / (gradient @ hessian @ gradient)
    else:
        return a - rate * gradient
    while book.total(a - move)[0] > value + 1e-12:
        move /= 2
    return a - move


def reference_loop(spec, problem, a, rate):
    """Returns the weights after each pass, and after each step."""
    book = Textbook(spec, problem)
    path, steps = [a], []
    for k in range(1, PASSES + 1):
        eta = rate / k if spec.step == "decreasing" else rate
        if spec.update == "batch":
            steps.append(a := batch_step(book, a, spec.step, eta))
        else:
            a = a - eta * book.ridge * a
            for i in range(len(problem.y)):
                steps.append(a := a - eta * book.row(a, i, worst_rival=True)[1])
        path.append(a)
    return np.array(path), np.array(steps)


def start_for(problem):
    shape = problem.shape
    return np.random.default_rng(1).normal(size=(shape.functions, shape.features + 1)) / 4


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize(("name", "update", "step"), COMBINATIONS)
def test_each_pass_matches_the_reference_loop(name, update, step, classes):
    problem = random_problem(classes, rows=40, features=2, noise=3, weighted=classes != 5)
    start = start_for(problem)
    options = {"init": start.tolist(), "shuffle": False, "keep": "last", "max_iter": PASSES}
    spec = resolve(SolverSpec(name, update, step, **options))
    for X in (problem.X, csr_array(problem.X)):
        result = fit(spec, with_matrix(problem, X))
        path = reference_loop(spec, problem, start.ravel(), result.rate)[0][: result.iterations + 1]
        assert result.iterations == PASSES or result.stop == "converged"
        assert result.history.weights.reshape(path.shape) == pytest.approx(path, abs=1e-7)
        values = [Textbook(spec, problem).total(a)[0] for a in path]
        assert result.history.criterion == pytest.approx(values)


@pytest.mark.parametrize("update", ["single", "batch"])
@pytest.mark.parametrize(("name", "classes"), [("perceptron", 2), ("svm", 3)])
def test_average_is_the_mean_over_all_steps(name, classes, update):
    problem = random_problem(classes, noise=3)
    start = start_for(problem)
    options = {"init": start.tolist(), "shuffle": False, "keep": "average", "max_iter": PASSES}
    spec = resolve(SolverSpec(name, update, "fixed", **options))
    result = fit(spec, problem)
    steps = reference_loop(spec, problem, start.ravel(), result.rate)[1]
    assert vector(result).ravel() == pytest.approx(steps.mean(axis=0))


@pytest.mark.parametrize("classes", [2, 3])
def test_ho_kashyap_matches_the_reference_loop(classes):
    problem = random_problem(classes)
    Y = np.vstack(kesler(problem))
    b, path = np.ones(len(Y)), []
    for _ in range(5):
        path.append(np.linalg.pinv(Y, rcond=1e-10) @ b)
        e = Y @ path[-1] - b
        b += 0.3 * (e + abs(e))
    history = fit(SolverSpec("ho_kashyap", rate=0.3, max_iter=5), problem).history
    assert history.weights[1:].reshape(5, -1) == pytest.approx(np.array(path), abs=1e-9)


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_the_perceptron_stays_within_its_mistake_bound(classes):
    problem = random_problem(classes, noise=0)
    solution, Y = vector(fit(SolverSpec("max_margin"), problem)), np.vstack(kesler(problem))
    result = fit(SolverSpec("perceptron"), problem)
    assert result.stop == "separated"
    assert result.updates <= (Y**2).sum(axis=1).max() * (solution**2).sum()


def test_the_perceptron_clears_a_given_margin():
    problem = random_problem(3, noise=0)
    result = fit(SolverSpec("perceptron", margin=2), problem)
    assert (kesler(problem) @ vector(result).ravel()).min() > 2


def test_a_shuffled_pass_visits_every_row_once_in_an_order_set_by_the_seed():
    problem = random_problem(2)
    everything = SolverSpec("perceptron", margin=1e9, max_iter=1)
    assert vector(fit(everything, problem)) == pytest.approx(kesler(problem).sum(axis=0))
    first, again, other = (
        vector(fit(SolverSpec("perceptron"), problem, seed=s)) for s in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).any()


def test_a_pass_split_over_many_calls_gives_the_same_weights(monkeypatch):
    problem, spec = random_problem(3), SolverSpec("svm", "single", max_iter=5)
    whole = fit(spec, problem)
    monkeypatch.setattr(descent, "_CALL_WORK", 500)
    split = fit(spec, problem)
    assert (vector(whole) == vector(split)).all()
    assert whole.history.criterion == pytest.approx(split.history.criterion)


@pytest.mark.parametrize("keep", ["last", "average"])
def test_weights_that_lie_side_by_side_take_the_same_steps(keep, monkeypatch):
    problem = random_problem(classes=2)
    problem = with_matrix(problem, csr_array(problem.X))
    spec = SolverSpec("perceptron", max_iter=PASSES, keep=keep)
    apart = fit(spec, problem)
    monkeypatch.setattr(descent, "_PAIRED_FEATURES", 0)
    monkeypatch.setattr(descent, "_CALL_WORK", problem.shape.work // 3)  # Calls end in mid-pass.
    paired = fit(spec, problem)
    assert paired.updates == apart.updates > 0
    np.testing.assert_allclose(paired.history.weights, apart.history.weights)
    np.testing.assert_allclose(paired.history.criterion, apart.history.criterion)
