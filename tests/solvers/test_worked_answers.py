import numpy as np
import pytest

from solvers.errors import SolverError
from solvers.fit import fit
from solvers.problem import Problem
from solvers.spec import SolverSpec
from tests.solvers.problems import two_sets, vector, with_matrix

TRIANGLE = two_sets([(3, 3), (4, 3)], [(1, 1)])
XOR = two_sets([(0, 1), (1, 0)], [(0, 0), (1, 1)])


def test_least_squares_is_the_pseudoinverse():
    result = fit(SolverSpec("least_squares"), two_sets([(1, 2), (2, 0)], [(3, 1), (2, 3)]))
    assert vector(result)[0] == pytest.approx([11 / 3, -4 / 3, -2 / 3], abs=1e-12)


def test_least_squares_can_miss_a_separating_hyperplane():
    problem = two_sets([(1, 6), (7, 2), (8, 9), (9, 9)], [(2, 1), (2, 2), (2, 4), (7, 1)])
    result = fit(SolverSpec("least_squares"), problem)
    assert vector(result)[0] == pytest.approx([-1.187020, 0.074606, 0.195916], abs=1e-6)
    assert (result.errors, result.separable) == (1, None)
    assert fit(SolverSpec("ho_kashyap"), problem).stop == "separated"


def test_a_larger_target_excuses_a_far_row():
    problem = two_sets([(6, 9), (5, 7)], [(5, 9), (0, 10)])
    result = fit(SolverSpec("least_squares", targets=(1, 1, 1, 10)), problem)
    assert vector(result)[0] == pytest.approx([-1.051095, 1.664234, -0.897810], abs=1e-6)
    assert result.errors == 0
    assert fit(SolverSpec("least_squares"), problem).errors == 1


def test_the_perceptron_takes_seven_updates_in_file_order():
    result = fit(SolverSpec("perceptron", shuffle=False), TRIANGLE)
    assert vector(result).tolist() == [[-3, 1, 1]]
    assert (result.stop, result.updates, result.separable) == ("separated", 7, True)


def test_the_widest_margin_rests_on_the_two_nearest_rows():
    result = fit(SolverSpec("max_margin"), TRIANGLE)
    assert vector(result)[0] == pytest.approx([-2, 0.5, 0.5], abs=1e-9)
    assert result.margin == pytest.approx(np.sqrt(2))
    assert result.support.tolist() == [0, 2]


def test_xor_separates_only_with_the_product_of_its_inputs():
    assert fit(SolverSpec("ho_kashyap"), XOR).stop == "not_separable"
    with pytest.raises(SolverError, match="svm") as caught:
        fit(SolverSpec("max_margin"), XOR)
    assert caught.value.certificate.weights == pytest.approx([0.5] * 4)
    quadratic = with_matrix(XOR, np.column_stack([XOR.X, XOR.X.prod(axis=1)]))
    for name in ("ho_kashyap", "max_margin", "perceptron"):
        assert fit(SolverSpec(name), quadratic).stop == "separated"


@pytest.mark.parametrize("max_iter", [50, 51, 52])
def test_a_cycling_perceptron_returns_the_best_weights_seen(max_iter):
    X = (np.arange(6.0)[:, None] - 2.5) / 1.7
    result = fit(
        SolverSpec("perceptron", max_iter=max_iter), Problem(X, np.array([0, 0, 1, 0, 1, 1]), 2)
    )
    assert (result.stop, result.iterations) == ("max_iter", max_iter)
    assert result.errors == result.history.errors.min() == 1
