"""The application factory."""

from functools import cache
from typing import Any

import orjson
from flask import Flask, Response, request
from flask.json.provider import JSONProvider

from service.backend import Backend
from service.http.metrics import start_recording
from service.http.middleware import Middleware
from service.http.problems import problem_reply
from service.openapi import DescribedApi
from service.routes import (
    datasets,
    jobs,
    models,
    monitoring,
    names,
    operations,
    pages,
    plots,
    predictions,
)
from store.encoding import to_json

_RESOURCES = (datasets, jobs, models, plots, monitoring, names, predictions, operations)


class _Json(JSONProvider):
    def dumps(self, obj: Any, **_: Any) -> str:
        return to_json(obj).decode() + "\n"

    def loads(self, s: str | bytes, **_: Any) -> Any:
        return orjson.loads(s)


def _on_error(error: Exception) -> Response:
    reply = problem_reply(error, request.environ)
    is_page = request.path == "/" or request.path.startswith("/pages/")
    # Accept would not do: some libraries send text/html by default.
    if request.method == "GET" and (is_page or request.headers.get("Sec-Fetch-Dest") == "document"):
        return pages.error_page(orjson.loads(reply.body), reply.status)  # type: ignore[arg-type]
    return reply.for_flask()


def _name_route() -> None:
    if request.url_rule:
        request.environ["halfspace.route"] = request.url_rule.rule


def _flask() -> tuple[Flask, DescribedApi]:
    app = Flask("service", static_folder="pages/static", template_folder="pages/templates")
    app.json = _Json(app)
    app.url_map.merge_slashes = False
    app.before_request(_name_route)
    app.register_error_handler(Exception, _on_error)
    api = DescribedApi(app)
    for resource in _RESOURCES:
        api.register_blueprint(resource.routes)
    app.register_blueprint(pages.routes)
    return app, api


def create_app(backend: Backend) -> Middleware:
    start_recording()
    app, api = _flask()
    app.extensions.update(halfspace=backend, openapi=cache(api.as_yaml))
    return Middleware(backend, app)


def openapi_yaml() -> str:
    return _flask()[1].as_yaml()
