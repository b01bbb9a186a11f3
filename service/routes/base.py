"""What the blueprints share: argument parsing, and bodies that are not plain JSON."""

import hashlib
import json
from collections.abc import Callable, Sequence
from typing import Any, Protocol, cast

import flask_smorest
import numpy as np
from flask import Request, Response, request
from marshmallow import RAISE, Schema, ValidationError
from webargs.flaskparser import FlaskParser

from halfspace.tables.writing import write_csv
from service.backend import backend
from service.http.bodies import parse_object, read_bytes
from service.http.problems import ApiError
from service.http.replies import csv_reply, json_reply, wants_csv
from store.encoding import Document
from store.idempotency import IdempotencyKey

BINARY = {"schema": {"type": "string", "format": "binary"}}
FILE_BODY = {
    "application/octet-stream": BINARY,
    "multipart/form-data": {
        "schema": {"type": "object", "required": ["file"], "properties": {"file": BINARY["schema"]}}
    },
}
IDEMPOTENCY_KEY = {
    "in": "header",
    "name": "Idempotency-Key",
    "schema": {"type": "string", "maxLength": 255},
    "description": "For 24 hours, a repeat with the same key returns what the first request made.",
}
CSV = {"schema": {"type": "string"}, "content_type": "text/csv", "success": True}

_SERIES = ("iteration", "criterion", "errors", "step", "seconds")


class _Parser(FlaskParser):
    DEFAULT_UNKNOWN_BY_LOCATION = {"json": RAISE, "query": RAISE}  # noqa: RUF012

    def load_json(self, req: Request, schema: Schema) -> Any:
        """Whatever the Content-Type, since curl -d claims to send a form."""
        settings = backend().settings
        return parse_object(read_bytes(req.environ, settings), settings)

    def handle_error(self, error: ValidationError, *_: Any, **__: Any) -> Any:
        raise ValidationError(next(iter(error.messages_dict.values())))


class _Decorator(Protocol):
    def __call__[View: Callable[..., Any]](self, view: View) -> View: ...


class Routes(Protocol):
    """The part of flask-smorest's untyped blueprint that views use: decorators."""

    def __getattr__(self, name: str) -> Callable[..., _Decorator]: ...


def blueprint(name: str, description: str) -> Routes:
    routes = flask_smorest.Blueprint(name, __name__, description=description)
    routes.ARGUMENTS_PARSER = _Parser()
    return cast(Routes, routes)


def idempotency_key(content: Callable[[], object]) -> IdempotencyKey | None:
    """The request's Idempotency-Key, if any, with a fingerprint of what it asks for."""
    key = request.headers.get("Idempotency-Key")
    if not key:
        return None
    if len(key) > 255:
        raise ApiError(422, "invalid_request", "Idempotency-Key may have 255 characters at most.")
    fingerprint = hashlib.sha256(json.dumps(content(), sort_keys=True).encode()).hexdigest()
    return IdempotencyKey(key, fingerprint)


def negotiated(body: bytes | str, kinds: Sequence[str]) -> Response:
    """Under the first media type, or a plainer one for clients that know no other."""
    return Response(body, mimetype=request.accept_mimetypes.best_match(kinds, kinds[0]))


def history_response(history: Document | None) -> Response:
    """A stored history as JSON or CSV, whichever the request accepts."""
    history = history or {name: [] for name in _SERIES}
    if not wants_csv(request.environ):
        return json_reply(history).for_flask()
    columns = {name: history[name] for name in _SERIES}
    if "weights" in history:
        weights = np.array(history["weights"], dtype=float)
        # w0 is the bias; with several classes, w2_0 is the third class's.
        for index in np.ndindex(weights.shape[1:]):
            columns["w" + "_".join(map(str, index))] = weights[(slice(None), *index)]
    return csv_reply(write_csv(columns)).for_flask()
