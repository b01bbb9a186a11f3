"""/predict and /v2. The middleware calls the two busiest handlers itself, bypassing Flask."""

from importlib.metadata import version as release
from typing import Any

from flask import Response, jsonify, request

from service.backend import backend
from service.routes.base import BINARY, CSV, FILE_BODY, blueprint
from service.schemas.predictions import Prediction, PredictQuery, PredictRequest
from service.serving import inference, predict

routes = blueprint("predictions", "Prediction, also by the Open Inference Protocol v2.")

_OBJECT = {"type": "object"}
_TENSOR = {
    "type": "object",
    "required": ["name", "shape", "datatype"],
    "properties": {
        "name": {"type": "string"},
        "shape": {"type": "array", "items": {"type": "integer", "minimum": 0}},
        "datatype": {"type": "string"},
        "data": {"type": "array", "items": {}},
    },
}


def _tensors(field: str) -> dict[str, Any]:
    members = {field: {"type": "array", "items": _TENSOR}}
    schema = {"type": "object", "required": [field], "properties": members}
    return {"content": {"application/json": {"schema": schema}, "application/octet-stream": BINARY}}


@routes.post("/predict")
@routes.doc(
    parameters=[{"in": "query", "schema": PredictQuery(partial=True)}],
    requestBody={
        "required": True,
        "content": {"application/json": {"schema": PredictRequest}, **FILE_BODY},
    },
)
@routes.alt_response(200, **CSV)
@routes.response(200, Prediction)
def predict_rows() -> Response:
    """Classify rows

    Send JSON with `model` and `rows` and no query, or a file with its options in the query.
    """
    return predict.handle(backend(), request.environ).for_flask()


@routes.get("/v2")
@routes.response(200, _OBJECT)
def server_metadata() -> Response:
    """Server metadata"""
    extensions = ["binary_tensor_data", "classification"]
    return jsonify({"name": "halfspace", "version": release("halfspace"), "extensions": extensions})


@routes.get("/v2/health/live")
@routes.doc(security=[])
@routes.response(200, _OBJECT)
def server_live() -> Response:
    """The server is live"""
    return jsonify({"live": True, "ready": True})


@routes.get("/v2/health/ready")
@routes.doc(security=[])
@routes.response(200, _OBJECT)
def server_ready() -> Response:
    """The server is ready to answer from its cached models"""
    return jsonify({"live": True, "ready": True})


@routes.get("/v2/models/<ref>")
@routes.get("/v2/models/<ref>/versions/<version>")
@routes.response(200, _OBJECT)
def model_metadata(ref: str, version: str | None = None) -> Response:
    """Model metadata"""
    return jsonify(inference.describe(inference.find(backend(), ref, version)[0], ref))


@routes.get("/v2/models/<ref>/ready")
@routes.get("/v2/models/<ref>/versions/<version>/ready")
@routes.response(200, _OBJECT)
def model_ready(ref: str, version: str | None = None) -> Response:
    """The model is ready"""
    inference.find(backend(), ref, version)
    return jsonify({"name": ref, "ready": True})


@routes.post("/v2/models/<ref>/infer")
@routes.post("/v2/models/<ref>/versions/<version>/infer")
@routes.doc(
    requestBody=_tensors("inputs") | {"required": True},
    responses={"200": _tensors("outputs") | {"description": "OK"}},
)
@routes.response(200)
def infer(ref: str, version: str | None = None) -> Response:
    """Classify one `[rows, inputs]` tensor, or one tensor per column"""
    return inference.handle(backend(), request.environ, ref, version).for_flask()
