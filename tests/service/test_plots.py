import io
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from service.plots.canvas import Subject
from service.plots.planes import choose_plane
from service.routes.models import PLOTS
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
    model = api.train(api.upload(table), solver="max_margin")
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
    drawn = subject.model.discriminant.probabilities(plane.scores(*plane.points.T))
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


def test_a_plot_that_does_not_exist_says_why(api):
    unvalidated, large = api.train(api.upload(XOR)), api.train(api.upload(numbers(*blobs(30, 300))))
    refused(422, api.get(f"/models/{unvalidated['id']}/plots/confusion.png"), "not validated")
    refused(422, api.get(f"/models/{large['id']}/plots/path.png"), "small models")


def test_effects_are_drawn_for_dates_at_the_calendars_ends(api):
    table = "day,y\n" + "0001-01-01,a\n2024-01-05,a\n2024-03-01,b\n9999-12-31,b\n" * 5
    model = api.train(api.upload(table), solver="logistic")
    assert api.get(f"/models/{model['id']}/plots/effects.svg").status_code == 200
