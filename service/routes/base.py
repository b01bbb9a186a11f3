"""What the blueprints share: argument parsing, and descriptions of bodies that are not JSON."""

import hashlib
import json
from collections.abc import Callable
from typing import Any, Protocol, TypeVar, cast

import flask_smorest
from flask import Request, request
from marshmallow import RAISE, Schema, ValidationError
from webargs.flaskparser import FlaskParser

from service.backend import backend
from service.http.bodies import parse_object, read_bytes
from service.http.problems import ApiError
from store.idempotency import IdempotencyKey

View = TypeVar("View", bound=Callable[..., Any])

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


class _Parser(FlaskParser):
    DEFAULT_UNKNOWN_BY_LOCATION = {"json": RAISE, "query": RAISE}  # noqa: RUF012

    def load_json(self, req: Request, schema: Schema) -> Any:
        """Whatever the Content-Type, since curl -d claims to send a form."""
        settings = backend().settings
        return parse_object(read_bytes(req.environ, settings), settings)

    def handle_error(self, error: ValidationError, *_: Any, **__: Any) -> Any:
        raise ValidationError(next(iter(error.messages_dict.values())))


class _Decorator(Protocol):
    def __call__(self, view: View) -> View: ...


class Routes(Protocol):
    """The part of flask-smorest's untyped blueprint that views use: decorators."""

    def __getattr__(self, name: str) -> Callable[..., _Decorator]: ...


def blueprint(name: str, description: str) -> Routes:
    routes = flask_smorest.Blueprint(name, __name__, description=description)
    routes.ARGUMENTS_PARSER = _Parser()
    return cast(Routes, routes)


def once(content: Callable[[], object]) -> IdempotencyKey | None:
    """The request's Idempotency-Key, if any, with a fingerprint of what it asks for."""
    key = request.headers.get("Idempotency-Key")
    if not key:
        return None
    if len(key) > 255:
        raise ApiError(422, "invalid_request", "Idempotency-Key may have 255 characters at most.")
    return IdempotencyKey(
        key, hashlib.sha256(json.dumps(content(), sort_keys=True).encode()).hexdigest()
    )
