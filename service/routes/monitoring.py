"""A model in production: its figures on new outcomes, and the drift of what it is asked."""

from typing import Any

import msgspec
from flask import request

from halfspace.errors import HalfspaceError
from halfspace.model.evaluation import NO_REFERENCE, Evaluation
from halfspace.schemas import parse, schema_of
from service.backend import Backend, backend
from service.evaluation import on_datasets, on_file
from service.http.bodies import parse_object
from service.http.problems import ApiError
from service.http.replies import json_reply
from service.http.uploads import Upload, load_options
from service.routes.base import FILE_BODY, blueprint
from service.schemas.datasets import ReadQuery
from service.schemas.monitoring import DriftQuery, EvaluateRequest, LiveDrift
from service.serving.traffic import live_drift

routes = blueprint("monitoring", "Watching a model once it is live.")

_MOST_REQUEST_BYTES = 100_000


@routes.post("/models/<ref>/evaluate")
@routes.doc(
    parameters=[{"in": "query", "schema": ReadQuery}],
    requestBody={
        "required": True,
        "content": {"application/json": {"schema": schema_of(EvaluateRequest)}, **FILE_BODY},
    },
)
@routes.response(200, schema_of(Evaluation))
def evaluate_model(ref: str) -> Any:
    """Score a model on labelled rows

    Send a file that has the label, or `{"dataset": id}`. Nothing is trained or stored.
    """
    service = backend()
    load_options(ReadQuery(), request.args)  # Refuse a mistyped option before the upload.
    model = service.models.get(ref)[0]
    with service.uploads.receive(request.environ) as upload:
        options = load_options(ReadQuery(), upload.options)
        if asked := _names_datasets(service, upload):
            found = on_datasets(service, model, asked.dataset, upload.client)
        else:
            found = on_file(service, model, upload, options)
    return json_reply(msgspec.to_builtins(found)).for_flask()


@routes.get("/models/<ref>/drift")
@routes.arguments(DriftQuery, location="query", as_kwargs=True)
@routes.response(200, schema_of(LiveDrift))
def get_drift(ref: str, hours: float) -> Any:
    """How far the rows of recent predictions are from those of training"""
    record = backend().store.model(ref)
    backend().traffic.flush()
    if not (found := live_drift(backend().store, record.id, hours)):
        raise ApiError(422, "no_reference", NO_REFERENCE)
    return json_reply(msgspec.to_builtins(found)).for_flask()


def _names_datasets(service: Backend, upload: Upload) -> EvaluateRequest | None:
    """None for a table, even one in JSON, which has the label and an input at the least."""
    if upload.path.stat().st_size > _MOST_REQUEST_BYTES:
        return None
    try:
        given = parse_object(upload.path.read_bytes(), service.settings)
    except ApiError, HalfspaceError:
        return None
    return parse(EvaluateRequest, given) if [*given] == ["dataset"] else None
