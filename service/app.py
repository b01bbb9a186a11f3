"""The application factory, and the OpenAPI description that its schemas generate."""

from functools import cache
from importlib.metadata import version
from typing import Any

import orjson
import yaml
from flask import Flask, Response, request
from flask.json.provider import JSONProvider
from flask_smorest import Api

from service.backend import Backend
from service.http.metrics import allocate_files
from service.http.middleware import Middleware
from service.http.problems import problem_reply
from service.routes import datasets, jobs, models, monitoring, names, operations, pages, predictions
from service.schemas.base import ProblemSchema, union_properties
from store.encoding import to_json

_RESOURCES = (datasets, jobs, models, monitoring, names, predictions, operations)
_PROBLEM = {
    "description": "What went wrong. Routes under /v2 give `error` alone, as their protocol says.",
    "content": {
        "application/problem+json": {"schema": ProblemSchema},
        "application/json": {"schema": {"type": "object", "required": ["error"]}},
    },
}


class _Json(JSONProvider):
    def dumps(self, obj: Any, **_: Any) -> str:
        return to_json(obj).decode() + "\n"

    def loads(self, s: str | bytes, **_: Any) -> Any:
        return orjson.loads(s)


class _Api(Api):  # type: ignore[misc]
    def _register_responses(self) -> None:
        self.spec.components.response(self.DEFAULT_ERROR_RESPONSE_NAME, _PROBLEM, lazy=True)

    def _register_error_handlers(self) -> None:
        self._app.register_error_handler(Exception, _on_error)


def _on_error(error: Exception) -> Response:
    return problem_reply(error, request.environ).for_flask()


def _name_route() -> None:
    if request.url_rule:
        request.environ["halfspace.route"] = request.url_rule.rule


def _flask() -> tuple[Flask, Any]:
    app = Flask("service", static_folder="pages/static", template_folder="pages/templates")
    app.json = _Json(app)
    app.url_map.merge_slashes = False
    app.before_request(_name_route)
    api = _Api(
        app,
        spec_kwargs={
            "title": "Halfspace",
            "version": version("halfspace"),
            "openapi_version": "3.1.0",
            "info": {"description": "POST a table, get a linear classifier."},
            "security": [{}, {"bearer": []}, {"basic": []}],
        },
    )
    api.ma_plugin.converter.add_attribute_function(union_properties)
    for scheme in ("bearer", "basic"):
        api.spec.components.security_scheme(scheme, {"type": "http", "scheme": scheme})
    for resource in _RESOURCES:
        api.register_blueprint(resource.routes)
    app.register_blueprint(pages.routes)
    return app, api


def _describe(api: Any) -> str:
    description = orjson.loads(orjson.dumps(api.spec.to_dict(), option=orjson.OPT_NON_STR_KEYS))
    for operations_ in description["paths"].values():
        for method, operation in operations_.items():
            if method != "parameters":
                operation["responses"].pop("422", None)  # `default` covers every error.
    return yaml.safe_dump(description, sort_keys=False, allow_unicode=True, width=100)


def create_app(backend: Backend) -> Middleware:
    allocate_files()
    app, api = _flask()
    app.extensions.update(halfspace=backend, openapi=cache(lambda: _describe(api)))
    return Middleware(backend, app)


def openapi_yaml() -> str:
    return _describe(_flask()[1])
