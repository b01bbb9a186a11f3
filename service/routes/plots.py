"""Pictures of models and of certificates."""

from collections.abc import Hashable
from typing import Any

from flask import Response, request

from service.backend import Backend, backend
from service.http.problems import ApiError
from service.ingestion import find_datasets
from service.routes.base import BINARY, blueprint, negotiated
from service.schemas.results import PlotQuery
from store.encoding import Document, is_model_id, to_json
from store.jobs import certificate_of

routes = blueprint("plots", "Pictures, as SVG or PNG.")

PLOTS = (
    *("convergence", "regions", "update", "path", "weights", "effects"),
    *("confusion", "gains", "calibration"),
)
_IMAGES = {"svg": "image/svg+xml", "png": "image/png"}
_BYTES = "application/octet-stream"
_FORMAT = f"<any({','.join(_IMAGES)}):format>"
_IMAGE = {
    "200": {"description": "OK", "content": dict.fromkeys([*_IMAGES.values(), _BYTES], BINARY)}
}


@routes.get(f"/models/<ref>/plots/<any({','.join(PLOTS)}):plot>.{_FORMAT}")
@routes.doc(responses=_IMAGE)
@routes.arguments(PlotQuery, location="query")
@routes.response(200)
def plot_model(options: Document, ref: str, plot: str, format: str) -> Response:
    """Draw a model"""
    store = backend().store
    record = store.model(ref)
    # Its rows go with its dataset, a name may move, and a job's history may still be growing.
    others = [store.names.target(each) or each for each in options["compare"]]
    is_fixed = all(is_model_id(each) and store.names.resolve(each) for each in others)
    key = record.id, "sample" in record.parts, plot, to_json(options | {"compare": others})
    return _image(key if is_fixed else None, format, "of_model", record, plot, options)


@routes.get(f"/jobs/<id>/plots/certificate.{_FORMAT}")
@routes.doc(responses=_IMAGE)
@routes.response(200)
def plot_certificate(id: str, format: str) -> Response:
    """Draw the rows that prove that no hyperplane splits a job's classes"""
    job = backend().store.jobs.get(id)
    if not (proof := certificate_of(job)):
        raise ApiError(422, "plot_unavailable", "This job has no certificate.")
    records = find_datasets(backend().store, job["spec"]["dataset"], "dataset")
    return _image(id, format, "of_certificate", records, job["spec"], proof)


def _image(key: Hashable, format: str, painter: str, *arguments: Any) -> Response:
    image = backend().drawn(
        key and (key, format), request.environ, _draw, painter, format, *arguments
    )
    response = negotiated(image, (_IMAGES[format], _BYTES))
    response.cache_control.private = response.cache_control.no_cache = True
    response.add_etag()
    response.make_conditional(request)
    return response


def _draw(backend: Backend, painter: str, *arguments: Any) -> bytes:
    from service.plots import render  # Only the drawing process loads matplotlib.

    image: bytes = getattr(render, painter)(backend, *arguments)
    return image
