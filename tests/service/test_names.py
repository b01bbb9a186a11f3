import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import Client, expect, refused
from tests.tables import XOR, customers, of_objects, slow

ROW = [[5.1, 3.5, 1.4, 0.2]]


def put(api, name, model):
    return expect(200, api.put(f"/names/{name}", json={"model": model}))


def test_a_name_follows_its_jobs_and_can_be_rolled_back(api, iris):
    first, second = (api.train(iris, "species", solver="svm", name="roll")["id"] for _ in "12")
    assert api.predict("roll", ROW)["model"] == second
    assert refused(409, api.delete(f"/models/{second}"), "roll") == "model_in_use"
    name = put(api, "roll", api.read("/names/roll")["earlier"][0]["model"])
    assert [target["model"] for target in (name, *name["earlier"])] == [first, second, first]
    assert api.predict("roll", ROW)["model"] == first
    expect(204, api.delete("/names/roll"))
    expect(204, api.delete(f"/models/{second}"))
    for gone in ("roll", second):
        assert (
            refused(404, api.post("/predict", json={"model": gone, "rows": ROW}))
            == "model_not_found"
        )


def test_under_load_no_request_fails_and_none_sees_a_name_go_back(service, api, iris):
    models = [api.train(iris, "species", solver="svm", validation=None)["id"] for _ in range(25)]
    put(api, "live", models[0])
    reported, done = [0], threading.Event()

    def call():
        with Client(service.url) as client:
            while not done.is_set():
                known = max(reported)
                answered = models.index(client.predict("live", ROW)["model"])
                assert answered >= known
                if answered > known:
                    reported.append(answered)

    with ThreadPoolExecutor(8) as pool:
        callers = [pool.submit(call) for _ in range(8)]
        try:
            for turn in range(1, len(models)):
                put(api, "live", models[turn])
                reported.append(turn)
                expect(204, api.delete(f"/models/{models[turn - 1]}"))
        finally:
            done.set()
    for caller in callers:
        caller.result()


def test_a_put_after_submission_wins_over_the_job(api):
    dataset = api.upload(XOR)
    chosen = api.train(dataset)["id"]
    job = api.submit(dataset, name="contested", **slow(1.5))
    put(api, "contested", chosen)
    api.finish(job)
    assert api.read("/names/contested")["model"] == chosen


def test_a_job_may_not_shift_the_inputs_behind_a_name(api):
    api.train(api.upload(XOR), name="ordered")
    swapped = api.upload(XOR.replace("a,b", "b,a"))
    response = api.post("/jobs", json={"dataset": swapped, "label": "y", "name": "ordered"})
    assert refused(422, response, "PUT") == "name_inputs_differ"
    put(api, "ordered", api.train(swapped)["id"])


@pytest.mark.parametrize("metric", ["accuracy", "auc", "log_loss"])
def test_promote_if_keeps_a_worse_model_from_going_live(api, churn, metric):
    spec = {
        "name": f"nightly-{metric}",
        "solver": "logistic",
        "validation": {"dataset": api.upload(of_objects(customers(seed=2)))},
        "promote_if": {"metric": metric, "max_drop": 0.005},
    }
    good = api.run(churn, **spec)
    worse = api.run(churn, **spec, features={"drop": ["age"]})
    assert (worse["status"], worse["promotion"]["promoted"]) == ("succeeded", False)
    assert f"{good['validation'][metric]:.6g}" in worse["promotion"]["reason"]
    assert api.read(f"/names/{spec['name']}")["model"] == good["model"]
    again = api.run(churn, **spec)
    assert again["promotion"].items() >= {"promoted": True, "previous": good["model"]}.items()


def test_promote_if_guards_even_the_first_model(api, churn):
    job = api.run(churn, name="picky", promote_if={"metric": "auc", "min": 0.999})
    assert job["promotion"]["promoted"] is False
    refused(404, api.get("/names/picky"))


def test_a_job_leaves_a_name_whose_callers_lack_a_new_column_and_a_put_moves_it(api, churn):
    first = api.train(churn, solver="logistic", name="narrow", features={"drop": ["plan"]})
    job = api.run(churn, solver="logistic", name="narrow")
    assert (job["promotion"]["promoted"], "'plan'" in job["promotion"]["reason"]) == (False, True)
    assert api.predict("narrow", [{"age": 30, "spend": 5}])["model"] == first["id"]
    assert put(api, "narrow", job["model"])["model"] == job["model"]
