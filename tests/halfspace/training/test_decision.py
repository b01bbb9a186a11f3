"""A decision is settled on validation, and holds on fresh rows."""

import json

import numpy as np
import onnxruntime
import polars as pl
import pytest

import halfspace
from halfspace.model.onnx_export import to_onnx
from tests.halfspace.support import noted, refused


def risks(rows, seed):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, rows))
    y = np.where(1.5 * a - b - 3 > rng.logistic(size=rows), "bad", "good")
    return pl.DataFrame({"a": a, "b": b, "y": y})


TRAIN, FRESH = risks(6000, 0), risks(30_000, 1)


def decided(frame=TRAIN, solver="logistic", **fields):
    asked = {"class": "bad"} | fields.pop("decision")
    return halfspace.train(frame, label="y", solver=solver, decision=asked, **fields)


@pytest.mark.parametrize(
    ("asked", "figure", "value"),
    [("flag", "flagged", 0.1), ("recall", "recall", 0.8), ("precision", "precision", 0.5)],
)
@pytest.mark.parametrize("solver", ["logistic", "svm"])
def test_it_gives_what_was_asked(asked, figure, value, solver):
    model = decided(solver=solver, decision={asked: value})
    decision = model.report.decision
    assert (model.positive, decision.label) == ("bad", "bad")
    assert value <= getattr(decision, figure) + 1e-9 < value + 0.005
    assert getattr(model.evaluate(FRESH).decision, figure) == pytest.approx(value, abs=0.035)
    flagged = model.predict_proba(FRESH)[:, 0] >= decision.threshold
    assert ((model.predict(FRESH) == "bad") == flagged).all()
    assert model.report.validation.per_class["bad"].recall == decision.recall
    assert not noted(model, "baseline") and not noted(model, "commonest")


def test_costs_give_bayess_rule_unless_the_probabilities_are_off():
    costs = {"costs": {"false_positive": 1, "false_negative": 4}}
    plain, skewed = decided(decision=costs), decided(decision=costs, class_weight="balanced")
    assert plain.report.decision.threshold == 0.2 and skewed.report.decision.threshold > 0.5
    (_, missed), (wrong, _) = plain.evaluate(FRESH).confusion
    least = plain.evaluate(FRESH).decision.cost
    assert least == pytest.approx((4 * missed + wrong) / len(FRESH))
    assert skewed.evaluate(FRESH).decision.cost < 1.05 * least
    assert decided(decision=costs, validation=None).report.decision.threshold == 0.2


def test_a_note_says_what_no_threshold_can_give():
    coarse = TRAIN.select(a=pl.col("a") > 0, y="y")
    held = {"validation": {"holdout": 0.3}}
    assert noted(decided(coarse, decision={"flag": 0.1}, **held), "No threshold flags 10.0%")
    assert noted(decided(coarse, decision={"precision": 0.9}, **held), "precision of 90.0%")


@pytest.mark.parametrize("name", ["bad", "good"])
def test_both_exports_label_by_it(name, tmp_path):
    model = decided(decision={"class": name, "threshold": 0.8}, validation=None)
    labels = model.predict(FRESH)
    assert (labels != model.predict(FRESH, threshold=0.5)).any()
    model.save(path := tmp_path / "model.json")
    assert (halfspace.load(path).predict(FRESH) == labels).all()
    inputs = {each: FRESH[each].to_numpy()[:, None] for each in "ab"}
    assert (onnxruntime.InferenceSession(to_onnx(model)).run(["labels"], inputs)[0] == labels).all()
    file = json.loads(path.read_text())
    for damage in {"threshold": 7}, {"class": "neither"}:
        path.write_text(json.dumps(file | {"decision": file["decision"] | damage}))
        with refused("bad_model"):
            halfspace.load(path)


@pytest.mark.parametrize(
    ("fields", "code", "phrase"),
    [
        ({"decision": {}}, "invalid_request", "exactly one"),
        ({"decision": {"flag": 0.1, "recall": 0.5}}, "invalid_request", "exactly one"),
        ({"decision": {"flag": 10}}, "invalid_request", "decision.flag"),
        ({"decision": {"costs": {"false_positive": 1}}}, "invalid_request", "false_negative"),
        ({"decision": {"class": "bda", "flag": 0.1}}, "unknown_class", "'bad'"),
        ({"decision": {"flag": 0.1}, "positive": "good"}, "invalid_request", "positive"),
        ({"decision": {"flag": 0.1}, "validation": None}, "invalid_validation", "decision"),
    ],
)
def test_what_is_refused(fields, code, phrase):
    with refused(code, phrase):
        decided(**fields)


def test_it_needs_two_classes():
    with refused("decision_needs_two_classes", "there are 3"):
        decided(TRAIN.with_columns(y=np.arange(len(TRAIN)) % 3), decision={"flag": 0.1})


@pytest.mark.parametrize("validation", [None, {"folds": 5}])
def test_class_weights_do_not_change_what_costs_flag(validation):
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    frame = pl.DataFrame({"x": x, "y": 1.5 * x - 4 > rng.logistic(size=len(x))})
    costs = {"costs": {"false_positive": 1, "false_negative": 9}}
    options = {"label": "y", "solver": "logistic", "decision": costs, "validation": validation}
    plain, balanced = (
        halfspace.train(frame, class_weight=weight, **options).evaluate(frame).decision.flagged
        for weight in (None, "balanced")
    )
    assert balanced == pytest.approx(plain, abs=0.02)
