import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from solvers.capacity import check, working_bytes
from solvers.catalog import OPTIONS, SOLVERS, describe, options_of, resolve
from solvers.errors import SolverError
from solvers.shape import Shape
from solvers.spec import SolverSpec

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "reference" / "methods.md").read_text(encoding="utf-8")
STEPS = ("auto", "fixed", "decreasing", "optimal", "newton")
HUGE = Shape(200_000, 1_000_000, 2, nonzeros=10_000_000)


@pytest.mark.parametrize("name", SOLVERS)
def test_resolved_options_survive_json(name):
    extra = {"init": ((0, 1),)} if "init" in SOLVERS[name].defaults else {}
    spec = resolve(SolverSpec(name, **extra))
    assert resolve(SolverSpec(**json.loads(json.dumps(options_of(spec))))) == spec == resolve(spec)


@pytest.mark.parametrize("name", SOLVERS)
def test_exactly_the_tabled_combinations_are_accepted(name):
    for pair in itertools.product(("batch", "single"), STEPS):
        if pair in SOLVERS[name].combinations:
            spec = resolve(SolverSpec(name, *pair))
            assert (spec.update, spec.step) == pair
            assert resolve(spec) == spec
        else:
            with pytest.raises(SolverError):
                resolve(SolverSpec(name, *pair))


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (SolverSpec("perceptron"), ("single", "fixed", "best")),
        (SolverSpec("logistic"), ("batch", "auto", "last")),
        (SolverSpec("logistic", rate=0.1), ("batch", "fixed", "last")),
        (SolverSpec("relaxation", rate=1.5), ("single", "fixed", "best")),
        (SolverSpec("least_squares", update="single"), ("single", "decreasing", "last")),
    ],
)
def test_omitted_options_follow_from_the_given_ones(spec, expected):
    spec = resolve(spec)
    assert (spec.update, spec.step, spec.keep) == expected


@pytest.mark.parametrize(
    ("spec", "shape", "reason"),
    [
        (SolverSpec("lasso"), None, "no solver"),
        (SolverSpec("perceptron", step="newton"), None, "curvature"),
        (SolverSpec("svm", "single", "optimal"), None, "update to batch"),
        (SolverSpec("svm", step="newton", rate=1), None, "leave rate out"),
        (SolverSpec("svm", step="newton", keep="average"), None, "keep to last"),
        (SolverSpec("logistic", margin=1), None, "margin has no meaning"),
        (SolverSpec("svm", rate=0), None, "greater than 0"),
        (SolverSpec("svm", l2=float("nan")), None, "finite"),
        (SolverSpec("svm", max_iter=1.5), None, "whole number"),
        (SolverSpec("ho_kashyap", rate=2), None, "at most 1"),
        (SolverSpec("least_squares", targets="fisher"), Shape(9, 2, 3), "two classes"),
        (SolverSpec("least_squares", targets=(1, 2)), Shape(9, 2, 2), "one per row"),
        (SolverSpec("svm", init=((0, 0, 0),)), Shape(9, 2, 3), "3 lists"),
        (SolverSpec("svm", init=((0, 0),)), Shape(9, 2, 2), "3 numbers"),
        (SolverSpec("svm", init=((0, 0, 0, 0),)), Shape(9, 2, 2, exact=False), "3 numbers"),
        (SolverSpec("max_margin"), Shape(9, 2, 2, weighted=True), "class_weight"),
    ],
)
def test_a_refusal_gives_its_reason(spec, shape, reason):
    with pytest.raises(SolverError, match=reason) as caught:
        check(spec, shape)
    assert caught.value.code == "invalid_solver"


@pytest.mark.parametrize(
    "spec", [SolverSpec("max_margin"), SolverSpec("ho_kashyap"), SolverSpec("svm", step="newton")]
)
def test_exact_routes_refuse_data_that_is_both_wide_and_tall(spec):
    check(spec, Shape(500, 1_000_000, 2, nonzeros=25_000))
    with pytest.raises(SolverError) as caught:
        check(spec, HUGE)
    assert caught.value.code == "too_large"


@pytest.mark.parametrize("name", ["perceptron", "relaxation", "least_squares", "svm", "logistic"])
def test_default_routes_take_a_million_sparse_features(name):
    check(SolverSpec(name), HUGE)
    assert working_bytes(SolverSpec(name), HUGE) < 1e9


def test_the_catalog_loads_no_numba():
    script = "import sys, solvers.catalog; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_the_description_is_json_with_the_defaults_that_apply():
    for entry in json.loads(json.dumps(describe())):
        defaults = {option: about["default"] for option, about in entry["options"].items()}
        assert {"name": entry["name"], **defaults} == options_of(resolve(SolverSpec(entry["name"])))


def test_the_manual_tables_the_same_combinations():
    section = MANUAL.split("## Valid combinations")[1].split("\n## ")[0]
    tabled = {
        name: {("batch", step) for step in re.findall(r"`(\w+)`", batch)}
        | {("single", step) for step in re.findall(r"`(\w+)`", single)}
        for name, batch, single in re.findall(r"^\| `(\w+)` \|(.*)\|(.*)\|$", section, re.M)
    }
    assert tabled == {name: set(method.combinations) for name, method in SOLVERS.items()}


def test_the_manual_names_every_option():
    assert [option for option in OPTIONS if f"| `{option}` |" not in MANUAL] == []


def test_init_may_be_shorter_than_an_upper_bound_on_the_features():
    check(SolverSpec("svm", init=((0, 0),)), Shape(9, 2, 2, exact=False))
