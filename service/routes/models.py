"""/models"""

from typing import Any

import msgspec
from flask import Response, request

from halfspace.model.json_export import ExportedModel, read_export
from halfspace.model.model import Model
from halfspace.model.storage import dump_model
from halfspace.schemas import schema_of
from service.backend import Backend, backend
from service.http.bodies import parse_object
from service.http.replies import json_reply
from service.http.uploads import Upload
from service.routes.base import BINARY, CSV, blueprint, history_response
from service.schemas.base import PageQuery, page_of
from service.schemas.results import ExportQuery, History, ModelDetail, ModelSummary, PlotQuery
from store.encoding import Document
from store.repository import Entry

routes = blueprint("models", "Trained models. `ref` is an id or a name.")

PLOTS = ("convergence", "regions", "path", "weights", "confusion")
_IMAGES = {"svg": "image/svg+xml", "png": "image/png"}
_EXPORT = schema_of(ExportedModel)
_IMPORTED = "This model was imported. Its figures are as its file gave them."


def _with_weights(record: Entry) -> Document:
    model = backend().models.get(record.id)[0]
    published, scaling = model.published, model.encoder.scaling()
    return record.document | {
        "features": list(model.encoder.feature_names),
        "weights": published.weights,
        "bias": published.bias,
        "temperature": published.temperature,
        "ranges": {each.name: each.range for each in model.encoder.columns if each.range},
        **({"scaling": scaling} if scaling else {}),
    }


def _import_model(backend: Backend, upload: Upload) -> Entry:
    given = parse_object(upload.path.read_bytes(), backend.settings)
    model = Model(*read_export(given, backend.limits))
    document, parts = dump_model(model.with_notes([*model.report.notes, _IMPORTED]))
    return backend.store.models.add({"job": None, "dataset": None} | document, parts, backend.quota)


def _draw(backend: Backend, *arguments: Any) -> bytes:
    from service.plots.render import render  # Only the drawing process loads matplotlib.

    return render(backend.store, *arguments)


@routes.get("/models")
@routes.arguments(PageQuery, location="query", as_kwargs=True)
@routes.response(200, page_of(ModelSummary))
def list_models(limit: int, after: str | None) -> Any:
    """List models, without their weights"""
    return backend().store.models.page(limit, after)


@routes.post("/models")
@routes.doc(requestBody={"required": True, "content": {"application/json": {"schema": _EXPORT}}})
@routes.response(201, ModelDetail)
def add() -> Any:
    """Import a model that another instance exported as JSON"""
    with backend().uploads.receive(request.environ) as upload:
        record = backend().process(_import_model, upload)
    return _with_weights(record), {"Location": f"/models/{record.id}"}


@routes.get("/models/<ref>")
@routes.response(200, ModelDetail)
def show(ref: str) -> Any:
    """Show a model, with its weights"""
    return _with_weights(backend().store.model(ref))


@routes.delete("/models/<ref>")
@routes.response(204)
def delete(ref: str) -> None:
    """Delete a model

    Refused while a name points at it.
    """
    store = backend().store
    store.models.delete(store.names.resolve(ref))


@routes.get("/models/<ref>/history")
@routes.alt_response(200, **CSV)
@routes.response(200, History)
def history(ref: str) -> Response:
    """How the model's fit went"""
    store = backend().store
    return history_response(store.models.read_json(store.model(ref), "history"))


@routes.get("/models/<ref>/export")
@routes.alt_response(200, **BINARY, content_type="application/octet-stream", success=True)
@routes.arguments(ExportQuery, location="query", as_kwargs=True)
@routes.response(200, _EXPORT)
def export(ref: str, format: str) -> Response:
    """Export a model as self-contained JSON, or as ONNX with its preprocessing"""
    store = backend().store
    record = store.model(ref)
    model = backend().models.get(record.id)[0]
    if format == "json":
        response = json_reply(msgspec.to_builtins(ExportedModel.of(model))).for_flask()
    else:
        from halfspace.model.onnx_export import to_onnx  # Slow to import, and seldom needed.

        response = Response(to_onnx(model), mimetype="application/octet-stream")
    response.headers["Content-Disposition"] = f"attachment; filename={record.id}.{format}"
    return response


@routes.get(f"/models/<ref>/plots/<any({','.join(PLOTS)}):plot>.<any({','.join(_IMAGES)}):format>")
@routes.doc(responses={"200": {"content": dict.fromkeys(_IMAGES.values(), BINARY)}})
@routes.arguments(PlotQuery, location="query")
@routes.response(200)
def plot(options: Document, ref: str, plot: str, format: str) -> Response:
    """Draw a model"""
    with backend().drawings.take():
        image = backend().plotters.run(_draw, ref, plot, format, options)
    return Response(image, mimetype=_IMAGES[format])
