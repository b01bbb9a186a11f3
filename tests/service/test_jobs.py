import numpy as np
import pytest

from solvers.catalog import SOLVERS
from tests.harness import eventually, expect, refused
from tests.tables import XOR, blobs, numbers, slow


def test_a_job_fills_in_its_defaults_and_answers_when_it_ends(api, iris):
    body = f'{{"dataset": "{iris}", "label": "species", "solver": "svm"}}'
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    response = api.post("/jobs?wait=50", content=body, headers=form)
    job = expect(202, response)
    assert response.headers["Location"] == f"/jobs/{job['id']}"
    assert (job["status"], job["attempts"], job["error"]) == ("succeeded", 1, None)
    assert job["spec"]["solver"]["l2"] == 1
    assert job["spec"]["validation"] == {"folds": 5}
    assert job["spec"]["features"]["degree"] == 1
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    model = api.read(f"/models/{job['model']}")
    assert (job["training"], job["validation"]) == (model["training"], model["validation"])


@pytest.mark.parametrize("solver", [*sorted(SOLVERS.keys() - {"max_margin"}), "auto"])
def test_sending_a_jobs_own_spec_again_gives_the_same_model(api, churn, solver):
    job = api.run(churn, solver=solver)
    first, second = api.read(f"/models/{job['model']}"), api.train(**job["spec"])
    assert (first["weights"], first["validation"]) == (second["weights"], second["validation"])


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"label": "specie"}, ["specie", "species"]),
        ({"label": None}, ["species"]),
        ({"label": "petal_length"}, ["petal_length"]),
        ({"dataset": "ds_none"}, ["ds_none"]),
        ({"solvr": "svm"}, ["solvr", "'solver'"]),
        ({"solver": "percepton"}, ["'perceptron'"]),
        ({"solver": {"name": "svm", "l22": 1}}, ["solver.l22", "'l2'"]),
        ({"solver": {"name": "svm", "max_iter": 1.7}}, ["solver.max_iter"]),
        ({"solver": {"name": "perceptron", "rate": 0}}, ["solver.rate"]),
        ({"solver": {"name": "perceptron", "step": "newton"}}, ["curvature"]),
        ({"solver": {"name": "least_squares", "targets": "fisher"}}, ["two classes"]),
        ({"solver": {"name": "perceptron", "init": [0, 1]}}, ["init"]),
        ({"solver": ["svm", "logistic"], "validation": None}, ["needs validation"]),
        ({"features": {"standardise": True}}, ["features.standardise", "'standardize'"]),
        ({"features": {"drop": ["petal_widht"]}}, ["petal_width"]),
        ({"classes": ["setosa", "rose"]}, ["rose"]),
        ({"classes": ["setosa"]}, ["class"]),
        ({"positive": "setosa"}, ["positive"]),
        ({"class_weight": {"rose": 2}}, ["rose"]),
        ({"validation": {"folds": 5, "holdout": 0.2}}, ["exactly one"]),
        ({"validation": {"dataset": ""}}, ["validation.dataset"]),
        ({"solver": [{}] * 51}, ["solver: ", "50"]),
        ({"features": {"drop": ["a", 1, 2]}}, ["features.drop[1]"]),
        ({"name": "mdl_mine"}, ["name"]),
        ({"promote_if": {"min": 0.5}}, ["give a name"]),
        ({"name": "n", "promote_if": {"max_drop": 0}}, ["max_drop", "dataset"]),
    ],
)
def test_what_is_knowably_wrong_is_refused_at_submission(api, iris, spec, words):
    refused(422, api.post("/jobs", json={"dataset": iris, "label": "species"} | spec), *words)


@pytest.mark.parametrize("body", ["", "{'dataset': 1}", '{"dataset": "\\ud800"}'])
def test_a_body_that_is_not_json_is_refused(api, body):
    assert refused(400, api.post("/jobs", content=body)) == "invalid_json"


def test_an_expansion_too_large_for_memory_is_refused_with_its_size(api):
    spec = {
        "dataset": api.upload(numbers(*blobs(100, 200))),
        "label": "y",
        "features": {"degree": 5},
    }
    assert refused(422, api.post("/jobs", json=spec), "2,872,408,790")


