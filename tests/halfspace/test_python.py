"""`halfspace.train`, `load` and `Model`, with no service."""

import datetime
import gzip
import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import halfspace
from tests.halfspace.support import refused
from tests.harness import IRIS
from tests.tables import customers, of_objects

PEOPLE = customers()


@pytest.fixture(scope="module")
def model():
    return halfspace.train(pl.DataFrame(PEOPLE), label="y", solver="logistic")


def test_frames_and_paths_give_the_same_model_and_leave_no_file(model, tmp_path):
    (path := tmp_path / "people.csv.gz").write_bytes(
        gzip.compress(of_objects(PEOPLE).encode("utf-16"))
    )
    expected, frame = model.predict_proba(pl.DataFrame(PEOPLE)), pd.DataFrame(PEOPLE)
    typed = frame.convert_dtypes().astype({"plan": "category"})
    for data in (path, str(path), frame, typed, frame.astype(object), pl.LazyFrame(PEOPLE)):
        other = halfspace.train(data, {"label": "y"}, solver="logistic")
        np.testing.assert_allclose(other.predict_proba(data), expected, atol=1e-12)
    assert list(tmp_path.iterdir()) == [path]


def test_a_saved_model_loads_and_predicts_the_same(model, tmp_path):
    model.save(tmp_path / "model.json")
    loaded, frame = halfspace.load(tmp_path / "model.json"), pd.DataFrame(PEOPLE)
    assert isinstance(loaded, halfspace.Model)
    assert (loaded.classes, loaded.report.validation) == (["no", "yes"], model.report.validation)
    assert (loaded.predict_proba(frame) == model.predict_proba(frame)).all()
    with refused("bad_json"):
        halfspace.load(IRIS)


def test_columns_match_by_name_and_each_row_gets_an_answer(model):
    frame = pd.DataFrame(PEOPLE, index=range(len(PEOPLE), 0, -1))
    shuffled = frame[["spend", "plan", "age"]].assign(extra=[[1]] * len(frame))
    assert (model.predict(shuffled) == model.predict(frame)).all()
    assert model.predict_proba(pd.DataFrame([dict.fromkeys(frame)])).shape == (1, 2)
    assert (model.predict(frame[:0]).shape, model.predict_proba(frame[:0]).shape) == ((0,), (0, 2))
    flagged = model.predict(frame, threshold=0.2) == "yes"
    assert (flagged == (model.predict_proba(frame)[:, 1] >= 0.2)).all()
    with refused("missing_column", "'age'"):
        model.predict(frame.drop(columns="age"))
    with pytest.warns(UserWarning, match="'gold'"):
        model.predict(frame.assign(plan="gold"))


@pytest.mark.parametrize("labels", [[0, 1], [False, True], [0.5, 1.5], ["0", "1"]])
@pytest.mark.parametrize("dtype", [None, "category", object])
def test_labels_keep_their_type(labels, dtype):
    frame = pd.DataFrame({0: [1, 2, 8, 9], "y": pd.Series(np.repeat(labels, 2), dtype=dtype)})
    found = halfspace.train(
        frame, label="y", positive=frame["y"][0], class_weight={frame["y"][0]: 1}
    )
    assert [(label, type(label)) for label in found.predict(frame).tolist()[1:3]] == [
        (label, type(label)) for label in labels
    ]


def test_pandas_times_read_as_polars_times_do():
    noon = datetime.datetime(2024, 1, 1, 12, tzinfo=datetime.UTC)
    cells = {
        "at": [noon + datetime.timedelta(hours=n) for n in (1, 2, 8)] + [None],
        "day": [datetime.date(2024, 1, n) for n in (3, 1, 2, 4)],
        "took": [datetime.timedelta(seconds=n) for n in (5, 1, 90, 7)],
        "y": list("aabb"),
    }
    frame = pd.DataFrame(cells).assign(
        at=lambda f: f["at"].dt.tz_convert(datetime.timezone(datetime.timedelta(hours=5)))
    )
    ours, theirs = (halfspace.train(each, label="y") for each in (frame, pl.DataFrame(cells)))
    assert [each.type for each in ours.encoder.inputs] == ["date", "date", "number"]
    np.testing.assert_allclose(ours.published.weights, theirs.published.weights)


