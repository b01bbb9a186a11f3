import io
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.image import imread

from service.http.memo import Memo
from service.plots.canvas import Subject
from service.plots.captions import captions
from service.plots.planes import choose_plane
from service.routes.plots import PLOTS
from store.store import Store
from tests.harness import refused
from tests.tables import XOR, blobs, numbers


def words(api, model, plot, **params):
    response = api.get(f"/models/{model['id']}/plots/{plot}.svg", params=params)
    assert (response.status_code, response.headers["Content-Type"][:13]) == (200, "image/svg+xml")
    return " | ".join(ElementTree.fromstring(response.content).itertext())


@pytest.mark.parametrize("plot", PLOTS)
def test_each_plot_comes_as_a_png_and_as_an_svg_in_which_names_stay_text(api, plot):
    table = numbers(*blobs(40, 2, spread=0.3)).replace("x1", "$\\bad<x>$").replace("c1", "_<b>&")
    model = api.train(api.upload(table), solver={"name": "max_margin", "trace": True})
    assert (
        imread(io.BytesIO(api.get(f"/models/{model['id']}/plots/{plot}.png").content)).std() > 0.03
    )
    text = words(api, model, plot)
    assert {
        "convergence": "training errors" in text,
        "regions": "support vector" in text and "margin" in text and "_<b>&" in text,
        "path": "solution region" in text and "$\\bad<x>$" in text,
        "weights": "$\\bad<x>$" in text,
        "effects": "Effects on the score" in text,
        "update": "At the start" in text and "_<b>&" in text,
        "gains": "share of" in text and "perfect" in text,
        "calibration": "came true" in text,
        "confusion": "% right" in text and "_<b>&" in text,
    }[plot]


@pytest.mark.parametrize(
    ("columns", "classes", "degree"), [(1, 2, 2), (2, 5, 3), (6, 2, 1), (4, 3, 2)]
)
def test_the_regions_under_the_points_are_the_models_own_answers(
    service, api, columns, classes, degree
):
    X, y = blobs(90, columns, classes)
    model = api.train(
        api.upload(numbers(7 * X + 100, y)), solver="svm", features={"degree": degree}
    )
    store = Store(f"unix://{(service.data / 'redis.sock').resolve()}")
    subject = Subject(store, store.model(model["id"]), {})
    plane = choose_plane(subject.model, subject.sample()[0], None, None)
    final = subject.model.discriminant
    drawn = final.probabilities(plane.scores(final, *plane.points.T))
    np.testing.assert_allclose(
        drawn, api.predict(model, (7 * X + 100).tolist())["probabilities"], atol=1e-7
    )
    assert ("projection" in words(api, model, "regions")) == (columns > 2)


def test_a_chosen_pair_is_labelled_as_a_slice(api, iris_model, churn_model):
    text = words(api, iris_model, "regions", x="petal_length", y="petal_width")
    assert "slice" in text and "petal_width" in text
    refused(422, api.get(f"/models/{churn_model['id']}/plots/regions.svg?x=age&y=plan"), "'spend'")


def test_convergence_overlays_other_jobs(api, iris, iris_model):
    other = api.run(iris, "species", solver="perceptron")
    text = words(api, iris_model, "convergence", compare=other["id"])
    assert "logistic" in text and "perceptron" in text
    refused(404, api.get(f"/models/{iris_model['id']}/plots/convergence.svg?compare=job_none"))


def test_long_names_that_start_alike_are_told_apart(api):
    question = "How satisfied are you with the following part of our service: "
    table = numbers(*blobs(40, 2, spread=0.3))
    for short, long in (("x1", "price"), ("x2", "speed"), ("c0", "agrees"), ("c1", "objects")):
        table = table.replace(short, question + long)
    model = api.train(api.upload(table), solver="logistic")
    for plot, names in (
        ("weights", "price speed"),
        ("effects", "price speed"),
        ("confusion", "agrees objects"),
    ):
        assert all(name in words(api, model, plot) for name in names.split())


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("ab", max_size=4).map(lambda end: end.replace("a", "a" * 30)), unique=True))
def test_names_that_differ_get_short_captions_that_differ(names):
    short = captions(names, 16)
    assert len({*short}) == len(names) and all(len(each) < 40 for each in short)


def test_a_crowd_gets_its_plots_and_a_kept_one_goes_with_its_rows(service, api):
    dataset = api.upload(numbers(*blobs(40, 2)))
    model = api.train(dataset, solver="logistic")
    paths = [f"/models/{model['id']}/plots/{plot}.svg" for plot in ("regions", "weights", "gains")]
    with ThreadPoolExecutor(60) as pool:
        replies = [*pool.map(api.get, paths * 20)]
    assert {reply.status_code for reply in replies} == {200}
    known = {"If-None-Match": replies[0].headers["ETag"]}
    assert api.get(paths[0], headers=known).status_code == 304
    api.delete(f"/datasets/{dataset}")
    assert refused(422, api.get(paths[0], headers=known), "erased") == "plot_unavailable"


def test_a_result_is_made_once_and_the_oldest_is_dropped():
    memo, made = Memo(10), []

    def get(key):
        return memo.get(key, lambda: made.append(key) or key * 4)

    with ThreadPoolExecutor(8) as pool:
        assert {*pool.map(get, [b"a"] * 50)} == {b"aaaa"}
    for key in (b"b", b"a", b"c", b"a", b"b"):
        get(key)
    assert made == [b"a", b"b", b"c", b"b"]


def test_a_trace_names_the_files_rows_and_each_update_is_drawn(api):
    table = "x,y\n9,\n1,a\n3,b\n"
    solver = {"name": "perceptron", "shuffle": False, "trace": True}
    model = api.train(api.upload(table), solver=solver, features={"standardize": False})
    trace = api.read(f"/models/{model['id']}/history")["trace"]
    assert trace[:2] == [
        {"pass": 1, "row": 2, "weights": [-1, -1]},
        {"pass": 1, "row": 3, "weights": [0, 2]},
    ]
    assert trace[-1]["weights"] == [*model["bias"], *model["weights"][0]]
    assert trace == api.read(f"/jobs/{model['job']}/history")["trace"]
    assert "After update 2, in pass 1: 1 row wrong" in words(api, model, "update", update=2)
    refused(422, api.get(f"/models/{model['id']}/plots/update.svg?update=999"), "updates")


@pytest.mark.parametrize(
    ("columns", "classes", "solver"), [(1, 2, "max_margin"), (5, 3, "ho_kashyap")]
)
def test_a_certificates_rows_are_drawn(api, columns, classes, solver):
    job = api.run(api.upload(numbers(*blobs(90, columns, classes, spread=9))), solver=solver)
    drawn = api.get(f"/jobs/{job['id']}/plots/certificate.svg").text
    assert all(
        f"row {row}<" in drawn for row in (job["error"] or job["training"])["certificate"]["rows"]
    )


def test_a_plot_that_does_not_exist_says_why(api):
    unvalidated, large = api.train(api.upload(XOR)), api.train(api.upload(numbers(*blobs(30, 300))))
    refused(422, api.get(f"/models/{unvalidated['id']}/plots/confusion.png"), "not validated")
    refused(422, api.get(f"/models/{large['id']}/plots/path.png"), "small models")


def test_effects_are_drawn_for_dates_at_the_calendars_ends(api):
    table = "day,y\n" + "0001-01-01,a\n2024-01-05,a\n2024-03-01,b\n9999-12-31,b\n" * 5
    model = api.train(api.upload(table), solver="logistic")
    assert api.get(f"/models/{model['id']}/plots/effects.svg").status_code == 200
