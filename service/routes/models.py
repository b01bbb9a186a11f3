"""/models"""

from collections.abc import Callable
from typing import Any

import msgspec
import orjson
from flask import Response, request

from halfspace.model.effects import Effects
from halfspace.model.json_export import ExportedModel, read_export
from halfspace.model.model import Model
from halfspace.model.sql_export import to_sql
from halfspace.model.storage import dump_model
from halfspace.schemas import schema_of
from service.backend import Backend, backend
from service.http.bodies import parse_object
from service.http.replies import Reply, json_reply
from service.http.spooling import Spool
from service.http.uploads import Upload
from service.routes.base import BINARY, CSV, blueprint, history_response
from service.schemas.base import PageQuery, page_of
from service.schemas.results import ExportQuery, History, ModelDetail, ModelSummary
from service.serving.offloading import in_child
from store.encoding import to_json
from store.repository import Entry

routes = blueprint("models", "Trained models. `ref` is an id or a name.")

_EXPORT = schema_of(ExportedModel)
_LARGE_MODEL_BYTES = 1 << 20
_IMPORTED = "This model was imported. Its figures are as its file gave them."


def _by_size(task: Callable[..., Reply], record: Entry, *arguments: Any) -> Response:
    """`task(backend, spool, record, *arguments)`: in a child process if the model is large."""
    if sum(record.parts[name] for name in ("encoder", "discriminant")) > _LARGE_MODEL_BYTES:
        return in_child(backend(), request.environ, task, record, *arguments).for_flask()
    return task(backend(), None, record, *arguments).for_flask()


def _detail(backend: Backend, _: Spool | None, record: Entry) -> Reply:
    model = backend.models.get(record.id)[0]
    published, scaling, names = (
        model.published,
        model.encoder.scaling(),
        model.encoder.feature_names,
    )
    # Millions of names take far more memory as strings than as JSON.
    some = (to_json(names[n : n + 100_000])[1:-1] for n in range(0, len(names), 100_000))
    return json_reply(
        ModelDetail().dump(record.document)
        | {
            "features": orjson.Fragment(b"[%b]" % b",".join(some)),
            "weights": published.weights.copy("C"),
            "bias": published.bias,
            "temperature": published.temperature,
            "ranges": {each.name: each.range for each in model.encoder.columns if each.range},
            **({"scaling": scaling} if scaling else {}),
        }
    )


def _exported(
    backend: Backend, _: Spool | None, record: Entry, form: str, echo: list[str]
) -> Reply:
    model = backend.models.get(record.id)[0]
    if form == "json":
        return json_reply(msgspec.to_builtins(ExportedModel.of(model)))
    if form == "sql":
        return Reply(200, [("Content-Type", "application/sql")], to_sql(model, echo).encode())
    from halfspace.model.onnx_export import to_onnx  # Slow to import, and seldom needed.

    return Reply(200, [("Content-Type", "application/octet-stream")], to_onnx(model))


def _effects(backend: Backend, _: Spool, record: Entry) -> Reply:
    return json_reply(msgspec.to_builtins(backend.models.get(record.id)[0].effects()))


def _import_model(backend: Backend, upload: Upload) -> Entry:
    given = parse_object(upload.path.read_bytes(), backend.settings)
    model = Model(*read_export(given, backend.limits))
    document, parts = dump_model(model.with_notes([*model.report.notes, _IMPORTED]))
    return backend.store.models.add({"job": None, "dataset": None} | document, parts, backend.quota)


@routes.get("/models")
@routes.arguments(PageQuery, location="query", as_kwargs=True)
@routes.response(200, page_of(ModelSummary))
def list_models(limit: int, after: str | None) -> Any:
    """List models, without their weights"""
    return backend().store.models.page(limit, after)


@routes.post("/models")
@routes.doc(requestBody={"required": True, "content": {"application/json": {"schema": _EXPORT}}})
@routes.response(201, ModelDetail)
def import_model() -> Any:
    """Import a model that another instance exported as JSON"""
    with backend().uploads.receive(request.environ) as upload:
        record = backend().process(_import_model, upload)
    response = _by_size(_detail, record)
    response.status_code, response.location = 201, f"/models/{record.id}"
    return response


@routes.get("/models/<ref>")
@routes.response(200, ModelDetail)
def get_model(ref: str) -> Any:
    """Show a model, with its weights"""
    return _by_size(_detail, backend().store.model(ref))


@routes.delete("/models/<ref>")
@routes.response(204)
def delete_model(ref: str) -> None:
    """Delete a model

    Refused while a name points at it.
    """
    store = backend().store
    store.models.delete(store.names.resolve(ref))


@routes.get("/models/<ref>/history")
@routes.alt_response(200, **CSV)
@routes.response(200, History)
def get_model_history(ref: str) -> Response:
    """How the model's fit went"""
    store = backend().store
    return history_response(store.models.read_json(store.model(ref), "history"))


@routes.get("/models/<ref>/effects")
@routes.response(200, schema_of(Effects))
def get_effects(ref: str) -> Response:
    """What each input does to the score"""
    return in_child(backend(), request.environ, _effects, backend().store.model(ref)).for_flask()


@routes.get("/models/<ref>/export")
@routes.alt_response(200, schema={"type": "string"}, content_type="application/sql", success=True)
@routes.alt_response(200, **BINARY, content_type="application/octet-stream", success=True)
@routes.arguments(ExportQuery, location="query", as_kwargs=True)
@routes.response(200, _EXPORT)
def export_model(ref: str, format: str, echo: list[str]) -> Response:
    """Export a model as self-contained JSON, or as ONNX or SQL with its preprocessing"""
    record = backend().store.model(ref)
    if format == "sql":  # A learnt basis takes seconds to write out.
        response = in_child(backend(), request.environ, _exported, record, format, echo).for_flask()
    else:
        response = _by_size(_exported, record, format, echo)
    response.headers["Content-Disposition"] = f"attachment; filename={record.id}.{format}"
    return response
