import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from solvers.capacity import working_bytes
from solvers.catalog import OPTIONS, SOLVERS, Shape, Spec, check, describe, resolve
from solvers.errors import SolverError

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "methods.md").read_text(encoding="utf-8")
HUGE = Shape(200_000, 1_000_000, 2, nonzeros=10_000_000)


@pytest.mark.parametrize("name", SOLVERS)
def test_resolved_options_survive_json(name):
    extra = {"init": ((0, 1),)} if "init" in SOLVERS[name].defaults else {}
    spec = resolve(Spec(name, **extra))
    assert resolve(Spec(**json.loads(json.dumps(spec.options())))) == spec == resolve(spec)


@pytest.mark.parametrize("name", SOLVERS)
def test_exactly_the_tabled_combinations_are_accepted(name):
    for pair in itertools.product(OPTIONS["update"].choices, OPTIONS["step"].choices):
        if pair in SOLVERS[name].combinations:
            spec = resolve(Spec(name, *pair))
            assert (spec.update, spec.step) == pair
            assert resolve(spec) == spec
        else:
            with pytest.raises(SolverError):
                resolve(Spec(name, *pair))


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (Spec("perceptron"), ("single", "fixed", "best")),
        (Spec("logistic"), ("batch", "auto", "last")),
        (Spec("logistic", rate=0.1), ("batch", "fixed", "last")),
        (Spec("relaxation", rate=1.5), ("single", "fixed", "best")),
        (Spec("least_squares", update="single"), ("single", "decreasing", "last")),
    ],
)
def test_omitted_options_follow_from_the_given_ones(spec, expected):
    spec = resolve(spec)
    assert (spec.update, spec.step, spec.keep) == expected


@pytest.mark.parametrize(
    ("spec", "shape", "reason"),
    [
        (Spec("lasso"), None, "no solver"),
        (Spec("perceptron", step="newton"), None, "curvature"),
        (Spec("svm", "single", "optimal"), None, "update to batch"),
        (Spec("svm", step="newton", rate=1), None, "leave rate out"),
        (Spec("svm", step="newton", keep="average"), None, "keep to last"),
        (Spec("logistic", margin=1), None, "margin has no meaning"),
        (Spec("svm", rate=0), None, "greater than 0"),
        (Spec("svm", l2=float("nan")), None, "finite"),
        (Spec("svm", max_iter=1.5), None, "whole number"),
        (Spec("ho_kashyap", rate=2), None, "at most 1"),
        (Spec("least_squares", targets="fisher"), Shape(9, 2, 3), "two classes"),
        (Spec("least_squares", targets=(1, 2)), Shape(9, 2, 2), "one per row"),
        (Spec("svm", init=((0, 0, 0),)), Shape(9, 2, 3), "3 lists"),
        (Spec("svm", init=((0, 0),)), Shape(9, 2, 2), "3 numbers"),
        (Spec("svm", init=((0, 0, 0, 0),)), Shape(9, 2, 2, exact=False), "3 numbers"),
        (Spec("max_margin"), Shape(9, 2, 2, weighted=True), "class_weight"),
    ],
)
def test_a_refusal_gives_its_reason(spec, shape, reason):
    with pytest.raises(SolverError, match=reason) as caught:
        check(spec, shape)
    assert caught.value.code == "invalid_solver"


@pytest.mark.parametrize(
    "spec", [Spec("max_margin"), Spec("ho_kashyap"), Spec("svm", step="newton")]
)
def test_exact_routes_refuse_data_that_is_both_wide_and_tall(spec):
    check(spec, Shape(500, 1_000_000, 2, nonzeros=25_000))
    with pytest.raises(SolverError) as caught:
        check(spec, HUGE)
    assert caught.value.code == "too_large"


@pytest.mark.parametrize("name", ["perceptron", "relaxation", "least_squares", "svm", "logistic"])
def test_default_routes_take_a_million_sparse_features(name):
    check(Spec(name), HUGE)
    assert working_bytes(Spec(name), HUGE) < 1e9


def test_the_catalog_loads_neither_numba_nor_scipy():
    script = "import sys, solvers.catalog; sys.exit(bool({'numba', 'scipy'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_the_description_is_json_with_the_defaults_that_apply():
    for entry in json.loads(json.dumps(describe())):
        defaults = {option: about["default"] for option, about in entry["options"].items()}
        assert {"name": entry["name"], **defaults} == resolve(Spec(entry["name"])).options()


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
    check(Spec("svm", init=((0, 0),)), Shape(9, 2, 2, exact=False))