def test_a_running_job_shows_progress_and_a_growing_history_until_it_is_cancelled(api):
    job = api.submit(api.upload(XOR), **slow())
    seen = api.await_training(job)["progress"]
    assert seen["phase"] == "training"
    assert seen["errors"] >= 1
    eventually(lambda: api.read(f"/jobs/{job}/history")["iteration"][-1] > seen["iteration"])
    assert refused(409, api.delete(f"/jobs/{job}")) == "job_unfinished"
    cancelled = expect(200, api.post(f"/jobs/{job}/cancel"))
    assert (cancelled["status"], cancelled["model"]) == ("cancelled", None)
    assert 2 <= len(api.read(f"/jobs/{job}/history")["iteration"]) <= 2000


def test_a_model_and_its_history_outlive_the_job(api):
    job = api.run(api.upload(XOR), solver={"name": "perceptron", "max_iter": 5000})
    history = api.read(f"/jobs/{job['id']}/history")
    assert refused(409, api.post(f"/jobs/{job['id']}/cancel")) == "job_ended"
    expect(204, api.delete(f"/jobs/{job['id']}"))
    assert api.read(f"/models/{job['model']}/history") == history
    assert history["iteration"][-1] == 5000
    assert {len(series) for series in history.values()} == {len(history["iteration"])}
    table = api.get(f"/models/{job['model']}/history", headers={"Accept": "text/csv"}).text
    assert table.splitlines()[0] == "iteration,criterion,errors,step,seconds,w0,w1,w2"
    assert len(table.splitlines()) == 1 + len(history["iteration"])


def test_a_run_that_blows_up_advises_a_rate_and_keeps_its_history(api, iris):
    solver = {"name": "least_squares", "update": "batch", "step": "fixed", "rate": 10}
    job = api.run(iris, "species", solver=solver)
    assert (job["status"], job["error"]["code"]) == ("failed", "diverged")
    assert "rate" in job["error"]["detail"]
    criterion = api.read(f"/jobs/{job['id']}/history")["criterion"]
    assert criterion[1] > criterion[0]


def test_a_start_vector_and_the_history_are_in_the_datas_units(api):
    X, y = blobs(60, 2)
    solver = {"name": "svm", "update": "batch", "step": "optimal", "init": [3, 0.02, -0.05]}
    model = api.train(api.upload(numbers(100 * X + 1000, y)), solver=solver)
    path = api.read(f"/models/{model['id']}/history")["weights"]
    np.testing.assert_allclose(path[0], solver["init"])
    np.testing.assert_allclose(path[-1], model["bias"] + model["weights"][0])


def test_a_repeat_with_an_idempotency_key_returns_the_first_job(api, iris):
    key, spec = {"Idempotency-Key": "job-1"}, {"dataset": iris, "label": "species", "solver": "svm"}
    assert len({expect(202, api.post("/jobs", json=spec, headers=key))["id"] for _ in "12"}) == 1
    other = api.post("/jobs", json=spec | {"seed": 1}, headers=key)
    assert refused(422, other) == "idempotency_key_reused"


def test_all_eight_solvers_are_described(api):
    assert [solver["name"] for solver in api.read("/solvers")["items"]] == [
        *("perceptron", "squared_perceptron", "relaxation", "least_squares"),
        *("ho_kashyap", "max_margin", "svm", "logistic"),
    ]


def test_a_start_vector_fits_the_categories_that_the_chosen_classes_have(api):
    dataset = api.upload("colour,y\nred,a\nred,a\nblue,b\nblue,b\nteal,c\nteal,c\n")
    solver = {"name": "perceptron", "init": [0, 1, -1]}
    model = api.train(dataset, solver=solver, classes=["a", "b"])
    assert (model["features"], model["weights"]) == (["colour=blue", "colour=red"], [[1, -1]])


def test_a_comparison_shows_its_leaderboard_or_why_every_candidate_failed(api, churn):
    first, last = api.run(churn, solver=["max_margin", "logistic"])["leaderboard"]
    assert first.keys() >= {"solver", "degree", "status", "score", "accuracy", "stops", "seconds"}
    assert (last["status"], last["error"]["code"]) == ("failed", "not_separable")
    assert api.run(churn, solver=["max_margin"])["error"]["code"] == "all_candidates_failed"


def test_a_validation_dataset_that_lacks_a_column_is_refused_at_submission(api, churn):
    spec = {"dataset": churn, "label": "y", "validation": {"dataset": api.upload(XOR)}}
    refused(422, api.post("/jobs", json=spec), "validation dataset", "'age'")
