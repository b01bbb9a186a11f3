"""Rows that do not fit in memory are streamed, and give the model that they would in memory."""

import numpy as np
import polars as pl
import pytest

from halfspace.limits import Limits
from halfspace.schemas import parse
from halfspace.tables import dataset
from halfspace.tables.formats import csv_blocks, libsvm
from halfspace.training import memory
from halfspace.training.spec import TrainingSpec
from halfspace.training.train import train
from tests.halfspace.support import noted, refused, stored

ROWS = 12_000
AMPLE, SCANT = Limits(job_memory_bytes=10**10), Limits(job_memory_bytes=1000)


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    """So that SCANT holds a quarter of the rows, without a file of gigabytes."""
    monkeypatch.setattr(csv_blocks, "BLOCK_BYTES", 60_000)
    monkeypatch.setattr(libsvm, "BLOCK_BYTES", 50_000)
    monkeypatch.setattr(dataset, "_FEWEST_ROWS", 1)
    monkeypatch.setattr(memory, "_FEWEST_SAMPLE_ROWS", 100)
    monkeypatch.setattr(memory, "needed_bytes", lambda spec, plan, rows: rows // 9)


def customers(classes=2, seed=0, bent=False):
    rng = np.random.default_rng(seed)
    x, plan = rng.normal(size=(3, ROWS)), rng.integers(3, size=ROWS)
    score = x[0] - x[1] + plan + 3 * bent * np.sin(3 * x[2]) + rng.logistic(size=ROWS)
    y = np.digitize(score, np.quantile(score, [0.7] if classes == 2 else [0.3, 0.8]))
    labels = np.array(["no", "yes", "maybe"], object)[y]
    labels[::97], labels[-1] = None, labels[-1].upper()
    return pl.DataFrame(
        {
            "email": [f"u{n}@example.com" for n in range(ROWS)],
            "a": pl.Series(np.where(rng.random(ROWS) < 0.1, np.nan, x[0].round(3))).fill_nan(None),
            "far": (1e6 + x[1]).round(2),
            "c": [f"{value:.1f}%" for value in 10 * x[2]],
            "plan": [*np.array(["basic", "pro", "team"])[plan[:-1]], "only once"],
            "y": labels.tolist(),
        }
    )


def as_dataset(frame):
    return stored(frame.write_csv().encode())


def both(data, second=None, **fields):
    spec = parse(TrainingSpec, {"label": "y", "validation": None} | fields)
    held, streamed = (train(data, spec, None, second, limits) for limits in (AMPLE, SCANT))
    assert noted(streamed, "streamed") and not noted(held, "streamed")
    return held, streamed


def assert_alike(held, streamed):
    ours, theirs = streamed.report.training, held.report.training
    assert (ours.rows, ours.stop) == (theirs.rows, theirs.stop)
    assert ours.criterion == pytest.approx(theirs.criterion, rel=3e-8)
    assert list(streamed.encoder.feature_names) == list(held.encoder.feature_names)
    np.testing.assert_allclose(streamed.published.weights, held.published.weights, atol=0.03)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["logistic", "svm", "least_squares", "relaxation"])
def test_the_optimum_is_the_same(name, classes):
    held, streamed = both(
        as_dataset(customers(classes)),
        solver={"name": name, "l2": 1} if name != "relaxation" else name,
        features={"drop": ["plan"] * (name == "relaxation")},
    )
    assert_alike(held, streamed)
    assert held.report.training.stop == "converged"
    assert len(streamed.history.iteration) <= 15


@pytest.mark.parametrize(
    "fields",
    [
        {"solver": "logistic", "features": {"standardize": False}},
        {"solver": "logistic", "features": {"degree": 2}},
        {"solver": {"name": "svm", "step": "newton"}, "class_weight": "balanced", "positive": "no"},
        {"solver": {"name": "least_squares", "targets": "fisher"}, "positive": "no"},
    ],
    ids=["unscaled", "products", "weighted", "fisher"],
)
def test_options_mean_the_same(fields):
    assert_alike(*both(as_dataset(customers()), **fields))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "solver",
    [
        {"name": "perceptron", "shuffle": False},
        {"name": "perceptron", "shuffle": False, "keep": "average", "step": "decreasing"},
        {"name": "perceptron", "update": "batch"},
        {"name": "least_squares", "update": "single", "shuffle": False, "l2": 2},
        {"name": "logistic", "step": "fixed"},
        {"name": "squared_perceptron", "step": "optimal"},
    ],
    ids=range(6),
)
def test_descent_takes_the_same_steps(solver, classes, monkeypatch):
    monkeypatch.setattr(csv_blocks, "BLOCK_BYTES", 100_000)
    held, streamed = both(as_dataset(customers(classes)), solver=solver | {"max_iter": 3})
    np.testing.assert_allclose(streamed.history.criterion, held.history.criterion, rtol=1e-9)
    np.testing.assert_allclose(streamed.history.weights, held.history.weights, rtol=1e-6, atol=1e-9)
    assert streamed.report.training.updates == held.report.training.updates


