"""What a learnt basis computes, how it reads, and what its stored form accepts."""

import copy
import math
import operator
import re

import numpy as np
import onnxruntime
import polars as pl
import pytest

import halfspace
from halfspace.errors import HalfspaceError
from halfspace.model.json_export import ExportedModel, read_export
from halfspace.model.model import Model
from halfspace.model.onnx_export import to_onnx
from solvers.catalog import SOLVERS
from tests.halfspace.features.test_encoder import places
from tests.halfspace.learnt.tables import ALL, accuracy, shop
from tests.halfspace.support import LIMITS, as_json, refused

BASES = [["curves"], ["rules"], ["radial"], ALL]
ROWS = [
    *shop(40, seed=9).drop("y").to_dicts(),
    {"age": -999, "spend": 1e12, "plan": "unheard of", "zone": 5},
    dict.fromkeys(("age", "spend", "plan", "zone")),
]


def learnt(table, basis=ALL, solver="logistic", **fields):
    features = {"basis": basis}
    return halfspace.train(
        table, label="y", solver=solver, features=features, validation=None, **fields
    )


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("basis", BASES, ids="+".join)
def test_every_way_of_scoring_agrees(basis, classes, tmp_path):
    model = learnt(shop(classes=classes), basis)
    assert list(model.encoder.basis.kinds) == basis
    X, found = model.encoder.encode_rows(ROWS).X, model.discriminant
    scores = model.features(X) @ found.weights.T + found.bias
    np.testing.assert_allclose(model.scores(X), scores, atol=1e-9)
    singly = [model.scores(model.encoder.encode_rows([row]).X)[0] for row in ROWS]
    np.testing.assert_allclose(singly, scores, atol=1e-9)
    np.testing.assert_allclose(model.contributions(X).sum(axis=2) + found.bias, scores, atol=1e-8)
    model.save(tmp_path / "model.json")
    assert (halfspace.load(tmp_path / "model.json").scores(X) == model.scores(X)).all()
    feed = {n: np.array([[row[n]] for row in ROWS], float) for n in ("age", "spend", "zone")}
    feed["plan"] = np.array([[row["plan"] or ""] for row in ROWS], object)
    (exported,) = onnxruntime.InferenceSession(to_onnx(model)).run(["scores"], feed)
    np.testing.assert_allclose(exported, scores, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("solver", SOLVERS)
def test_any_solver_fits_a_basis_and_its_errors_are_the_models(solver, classes):
    table = shop(150, classes)
    model = learnt(table, solver=solver)
    assert model.report.training.errors == round((1 - accuracy(model, table)) * 150) < 15
    assert len(model.history.criterion) > 1


def holds(condition, row):
    """A condition's text, worked out as a reader would."""
    if either := re.fullmatch(r"\((.*) or blank\)", condition):
        return row["spend"] is None or holds(either[1], row)
    if level := re.fullmatch(r"(\w+)([=≠])(\w+)", condition):
        cell = "blank" if row[level[1]] is None else str(row[level[1]])
        return (cell == level[3]) == (level[2] == "=")
    words, signs = condition.split(), {"<": operator.lt, "≤": operator.le, ">": operator.gt}
    values = [row[word] if word in row else float(word) for word in words[::2]]
    if None in values:
        return False
    return all(signs[s](a, b) for s, a, b in zip(words[1::2], values, values[1:], strict=False))


def test_rules_and_ramps_are_what_their_names_say():
    model, rows = learnt(shop(), ["curves", "rules"]), shop(200, seed=1).to_dicts()
    features = model.features(model.encoder.encode_rows(rows).X)
    scaled, curves, rules = model.encoder.basis.blocks
    named = list(zip(model.encoder.feature_names, features.T, strict=True))[scaled.width :]
    for name, values in named[: curves.width]:
        column, low, high = re.fullmatch(r"(\w+) from (\S+) to (\S+)", name).groups()
        cells = np.array([row[column] for row in rows], float)
        offsets = values - np.interp(cells, [float(low), float(high)], [0, 1])
        assert np.nanmax(offsets) - np.nanmin(offsets) < 1e-9
    assert rules.width > 100
    for name, values in named[curves.width :]:
        assert [all(holds(c, row) for c in name.split(" and ")) for row in rows] == values.tolist()


@pytest.mark.filterwarnings("ignore:Column")
def test_conditions_keep_the_users_units():
    rng = np.random.default_rng(0)
    minutes, days, cents = rng.integers(1440, size=300), *rng.integers(900, size=(2, 300))
    table = pl.DataFrame(
        {
            "at": [f"{n // 60}:{n % 60:02}" for n in minutes],
            "day": (np.datetime64("2021-01-01") + days).astype(str),
            "load": [f"{n} kg" for n in cents],
            "y": (minutes > 600) & (days > 300) & (cents < 700),
        }
    )
    names = " and ".join(learnt(table, ["rules"]).encoder.feature_names)
    for pattern in (r"at [>≤] \d\d:\d\d", r"day [>≤] 202\d-\d\d-\d\d", r"load [>≤] [\d.]+ kg"):
        assert re.search(pattern, names)


def test_an_input_at_its_typical_value_contributes_nothing_to_curves_or_radial():
    model = learnt(shop().select("age", "zone", "y")[:399], ["curves", "radial"])
    typical = model.encoder.scaling()["age"]["centre"]
    parts = model.contributions(model.encoder.encode_rows([[typical, 1007], [79, 1007]]).X)
    assert parts[0, 0, 0] == 0 != parts[1, 0, 0]


@pytest.mark.parametrize("copies", [1, 6])
def test_no_centre_is_a_training_row(copies):
    X = np.random.default_rng(0).normal(size=(100, 4))
    table = pl.concat([pl.DataFrame(X).with_columns(y=X[:, 0] * X[:, 1] > 0)] * copies)
    model = learnt(table, ["radial"])
    scaled, radial = model.encoder.basis.blocks
    points = scaled.of(X).scaled @ np.array(radial.metric)
    assert np.linalg.norm(points[:, None] - np.array(radial.centres), axis=2).min() > 1e-3


def test_a_block_with_no_features_is_left_out():
    model = learnt(pl.DataFrame({"plan": ["a", "b"] * 10, "y": [0, 1] * 10}))
    assert model.encoder.basis.kinds == ("rules",)
    assert accuracy(model, pl.DataFrame({"plan": ["b", "a"], "y": [1, 0]})) == 1


def test_a_tampered_basis_is_refused_or_still_works():
    table = shop(400).with_columns(day=pl.Series(np.datetime64("2021-01-01") + np.arange(400)))
    original = as_json(ExportedModel.of(learnt(table)))
    blocks, outcomes = original["encoder"]["blocks"], set()
    assert set(blocks) == {"blanks", "calendar", "codes", "scaled", *ALL}
    rows = [[None, 3.0, "pro", 1007, "2021-03-04"]] * 2
    for *path, last in [p for p in places(blocks) if p and not any(map(is_later, p))]:
        for value in None, 0, -1, 10**6, 1e150, 1e-300, math.nan, "x", "plan", [], [[]], {}:
            holder = changed = blocks | {(path or [last])[0]: None}
            changed[(path or [last])[0]] = copy.deepcopy(blocks[(path or [last])[0]])
            for key in path:
                holder = holder[key]
            holder[last] = value
            given = original | {"encoder": original["encoder"] | {"blocks": changed}}
            try:
                model = Model(*read_export(given, LIMITS))
            except HalfspaceError as error:
                outcomes.add(error.code)
                continue
            outcomes.add("accepted")
            X = model.encoder.encode_rows(rows).X
            assert model.scores(X[:1]) == pytest.approx(model.scores(X)[:1])
            assert np.isfinite(model.contributions(X)).all()
            assert len(model.encoder.feature_names) == model.encoder.width
    assert outcomes == {"accepted", "bad_model"}


def is_later(key):
    return isinstance(key, int) and key > 0


@pytest.mark.parametrize(
    ("fields", "code", "phrase"),
    [
        ({"features": {"basis": ["trees"]}}, "invalid_request", "rules"),
        ({"features": {"basis": []}}, "invalid_request", "basis"),
        ({"features": {"basis": ["rules"], "degree": 2}}, "bad_basis", "degree 1"),
        ({"features": {"basis": "auto"}, "validation": None}, "invalid_validation", "basis"),
        (
            {"features": {"basis": ["rules"]}, "solver": {"name": "svm", "init": [0] * 7}},
            "invalid_solver",
            "init",
        ),
    ],
)
def test_a_basis_that_cannot_be_learnt_is_refused(fields, code, phrase):
    with refused(code, phrase):
        halfspace.train(shop(60), label="y", **fields)


@pytest.mark.filterwarnings("ignore:.*training range")
def test_no_number_can_move_a_score_without_bound():
    rng = np.random.default_rng(0)
    a, flag, rare = rng.normal(size=12_000), rng.integers(2, size=12_000), np.zeros(12_000)
    rare[[5, 7]] = 9000
    model = learnt(
        pl.DataFrame({"a": a, "flag": flag, "rare": rare, "y": a + flag > 1}), ["curves"]
    )
    features = model.features(model.encoder.encode_rows([[0, -999, 1e9], [1e9, 0, 0]]).X)
    assert np.abs(features).max() <= 3