def test_a_validation_dataset_is_a_frame_and_a_file_may_have_options(tmp_path):
    second = pd.DataFrame(customers(50, seed=1))
    (path := tmp_path / "latin.csv").write_bytes(
        of_objects(PEOPLE).replace("pro", "pró").encode("cp1252")
    )
    found = halfspace.train(
        path, label="y", validation={"dataset": second}, read={"encoding": "cp1252"}
    )
    assert (found.report.validation.method, found.report.validation.rows) == ("dataset", 50)
    assert len(found.predict(path, encoding="cp1252")) == len(PEOPLE)


@pytest.mark.parametrize(
    ("fields", "code", "phrase"),
    [
        ({"label": "specie"}, "unknown_column", "'species'"),
        ({"solvr": "svm"}, "invalid_request", "'solver'"),
        ({"solver": {"name": "svm", "l2": -1}}, "invalid_request", "solver.l2"),
        ({"solver": {"name": "svm", "margin": 1}}, "invalid_solver", "margin"),
        ({"solver": "max_margin"}, "not_separable", "svm"),
        ({"seed": object()}, "invalid_request", "seed"),
        ({"solver": {"name": "svm", "l2": np.inf}}, "invalid_request", "solver.l2"),
        ({"validation": {"dataset": None}}, "not_a_table", "NoneType"),
        ({"spec": pd.Series([0, 1])}, "invalid_request", "label="),
    ],
)
def test_a_refusal_has_the_services_code_and_words(fields, code, phrase):
    with refused(code, phrase):
        halfspace.train(IRIS, **{"label": "species"} | fields)


def test_other_kinds_of_data_and_data_past_a_limit_are_refused(monkeypatch):
    with refused("not_a_table", "DataFrame"):
        halfspace.train(np.ones((4, 2)), label="y")
    monkeypatch.setenv("HALFSPACE_MAX_COLUMNS", "3")
    with refused("too_many_columns", "HALFSPACE_MAX_COLUMNS"):
        halfspace.train(IRIS, label="species")


def test_progress_is_reported_and_may_cancel():
    seen = []
    found = halfspace.train(IRIS, {"label": "species", "solver": "svm"}, seen.append)
    assert [*dict.fromkeys(p.phase for p in seen)] == ["encoding", "training", "validating", "done"]
    assert [p.fraction for p in seen] == sorted(p.fraction for p in seen)
    assert seen[-1].history().criterion[-1] == found.report.training.criterion
    with pytest.raises(ZeroDivisionError):
        halfspace.train(IRIS, label="species", progress=lambda progress: 1 / 0)


def test_the_import_is_light_and_a_programs_own_modules_do_not_get_in_the_way(tmp_path):
    for name in ("service", "worker", "store"):
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    (tmp_path / "main.py").write_text(
        "import sys, halfspace\n"
        "assert not {'numpy', 'polars'} & set(sys.modules)\n"
        f"halfspace.train({str(IRIS)!r}, label='species').save('model.json')\n"
        "assert not {'flask', 'celery', 'redis', 'pandas'} & set(sys.modules)\n"
    )
    subprocess.run([sys.executable, "main.py"], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    "fields",
    [
        {"solver": {"name": "perceptron", "max_iter": 300}, "validation": None},
        {"solver": "logistic", "validation": None},
        {"solver": "svm"},
        {},
    ],
    ids=str,
)
def test_progress_rises_through_a_fit_and_ends_at_one(fields):
    X, seen = np.random.default_rng(0).normal(size=(300, 3)), []
    frame = pl.DataFrame(X).with_columns(y=X[:, 0] + X[:, 1] * X[:, 2] > 0)
    halfspace.train(frame, fields, lambda now: seen.append(now), label="y")
    fractions = [now.fraction for now in seen]
    assert fractions == sorted(fractions) and fractions[-2] < fractions[-1] == 1
    assert len({now.fraction for now in seen if now.phase == "training"}) > 2
    assert fractions[-2] > 0.5


@pytest.mark.parametrize("name", ["Client", "HalfspaceError", "Model"])
def test_every_public_method_has_a_signature_to_show(name):
    methods = inspect.getmembers(getattr(halfspace, name), inspect.isfunction)
    assert methods and all(inspect.signature(method).parameters for _, method in methods)
