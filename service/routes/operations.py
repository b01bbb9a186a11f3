"""Health, metrics and the API's own description."""

from typing import Any

from flask import Response, current_app, jsonify
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from service.backend import backend
from service.http.metrics import exposition
from service.routes.base import blueprint, negotiated
from service.schemas.results import Readiness
from store import requirements, workers

routes = blueprint("operations", "Running the service.")


@routes.get("/healthz")
@routes.doc(security=[])
@routes.response(200, {"type": "object"})
def healthz() -> Any:
    """The process lives

    Route traffic by this, since cached models predict without Redis.
    """
    return jsonify({"status": "ok"})


@routes.get("/readyz")
@routes.doc(security=[])
@routes.response(200, Readiness)
def readyz() -> Any:
    """Redis answers, and allows all that is needed"""
    store = backend().store
    requirements.require(store.connection)
    counts = store.jobs.counts()
    alive = len(workers.alive(store.connection))
    return {"ready": True, "workers": alive, "queued": counts.queued, "running": counts.running}


@routes.get("/metrics")
@routes.response(200, {"type": "string"}, content_type="text/plain")
def get_metrics() -> Response:
    """Prometheus metrics"""
    text = exposition(backend().store, backend().quota)
    return Response(text, content_type=CONTENT_TYPE_PLAIN_0_0_4)


@routes.get("/openapi.yaml")
@routes.alt_response(200, schema={"type": "object"}, content_type="application/yaml", success=True)
@routes.response(200, {"type": "string"}, content_type="text/plain")
def get_openapi() -> Response:
    """This description"""
    return negotiated(current_app.extensions["openapi"](), ("application/yaml", "text/plain"))