def test_a_shuffle_mixes_a_file_that_is_sorted_by_class(monkeypatch):
    monkeypatch.setattr(csv_blocks, "BLOCK_BYTES", 5000)
    solver = {"name": "perceptron", "keep": "average", "max_iter": 5}
    held, streamed = both(as_dataset(customers().sort("y")), solver=solver)
    assert streamed.report.training.errors < 1.1 * held.report.training.errors


def test_sparse_rows():
    rng = np.random.default_rng(0)
    places = np.sort(rng.integers(1000, size=(ROWS, 5)) + np.arange(1, 15_000, 3000), axis=1)
    y = (places[:, 0] % 2) ^ (rng.random(ROWS) < 0.1)
    text = "".join(
        f"{c} {' '.join(f'{p}:1' for p in row)}\n" for c, row in zip(y, places, strict=True)
    )
    assert_alike(*both(stored(text.encode()), label="label", solver="logistic"))


def test_auto_chooses_on_a_sample_and_fits_plain_columns_to_every_row():
    held, streamed = both(as_dataset(customers()), validation="auto")
    assert (streamed.encoder.basis, streamed.report.training.rows) == (
        None,
        held.report.training.rows,
    )
    assert noted(streamed, "Validation learnt from a sample")
    assert streamed.report.validation.log_loss == pytest.approx(
        held.report.validation.log_loss, 0.12
    )


def test_a_named_solver_fits_a_learnt_basis_to_every_row():
    features = {"basis": ["curves"]}
    held, streamed = both(as_dataset(customers(bent=True)), solver="logistic", features=features)
    ours, theirs = streamed.report.training, held.report.training
    assert (ours.rows, ours.criterion) == (theirs.rows, pytest.approx(theirs.criterion, rel=0.02))


def test_auto_learns_a_basis_that_keeps_the_classes_rates(monkeypatch):
    for module in ("budget", "fitting", "train"):
        monkeypatch.setattr(f"halfspace.training.{module}.most_rows", lambda *_: 4000)
    fresh = customers(seed=1, bent=True).drop_nulls("y")
    model = both(as_dataset(customers(bent=True)), validation="auto")[1]
    assert model.encoder.basis and noted(model, "fitted to a sample")
    with pytest.warns(UserWarning):
        chances = model.predict_proba(
            fresh.with_columns(plan=pl.col("plan").replace("only once", "new"))
        )
    assert chances[:, 1].mean() == pytest.approx(0.3, abs=0.02)


def test_a_rare_class_is_in_the_sample():
    frame = customers().with_columns(
        y=pl.when(pl.row_index() == 5).then(pl.lit("odd")).otherwise("y")
    )
    assert_alike(*both(as_dataset(frame), solver="logistic"))


def test_a_large_validation_dataset_is_sampled():
    data, second = as_dataset(customers()), as_dataset(customers(seed=1))
    held, streamed = both(data, second, solver="logistic", validation={"dataset": "-"})
    assert streamed.report.validation.rows < held.report.validation.rows > 11_000
    assert noted(streamed, "validation dataset", "sample")


@pytest.mark.parametrize("solver", ["ho_kashyap", "max_margin", ["logistic", "ho_kashyap"]])
def test_a_method_that_needs_all_the_rows_is_refused(solver):
    with refused("too_large", "all the rows at once", "HALFSPACE_MAX_JOB_MEMORY_BYTES"):
        train(
            as_dataset(customers()),
            parse(TrainingSpec, {"label": "y", "solver": solver}),
            None,
            None,
            SCANT,
        )


@pytest.mark.parametrize("classes", [2, 3])
def test_an_l1_penalty_removes_the_same_weights(classes):
    features = {"monotone": {"far": 1}} if classes == 2 else {}
    solver = {"name": "logistic", "l1": 60}
    held, streamed = both(as_dataset(customers(classes)), solver=solver, features=features)
    assert_alike(held, streamed)
    zeros = held.discriminant.weights == 0
    assert zeros.any() and (zeros == (streamed.discriminant.weights == 0)).all()
    if classes == 2:
        ours, theirs = (each.effects().items[0].interval for each in (streamed, held))
        assert ours == pytest.approx(theirs, rel=1e-3)
